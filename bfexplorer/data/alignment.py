"""What every format's reader produces, and the checks that all formats share."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from bfexplorer.data.genes import MISSING
from bfexplorer.data.limits import MAX_TAXA, check_limit
from bfexplorer.data.names import counted, listing, name_key, shown
from bfexplorer.data.site_sets import SiteSets
from bfexplorer.data.sources import Source
from bfexplorer.errors import InputError

SYMBOLS = b"!ACMGRSVTWYHKDB-"  # the IUPAC code of each state
_INVALID, _MATCH = 0, 16
_STATES = (
    {chr(symbol): state for state, symbol in enumerate(SYMBOLS)} | {"U": 8} | dict.fromkeys("?NX~", MISSING)
)
_WIDE_SPACES = dict.fromkeys(map(ord, "\xa0\u2007\u2009\u200b\u202f\u3000"))
_AMINO_ACIDS_ONLY = b"EFILPQ"


@dataclass
class Row:
    """One sequence as the file spells it, without spaces."""

    name: str
    line: int
    symbols: bytearray = field(default_factory=bytearray)


@dataclass
class Alignment:
    """One matrix of one file. `other_data` holds the sites of a mixed matrix that are not DNA."""

    name: str
    file: str
    taxa: list[str]
    states: NDArray[np.uint8]
    sets: SiteSets = field(default_factory=SiteSets)
    other_data: tuple[range, ...] = ()
    notes: list[str] = field(default_factory=list)


class Alphabet:
    """IUPAC codes in either case, with the symbols that a file declares for missing data and for matches."""

    def __init__(self, missing: str = "", match: str = "") -> None:
        states = _STATES | dict.fromkeys(missing.upper(), MISSING) | dict.fromkeys(match.upper(), _MATCH)
        self.table = bytes(
            states.get(chr(code).upper(), _INVALID) if code < 128 else 0 for code in range(256)
        )

    def spells(self, symbols: bytes | bytearray) -> bool:
        return _INVALID not in symbols.translate(self.table)


def squeeze(text: str) -> bytes:
    """The symbols in a piece of sequence."""
    if not text.isascii():
        text = text.translate(_WIDE_SPACES)
    return text.encode().translate(None, b" \t\n\r\v\f\x1a")


def limited(rows: Iterable[Row], source: Source) -> Iterator[Row]:
    for count, row in enumerate(rows, start=1):
        check_limit(count, MAX_TAXA, "taxa", source.name)
        yield row


def build_alignment(
    name: str,
    rows: list[Row],
    source: Source,
    alphabet: Alphabet,
    *,
    declared: tuple[int | None, int | None] = (None, None),
    other_data: tuple[range, ...] = (),
) -> Alignment:
    """Check the rows against each other and the `declared` numbers of taxa and sites, and encode them."""
    if not other_data:
        for row in rows:
            _check_symbols(row, source, alphabet)
    _check_names(rows, source)
    _check_shape(rows, source, *declared)
    states = np.empty((len(rows), len(rows[0].symbols)), np.uint8)
    for index, row in enumerate(rows):
        if other_data:
            symbols = np.frombuffer(row.symbols, np.uint8)
            for part in other_data:
                symbols[part.start : part.stop : part.step] = ord("?")
            _check_symbols(row, source, alphabet)
        encoded = row.symbols.translate(alphabet.table)
        states[index] = np.frombuffer(encoded, np.uint8)
        if _MATCH in encoded:
            if index == 0:
                raise InputError(
                    f"{source.at(row.line)}: the first sequence, {shown(row.name)}, has a matchchar at "
                    f"site {encoded.index(_MATCH) + 1}, with no row above it. Write gaps as '-'."
                )
            np.copyto(states[index], states[0], where=states[index] == _MATCH)
    return Alignment(name, source.name, [row.name for row in rows], states, other_data=other_data)


def protein_error(where: str) -> InputError:
    return InputError(f"{where} holds protein sequences. bfexplorer analyses DNA only.")


def repeated_name_error(name: str, first: int, second: int, source: Source) -> InputError:
    return InputError(
        f"{source.name} has two sequences named {shown(name)} in one gene, at line {first} and "
        f"line {second}. Rename or remove one. A name that is not quoted ends at its first space."
    )


def _check_symbols(row: Row, source: Source, alphabet: Alphabet) -> None:
    site = row.symbols.translate(alphabet.table).find(_INVALID)
    if site < 0:
        return
    sample = row.symbols[:100_000].upper().translate(None, b"-?X")
    amino_acids = sum(map(sample.count, _AMINO_ACIDS_ONLY))
    # These six letters are a third of a typical protein, and A, C, G and T a quarter.
    if (
        amino_acids > 1
        and amino_acids > 0.1 * len(sample)
        and sum(map(sample.count, b"ACGT")) < 0.6 * len(sample)
    ):
        raise protein_error(f"{source.at(row.line)} ({shown(row.name)})")
    symbol = row.symbols[site : site + 4].decode(errors="ignore")[:1]
    cure = "Use A, C, G, T, U, IUPAC codes, '-' or '?'."
    if symbol == ".":
        cure = "It could be a gap or a match: write '-' or the base, or declare a NEXUS matchchar."
    raise InputError(
        f"{source.at(row.line)}: {shown(row.name)} has {symbol!r} at site {site + 1}, "
        f"which is not DNA. {cure}"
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
