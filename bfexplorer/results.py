"""What every study's result can do."""

import json
from abc import ABC, abstractmethod
from html import escape
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


class Result(ABC):
    """A frozen result that prints well, renders in a notebook, and converts to a DataFrame and to JSON."""

    @abstractmethod
    def summary(self) -> str:
        """The answer in a few plain sentences."""

    @abstractmethod
    def to_frame(self) -> "pd.DataFrame":
        """The main table, tidy."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Everything that `--json` prints."""

    def tables(self) -> "list[pd.DataFrame]":
        """The tables worth reading on a screen."""
        return [self.to_frame()]

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), allow_nan=False)

    def __str__(self) -> str:
        tables = [table.to_string(index=False, float_format="{:.2f}".format) for table in self.tables()]
        return "\n\n".join([*tables, self.summary()])

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        tables = [
            table.to_html(index=False, float_format="{:.2f}".format, max_rows=40) for table in self.tables()
        ]
        return "".join([*tables, f"<p>{escape(self.summary())}</p>"])
