"""The gamma-Dirichlet prior on the length that is left of a tree when some of its edges are pruned."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import special


def log_length_density(log_lengths: NDArray, shape: float, rate: float) -> NDArray[np.float64]:
    """Of the log of a whole tree's length, which is Gamma(shape, rate)."""
    return shape * (log_lengths + math.log(rate)) - rate * np.exp(log_lengths) - math.lgamma(shape)


def log_pruned_density(
    log_lengths: NDArray, shape: float, rate: float, kept: float, dropped: float, reach: float = 16
) -> NDArray[np.float64]:
    """Of the log of the kept edges' length, whose share of the whole is Beta(kept, dropped).

    It is smooth, so callers integrate at a few lengths and interpolate. The log odds of the kept share are
    integrated to `reach` on each side of their centre.
    """
    spacing = min(0.1, 0.5 / math.sqrt(max(shape, min(kept, dropped))))
    odds = math.log(kept / dropped) + np.arange(-reach, reach, spacing)
    log_shares = special.log_expit(odds)
    terms = kept * log_shares + dropped * special.log_expit(-odds) - special.betaln(kept, dropped)
    terms = terms + log_length_density(log_lengths[:, None] - log_shares, shape, rate)
    return np.logaddexp.reduce(terms, axis=1) + math.log(spacing)
