"""Which genes conflict? Figure 2 of Neupane et al. 2019, with the outliers and groups they found by hand."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bfexplorer.data.genes import GeneSet
from bfexplorer.errors import InputError
from bfexplorer.execution.plan import choose_seed
from bfexplorer.execution.runner import run
from bfexplorer.inference.engines import Engine
from bfexplorer.inference.estimates import MIN_SE, Bound, GeneEvidence, Precision
from bfexplorer.models.priors import Priors
from bfexplorer.models.sharing import CONCATENATED, HETERO, MODELS, SEPARATE, parse_models
from bfexplorer.models.substitution import SubstitutionModel
from bfexplorer.progress import part_of_the_work
from bfexplorer.studies.analysis import Analysis
from bfexplorer.studies.genes import verdicts
from bfexplorer.studies.genes.combinability import Comparison, open_engine
from bfexplorer.studies.genes.concatenated_pairs import concatenation_plan, with_concatenated
from bfexplorer.studies.genes.congruence_result import Congruence, Group, LeftOut

MAX_PAIRED_GENES = 2000  # two million pairs
_TOPOLOGY = (HETERO, SEPARATE)
_FEW_PAIRS = 50  # these take less time than starting workers does


def compare_pairs(
    gene_set: GeneSet,
    *,
    model: str | SubstitutionModel = "GTR+G",
    priors: Priors = Priors(),
    models: str | Sequence[str] = MODELS,
    se: float | None = None,
    threshold: float = 0.0,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
) -> Congruence:
    """Test every pair of genes, find the outliers, and divide the genes into groups that share a topology.

    The arguments are those of `compare`. By default each log Bayes factor reaches an error of 0.1 (0.5
    above 8 taxa) or 5% of its size. The topology tests cost about as much as the genes alone, and are always
    done; CONCATENATED needs an integral for each pair, so leave it out of `models` for hundreds of genes.
    """
    stages = congruence_stages(
        gene_set, Analysis(str(model), priors, se), models=models, threshold=threshold, seed=seed, jobs=jobs
    )
    result = deque(stages, maxlen=1)[0]
    if CONCATENATED not in result.models:
        return result
    plan = concatenation_plan(gene_set, result)
    quick = len(result.clashes) <= _FEW_PAIRS and plan.count == 1
    return with_concatenated(result, run(plan, jobs=1 if quick else jobs, scheduler=scheduler))


def congruence_stages(
    gene_set: GeneSet,
    analysis: Analysis = Analysis(),
    *,
    models: str | Sequence[str] = MODELS,
    threshold: float = 0.0,
    seed: int | None = None,
    jobs: int | None = None,
) -> Iterator[Congruence]:
    """Ever fuller results: the topology graph, groups and outliers, then CONCATENATED for whole sets.

    CONCATENATED for each pair is left to `concatenation_plan`, whose parts can run on every core.
    """
    count, chosen, seed = len(gene_set.genes), parse_models(models), choose_seed(seed)
    if not 2 <= count <= MAX_PAIRED_GENES:
        raise InputError(f"Pairwise tests take 2 to {MAX_PAIRED_GENES} genes, not {count}.")
    threshold = verdicts.checked_threshold(threshold)
    with open_engine(gene_set, analysis, seed, jobs) as engine:
        study = _Study(gene_set, engine, analysis, seed, threshold)
        with part_of_the_work(0, 0.7):
            result = study.pairs(chosen)
        yield result
        with part_of_the_work(0.7, 0.8, "Finding groups and outliers"):
            groups, certainty, left_out = study.groups(result)
            result = study.with_sets(replace(result, left_out=left_out), groups, certainty, _TOPOLOGY)
        yield result
        if CONCATENATED in chosen:
            with part_of_the_work(0.8, 1, "CONCATENATED for all genes, and for each group"):
                result = study.with_sets(result, groups, certainty, MODELS)
            yield result


class _Study:
    """One engine's answers to the stages' questions."""

    def __init__(
        self, gene_set: GeneSet, engine: Engine, analysis: Analysis, seed: int, threshold: float
    ) -> None:
        self._engine, self._everyone = engine, range(len(gene_set.genes))
        self._precision = analysis.precision(len(gene_set.taxa))
        self._test = partial(engine.topology_tests, precision=self._precision)
        self._comparison = partial(
            Comparison,
            gene_set.taxa,
            analysis=analysis,
            seed=seed,
            threshold=threshold,
            simulated=gene_set.simulated,
        )
        self._known: dict[tuple, Comparison] = {}

    def pairs(self, models: tuple[str, ...]) -> Congruence:
        count = len(self._everyone)
        with part_of_the_work(0, 0.1, "Each gene alone"):
            self._engine.evidence((SEPARATE,), Precision(self._precision.se * count))
        # A pair's SEPARATE is the sum of two genes, and is half of a Bayes factor.
        each = Precision(max(self._precision.se / 2.2, MIN_SE))
        for gene in self._everyone:
            start = 0.1 + 0.2 * gene / count
            with part_of_the_work(start, start + 0.2 / count, "Each gene alone"):
                self._engine.evidence((SEPARATE,), each, [gene])
        first, second = np.triu_indices(count, 1)
        with part_of_the_work(0.3, 0.95, "Testing each pair's topologies"):
            tests = self._test(first[:, None], second[:, None])
        with part_of_the_work(0.95, 1, "All genes together"):
            overall = self._compare(self._everyone, _TOPOLOGY)
        return Congruence(overall, models, tests, _clashes(overall.evidence.genes)[first, second])

    def groups(self, result: Congruence) -> tuple[list[list[int]], NDArray, tuple[LeftOut, ...]]:
        from bfexplorer.studies.genes.grouping import best_grouping

        log_bf, clashes = result.matrix(result.topology.log_bf, 0.0), result.matrix(result.clashes, False)
        groups, certainty = best_grouping(
            self._test, log_bf, clashes, result.information, len(result.overall.taxa)
        )
        return groups, certainty, self._left_out(result, clashes, groups) if len(clashes) > 2 else ()

    def with_sets(
        self, result: Congruence, groups: list[list[int]], certainty: NDArray, models: tuple[str, ...]
    ) -> Congruence:
        """The result with these models compared on all genes, on each group, and without the outliers."""
        kept = [gene for gene, each in enumerate(result.left_out) if not each.outlier]
        overall = self._compare(self._everyone, models)
        return replace(
            result,
            # Later questions go on sampling the genes, but the pairs' numbers rest on the first reading.
            overall=replace(overall, evidence=replace(overall.evidence, genes=result.genes)),
            groups=tuple(
                Group(
                    tuple(result.names[g] for g in group),
                    tuple(certainty[group].tolist()),
                    self._compare(group, models),
                )
                for group in groups
            ),
            without_outliers=self._compare(kept, models) if 2 <= len(kept) < len(self._everyone) else None,
        )

    def _compare(self, members: Sequence[int], models: tuple[str, ...]) -> Comparison:
        if (key := (tuple(members), models)) not in self._known:
            # An error that suits a pair would be needlessly dear for a hundred genes together.
            precision = replace(self._precision, se=self._precision.se * max(len(members) / 4, 1))
            self._known[key] = self._comparison(self._engine.evidence(models, precision, members))
        return self._known[key]

    def _left_out(self, result: Congruence, clashes: NDArray, groups: list[list[int]]) -> tuple[LeftOut, ...]:
        genes, threshold, informed = np.array(self._everyone), result.overall.threshold, result.informative
        tests = self._test(np.array([np.delete(genes, gene) for gene in genes]), genes[:, None])
        disagrees = (tests.log_bf < threshold - verdicts.POSITIVE) & (tests.bound != Bound.LOWER)
        outlier = disagrees | clashes[:, groups[0]].any(axis=1)
        # The others include any culprit, so an innocent gene can disagree with them too; and among many
        # genes, some lean the other way by chance. Nor is any gene the odd one where two groups tie.
        outlier[groups[0]] = False
        outlier &= len(groups) > 1 and len(groups[0]) > len(groups[1])
        kinds = verdicts.verdict_kinds(
            result.overall.evidence.log_bf[HETERO, SEPARATE].log_bf - tests.log_bf - threshold,
            False,
            clashes.sum() > 2 * clashes.sum(axis=1),
            informed.sum() - informed,
        )
        return tuple(
            LeftOut(name, tests[g], bool(outlier[g]), kinds[g]) for g, name in enumerate(result.names)
        )


def _clashes(genes: Sequence[GeneEvidence]) -> NDArray[np.bool_]:
    clashes = np.zeros((len(genes), len(genes)), bool)
    for dispute in verdicts.clade_disputes(genes):
        clashes[np.ix_(dispute.first_backers, dispute.second_backers)] = True
    return clashes | clashes.T
