"""Marginal likelihoods of the three models, with effort put where the error comes from."""

import hashlib
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from bfexplorer.data.genes import GeneSet
from bfexplorer.inference import effort
from bfexplorer.inference.estimates import (
    MIN_SE,
    Estimate,
    Evidence,
    GeneEvidence,
    GeneSets,
    Precision,
    TopologyTests,
)
from bfexplorer.inference.importance.density import decode
from bfexplorer.inference.importance.rounds import Reading, solve
from bfexplorer.inference.importance.rows import TableRow
from bfexplorer.inference.importance.subsampling import SubsampledSum
from bfexplorer.inference.importance.sums import TopologySum
from bfexplorer.inference.importance.target import Integrand, Patterns
from bfexplorer.models.priors import Priors
from bfexplorer.models.sharing import CONCATENATED, HETERO, MULTIPLIERS, SEPARATE, Part, parse_models
from bfexplorer.models.substitution import GeneModels, SubstitutionParameters
from bfexplorer.progress import part_of_the_work
from bfexplorer.trees.splits import EdgeLengths, Topology, mask_of, restricted_edges


class ImportanceEngine:
    """The engine for 4 to 8 taxa. It keeps the table Z[gene, topology], so later questions cost less.

    A row's random numbers come from the seed and its own data. So genes with the same data share one row,
    and their errors add up in full.

    Args:
        snapshots: For each gene, None or its `snapshot` under this model and these priors.
    """

    def __init__(
        self,
        gene_set: GeneSet,
        *,
        model: GeneModels,
        priors: Priors,
        seed: int,
        threads: int = 1,
        snapshots: Sequence[Any] | None = None,
    ) -> None:
        self.gene_set, self.model, self.priors, self.threads = gene_set, model, priors, threads
        self._seed = seed
        self._patterns = [Patterns.of(gene) for gene in gene_set.genes]
        self._digests = [
            _digest(patterns, gene.alphabet)
            for patterns, gene in zip(self._patterns, gene_set.genes, strict=True)
        ]
        distinct: dict[str, TopologySum] = {}
        for gene, digest in enumerate(self._digests):
            if digest not in distinct:
                distinct[digest] = TopologySum([self._row([gene])])
        self.alone = [distinct[digest] for digest in self._digests]
        if snapshots is not None:
            self._restore(snapshots)

    def snapshot(self, gene: int) -> dict[str, Any]:
        """What is known of this gene on every topology, as plain JSON values."""
        from bfexplorer.inference.importance.snapshots import snapshot_of  # loads pydantic

        (row,) = self.alone[gene].rows
        row.rank([])
        return snapshot_of(row, self._digests[gene])

    def _restore(self, snapshots: Sequence[Any]) -> None:
        from bfexplorer.inference.importance.snapshots import restore

        for gene, alone, digest, values in zip(
            self.gene_set.genes, self.alone, self._digests, snapshots, strict=True
        ):
            if values is not None and np.isneginf(alone.rows[0].log_ml).all():
                restore(alone.rows[0], values, digest, gene.name)

    def evidence(
        self, models: tuple[str, ...], precision: Precision, members: Sequence[int] | None = None
    ) -> Evidence:
        models = parse_models(models)
        members = range(len(self.alone)) if members is None else members
        sums: dict[str, list[TopologySum]] = {
            model: [self.sum_for(part) for part in model.parts(members)] for model in (SEPARATE, *models)
        }
        readings, precise = solve(sums, models, precision, self.threads)
        return Evidence(
            models={model: readings[model].estimate() for model in models},
            log_bf={(a, b): readings[a].over(readings[b]) for a, b in combinations(models, 2)},
            genes=tuple(self.gene_evidence(gene) for gene in members),
            shared_posteriors={
                model: sums[model][0].posterior()
                for model in models
                if model != SEPARATE and model.shares_topology(members)
            },
            precise=precise,
        )

    def topology_tests(self, first: GeneSets, second: GeneSets, precision: Precision) -> TopologyTests:
        from bfexplorer.inference.importance.batches import topology_tests  # loads scipy.sparse

        return topology_tests([alone.rows[0] for alone in self.alone], first, second, precision, self.threads)

    def concatenated(self, members: Sequence[int], error_for: Callable[[float], float]) -> Estimate:
        total = self.sum_for(*CONCATENATED.parts(members))
        total.explore(effort.LARGEST_TRUNCATION)
        done = 0.0
        while True:
            precision = Precision(max(error_for(total.log_mean()), MIN_SE))
            with part_of_the_work(done, done := (done + 4) / 5):
                estimate, precise = self._estimate(total, precision)
            if not precise or estimate.se <= max(error_for(total.log_mean()), MIN_SE):
                return estimate

    def within(self, gene: int, topology: Topology, se: float) -> Estimate:
        """The gene's marginal likelihood given these clades: the mean over the topologies that hold them."""
        (row,) = self.alone[gene].rows
        allowed = np.isin(row.space.clades, topology).sum(axis=1) == len(topology)
        if not allowed.any():
            raise ValueError(f"No topology holds the clades {topology}.")
        return self._estimate(TopologySum([row], allowed), Precision(se))[0]

    def _estimate(self, total: TopologySum, precision: Precision) -> tuple[Estimate, bool]:
        readings, precise = solve({"sum": [total]}, ("sum",), precision, self.threads)
        return readings["sum"].estimate(), precise

    def sum_for(self, part: Part) -> TopologySum:
        if len(part.genes) == 1:
            return self.alone[part.genes[0]]
        if part.edges == MULTIPLIERS:
            return SubsampledSum(self._row(part.genes))
        return TopologySum([self.alone[gene].rows[0] for gene in part.genes])

    def gene_evidence(self, gene: int) -> GeneEvidence:
        alone = self.alone[gene]
        row, best = alone.rows[0], int(alone.shares().argmax())
        tree = row.target.edge_lengths(row.space.topologies[best], row.mode(best)[0])
        data = self.gene_set.genes[gene]
        present = mask_of(np.flatnonzero(data.present))
        posterior, estimate = alone.posterior().on(present), Reading.of([alone]).estimate()
        return GeneEvidence(data.name, posterior, restricted_edges(tree, present), estimate)

    def hetero_draws(self, count: int) -> list[list[tuple[EdgeLengths, SubstitutionParameters]]]:
        hetero = self.sum_for(*HETERO.parts(range(len(self.alone))))
        self._estimate(hetero, Precision(float(len(self.alone))))
        rng = np.random.default_rng(self._seed)
        picks = rng.choice(len(hetero.rows[0].space), count, p=hetero.shares())
        draws: list[list[tuple[EdgeLengths, SubstitutionParameters]]] = [[] for _ in picks]
        for index in np.unique(picks):
            places = np.flatnonzero(picks == index)
            for row in hetero.rows:
                topology = row.space.topologies[index]
                sample = row.integral(row.cell_of[index]).draw(256 + 16 * len(places))
                columns = rng.choice(len(sample.weights), len(places), p=sample.weights)
                parameters = decode(row.target.density(topology), 0, 0.0, sample.points[0])[0]
                for place, column in zip(places, columns, strict=True):
                    tree = row.target.edge_lengths(topology, sample.points[0][:, column])
                    draws[place].append((tree, row.target.parameters(0, parameters[:, column])))
        return draws

    def _row(self, members: Sequence[int]) -> TableRow:
        target = Integrand([self._patterns[gene] for gene in members], self.model, self.priors)
        # Python salts the hashes of strings, but not those of whole numbers.
        return TableRow(target, hash((self._seed, *(int(self._digests[gene], 16) for gene in members))))


def _digest(patterns: Patterns, alphabet: str) -> str:
    digest = hashlib.blake2b(f"{alphabet} {patterns.states.shape}".encode(), digest_size=16)
    digest.update(patterns.states.tobytes() + patterns.counts.tobytes())
    return digest.hexdigest()
