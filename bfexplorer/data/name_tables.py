"""Two-column tables of names: spellings of one taxon, or individuals and their species."""

import csv
import re
from collections.abc import Mapping
from unicodedata import normalize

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
    with # are passed over. A header such as `species, individual, place` says which columns to use.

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
        if len(cells) != 2 or not all(cells):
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
    """The cells of each line, divided by the separator that most lines have, or else by spaces."""
    lines = []
    for line, text in file.lines():
        if not text.lstrip(' "').startswith(("#", "sep=")) and text.strip(',;" \t'):
            check_limit(len(text), 2000, "characters", file.at(line))
            lines.append((line, text))
            check_limit(len(lines), MAX_TABLE_ROWS, "rows", file.name)
    counts = {each: [len(_cells(text, each)) for _, text in lines[:200]] for each in "\t;,"}
    divided = {each: (sum(n > 1 for n in cells), cells.count(2)) for each, cells in counts.items()}
    separator = max(divided, key=divided.__getitem__)
    if 2 * divided[separator][0] < len(lines[:200]):
        separator = " "
    return [(line, _cells(text, separator)) for line, text in lines]


def _cells(text: str, separator: str) -> list[str]:
    if separator != " ":
        cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    elif len(cells := re.split(r"\s{2,}", text.strip())) != 2:
        cells = re.findall(rf"{QUOTED}|\S+", text)
    names = [" ".join(unquote(normalize("NFC", cell.strip())).split()) for cell in cells]
    while names and not names[-1]:
        names.pop()
    return names


def _without_header(rows: _Rows) -> _Rows:
    """The rows below any header, with only the two columns that it names."""
    margin = min((next((n for n, cell in enumerate(cells) if cell), 0) for _, cells in rows), default=0)
    rows = [(line, cells[margin:]) for line, cells in rows]
    for index, (_, cells) in enumerate(rows[:6]):
        columns = [n for n, cell in enumerate(cells) if len(cell) < 40 and _HEADING.fullmatch(cell)]
        if len(columns) == 2:
            first, second = (re.match(rf"(?i){_SECOND}", cells[column]) for column in columns)
            columns = columns[::-1] if first and not second else columns
            full = range(max(columns) + 1, 3 if len(cells) == 2 else 1000)  # other rows are errors
            return [
                (line, [names[column] for column in columns] if len(names) in full else [" | ".join(names)])
                for line, names in rows[index + 1 :]
            ]
    return rows
