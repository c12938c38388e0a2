"""How large the importance engine says its errors are, and how hard it works.

The terms:
- A *cell* is the integral for some genes on one topology, and a *row* is their cells on all topologies.
- *Precision* is one over the squared standard error of a log.
- *Relative variance* is that of one importance weight over its squared mean. It is draws over precision.
- A row is *heavy-tailed* if profiles of its first cell found mass far from the mode. A cell is if its own
  did, or if its first weights varied widely.

The error of a log marginal likelihood or log Bayes factor F is

    se ** 2 = sum(v[r]) + sum(b[r] * sqrt(v[r])) ** 2 + u ** 2

where v[r] is row r's part of the variance by the delta method, the sum over its cells of
(dF / d log Z) ** 2 * `cell_variance`; b[r] is its `tail_bias`; and u is the share of the sums that was
never sampled. A subsample of topologies adds its own variance.

Only the three allowances below enter an error. They were chosen on data drawn from the prior, and
verification/prior_errors.py checks them on other such data. The other numbers decide how much is sampled.
Those that shape a proposal are with the code that builds it, in importance/.
"""

import math
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Values = TypeVar("Values", float, NDArray[np.float64])

# --- The error ---

# Most runs never draw the rarest, largest weights. So they understate a heavy tail's variance,
HEAVY_TAIL_VARIANCE = 1.5
# and fall short by a fraction of their error. For one gene that is nothing, but over many it adds up in full.
HEAVY_TAIL_BIAS = 0.3
LIGHT_TAIL_BIAS = 0.1


def variance_factor(heavy_tailed: bool) -> float:
    return HEAVY_TAIL_VARIANCE if heavy_tailed else 1.0


def cell_variance(relative_variance: float, draws: float, heavy_tailed: bool) -> float:
    return variance_factor(heavy_tailed) * relative_variance / draws


def tail_bias(heavy_tailed: bool) -> float:
    return HEAVY_TAIL_BIAS if heavy_tailed else LIGHT_TAIL_BIAS


def standard_error(variance: Values, bias: Values, unsampled: Values) -> Values:
    return (variance + bias**2 + unsampled**2) ** 0.5


# --- Rounds: from the error asked for to each row's precision ---

MAX_ROUNDS = 6  # the cap on effort, with MAX_REFITS and MAX_RELATIVE_VARIANCE
ESCALATION = 1.2  # the first round asks this times the precision needed, and each later one this times more
LEAST_PRECISION = 25.0  # an error of 0.2 for each row; with more, its log is too skewed for the delta method
LARGEST_TRUNCATION = 0.01  # of a sum, left unsampled; topology probabilities are shown to this place
LAPLACE_DOUBT = 1.5  # the standard deviation, in log units, of a roughly ranked row's Laplace values


def aim(goal: Values, attempt: int) -> Values:
    """The error to plan for, since variances are only estimated beforehand."""
    return goal / ESCALATION ** ((attempt + 1) / 2)


def row_precision(goal: Values, rows: Values, summed_biases: Values) -> Values:
    """The error formula solved for v, with the same v in every row."""
    return (rows + summed_biases**2) / goal**2


def truncation(goal: float, sums: int) -> float:
    """The share that each sum may leave out. These add up in full, to a tenth of the squared error."""
    return min(math.sqrt(0.1) * goal / sums, LARGEST_TRUNCATION)


def narrowed(truncation: float, roughly_ranked_rows: int) -> float:
    """Leave out so much less that the truncation holds if the ranking is a standard deviation off."""
    return truncation * math.exp(-LAPLACE_DOUBT * math.sqrt(roughly_ranked_rows))


def trustworthy(unsampled: Any, row_variance: Any = 0.0) -> Any:
    """Whether a sum's error can be believed. Sampling moves the shares, so twice what was planned will do."""
    return (unsampled <= 2 * LARGEST_TRUNCATION) & (row_variance <= 2 / LEAST_PRECISION)


# --- Subsamples, where too many topologies matter to integrate each ---

FIRST_SUBSAMPLE = 64
LEAST_SUBSAMPLE = 8  # fewer topologies cannot show their own scatter


def subsample_size(size: int, error: float, goal: float) -> int:
    """Variance falls with size. A rough variance is not trusted for more than a halving of the error."""
    return math.ceil(size * min(max(error / min(goal, LEAST_PRECISION**-0.5), 1), 2) ** 2)


# --- One cell: pilot runs, refits, and the draws that count ---

HEAVY_RELATIVE_VARIANCE = 1.5  # a normal posterior gives about 0.5, from the proposal's own tails
WILD_RELATIVE_VARIANCE = 15.0  # past this, a few weights decide the variance itself
MAX_RELATIVE_VARIANCE = 50.0  # no more draws than this for each unit of precision
MAX_REFITS = 12
# A first proposal can miss a fifth of a heavy-tailed cell's mass, and a second a twentieth. That is half
# an error at these stakes, so each calls for a refit.
REFIT_STAKES = (6.0, 72.0)
PILOT_EFFECTIVE_SIZE = 400  # about twice the covariances to be fitted; refits from fewer draws do harm
MAX_PILOT_DRAWS = 8 * PILOT_EFFECTIVE_SIZE
PILOT_SHARE = 0.25  # of the draws that count, the most that one more pilot run may cost
LEAST_DRAWS = 32
LEAST_CELL_PRECISION = 10.0  # noise in many small cells averages out of a sum, but passes for information


def stakes(precisions: NDArray[np.float64], heavy_tailed: bool) -> NDArray[np.float64]:
    """The precision that each of a row's proposals must be good enough for.

    What they miss of heavy tails does not average out, so it is a cell's own times the effective number
    of cells.
    """
    return precisions * (precisions.sum() ** 2 / (precisions @ precisions) if heavy_tailed else 1.0)


def required_refits(stake: float, heavy_tailed: bool) -> int:
    return heavy_tailed * sum(stake > each for each in REFIT_STAKES)


def kept_inner_draws(genes: int) -> int:
    """How many of each gene's inner draws a refit sees, for each draw of what the genes share."""
    return max(genes // 2, 2)


def pilot_draws(relative_variance: float, genes: int) -> int:
    """Kept inner draws are resampled by weight, so each is worth about two plain ones."""
    draws = min(PILOT_EFFECTIVE_SIZE * (1 + relative_variance), MAX_PILOT_DRAWS)
    return int(draws if genes == 1 else max(draws / (2 * kept_inner_draws(genes)), LEAST_DRAWS))


def worth_a_pilot(draws_needed: float, pilot: int, refits: int = 0) -> bool:
    """Each refit gains about half as much as the last, so it must have twice as many draws to save."""
    return pilot * 2**refits < PILOT_SHARE * draws_needed


def too_wild(relative_variance: float, stake: float) -> bool:
    return relative_variance > WILD_RELATIVE_VARIANCE and stake > REFIT_STAKES[0]


def counted_draws(precision: float, relative_variance: float, heavy_tailed: bool, pilot: int) -> float:
    """Never under half the last pilot run, since fewer could miss what it saw."""
    for_one_draw = cell_variance(min(relative_variance, MAX_RELATIVE_VARIANCE), 1, heavy_tailed)
    return max(for_one_draw * max(precision, LEAST_CELL_PRECISION), pilot / 2, LEAST_DRAWS)
