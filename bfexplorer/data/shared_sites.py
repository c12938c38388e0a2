"""The sites that one alignment repeats from others, however it was joined and trimmed.

Only variable sites are compared, since constant ones are alike in any gene. A trimmer drops either whole
stretches, or every site with some pattern. So once a gene is cut down to the patterns that the long alignment
still has, the two have runs of sites in common.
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

_BITS = 40  # two unrelated runs are alike once in 2**40
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_CODES = (RESPELLED - ord("-")).tobytes()  # missing data is 0, so that it hashes as an absent taxon does


def shared_sites(
    long: Alignment, others: Sequence[Alignment], fewest: int
) -> tuple[float, dict[Alignment, float]]:
    """The share of `long`'s variable sites that the others have, and the share of its own that each gives.

    Any that gives under `fewest` sites is passed over.
    """
    if not others:
        return 0.0, {}
    rows = long.rows()
    row_of = cache(lambda name: rows.get(folded_key(name), -1))
    weights = np.random.default_rng(0).integers(2**64, size=len(long.taxa), dtype=np.uint64)

    def variable_sites(alignment: Alignment) -> Hashes:
        places = np.array([row_of(name) for name in alignment.taxa])
        return _variable_sites(alignment.symbols[places >= 0], weights[places[places >= 0]])

    sites = variable_sites(long)
    patterns, counts = np.unique(sites, return_counts=True)
    if len(patterns) < 2:
        return 0.0, {}
    # With few taxa there are few patterns, so a run must be longer to be telling.
    length = math.ceil(_BITS / -math.log2(np.sum((counts / len(sites)) ** 2)))
    if length > len(sites):
        return 0.0, {}
    runs = np.unique(_runs(sites, length))
    total, shares = 0, {}
    for other in others:
        checkpoint()
        own = variable_sites(other)
        kept = own[_among(own, patterns)]
        if len(kept) >= max(length, fewest):
            starts = _among(_runs(kept, length), runs)
            count = int(np.count_nonzero(np.convolve(starts, np.ones(length, bool))))
            if count >= fewest:
                total, shares[other] = total + count, count / len(own)
    return total / len(sites), shares


def _variable_sites(symbols: NDArray[np.uint8], weights: Hashes) -> Hashes:
    codes = np.frombuffer(symbols.tobytes().translate(_CODES), np.uint8).reshape(symbols.shape)
    # Taking 1 away turns missing data into 255, the largest.
    varies = codes.max(axis=0, initial=0) > (codes - 1).min(axis=0, initial=254) + 1
    return np.einsum("t,ts->s", weights, codes[:, varies])


def _runs(sites: Hashes, length: int) -> Hashes:
    """A hash of the run that begins at each site."""
    runs = np.zeros(len(sites) - length + 1, np.uint64)
    for offset in range(length):
        runs = runs * _MIXER + sites[offset : offset + len(runs)]
    return runs


def _among(values: Hashes, ordered: Hashes) -> NDArray[np.bool_]:
    """As `np.isin`, without sorting the many for each few."""
    return ordered.take(np.searchsorted(ordered, values), mode="clip") == values
