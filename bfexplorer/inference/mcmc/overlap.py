"""HETERO over SEPARATE from the genes' own chains, where they sampled the same topologies.

For G genes and T topologies, that Bayes factor is T ** (G - 1) times the sum over topologies of the product
of the genes' posteriors.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bfexplorer.inference.estimates import Estimate
from bfexplorer.inference.mcmc.diagnostics import effective_size
from bfexplorer.inference.mcmc.summaries import topologies
from bfexplorer.inference.mcmc.sweep import Draws
from bfexplorer.trees.distribution import TreeDistribution, log_rooted_topologies
from bfexplorer.trees.splits import Topology

LARGEST_SE = 0.3  # a larger error rests on so few shared draws that it could not be trusted


class Visits(NamedTuple):
    """Which topology each draw of one gene has."""

    numbers: dict[Topology, int]
    sequence: NDArray[np.intp]  # by chain and draw
    frequencies: NDArray[np.float64]
    ess: float

    @classmethod
    def of(cls, draws: Draws, chains: int) -> "Visits":
        numbers: dict[Topology, int] = {}
        sequence = np.array([numbers.setdefault(topology, len(numbers)) for topology in topologies(draws)])
        frequencies, sequence = np.bincount(sequence) / draws.size, sequence.reshape(chains, -1)
        return cls(numbers, sequence, frequencies, _mean_ess(frequencies[sequence]))


class Overlap(NamedTuple):
    estimate: Estimate  # of the log Bayes factor
    posterior: TreeDistribution


def _mean_ess(series: NDArray) -> float:
    return min(effective_size(series, "mean"), series.size) if np.ptp(series) else series.size


def overlap(genes: Sequence[Visits], taxa: int) -> Overlap | None:
    """None if the samples share too little."""
    everywhere = [tree for tree in genes[0].numbers if all(tree in gene.numbers for gene in genes)]
    if not everywhere:
        return None
    indices = [np.array([gene.numbers[tree] for tree in everywhere]) for gene in genes]
    logs = np.log([gene.frequencies[index] for gene, index in zip(genes, indices, strict=True)])
    log_total = float(np.logaddexp.reduce(logs.sum(axis=0)))
    shares = np.exp(logs.sum(axis=0) - log_total)

    log_best = np.log([gene.frequencies.max() for gene in genes])
    variance = 0.0
    for gene, index, own_best in zip(genes, indices, log_best, strict=True):
        influence = np.zeros(len(gene.frequencies))
        influence[index] = shares / gene.frequencies[index]
        series = influence[gene.sequence]
        variance += series.var() / min(_mean_ess(series), gene.ess)
        # What one more visit, to a topology that the other genes favour, could have added.
        variance += math.exp(2 * min(log_best.sum() - own_best - math.log(gene.ess) - log_total, 0))
    if variance > LARGEST_SE**2:
        return None
    log_bf = log_total + (len(genes) - 1) * log_rooted_topologies(taxa - 1)
    posterior = TreeDistribution(taxa, dict(zip(everywhere, shares.tolist(), strict=True)))
    return Overlap(Estimate(log_bf, math.sqrt(variance)), posterior)
