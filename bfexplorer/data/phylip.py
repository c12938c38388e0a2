"""Reading PHYLIP, with one locus or (as in BPP and PAML) several.

A file does not say how its names end or how its lines are ordered. So every layout is tried, and the
answer is the one that gives the declared numbers of taxa and sites.
"""

import re
from collections.abc import Callable, Iterator
from itertools import chain, islice, pairwise

from bfexplorer.data.alignment import Alignment, Alphabet, Row, build_alignment, squeeze
from bfexplorer.data.limits import MAX_GENES, MAX_TAXA, check_limit
from bfexplorer.data.nexus_syntax import QUOTED, unquote
from bfexplorer.data.sources import Source, numbered_lines
from bfexplorer.errors import InputError

Lines = Iterator[tuple[int, str]]
NameRule = Callable[[str], tuple[str, str]]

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
    line_count = sum(1 for _ in islice(numbered_lines(source.text, *span), taxa + 1))
    layouts = [_one_line_each] if line_count <= taxa else [_interleaved, _sequential, _one_line_each]
    fitting: list[Row] = []
    nearest: tuple[float, list[Row]] = (-1, [])
    for layout in layouts:
        for rule in (_relaxed, _strict, _spaced):
            rows = layout(numbered_lines(source.text, *span), rule, taxa, sites)
            dna = [row for row in rows if row.name and row.symbols and _ALPHABET.spells(row.symbols)]
            right = sum(len(row.symbols) == sites for row in dna)
            if right == len(rows) == taxa:
                if fitting and rows != fitting:
                    raise InputError(
                        f"{source.at(span[0])}: this matrix reads as PHYLIP in more than one way, "
                        "with different results. Save it with one line a sequence, or as FASTA."
                    )
                fitting, nearest = rows, (float("inf"), [])
                break
            lengths = [len(row.symbols) for row in rows]
            even, exact = len(set(lengths)) == 1, lengths.count(sites)
            score = (right + exact + len(dna)) / max(len(rows), 1) + even + (len(rows) == taxa) / 2
            if score > nearest[0]:
                nearest = (score, rows)
    return fitting or nearest[1]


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


def _one_line_each(lines: Lines, rule: NameRule, taxa: int, sites: int) -> list[Row]:
    return [_named_row(line, text, rule) for line, text in islice(lines, 2 * taxa + 1)]


def _sequential(lines: Lines, rule: NameRule, taxa: int, sites: int) -> list[Row]:
    rows: list[Row] = []
    for line, text in lines:
        if rows and len(rows[-1].symbols) < sites:
            more = squeeze(text)
            fits = len(rows[-1].symbols) + len(more) <= sites
            one_word = len(text.split(None, 1)) == 1
            if (
                fits + one_word + _ALPHABET.spells(more) >= 2
            ):  # so that a flawed row still ends where it should
                rows[-1].symbols += more
                continue
        if len(rows) > 2 * taxa:
            break
        rows.append(_named_row(line, text, rule))
    return rows


def _interleaved(lines: Lines, rule: NameRule, taxa: int, sites: int) -> list[Row]:
    rows = [_named_row(line, text, rule) for line, text in islice(lines, max(taxa, 1))]
    names_repeat = None
    for index, (_, text) in enumerate(lines):
        row = rows[index % len(rows)]
        if names_repeat is None:  # some programs name the rows of every block
            names_repeat = rule(text)[0] == row.name and len(text.split(None, 1)) > 1
        if names_repeat:
            name, rest = rule(text)
            text = rest if name == row.name else text
        row.symbols += squeeze(text)
    return rows


def _use_bpp_tags(rows: list[Row]) -> None:
    """In BPP's `sequence^individual`, it is the individual that recurs from locus to locus."""
    tags = [row.name.partition("^")[2] for row in rows]
    if all(tags) and len(set(tags)) == len(tags):
        for row, tag in zip(rows, tags, strict=True):
            row.name = tag
