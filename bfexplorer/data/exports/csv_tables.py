"""Tables as CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from numbers import Number
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

# Also after a semicolon, tab or line break: in much of Europe, Excel starts a new cell there.
_FORMULA_START = re.compile(
    r"""(?:^|(?<=[;\t\r\n]))(?=[ "\xa0]*+[=+\-@\uff1d\uff0b\uff0d\uff20])|^(?=[\t\r\n])"""
)


def to_csv(frame: "pd.DataFrame") -> str:
    """The table without its index. Text that a spreadsheet would run as a formula gets a leading apostrophe.

    Numbers, negative ones included, keep every digit, and missing values are empty. Lines end in CRLF, so
    write the text as bytes or with newline="".
    """
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_cell, frame.columns))
    writer.writerows(map(_cell, row) for row in frame.astype(object).where(frame.notna(), None).to_numpy())
    return text.getvalue()


def _cell(value: object) -> object:
    return value if value is None or isinstance(value, Number) else _FORMULA_START.sub("'", str(value))
