"""95% intervals for what replicates estimate, and tests against them."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import special

LEVEL = 0.05
_Z = 1.959964


def share_interval(count: int, total: int) -> tuple[float, float, float]:
    """A share and its Wilson score interval, which stays sensible at 0 and 1."""
    share, added = count / total, _Z**2 / total
    centre = (share + added / 2) / (1 + added)
    reach = math.sqrt(added * share * (1 - share) + added**2 / 4) / (1 + added)
    return share, centre - reach if count else 0.0, centre + reach if count < total else 1.0


def mean_interval(values: Sequence[float]) -> tuple[float, float | None, float | None]:
    """A mean and its Student t interval, which takes two values or more."""
    mean, count = float(np.mean(values)), len(values)
    if count < 2:
        return mean, None, None
    reach = float(special.stdtrit(count - 1, 0.975) * np.std(values, ddof=1)) / math.sqrt(count)
    return mean, mean - reach, mean + reach


def monte_carlo_p(as_large: int, replicates: int) -> float:
    """The observed data count as one more replicate, so this is never zero."""
    return (1 + as_large) / (1 + replicates)
