"""The rows of a PHYLIP matrix.

A file does not say how its names end or how its lines are ordered. So every layout is tried, and the
answer is the one that gives the declared numbers of taxa and sites.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import cycle, islice

from bfexplorer.data.alignment import Row
from bfexplorer.data.formats.nexus_syntax import QUOTED, unquote
from bfexplorer.data.symbols import (
    ANY_SYMBOLS,
    DNA_SYMBOLS,
    PROTEIN_SYMBOLS,
    looks_like_protein,
    spells,
    squeeze,
)
from bfexplorer.data.text import Lines, Source, numbered_lines
from bfexplorer.errors import InputError

NameRule = Callable[[str], tuple[str, str]]
Reading = tuple[list[Row], tuple[int, str] | None]  # the rows, and the first line of any notes after them

_WORD = re.compile(rf"{QUOTED}|\S++")
_SITE_NUMBER = re.compile(r"(?<!\S)\d++(?!\S)")


@dataclass(frozen=True)
class _Shape:
    """What the rows should be. A `hasty` layout gives up at the first flaw, and stops when it is complete."""

    taxa: int
    sites: int
    symbols: bytes
    hasty: bool = True

    def spells(self, symbols: bytes | bytearray) -> bool:
        return spells(symbols, self.symbols + b".")

    def is_sequence(self, row: Row) -> bool:
        return bool(row.name and row.symbols) and self.spells(row.symbols)

    def fits(self, rows: list[Row]) -> bool:
        full = (len(row.symbols) == self.sites and self.is_sequence(row) for row in rows)
        return len(rows) == self.taxa and all(full)

    def is_done(self, rows: list[Row]) -> bool:
        return self.hasty and 0 < len(rows) == self.taxa and len(rows[-1].symbols) >= self.sites

    def nearness(self, rows: list[Row]) -> float:
        lengths = [len(row.symbols) for row in rows]
        merits = sum((1 + self.is_sequence(row)) * (1 + (len(row.symbols) == self.sites)) - 1 for row in rows)
        return merits / max(len(rows), 1) + (len(set(lengths)) == 1) + (len(rows) == self.taxa) / 2


def read_rows(source: Source, span: tuple[int, int, int], taxa: int, sites: int) -> Reading:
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

    def readings(
        layout: Callable[..., list[Row]], shape: _Shape, numbered: bool = False
    ) -> Iterator[Reading]:
        for rule in (_relaxed, _strict, _spaced, _all_but_last)[: 3 + (layout is _one_line_each)]:
            lines = numbered_lines(source.text, *span)
            lines = _without_site_numbers(lines) if numbered else lines
            rows = layout(lines, rule, shape)
            if not _names_took_bases(rows):
                yield rows, next(lines, None)

    # The fewer symbols a sequence may have, the fewer names can pass for one.
    for symbols, numbered in (
        *((symbols, False) for symbols in (DNA_SYMBOLS, PROTEIN_SYMBOLS, ANY_SYMBOLS)),
        *((symbols, True) for symbols in (DNA_SYMBOLS, PROTEIN_SYMBOLS)),
    ):
        shape = _Shape(taxa, sites, symbols)
        fitting: list[Reading] = []
        for layout in layouts:
            complete = (
                (rows, rest)
                for rows, rest in readings(layout, shape, numbered)
                if shape.fits(rows)
                and not (rest and holds_sequence(rest[1], sites, protein=symbols != DNA_SYMBOLS))
            )
            fitting += islice(complete, 1)
        fitting = [reading for reading in fitting if not reading[1]] or fitting
        if any(reading != fitting[0] for reading in fitting[1:]):
            raise InputError(
                f"{source.at(span[0])}: this matrix reads as PHYLIP in more than one way, "
                "with different results. Save it with one line a sequence, or as FASTA."
            )
        if fitting:
            return fitting[0]
    ends = "".join(text.split()[-1][:1000] for _, text in islice(numbered_lines(source.text, *span), taxa))
    protein = looks_like_protein(re.sub("[a-z]", "", ends).encode())
    shape = _Shape(taxa, sites, PROTEIN_SYMBOLS if protein else DNA_SYMBOLS, hasty=False)
    nearest = (rows for layout in layouts for rows, _ in readings(layout, shape))
    return max(nearest, key=shape.nearness, default=[]), None


def holds_sequence(line: str, sites: int, *, protein: bool = True) -> bool:
    """Whether a line, with or without a name at its start, is more likely sequence than a remark."""
    words = line.split()
    for symbols in (squeeze("".join(words)), squeeze("".join(words[1:])), squeeze(line[10:])):
        if symbols and len(symbols.translate(None, b"ACGTUNRYacgtun-?.")) < 0.25 * len(symbols):
            return len(symbols) >= min(sites, 4) or len(words) == 1
        if protein and len(symbols) >= min(sites, 10) and spells(symbols, PROTEIN_SYMBOLS + b".01"):
            return True
    return len(words) == 2 and len(words[1]) == sites


def _without_site_numbers(lines: Lines) -> Lines:
    """PAML passes over numbers between and beside the blocks."""
    bare = ((line, _SITE_NUMBER.sub("", text)) for line, text in lines)
    return ((line, text) for line, text in bare if text.strip())


def _names_took_bases(rows: list[Row]) -> bool:
    """Whether every name is a distinct word and then bases, as when too few sites are declared."""
    parts = [row.name.partition(" ") for row in rows]
    distinct = len({word for word, _, _ in parts}) == len(rows)
    return distinct and all(re.fullmatch(r"(?i:[-?ACGTUNRY ]+)|[-?A-Z ]{5,}", rest) for _, _, rest in parts)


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


def _all_but_last(text: str) -> tuple[str, str]:
    """The name has single spaces, and the sequence has none."""
    name, *rest = text.strip().rsplit(None, 1)
    return name, "".join(rest)


def _named_row(line: int, text: str, rule: NameRule) -> Row:
    name, rest = rule(text)
    return Row(name, line, bytearray(squeeze(rest)))


def _one_line_each(lines: Lines, rule: NameRule, shape: _Shape) -> list[Row]:
    most = shape.taxa if shape.hasty else 2 * shape.taxa + 1
    return [_named_row(line, text, rule) for line, text in islice(lines, most)]


def _sequential(lines: Lines, rule: NameRule, shape: _Shape) -> list[Row]:
    rows: list[Row] = []
    while len(rows) <= 2 * shape.taxa and not shape.is_done(rows) and (numbered := next(lines, None)):
        line, text = numbered
        if rows and len(rows[-1].symbols) < shape.sites:
            more = squeeze(text)
            fits, spelled = len(rows[-1].symbols) + len(more) <= shape.sites, shape.spells(more)
            if shape.hasty and not (fits and spelled):
                return []
            # A lone word with one flaw is still more of this row, and not the next name.
            if (fits and spelled) or ((fits or spelled) and len(text.split(None, 1)) == 1):
                rows[-1].symbols += more
                continue
        rows.append(_named_row(line, text, rule))
    return rows


def _interleaved(lines: Lines, rule: NameRule, shape: _Shape) -> list[Row]:
    rows = [_named_row(line, text, rule) for line, text in islice(lines, max(shape.taxa, 1))]
    names_repeat = None
    for row in cycle(rows):
        if (row is rows[0] and shape.is_done(rows)) or not (numbered := next(lines, None)):
            break
        text = numbered[1]
        if names_repeat is None:  # some programs name the rows of every block
            names_repeat = rule(text)[0] == row.name and len(text.split(None, 1)) > 1
        if names_repeat:
            name, rest = rule(text)
            text = rest if name == row.name else text
        more = squeeze(text)
        if shape.hasty and not shape.spells(more):
            return []
        row.symbols += more
    return rows
