"""One gene's best parameters on a given topology, for any number of taxa."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bfexplorer.compiled.lanes import WIDTH
from bfexplorer.inference.importance.density import log_posterior
from bfexplorer.inference.importance.modes import find_mode
from bfexplorer.inference.importance.target import Integrand, Patterns
from bfexplorer.models.priors import Priors
from bfexplorer.models.substitution import GeneModels
from bfexplorer.progress import checkpoint
from bfexplorer.trees.splits import EdgeLengths, Topology
from bfexplorer.trees.topologies import MAX_LISTED_TAXA

# With this many copies of the data the prior has no say, and the mode is the maximum likelihood estimate
# (data cloning; Lele et al. 2007).
_CLONES = 1000
_STRETCHES = np.resize([1, 0.7, 1.4, 2, 4, 8, 16, 32], WIDTH)  # of the whole tree, before each climb
_MOST_RESTARTS = 50


class Fits:
    """Posterior modes; or, without `priors`, maximum likelihood estimates.

    On dozens of taxa, a short gene's maximum likelihood can fall a few log units short.
    """

    def __init__(self, patterns: Patterns, model: GeneModels, priors: Priors | None) -> None:
        self._counts = patterns.counts
        # Far from the mode, cloned data would make every step overshoot, and the more so on a large tree.
        stages = (1, _CLONES) if len(patterns.states) <= MAX_LISTED_TAXA else (1, 10, 100, _CLONES)
        cloned = {n: [replace(patterns, counts=patterns.counts * n)] for n in ((1,) if priors else stages)}
        priors = priors or Priors()
        power = Integrand(cloned[max(cloned)], model, priors).power  # each stage starts where the last ended
        self._targets = {clones: Integrand(genes, model, priors, power) for clones, genes in cloned.items()}
        self._target = self._targets[1]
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
            point = self._target.first_guess(topology)
            for clones, target in self._targets.items():
                point = _climb(target, topology, point, 0.005 * clones)
            by_pattern = np.empty((len(self._counts), WIDTH), point.dtype)
            log_posterior(target.density(topology), 0, 0.0, np.repeat(point.T, WIDTH, axis=1), by_pattern)
            self._found[topology] = point, by_pattern[:, 0].astype(float)
        return self._found[topology]


def _climb(target: Integrand, topology: Topology, point: NDArray, tolerance: float) -> NDArray:
    """The mode. With nearly as many edges as site patterns, scoring takes short steps and stops early."""
    density, point = target.density(topology), point.astype(target.dtype)
    if target.taxon_count <= MAX_LISTED_TAXA:
        return find_mode(density, point, np.zeros(1), tolerance)[0]
    length, height = len(target.paths(topology).clades) - 1, -math.inf
    for _ in range(_MOST_RESTARTS):
        checkpoint()
        trials = np.repeat(point.T, WIDTH, axis=1)
        trials[length] = np.arcsinh(np.sinh(trials[length]) * np.cbrt(_STRETCHES))
        heights = log_posterior(density, 0, 0.0, trials, trials[:0])[0]
        if heights.max() < height + tolerance:
            break
        start, height = trials[:, heights.argmax()][None].copy(), heights.max()
        point = find_mode(density, start, np.zeros(1), tolerance)[0]
    return point
