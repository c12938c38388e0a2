"""Reading the matrices of a NEXUS file, with the site sets that belong to each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce

from bfexplorer.data.alignment import (
    SYMBOLS,
    Alignment,
    Alphabet,
    Row,
    build_alignment,
    limited,
    protein_error,
    repeated_name_error,
    squeeze,
)
from bfexplorer.data.formats.nexus_syntax import QUOTED, Command, commands, settings, unquote, words
from bfexplorer.data.formats.partition_files import SET_COMMANDS, linked_matrix, read_set_command
from bfexplorer.data.limits import MAX_GENES, MAX_TAXA, check_limit
from bfexplorer.data.names import listing, name_key, shown
from bfexplorer.data.site_sets import Definition, Resolver, SiteSets, set_key
from bfexplorer.data.sources import Source, numbered_lines
from bfexplorer.errors import InputError

_DNA_TYPES = ("dna", "rna", "nucleotide")
_MATRIX_BLOCKS = ("data", "characters")
_SET_BLOCKS = ("sets", "assumptions", "mrbayes", "codons", "paup", "", *_MATRIX_BLOCKS)
_NAME = re.compile(rf"\s*+({QUOTED}|\S++)")
_SEVERAL_STATES = re.compile(rb"[{(][^{}()]*+[})]")
_NEXT_COMMAND = re.compile(
    r"(?i)\s(begin\s++\w++\s*+$|(matrix|format|charset|charpartition|codonposset)\s++[^=\s])"
)
_IUPAC = Alphabet()


@dataclass
class NexusContent:
    """`sets` holds the site sets of a file that has no matrix."""

    alignments: list[Alignment] = field(default_factory=list)
    sets: SiteSets = field(default_factory=SiteSets)
    notes: list[str] = field(default_factory=list)


@dataclass
class _Block:
    """What a block has declared so far."""

    title: str = ""
    link: str = ""
    options: dict[str, str] = field(default_factory=dict)
    format: str = ""


def read_nexus(source: Source) -> NexusContent:
    content, block = NexusContent(), _Block()
    taxon_counts: dict[str, str] = {}  # by the title of the taxa block; '' is the latest
    sets_of: dict[str, SiteSets] = {}
    sets, other_types = content.sets, []
    for command in commands(source):
        where, keyword = source.at(command.line), command.keyword
        is_matrix = keyword == "matrix" and command.block in _MATRIX_BLOCKS
        is_set = keyword in SET_COMMANDS and command.block in _SET_BLOCKS
        if not command.complete and (is_matrix or is_set):
            raise InputError(
                f"{where}: the file ends before the ';' that closes this {keyword}. Was it cut off?"
            )
        if _runs_on(command):
            raise InputError(f"{where}: this {keyword} command lacks its closing ';'.")
        if keyword == "begin":
            block = _Block()
        elif keyword == "title":
            block.title = unquote(command.text.strip())
        elif keyword == "link":
            links = settings(command.text, where)
            block.link = links.get("taxa" if command.block in _MATRIX_BLOCKS else "characters", "")
        elif keyword in ("dimensions", "format"):
            block.options |= settings(command.text, where)
            block.format = command.text if keyword == "format" else block.format
            if command.block == "taxa" and "ntax" in block.options:
                taxon_counts[""] = taxon_counts[set_key(block.title)] = block.options["ntax"]
        elif is_matrix:
            if sets_of:
                sets = SiteSets()
            sets_of[set_key(block.title)] = sets
            datatype = block.options.get("datatype", "dna").lower()
            if datatype not in (*_DNA_TYPES, "mixed"):
                other_types.append(datatype)
                content.notes.append(f"{where}: left out a matrix of {shown(datatype)} data.")
                continue
            if set_key(block.link) in taxon_counts:
                block.options.setdefault("ntax", taxon_counts[set_key(block.link)])
            content.alignments.append(_read_matrix(command, block, source))
            content.alignments[-1].sets = sets
            check_limit(len(content.alignments), MAX_GENES, "genes", source.name)
        elif is_set:
            title = set_key(linked_matrix(command, source) or block.link)
            if title and len(sets_of) > 1 and title not in sets_of:
                raise InputError(
                    f"{where}: no matrix has the title {shown(title)}. Use one of {listing(sets_of)}."
                )
            read_set_command(command, source, sets_of.get(title, sets) if title else sets)
        elif keyword in ("exclude", "delete", "eliminate") or (
            keyword == "exset" and _excludes(command.text)
        ):
            content.notes.append(f"{where}: '{keyword}' is not applied. All sites and taxa are read.")
        elif (
            keyword not in ("end", "endblock")
            and not command.block
            and re.search(r"(?i)\bbegin\s", command.text)
        ):
            raise InputError(f"{where}: text outside a block hides the next 'begin'. Put it in [brackets].")
    if other_types and not content.alignments:
        if "protein" in other_types:
            raise protein_error(source.name)
        raise InputError(f"{source.name} holds {shown(other_types[0])} data. bfexplorer analyses DNA only.")
    if len(content.alignments) == 1:
        content.alignments[0].name = source.path.stem
    return content


def _excludes(exset: str) -> bool:
    return exset.lstrip().startswith("*") and bool(exset.rpartition("=")[2].strip())


def _runs_on(command: Command) -> bool:
    """Whether the command has swallowed the next, which would then be lost in silence."""
    if command.keyword not in ("begin", "end", "endblock", "dimensions", "format", "set", "outgroup"):
        return False
    return bool(_NEXT_COMMAND.search(re.sub(QUOTED, "", command.text)))


def _read_matrix(command: Command, block: _Block, source: Source) -> Alignment:
    where, options = source.at(command.line), block.options
    for layout in ("transpose", "nolabels", "tokens"):
        if options.get(layout, "no").lower() != "no":
            raise InputError(
                f"{where}: a matrix in '{layout}' format is not read. Save it with one named row a taxon."
            )
    taxa, sites = _dimension(options, "ntax", where), _dimension(options, "nchar", where)
    if sites is None:
        raise InputError(f"{where}: the matrix needs 'dimensions nchar=NUMBER;' before it.")
    check_limit(taxa or 0, MAX_TAXA, "taxa", source.name)
    alphabet = Alphabet(
        options.get("missing", "")[:1] + options.get("gap", "")[:1], options.get("matchchar", "")[:1]
    )
    other_types, other_data = _other_data(block.format, sites, where)
    lines = numbered_lines(command.text, command.line)
    if options.get("interleave", "no").lower() in ("", "yes"):
        rows = _interleaved_rows(lines, taxa, source)
    else:
        rows = list(limited(_sequential_rows(lines, sites, None if other_data else alphabet), source))
        if taxa and [row.name for row in rows[:taxa]] == [row.name for row in rows[taxa : 2 * taxa]]:
            rows = _interleaved_rows(numbered_lines(command.text, command.line), taxa, source)  # undeclared
    name = block.title or source.path.stem
    alignment = build_alignment(name, rows, source, alphabet, declared=(taxa, sites), other_data=other_data)
    if other_types:
        alignment.notes.append(
            f"{source.name}: left out the part of the matrix that is not DNA: {other_types}."
        )
    return alignment


def _dimension(options: dict[str, str], name: str, where: str) -> int | None:
    if name in options and not re.fullmatch(r"[0-9]{1,15}", options[name]):
        raise InputError(f"{where}: {name} must be a whole number, not '{shown(options[name])}'.")
    return int(options[name]) if name in options else None


def _other_data(format_text: str, sites: int, where: str) -> tuple[str, tuple[range, ...]]:
    """The parts of `mixed(DNA:1-300, standard:301-320)` that are not DNA, in words and as ranges."""
    mixed = re.search(r"(?i)\bmixed\s*+\(([^()]*+)\)", format_text)
    parts = re.split(r"(?<![A-Za-z])([A-Za-z]++)\s*+:", mixed[1]) if mixed else []
    resolver = Resolver(SiteSets(), sites)
    others = [
        Definition(datatype, tuple(words(ranges.strip(", \t\n"), where)), where)
        for datatype, ranges in zip(parts[1::2], parts[2::2], strict=True)
        if datatype.lower() not in _DNA_TYPES
    ]
    described = listing(f"{other.name} at sites {' '.join(other.words)}" for other in others)
    return described, tuple(piece for other in others for piece in resolver.sites(other))


def _split_name(text: str, start: int = 0) -> tuple[str, int]:
    match = _NAME.match(text, start)
    return (unquote(match[1]), match.end()) if match else ("", len(text))


def _symbols(text: str) -> bytes:
    """A piece of sequence, with each `{AG}` or `(AG)` as one IUPAC code."""
    symbols = squeeze(text)
    return _SEVERAL_STATES.sub(_one_code, symbols) if b"{" in symbols or b"(" in symbols else symbols


def _one_code(match: re.Match[bytes]) -> bytes:
    states = set(match[0][1:-1].translate(_IUPAC.table, b",/")) or {0}
    state = 0 if 0 in states else reduce(int.__or__, states)
    return SYMBOLS[state : state + 1] if state else match[0][:1]


def _sequential_rows(
    lines: Iterator[tuple[int, str]], sites: int, alphabet: Alphabet | None
) -> Iterator[Row]:
    """A row is a name and then `sites` symbols, however the lines break."""
    row = None
    for line, text in lines:
        position, whole_line = 0, True
        # A short row must not swallow the next one: what cannot be more of it is a name.
        if row and 0 < len(row.symbols) < sites:
            more = _symbols(text)
            if len(row.symbols) + len(more) <= sites and (
                not alphabet or alphabet.spells(more) or len(text.split(None, 1)) == 1
            ):
                row.symbols += more
                continue
            first = _symbols(text.split(None, 1)[0])
            if (alphabet and not alphabet.spells(first)) or (
                len(text.split(None, 2)) == 2 and len(row.symbols) + len(first) != sites
            ):
                row = None
        while match := _NAME.match(text, position):
            position = match.end()
            if row is None or len(row.symbols) >= sites:
                row = Row(unquote(match[1]), line)
                yield row
            elif whole_line and len(row.symbols) + len(rest := _symbols(text[match.start() :])) <= sites:
                row.symbols += rest
                break
            else:  # several rows share this line
                whole_line = False
                row.symbols += _symbols(match[1])


def _interleaved_rows(lines: Iterator[tuple[int, str]], taxa: int | None, source: Source) -> list[Row]:
    rows: dict[str, Row] = {}
    spellings: dict[str, Row] = {}
    previous_line: dict[str, int] = {}
    repeat = None
    for line, text in lines:
        name, end = _split_name(text)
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
        row.symbols += _symbols(text[end:])
    if repeat and len(repeat[0].symbols) > min(len(row.symbols) for row in rows.values()):
        raise repeated_name_error(repeat[0].name, repeat[1], repeat[2], source)
    return list(rows.values())
