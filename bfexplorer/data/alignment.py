"""What every format's reader produces, and the checks that all formats share."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from bfexplorer.data.limits import MAX_TAXA, check_limit
from bfexplorer.data.names import counted, folded_key, listing, name_key, shown
from bfexplorer.data.site_sets import Definition, SiteSets
from bfexplorer.data.text import Source
from bfexplorer.errors import InputError

_MATCH = 0
_NOT_ASCII = re.compile(rb"[\xc2-\xf4]")  # the first byte of such a letter in UTF-8


@dataclass
class Row:
    """One sequence as the file spells it, without spaces."""

    name: str
    line: int
    symbols: bytearray = field(default_factory=bytearray)


@dataclass(eq=False)
class Alignment:
    """One matrix of one file, as upper-case symbols: which sites are DNA or protein is settled by gene.

    `data_types` holds the sites that the file labels, each under its label. If `described`, the `taxa` are
    whole headers, where a description may follow the name.
    """

    name: str
    file: str
    taxa: list[str]
    lines: list[int]
    symbols: NDArray[np.uint8]
    found: bool = False
    described: bool = False
    sets: SiteSets = field(default_factory=SiteSets)
    data_types: list[Definition] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def sites(self) -> int:
        return self.symbols.shape[1]

    def rows(self) -> dict[str, int]:
        """Each taxon's row, by the `folded_key` of its name."""
        return {folded_key(name): row for row, name in enumerate(self.taxa)}

    def label(self, data_type: str) -> None:
        """Record the type that the file gives all its sites."""
        self.data_types.append(Definition(data_type, ("1-.",), self.file))


def limited(rows: Iterable[Row], source: Source) -> Iterator[Row]:
    for count, row in enumerate(rows, start=1):
        check_limit(count, MAX_TAXA, "taxa", source.name)
        yield row


def build_alignment(
    name: str,
    rows: list[Row],
    source: Source,
    *,
    declared: tuple[int | None, int | None] = (None, None),
    missing: str = "",
    gap: str = "",
    match: str = "",
) -> Alignment:
    """Check the rows against each other and the `declared` numbers of taxa and sites.

    `missing`, `gap` and `match` are the symbols that the file declares.
    """
    for row in rows:
        if not row.symbols.isascii() and (stray := _NOT_ASCII.search(row.symbols)):
            symbol = row.symbols[stray.start() : stray.start() + 4].decode(errors="ignore")[:1]
            raise InputError(
                f"{source.at(row.line)}: {shown(row.name)} has {symbol!r} at site {stray.start() + 1}, "
                "which is neither a base nor an amino acid. Write gaps as '-'."
            )
    _check_names(rows, source)
    _check_shape(rows, source, *declared)
    meanings = {missing.upper(): ord("?"), gap.upper(): ord("-"), match.upper(): _MATCH}
    table = bytes(meanings.get(chr(code), code) for code in bytes(range(256)).upper())
    symbols = np.empty((len(rows), len(rows[0].symbols)), np.uint8)
    for index, row in enumerate(rows):
        spelled = row.symbols.translate(table)
        symbols[index] = np.frombuffer(spelled, np.uint8)
        if _MATCH in spelled:
            if index == 0:
                raise InputError(
                    f"{source.at(row.line)}: the first sequence, {shown(row.name)}, has a matchchar at "
                    f"site {spelled.index(_MATCH) + 1}, with no row above it. Write gaps as '-'."
                )
            np.copyto(symbols[index], symbols[0], where=symbols[index] == _MATCH)
    names, lines = [row.name for row in rows], [row.line for row in rows]
    return Alignment(name, source.name, names, lines, symbols, source.found)


def repeated_name_error(name: str, first: int, second: int, source: Source) -> InputError:
    return InputError(
        f"{source.name} has two sequences named {shown(name)} in one gene, at line {first} and "
        f"line {second}. Rename or remove one. In NEXUS and PHYLIP, put a name with spaces in 'quotes'."
    )


def _check_names(rows: list[Row], source: Source) -> None:
    seen: dict[str, Row] = {}
    for row in rows:
        key = name_key(row.name)
        if not key:
            raise InputError(f"{source.at(row.line)}: this sequence has no name. Give it one.")
        if seen.setdefault(key, row) is not row:
            raise repeated_name_error(row.name, seen[key].line, row.line, source)


def _check_shape(rows: list[Row], source: Source, taxa: int | None, sites: int | None) -> None:
    lengths = Counter(len(row.symbols) for row in rows)
    if len(lengths) > 1:
        usual = sites if sites in lengths else lengths.most_common(1)[0][0]
        odd = [row for row in rows if len(row.symbols) != usual]
        model = next(row for row in rows if len(row.symbols) == usual)
        details = "; ".join(f"{shown(row.name)} (line {row.line}) has {len(row.symbols)}" for row in odd[:6])
        raise InputError(
            f"{source.name} is not aligned: the sequences differ in length. "
            f"{shown(model.name)} has {usual} sites"
            + (f" and {sites} are declared" if sites not in (None, usual) else "")
            + f", but {details}{'; and others differ too' * (len(odd) > 6)}. Align them first."
        )
    if taxa is not None and taxa != len(rows):
        raise InputError(
            f"{source.name} declares {taxa} taxa but has {counted(len(rows), 'sequence')} "
            f"({listing(row.name for row in rows)}). Correct the number, or the matrix."
        )
    if not rows or not rows[0].symbols:
        raise InputError(f"{source.name} has no sequence data.")
    if sites is not None and sites not in lengths:
        raise InputError(
            f"{source.at(rows[0].line)}: {sites} sites are declared, but the sequences have "
            f"{len(rows[0].symbols)}. Correct the number, or the matrix."
        )
