"""Two-column tables of names: spellings of one taxon, or individuals and their species."""

import csv
import re
from collections.abc import Mapping

from bfexplorer.data.formats.nexus_syntax import QUOTED, unquote
from bfexplorer.data.limits import MAX_TABLE_ROWS, check_limit
from bfexplorer.data.names import name_key, shown
from bfexplorer.data.sources import File, from_file
from bfexplorer.data.text import Source
from bfexplorer.errors import InputError

NameTable = File | Mapping[str, str]
_Rows = list[tuple[int, list[str]]]

_FIRST = "old|from|original|individual|ind|sample|specimen|tip|allele|alias|synonym|sequence|accession|wrong"
_SECOND = "new|to|species|population|pop|group|accepted|correct|corrected|right|replacement"
_EITHER = "name|taxon|taxa|label|id|header|spelling|code|in|file|as|read"
_HEADING = re.compile(rf"(?i)(?:(?:{_FIRST}|{_SECOND}|{_EITHER})s?[ _.-]?)+")


def read_name_table(source: NameTable) -> dict[str, str]:
    """Read a table whose rows give a name, and the name or species that it stands for.

    Tabs, commas, semicolons or spaces divide the columns. A header, a title above it and lines that begin
    with # are passed over. A header such as `species, individual` turns the columns round.

    Args:
        source: A path, an upload as (name, content), bytes, or a mapping, which is only copied.

    Returns:
        The second column by the first, in the table's order and spelling.
    """
    if isinstance(source, Mapping):
        return {str(old): str(new) for old, new in source.items()}
    file = from_file(source)
    if file.foreign:
        raise InputError(f"{file.name} is {file.foreign}. Save the table of names as CSV or plain text.")
    table: dict[str, str] = {}
    first_seen: dict[str, tuple[int, str]] = {}
    for line, cells in _without_header(_rows(file)):
        if len(cells) != 2:
            raise InputError(
                f"{file.at(line)}: expected two names, not '{shown(' | '.join(cells))}'. Put a tab or a "
                "comma between the two columns."
            )
        old, new = cells
        earlier_line, earlier = first_seen.setdefault(name_key(old), (line, new))
        if name_key(earlier) != name_key(new):
            raise InputError(
                f"{file.at(line)}: {shown(old)} is given as {shown(new)}, but as {shown(earlier)} at line "
                f"{earlier_line}. Keep one. The first column has the names in the alignments."
            )
        table[old] = new
    if not table:
        raise InputError(f"{file.name} lists no names. Give two names on each line.")
    return table


def _rows(file: Source) -> _Rows:
    """The cells of each line, divided by whichever separator gives two columns most often."""
    lines = []
    for line, text in file.lines():
        if not text.lstrip(' "').startswith(("#", "sep=")) and text.strip(',;" \t'):
            check_limit(len(text), 2000, "characters", file.at(line))
            lines.append((line, text))
            check_limit(len(lines), MAX_TABLE_ROWS, "rows", file.name)
    separator = max("\t;, ", key=lambda each: sum(len(_cells(text, each)) == 2 for _, text in lines[:200]))
    return [(line, _cells(text, separator)) for line, text in lines]


def _cells(text: str, separator: str) -> list[str]:
    if separator != " ":
        cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    elif len(cells := re.split(r"\s{2,}", text.strip())) != 2:
        cells = re.findall(rf"{QUOTED}|\S+", text)
    return [name for cell in cells if (name := unquote(cell.strip()).strip())]


def _without_header(rows: _Rows) -> _Rows:
    for index, (_, cells) in enumerate(rows[:6]):
        if len(cells) == 2 and all(len(cell) < 40 and _HEADING.fullmatch(cell) for cell in cells):
            turned = re.match(rf"(?i){_SECOND}", cells[0]) and not re.match(rf"(?i){_SECOND}", cells[1])
            return [(line, names[::-1] if turned else names) for line, names in rows[index + 1 :]]
    return rows
