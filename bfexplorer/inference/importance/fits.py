"""One gene's best parameters on a given topology, for any number of taxa."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bfexplorer.compiled.lanes import WIDTH
from bfexplorer.inference.importance.density import log_posterior
from bfexplorer.inference.importance.modes import find_mode
from bfexplorer.inference.importance.target import Patterns, Target
from bfexplorer.models.priors import Priors
from bfexplorer.models.substitution import GeneModels
from bfexplorer.progress import checkpoint
from bfexplorer.trees.splits import EdgeLengths, Topology

# With this many copies of the data the prior has no say, and the mode is the maximum likelihood estimate
# (data cloning; Lele et al. 2007).
_CLONES = 1000


class Fits:
    """Posterior modes; or, without `priors`, maximum likelihood estimates."""

    def __init__(self, patterns: Patterns, model: GeneModels, priors: Priors | None) -> None:
        self._counts = patterns.counts
        self._clones = 1 if priors else _CLONES
        cloned = replace(patterns, counts=patterns.counts * self._clones)
        self._plain = Target([patterns], model, priors or Priors())
        self._target = Target([cloned], model, priors or Priors())
        self._found: dict[Topology, tuple[NDArray, NDArray]] = {}

    def by_pattern(self, topology: Topology) -> NDArray[np.float64]:
        """Each site pattern's log likelihood."""
        return self._fit(topology)[1]

    def log_likelihood(self, topology: Topology) -> float:
        return float(self._counts @ self.by_pattern(topology))

    def tree(self, topology: Topology) -> EdgeLengths:
        return self._target.edge_lengths(topology, self._fit(topology)[0][0])

    def _fit(self, topology: Topology) -> tuple[NDArray, NDArray]:
        if topology not in self._found:
            checkpoint()
            # Far from the mode, cloned data would make every step overshoot.
            point = self._plain.first_guess(topology)
            for target, tolerance in ((self._plain, 0.01), (self._target, 0.005 * self._clones)):
                density = target.density(topology)
                point = find_mode(density, point.astype(target.dtype), np.zeros(1), tolerance)[0]
            by_pattern = np.empty((len(self._counts), WIDTH), point.dtype)
            log_posterior(density, 0, 0.0, np.repeat(point.T, WIDTH, axis=1), by_pattern)
            self._found[topology] = point, by_pattern[:, 0].astype(float)
        return self._found[topology]
