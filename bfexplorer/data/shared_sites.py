"""The sites that one alignment repeats from others, however it was joined and trimmed.

Only variable sites are compared, since constant ones are alike in any gene. A trimmer drops whole stretches,
codon positions, or every site with some pattern. So once a gene is cut down to the patterns that the long
alignment still has, and perhaps to some codon positions, the two have runs of sites in common.
"""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from bfexplorer.data.alignment import Alignment
from bfexplorer.data.names import folded_key
from bfexplorer.data.symbols import RESPELLED
from bfexplorer.progress import checkpoint

Hashes = NDArray[np.uint64]

_CHANCE = 1e-4  # that a run is found somewhere among unrelated genes
_FEWEST = 20  # shared sites, to be sure of a copy
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_CODES = (RESPELLED - ord("-")).tobytes()  # missing data is 0, so that it hashes as an absent taxon does


def repeated_in(long: Alignment, others: Sequence[Alignment]) -> list[Alignment]:
    """The others that share sites with `long`, if that is most of its variable sites, or most of one's own.

    Genes that overlap in the genome, as ATP8 and ATP6 do, share far fewer.
    """
    if not others:
        return []
    rows = long.rows()
    row_of = cache(lambda name: rows.get(folded_key(name), -1))
    weights = np.random.default_rng(0).integers(2**64, size=len(long.taxa), dtype=np.uint64)

    def variable_sites(alignment: Alignment) -> tuple[Hashes, NDArray[np.intp]]:
        theirs = np.array([row_of(name) for name in alignment.taxa])
        return _variable_sites(alignment.symbols[theirs >= 0], weights[theirs[theirs >= 0]])

    sites, _ = variable_sites(long)
    patterns, counts = np.unique(sites, return_counts=True)
    if len(patterns) < 2:
        return []
    # With few taxa there are few patterns, so a run must be longer to be telling.
    places = long.sites + sum(other.sites for other in others)
    length = math.ceil(math.log(_CHANCE / places) / math.log(np.sum((counts / len(sites)) ** 2)))
    if len(sites) < max(length, _FEWEST):
        return []
    runs = np.unique(_runs(sites, length))

    def in_runs(own: Hashes) -> int:
        if len(own) < length:
            return 0
        return int(np.count_nonzero(np.convolve(_among(_runs(own, length), runs), np.ones(length, bool))))

    parts, total, holds_one = [], 0, False
    for other in others:
        checkpoint()
        own, columns = variable_sites(other)
        kept, third = _among(own, patterns), columns % 3 == 2
        if shared := max(in_runs(own[chosen]) for chosen in (kept, kept & ~third, kept & third)):
            parts.append(other)
            total += shared
            holds_one |= shared > max(len(own) / 2, _FEWEST)
    return parts if holds_one or total > max(len(sites) / 2, _FEWEST) else []


def _variable_sites(symbols: NDArray[np.uint8], weights: Hashes) -> tuple[Hashes, NDArray[np.intp]]:
    """A hash of each, and where it is."""
    codes = np.frombuffer(symbols.tobytes().translate(_CODES), np.uint8).reshape(symbols.shape)
    # Taking 1 away turns missing data into 255, the largest.
    columns = np.flatnonzero(codes.max(axis=0, initial=0) > (codes - 1).min(axis=0, initial=254) + 1)
    return np.einsum("t,ts->s", weights, codes[:, columns]), columns


def _runs(sites: Hashes, length: int) -> Hashes:
    """A hash of the run that begins at each site."""
    runs = np.zeros(len(sites) - length + 1, np.uint64)
    for offset in range(length):
        runs = runs * _MIXER + sites[offset : offset + len(runs)]
    return runs


def _among(values: Hashes, ordered: Hashes) -> NDArray[np.bool_]:
    """As `np.isin`, without sorting the many for each few."""
    return ordered.take(np.searchsorted(ordered, values), mode="clip") == values
