"""Reading PHYLIP, with one locus or (as in BPP and PAML) several.

A file does not say how its names end or how its lines are ordered. So every layout is tried, and the
answer is the one that gives the declared numbers of taxa and sites.
"""

import re
from collections.abc import Callable, Iterator
from itertools import chain, cycle, islice, pairwise

from bfexplorer.data.alignment import Alignment, Alphabet, Row, build_alignment, squeeze
from bfexplorer.data.formats.nexus_syntax import QUOTED, unquote
from bfexplorer.data.limits import MAX_GENES, MAX_TAXA, check_limit
from bfexplorer.data.sources import Source, numbered_lines
from bfexplorer.errors import InputError

Lines = Iterator[tuple[int, str]]
NameRule = Callable[[str], tuple[str, str]]
Layout = Callable[[Lines, NameRule, int, int, bool], list[Row]]  # if hasty, it gives up at the first flaw

_ALPHABET = Alphabet(match=".")
_COUNTS = r"[^\S\n]*+([0-9]{1,15})[^\S\n]++([0-9]{1,15})(?:[^\S\n]++[ISis])?[^\S\n]*+(?=\n|\Z)"
_FIRST_HEADER = re.compile(rf"\s*+{_COUNTS}")
_LATER_HEADER = re.compile(rf"\n{_COUNTS}")
_WORD = re.compile(rf"{QUOTED}|\S++")


def is_phylip(text: str) -> bool:
    return bool(_FIRST_HEADER.match(text))


def read_phylip(source: Source) -> list[Alignment]:
    text = source.text
    first = _FIRST_HEADER.match(text)
    assert first is not None
    headers = [first, *islice(_LATER_HEADER.finditer(text, first.end()), MAX_GENES)]
    check_limit(len(headers), MAX_GENES, "genes", source.name)
    alignments: list[Alignment] = []
    line, position = 1, 0
    for header, following in pairwise(chain(headers, [None])):
        assert header is not None
        line += text.count("\n", position, header.end())
        position = header.end()
        taxa, sites = int(header[1]), int(header[2])
        check_limit(taxa, MAX_TAXA, "taxa", source.name)
        rows = _rows(source, (line, position, following.start() if following else len(text)), taxa, sites)
        _use_bpp_tags(rows)
        name = f"locus{len(alignments) + 1}" if len(headers) > 1 else source.path.stem
        alignments.append(build_alignment(name, rows, source, _ALPHABET, declared=(taxa, sites)))
    return alignments


def _rows(source: Source, span: tuple[int, int, int], taxa: int, sites: int) -> list[Row]:
    """The rows in the layout that fits, or else in the one that comes nearest, for the error message."""
    most_lines = taxa * (sites + 1) + 10_000
    if source.text.count("\n", *span[1:]) > most_lines and any(
        islice(numbered_lines(source.text, *span), most_lines, None)
    ):
        raise InputError(
            f"{source.at(span[0])}: {taxa} taxa and {sites} sites are declared, but over {most_lines} lines "
            "follow. Correct the numbers."
        )
    wrapped = any(islice(numbered_lines(source.text, *span), taxa, None))
    layouts = [_interleaved, _sequential, _one_line_each] if wrapped else [_one_line_each]

    def readings(layout: Layout, hasty: bool) -> Iterator[list[Row]]:
        for rule in (_relaxed, _strict, _spaced):
            rows = layout(numbered_lines(source.text, *span), rule, taxa, sites, hasty)
            if not _names_took_bases(rows):
                yield rows

    def fits(rows: list[Row]) -> bool:
        return len(rows) == taxa and all(len(row.symbols) == sites and _is_dna(row) for row in rows)

    def nearness(rows: list[Row]) -> float:
        lengths = [len(row.symbols) for row in rows]
        merits = sum((1 + _is_dna(row)) * (1 + (len(row.symbols) == sites)) - 1 for row in rows)
        return merits / max(len(rows), 1) + (len(set(lengths)) == 1) + (len(rows) == taxa) / 2

    fitting = [rows for layout in layouts if (rows := next(filter(fits, readings(layout, True)), None))]
    if any(rows != fitting[0] for rows in fitting[1:]):
        raise InputError(
            f"{source.at(span[0])}: this matrix reads as PHYLIP in more than one way, "
            "with different results. Save it with one line a sequence, or as FASTA."
        )
    if fitting:
        return fitting[0]
    return max((rows for layout in layouts for rows in readings(layout, False)), key=nearness, default=[])


