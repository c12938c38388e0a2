"""Reading one NEXUS matrix, as its `dimensions` and `format` describe it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from bfexplorer.data.alignment import Alignment, Row, build_alignment, limited, repeated_name_error
from bfexplorer.data.formats.data_types import alphabet_of
from bfexplorer.data.formats.nexus_syntax import QUOTED, Command, unquote, words
from bfexplorer.data.limits import MAX_TAXA, check_limit
from bfexplorer.data.names import name_key, shown
from bfexplorer.data.site_sets import Definition
from bfexplorer.data.symbols import DNA_SYMBOLS, PROTEIN_SYMBOLS, spells, with_choices
from bfexplorer.data.text import Source, numbered_lines
from bfexplorer.errors import InputError
from bfexplorer.models.alphabets import Alphabet

_NAME = re.compile(rf"\s*+({QUOTED}|\S++)")


@dataclass
class Block:
    """What a block has declared so far."""

    title: str = ""
    link: str = ""
    options: dict[str, str] = field(default_factory=dict)
    format: str = ""


def read_matrix(command: Command, block: Block, source: Source, all_taxa: dict[str, str]) -> Alignment:
    """`all_taxa` has the dimensions of the taxa block, some of whose taxa a matrix may omit."""
    where, options = source.at(command.line), block.options
    for layout in ("transpose", "nolabels", "tokens"):
        if options.get(layout, "no").lower() != "no":
            raise InputError(
                f"{where}: a matrix in '{layout}' format is not read. Save it with one named row a taxon."
            )
    taxa, sites = _dimension(all_taxa | options, "ntax", where), _dimension(options, "nchar", where)
    if sites is None:
        raise InputError(f"{where}: the matrix needs 'dimensions nchar=NUMBER;' before it.")
    check_limit(taxa or 0, MAX_TAXA, "taxa", source.name)
    missing, gap, match = (options.get(name, "")[:1] for name in ("missing", "gap", "matchchar"))
    data_type, parts = options.get("datatype", ""), _mixed_parts(block.format, where)
    lines = numbered_lines(command.text, command.line)
    if options.get("interleave", "no").lower() in ("", "yes"):
        rows = _interleaved_rows(lines, taxa, source)
    else:
        letters = PROTEIN_SYMBOLS if alphabet_of(data_type) is Alphabet.PROTEIN else DNA_SYMBOLS
        allowed = None if parts else letters + (missing + gap + match).encode()
        rows = list(limited(_sequential_rows(lines, sites, allowed), source))
        if taxa and [row.name for row in rows[:taxa]] == [row.name for row in rows[taxa : 2 * taxa]]:
            rows = _interleaved_rows(numbered_lines(command.text, command.line), taxa, source)  # undeclared
    if taxa and "ntax" not in options:
        taxa = min(taxa, len(rows))
    name = block.title or source.path.stem
    alignment = build_alignment(
        name, rows, source, declared=(taxa, sites), missing=missing, gap=gap, match=match
    )
    alignment.data_types += parts
    if alphabet_of(data_type):
        alignment.label(data_type)
    return alignment


def _dimension(options: dict[str, str], name: str, where: str) -> int | None:
    if name in options and not re.fullmatch(r"[0-9]{1,15}", options[name]):
        raise InputError(f"{where}: {name} must be a whole number, not '{shown(options[name])}'.")
    return int(options[name]) if name in options else None


def _mixed_parts(format_text: str, where: str) -> list[Definition]:
    """The sites of each type in `mixed(DNA:1-300, standard:301-320)`."""
    mixed = re.search(r"(?i)\bmixed\s*+\(([^()]*+)\)", format_text)
    parts = re.split(r"(?<![A-Za-z])([A-Za-z]++)\s*+:", mixed[1]) if mixed else []
    return [
        Definition(data_type, tuple(words(ranges.strip(", \t\n"), where)), where)
        for data_type, ranges in zip(parts[1::2], parts[2::2], strict=True)
    ]


def _sequential_rows(lines: Iterator[tuple[int, str]], sites: int, allowed: bytes | None) -> Iterator[Row]:
    """A row is a name and then `sites` symbols, however the lines break."""
    row = None
    for line, text in lines:
        position, whole_line = 0, True
        # A short row must not swallow the next one: what cannot be more of it is a name.
        if row and 0 < len(row.symbols) < sites:
            more = with_choices(text)
            if len(row.symbols) + len(more) <= sites and (
                not allowed or spells(more, allowed) or len(text.split(None, 1)) == 1
            ):
                row.symbols += more
                continue
            first = with_choices(text.split(None, 1)[0])
            if (allowed and not spells(first, allowed)) or (
                len(text.split(None, 2)) == 2 and len(row.symbols) + len(first) != sites
            ):
                row = None
        while match := _NAME.match(text, position):
            position = match.end()
            if row is None or len(row.symbols) >= sites:
                row = Row(unquote(match[1]), line)
                yield row
            elif whole_line and len(row.symbols) + len(rest := with_choices(text[match.start() :])) <= sites:
                row.symbols += rest
                break
            else:  # several rows share this line
                whole_line = False
                row.symbols += with_choices(match[1])


def _interleaved_rows(lines: Iterator[tuple[int, str]], taxa: int | None, source: Source) -> list[Row]:
    rows: dict[str, Row] = {}
    spellings: dict[str, Row] = {}
    previous_line: dict[str, int] = {}
    repeat = None
    for line, text in lines:
        word = next(_NAME.finditer(text))
        name = unquote(word[1])
        if name not in spellings:
            key = name_key(name)
            if len(rows) == taxa:  # later blocks may spell a name in another case
                key = next((known for known in rows if known.casefold() == key.casefold()), key)
            spellings[name] = rows.setdefault(key, Row(name, line))
            check_limit(len(spellings), MAX_TAXA, "taxa", source.name)
        row = spellings[name]
        if repeat is None and row.name in previous_line and len(rows) < (taxa or 0):
            repeat = (row, previous_line[row.name], line)
        previous_line[row.name] = line
        row.symbols += with_choices(text[word.end() :])
    if repeat and len(repeat[0].symbols) > min(len(row.symbols) for row in rows.values()):
        raise repeated_name_error(repeat[0].name, repeat[1], repeat[2], source)
    return list(rows.values())
