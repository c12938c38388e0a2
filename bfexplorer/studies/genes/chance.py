"""Could chance sites have made a gene reject a true branch?"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from bfexplorer.inference.concordance import LEAST_SUPPORT
from bfexplorer.studies.genes.witness import Witness
from bfexplorer.trees.splits import contradictions

# A rejection is beyond chance if fewer than so many like it are expected among all the genes and branches.
# The bar is high for a few genes, as in Neupane et al., and falls to the least at 16.
HIGHEST_BAR, LEAST_BAR, BAR_TIMES_GENES_SQUARED = 0.15, 0.02, 5.0
SMALL = (0.003, 0.06)  # probabilities that are small, but that sampled trees can measure
_SPREAD = 1.2  # of a gene's signed root about its mean: 1 in theory, and more since sites are discrete
_FEWEST_LOOKS = 4  # however long the branch, a posterior must be under the bar by this factor
_FLAT = 0.2  # supports that differ by less than this belong to a gene that cannot lean either way


class Chance:
    """`support` is genes by branches by resolutions."""

    def __init__(self, witnesses: Sequence[Witness], support: NDArray) -> None:
        self._bar = min(max(BAR_TIMES_GENES_SQUARED / len(witnesses) ** 2, LEAST_BAR), HIGHEST_BAR)
        self._unlikely = 1 + sum(map(_unlikely_clades, witnesses)) / math.log(SMALL[1] / SMALL[0])
        logs = np.log(np.maximum(support, LEAST_SUPPORT))
        odds = logs[..., 0] - logs[..., 1:].max(axis=2)
        self._roots = np.where(
            np.ptp(support, axis=2) > _FLAT, np.sign(odds) * np.sqrt(2 * np.abs(odds)), np.nan
        )

    def rules_out(self, gene: int, branch: int, doubt: float) -> bool:
        """Whether chance can hardly have left a gene only this posterior for a branch that it truly has.

        There are two ways to count how often it would, and each errs on the high side.

        Posteriors say how often they are wrong: true clades with a probability under u number about u times
        the clades that lie in each log unit of small probabilities.

        And the signed root of twice a gene's log odds for the branch is about normal, with a mean that grows
        with the branch's length. The other genes show that mean.
        """
        others = np.delete(self._roots[:, branch], gene)
        others = others[np.isfinite(others)]
        reach = math.sqrt(-2 * math.log(max(doubt, 1e-300)))
        by_the_others = (
            2 * self._roots.shape[1] * ndtr(-(reach + others) / _SPREAD).sum()
            if len(others) > 1
            else math.inf
        )
        return max(min(doubt * self._unlikely, by_the_others), _FEWEST_LOOKS * doubt) < self._bar


def _unlikely_clades(witness: Witness) -> int:
    """How many clades have a small probability, and contradict one that the gene is sure of."""
    small = [c for c, p in witness.trees.posterior.clade_probabilities.items() if SMALL[0] <= p < SMALL[1]]
    if not small or not witness.firm_clades:
        return 0
    return int(contradictions(small, witness.firm_clades, witness.present).any(axis=1).sum())
