"""Reading RAxML's partition lines, such as `DNA, gene1 = 1-300`."""

import re
from collections.abc import Iterable

from bfexplorer.data.formats.data_types import is_data_type
from bfexplorer.data.formats.nexus_syntax import unquote, words
from bfexplorer.data.names import shown
from bfexplorer.data.site_sets import Definition, SiteSets
from bfexplorer.data.text import Lines, Source
from bfexplorer.errors import InputError

# The model before the comma is optional, and may hold commas in braces.
_LINE = re.compile(r"(?:(?i:charset)\s|((?:[^,;\t={]|\{[^{}]*+\})*+)[,;\t](?!\s*+=))?([^=,]++)=([^=]*+)")


def is_partitions(source: Source) -> bool:
    match = _LINE.fullmatch(next(_meaningful(source.lines()), (0, ""))[1][:1000])
    return bool(match and re.match(r"\s*\d+\s*[-\u2013,]", match[3]))


def read_partitions(source: Source, lines: Iterable[tuple[int, str]] | None = None) -> SiteSets:
    """The sets in a file or in some of its `lines`, which may also be `gene1 = 1-300` or `charset ...;`."""
    sets = SiteSets()
    for line, text in _meaningful(source.lines() if lines is None else lines):
        where = source.at(line)
        match = _LINE.fullmatch(text)
        name = unquote(match[2].strip()) if match else ""
        if not match or not name.strip():
            raise InputError(f"{where}: expected a line such as 'DNA, gene1 = 1-300', not '{shown(text)}'.")
        ranges = tuple(words(match[3], where))
        sets.add_charset(Definition(name, ranges, where))
        if is_data_type(model := (match[1] or "").strip()):
            sets.data_types.append(Definition(model, ranges, where))
    return sets


def _meaningful(lines: Iterable[tuple[int, str]]) -> Lines:
    """The lines that say something, without the quotes and empty cells that a spreadsheet adds."""
    bare = ((line, text.replace('"', "").strip(",; \t")) for line, text in lines)
    return ((line, text) for line, text in bare if text and not text.startswith("#"))