def _is_dna(row: Row) -> bool:
    return bool(row.name and row.symbols) and _ALPHABET.spells(row.symbols)


def _names_took_bases(rows: list[Row]) -> bool:
    """Whether every name is a distinct word and then bases, as when too few sites are declared."""
    parts = [row.name.partition(" ") for row in rows]
    distinct = len({word for word, _, _ in parts}) == len(rows)
    return distinct and all(re.fullmatch(r"(?i)[-?ACGTUNRY ]+", rest) for _, _, rest in parts)


def _relaxed(text: str) -> tuple[str, str]:
    """The name is the first word."""
    word = next(_WORD.finditer(text))
    return unquote(word[0]), text[word.end() :]


def _strict(text: str) -> tuple[str, str]:
    """The name is the first ten characters, unless they plainly run on into the sequence."""
    name = text[:10].strip()
    return _relaxed(text) if re.search(r"\t|  |^\S+ [-?ACGT]{4}", name) else (name, text[10:])


def _spaced(text: str) -> tuple[str, str]:
    """The name ends at a tab or two spaces, as in PAML."""
    name, *rest = re.split(r"\t|  ", text.strip(), maxsplit=1)
    return (name.strip(), rest[0]) if rest else _relaxed(text)


def _named_row(line: int, text: str, rule: NameRule) -> Row:
    name, rest = rule(text)
    return Row(name, line, bytearray(squeeze(rest)))


def _one_line_each(lines: Lines, rule: NameRule, taxa: int, sites: int, hasty: bool) -> list[Row]:
    return [_named_row(line, text, rule) for line, text in islice(lines, 2 * taxa + 1)]


def _sequential(lines: Lines, rule: NameRule, taxa: int, sites: int, hasty: bool) -> list[Row]:
    rows: list[Row] = []
    for line, text in lines:
        if rows and len(rows[-1].symbols) < sites:
            more = squeeze(text)
            fits, dna = len(rows[-1].symbols) + len(more) <= sites, _ALPHABET.spells(more)
            if hasty and not (fits and dna):
                return []
            # A lone word with one flaw is still more of this row, and not the next name.
            if (fits and dna) or ((fits or dna) and len(text.split(None, 1)) == 1):
                rows[-1].symbols += more
                continue
        if len(rows) > 2 * taxa:
            break
        rows.append(_named_row(line, text, rule))
    return rows


def _interleaved(lines: Lines, rule: NameRule, taxa: int, sites: int, hasty: bool) -> list[Row]:
    rows = [_named_row(line, text, rule) for line, text in islice(lines, max(taxa, 1))]
    names_repeat = None
    for row, (_, text) in zip(cycle(rows), lines, strict=False):
        if names_repeat is None:  # some programs name the rows of every block
            names_repeat = rule(text)[0] == row.name and len(text.split(None, 1)) > 1
        if names_repeat:
            name, rest = rule(text)
            text = rest if name == row.name else text
        more = squeeze(text)
        if hasty and not _ALPHABET.spells(more):
            return []
        row.symbols += more
    return rows


def _use_bpp_tags(rows: list[Row]) -> None:
    """In BPP's `sequence^individual`, it is the individual that recurs from locus to locus."""
    tags = [row.name.partition("^")[2] for row in rows]
    if all(tags) and len(set(tags)) == len(tags):
        for row, tag in zip(rows, tags, strict=True):
            row.name = tag
