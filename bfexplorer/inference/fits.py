"""A gene's fit: its topology posterior and, if asked for, its marginal likelihood, as a value to store.

It depends on the gene's data, the model, the priors and the seed, and on nothing else.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bfexplorer.data.genes import Gene, GeneSet
from bfexplorer.data.names import name_key
from bfexplorer.errors import InputError
from bfexplorer.inference.estimates import Estimate, GeneTrees, Precision
from bfexplorer.models.priors import Priors
from bfexplorer.models.sharing import SEPARATE
from bfexplorer.models.substitution import SubstitutionModel
from bfexplorer.packed import Packed
from bfexplorer.trees.chains import ChainTrees
from bfexplorer.trees.distribution import TreeDistribution
from bfexplorer.trees.splits import (
    EdgeLengths,
    clades_of,
    edge_clades,
    mask_of,
    membership,
    restricted_edges,
)
from bfexplorer.trees.topologies import MIN_TAXA


@dataclass(frozen=True)
class Listed:
    """A distribution over topologies, as a record."""

    topologies: tuple[tuple[int, ...], ...]
    probabilities: tuple[float, ...]

    @classmethod
    def of(cls, distribution: TreeDistribution) -> "Listed":
        return cls(tuple(distribution.probabilities), tuple(distribution.probabilities.values()))

    def distribution(self, taxon_count: int, absent: int = 0) -> TreeDistribution:
        probabilities = dict(zip(self.topologies, self.probabilities, strict=True))
        return TreeDistribution(taxon_count, probabilities, absent=absent)


@dataclass(frozen=True)
class Sampled:
    """The fields of `ChainTrees`, and the log of each draw's edge lengths in the order of `edge_clades`."""

    clades: tuple[int, ...]
    nodes: Packed
    trees: Packed
    draws: Packed
    log_lengths: Packed | None = None

    def chains(self, taxon_count: int) -> ChainTrees:
        nodes, trees, draws = arrays = self.nodes.array(), self.trees.array(), self.draws.array()
        limits = len(self.clades), len(nodes), len(trees)
        if (
            any(
                each.ndim != 2 or not 0 <= each.min() <= each.max() < n
                for each, n in zip(arrays, limits, strict=True)
            )
            or (nodes.shape[1], trees.shape[1]) != (2, taxon_count - 2)
            or not 0 < min(self.clades) <= max(self.clades) < 1 << taxon_count
        ):
            raise InputError("A saved sample of trees is damaged.")
        return ChainTrees(taxon_count, self.clades, nodes, trees, draws)


@dataclass(frozen=True)
class FitRecord:
    """Taxa are numbered as the rows that were fitted.

    Attributes:
        tree: The best topology's edge lengths.
        problem: Empty, or why the chains had not converged at the cap on effort.
        snapshot: The importance engine's row of the gene, from which later questions go on.
    """

    posterior: Listed | Sampled
    tree: dict[int, float] = field(default_factory=dict)
    estimate: Estimate | None = None
    problem: str = ""
    snapshot: dict[str, Any] | None = None


def listed_fit(gene: Gene, model: SubstitutionModel, priors: Priors, seed: int, se: float) -> FitRecord:
    """On up to 8 taxa, some of which the gene may lack."""
    from bfexplorer.inference.importance.engine import ImportanceEngine

    alone = GeneSet(tuple(map(str, range(len(gene.states)))), (gene,))
    engine = ImportanceEngine(alone, model=model, priors=priors, seed=seed)
    (found,) = engine.evidence((SEPARATE,), Precision(se)).genes
    assert isinstance(found.posterior, TreeDistribution)
    return FitRecord(Listed.of(found.posterior), found.tree, found.estimate, snapshot=engine.snapshot(0))


def own_rows(gene: Gene, taxa: Sequence[str]) -> tuple[Gene, tuple[int, ...]]:
    """The gene on its own taxa, in the order of their names, so that it is the same in any company.

    With fewer than four it has no tree of its own, and keeps every row.
    """
    rows = sorted(np.flatnonzero(gene.present).tolist(), key=lambda row: name_key(taxa[row]))
    rows = rows if len(rows) >= MIN_TAXA else list(range(len(taxa)))
    return replace(gene, states=gene.states[rows]), tuple(rows)


def sampled_fit(
    gene: Gene, model: SubstitutionModel, priors: Priors, seed: int, se: float | None
) -> FitRecord:
    """Of what `own_rows` gives. Without `se`, it has no estimate."""
    from bfexplorer.inference.mcmc.single_gene import gene_marginal, sample_and_integrate, sample_gene

    settings: dict[str, Any] = {"model": model, "priors": priors, "seed": seed}
    if gene.present.sum() < MIN_TAXA:
        return FitRecord(
            Listed(((),), (1.0,)), estimate=gene_marginal(gene, **settings, se=se) if se else None
        )
    sample, estimate = (
        sample_and_integrate(gene, **settings, se=se) if se else (sample_gene(gene, **settings), None)
    )
    chains = ChainTrees.of(sample.topologies, len(gene.states))
    arrays = (Packed.of(each, "<i4") for each in (chains.nodes, chains.trees, chains.draws))
    lengths = Packed.of(np.log(np.maximum(sample.edge_lengths, 1e-30)), "<f2") if se else None
    tree = {clade: sample.mean_edges[clade] for clade in edge_clades(chains.best, chains.taxon_count)}
    return FitRecord(Sampled(tuple(chains.clades), *arrays, lengths), tree, estimate, sample.problem)  # type: ignore[call-arg]


@dataclass(frozen=True, eq=False)
class GeneFit:
    """A record, placed among the taxa of a data set.

    Attributes:
        rows: The taxon in each row that was fitted.
        key: What it is stored under.
    """

    gene: Gene
    record: FitRecord
    rows: tuple[int, ...]
    key: str = ""

    @cached_property
    def trees(self) -> GeneTrees:
        record, count = self.record, len(self.gene.states)
        present = mask_of(np.flatnonzero(self.gene.present))
        if isinstance(record.posterior, Listed):
            listed = record.posterior.distribution(count, (1 << count) - 1 ^ present)
            return GeneTrees(self.gene.name, listed, record.tree)
        edges: EdgeLengths = dict(zip(self.placed(list(record.tree)), record.tree.values(), strict=True))
        posterior = self.chains.placed(self.rows, count)
        return GeneTrees(self.gene.name, posterior, restricted_edges(edges, present))

    @cached_property
    def chains(self) -> ChainTrees:
        """The draws, with taxa numbered as the rows."""
        assert isinstance(self.record.posterior, Sampled)
        return self.record.posterior.chains(len(self.rows))

    @cached_property
    def edge_lengths(self) -> NDArray[np.float32]:
        """Draws by edges. Only a fit with an estimate has them."""
        assert isinstance(self.record.posterior, Sampled) and self.record.posterior.log_lengths
        logs = self.record.posterior.log_lengths.array()
        return np.exp(logs, dtype=np.float32).reshape(self.chains.draws.size, 2 * len(self.rows) - 3)

    def placed(self, clades: list[int]) -> list[int]:
        """Sets of rows as sets of the data set's taxa."""
        taxa = np.zeros((len(clades), len(self.gene.states)), bool)
        taxa[:, self.rows] = membership(clades, len(self.rows))
        return clades_of(taxa)
