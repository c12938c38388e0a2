"""Marginal likelihoods of the three models, with effort put where the error comes from."""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bfexplorer.data.genes import GeneSet
from bfexplorer.inference.estimates import (
    BayesFactor,
    Estimate,
    Evidence,
    GeneEvidence,
    GeneSets,
    Precision,
    TopologyTests,
)
from bfexplorer.inference.importance.density import decode
from bfexplorer.inference.importance.rows import TableRow
from bfexplorer.inference.importance.sums import (
    LARGEST_SLACK,
    LOOSEST_PRECISION,
    MAX_ROUNDS,
    TAIL_BIAS,
    TopologySum,
)
from bfexplorer.inference.importance.target import Patterns, Target
from bfexplorer.likelihood.pruning import EXCHANGEABILITIES, FREQUENCIES, INVARIANT, SCALE, SHAPE
from bfexplorer.models.priors import Priors
from bfexplorer.models.sharing import CONCATENATED, HETERO, MULTIPLIERS, SEPARATE, Part, parse_models
from bfexplorer.models.substitution import GeneModels, SubstitutionParameters
from bfexplorer.progress import checkpoint
from bfexplorer.threads import run_each
from bfexplorer.trees.splits import EdgeLengths
from bfexplorer.trees.topologies import MIN_TAXA


@dataclass(frozen=True)
class _Reading:
    """A model's log marginal likelihood as it stands, and how it depends on each topology of each row."""

    log_ml: float
    gradients: dict[TableRow, NDArray[np.float64]]
    unsampled: float

    @classmethod
    def of(cls, sums: Sequence[TopologySum]) -> "_Reading":
        gradients: dict[TableRow, NDArray[np.float64]] = {}
        for each in sums:
            shares = each.shares()
            for row in each.rows:
                gradients[row] = gradients.get(row, 0) + shares
        # The log of an unbiased estimate is low by half its variance, which adds up over many genes.
        log_ml = sum(each.log_mean() for each in sums) + _variances(gradients).sum() / 2
        return cls(float(log_ml), gradients, sum(each.unsampled_share() for each in sums))

    def estimate(self) -> Estimate:
        return Estimate(self.log_ml, _error(self.gradients, self.unsampled))

    def over(self, other: "_Reading") -> BayesFactor:
        gradients = {
            row: self.gradients.get(row, 0) - other.gradients.get(row, 0)
            for row in self.gradients | other.gradients
        }
        return BayesFactor(
            self.log_ml - other.log_ml, _error(gradients, math.hypot(self.unsampled, other.unsampled))
        )


def _variances(gradients: dict) -> NDArray[np.float64]:
    return np.array([row.by_cell(gradient) ** 2 @ row.variance for row, gradient in gradients.items()])


