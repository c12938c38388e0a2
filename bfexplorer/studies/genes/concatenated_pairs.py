"""CONCATENATED for every pair of genes, in blocks that any worker can take."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bfexplorer.data.genes import Gene, GeneSet
from bfexplorer.execution.job import WorkFailed
from bfexplorer.execution.plan import Outcome, Plan, failure_note
from bfexplorer.models.sharing import CONCATENATED
from bfexplorer.studies.analysis import Analysis
from bfexplorer.studies.genes.combinability import open_engine
from bfexplorer.studies.genes.congruence_result import Congruence
from bfexplorer.trees.topologies import MAX_LISTED_TAXA

_BLOCK = 25


@dataclass(frozen=True)
class _Blocks:
    """What a worker needs, kept small because it travels with every block.

    Attributes:
        patterns: Each gene's distinct columns and their counts.
        alone: Each gene's own log marginal likelihood.
        topology: Each pair's HETERO over SEPARATE.
    """

    taxa: tuple[str, ...]
    patterns: list[tuple[NDArray, NDArray]]
    alone: list[float]
    topology: NDArray[np.float32]
    analysis: Analysis

    @property
    def size(self) -> int:
        return _BLOCK if len(self.taxa) <= MAX_LISTED_TAXA else 1

    def compute(self, index: int, seed: int) -> dict[str, Any]:
        pairs = np.arange(index * self.size, min((index + 1) * self.size, len(self.topology)))
        row_starts = np.cumsum([0, *range(len(self.alone) - 1, 0, -1)])
        first = np.searchsorted(row_starts, pairs, side="right") - 1
        needed, members = np.unique([first, pairs - row_starts[first] + first + 1], return_inverse=True)
        genes = tuple(
            Gene(str(gene), self.patterns[gene][0].repeat(self.patterns[gene][1], axis=1)) for gene in needed
        )
        precision = self.analysis.precision(len(self.taxa))

        estimates: list[list[Any]] = []
        with open_engine(GeneSet(self.taxa, genes), self.analysis, seed, jobs=1) as engine:
            for pair, both in zip(pairs, members.reshape(2, -1).T.tolist(), strict=True):
                separate = sum(self.alone[gene] for gene in needed[both])
                rivals = separate, separate + float(self.topology[pair])

                def error_for(log_ml: float, rivals: tuple[float, float] = rivals) -> float:
                    return min(precision.for_log_bf(log_ml - rival) for rival in rivals) / math.sqrt(2)

                found = engine.concatenated(both, error_for)
                # A mere bound must not pass for an estimate, so that pair stays uncomputed.
                estimates.append([None, None] if found.bound else [found.log_ml, found.se])
        return {"first": int(pairs[0]), "estimates": estimates}


def concatenation_plan(gene_set: GeneSet, congruence: Congruence) -> Plan:
    blocks = _Blocks(
        gene_set.taxa,
        [gene.patterns()[:2] for gene in gene_set.genes],
        [gene.estimate.log_ml for gene in congruence.genes],
        congruence.topology.log_bf.astype(np.float32),
        congruence.overall.analysis,
    )
    count = math.ceil(len(blocks.topology) / blocks.size)
    return Plan("pairs", blocks.analysis.to_dict(), congruence.overall.seed, count, blocks.compute)


def with_concatenated(congruence: Congruence, outcomes: Iterable[Outcome]) -> Congruence:
    """The result with these finished blocks added."""
    estimates = np.array(congruence.estimates(CONCATENATED))
    for outcome in outcomes:
        if (block := outcome.value) is None:
            raise WorkFailed(failure_note([outcome]))
        found = np.array(block["estimates"], float).T
        estimates[:, block["first"] : block["first"] + found.shape[1]] = found
    return replace(congruence, concatenated=estimates)