def _error(gradients: dict, unsampled: float) -> float:
    variances = _variances(gradients)
    return math.sqrt(variances.sum() + (TAIL_BIAS * np.sqrt(variances).sum()) ** 2 + unsampled**2)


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
        readings, precise = self.solve(sums, models, precision)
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
        total.explore(LARGEST_SLACK)
        while True:
            precision = Precision(error_for(total.log_mean()))
            readings, precise = self.solve({CONCATENATED: [total]}, (CONCATENATED,), precision)
            estimate = readings[CONCATENATED].estimate()
            if not precise or estimate.se <= error_for(total.log_mean()):
                return estimate

    def sum_for(self, part: Part) -> TopologySum:
        if len(part.genes) == 1:
            return self.alone[part.genes[0]]
        if part.edges == MULTIPLIERS:
            return TopologySum([self._row(part.genes)])
        return TopologySum([self.alone[gene].rows[0] for gene in part.genes])

    def gene_evidence(self, gene: int) -> GeneEvidence:
        alone = self.alone[gene]
        row, best = alone.rows[0], int(alone.shares().argmax())
        tree = row.target.edge_lengths(row.space.topologies[best], row.mode(best)[0])
        name, estimate = self.gene_set.genes[gene].name, _Reading.of([alone]).estimate()
        return GeneEvidence(
            name, estimate, alone.posterior(), tree, row.target.present.bit_count() >= MIN_TAXA
        )

    def solve(
        self, sums: dict[str, list[TopologySum]], asked: tuple[str, ...], precision: Precision
    ) -> tuple[dict[str, _Reading], bool]:
        """Rank and sample until the models asked for are precise enough, or the cap on effort is reached."""
        wanted = dict.fromkeys(sums, math.inf)
        boosts = dict.fromkeys(sums, 1.0)
        checkpoint(0.0, "Searching topologies")
        self._explore(sums, wanted)
        for attempt in range(MAX_ROUNDS + 1):
            readings = {model: _Reading.of(each) for model, each in sums.items()}
            wanted, missed = _errors_to_reach(readings, asked, precision)
            missed |= {
                model for model in sums if readings[model].unsampled > 3 * LARGEST_SLACK * len(sums[model])
            }
            roughest = max(
                _variances({row: each.shares()})[0]
                for group in sums.values()
                for each in group
                for row in each.rows
            )
            if (not missed and (attempt or roughest * LOOSEST_PRECISION <= 1)) or attempt == MAX_ROUNDS:
                break
            for model in missed if attempt else ():
                boosts[model] *= min(2.0, max(1.1, (readings[model].estimate().se / wanted[model]) ** 2))
            goals = {
                model: wanted[model] / math.sqrt(boosts[model]) for model in (missed if attempt else sums)
            }
            checkpoint(1 - 0.7 * 0.4**attempt, "Integrating")
            self._explore({model: sums[model] for model in goals}, goals)
            self._sample(sums, goals)
        return readings, not missed

    def _explore(self, sums: dict[str, list[TopologySum]], goals: dict[str, float]) -> None:
        jobs = {each: _slack(goals[model], len(group)) for model, group in sums.items() for each in group}
        run_each(
            lambda each: each.explore(jobs[each]),
            [each for each in jobs if len(each.rows) == 1],
            self.threads,
        )
        for each, truncation in jobs.items():
            if len(each.rows) > 1:
                each.explore(truncation)

    def _sample(self, sums: dict[str, list[TopologySum]], goals: dict[str, float]) -> None:
        """A cell's precision is in proportion to its share, which splits the variance evenly among rows."""
        precisions: dict[TableRow, NDArray] = defaultdict(lambda: np.zeros(1))
        for model, goal in goals.items():
            copies = Counter(row for each in sums[model] for row in each.rows)
            rows = copies.total()
            per_row = max(1.1 * (rows + (TAIL_BIAS * rows) ** 2) / goal**2, LOOSEST_PRECISION)
            for each in sums[model]:
                demands = per_row * each.demands(_slack(goal, len(sums[model])))
                for row in each.rows:
                    precisions[row] = np.maximum(precisions[row], copies[row] * row.by_cell(demands))
        longest_first = sorted(precisions, key=lambda row: -row.target.sites)
        run_each(lambda row: row.refine(precisions[row]), longest_first, self.threads)

    def hetero_draws(self, count: int) -> list[list[tuple[EdgeLengths, SubstitutionParameters]]]:
        hetero = self.sum_for(*HETERO.parts(range(len(self.alone))))
        self.solve({HETERO: [hetero]}, (HETERO,), Precision(float(len(self.alone))))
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
                    draws[place].append((tree, _substitution_parameters(parameters[:, column])))
        return draws

    def _row(self, members: Sequence[int]) -> TableRow:
        model = self.model.of(self.gene_set.genes[members[0]].alphabet)
        target = Target([self._patterns[gene] for gene in members], model, self.priors)
        # Python salts the hashes of strings, but not those of whole numbers.
        return TableRow(target, hash((self._seed, *(int(self._digests[gene], 16) for gene in members))))


def _digest(patterns: Patterns, alphabet: str) -> str:
    digest = hashlib.blake2b(f"{alphabet} {patterns.states.shape}".encode(), digest_size=16)
    digest.update(patterns.states.tobytes() + patterns.counts.tobytes())
    return digest.hexdigest()


def _slack(goal: float, sums: int) -> float:
    """What is left out of each sum errs in one direction, so it adds up in full."""
    return min(0.3 * goal / sums, LARGEST_SLACK)


def _errors_to_reach(
    readings: dict[str, _Reading], asked: tuple[str, ...], precision: Precision
) -> tuple[dict[str, float], set[str]]:
    """The error that each model should aim for, and the models that are not yet precise enough."""
    strict = [model for model in precision.held_to_se(asked) if model in readings]
    wanted = dict.fromkeys(readings, math.inf) | dict.fromkeys(strict, precision.se)
    missed = {model for model in strict if readings[model].estimate().se > precision.se}
    for pair in combinations(asked, 2):
        factor = readings[pair[0]].over(readings[pair[1]])
        allowed = precision.for_log_bf(factor.log_bf)
        for model in pair:
            wanted[model] = min(wanted[model], allowed / math.sqrt(2))
            if factor.se > allowed and readings[model].estimate().se > 0.95 * allowed / math.sqrt(2):
                missed.add(model)
    return wanted, missed


def _substitution_parameters(column: NDArray) -> SubstitutionParameters:
    values = column.astype(float)
    frequencies = values[FREQUENCIES:SCALE] / values[FREQUENCIES:SCALE].sum()
    exchangeabilities = tuple(values[EXCHANGEABILITIES:FREQUENCIES].tolist())
    return SubstitutionParameters(
        exchangeabilities, tuple(frequencies.tolist()), values[SHAPE], values[INVARIANT]
    )
