"""CONCATENATED for pairs of genes, in blocks that any worker can take; and one pair on chains of its own."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bfexplorer.data.genes import GeneSet
from bfexplorer.execution.study import Task, key_of
from bfexplorer.inference.estimates import MIN_SE, Estimate, Precision
from bfexplorer.models.sharing import CONCATENATED, HETERO
from bfexplorer.models.substitution import models_for
from bfexplorer.studies.analysis import Analysis
from bfexplorer.studies.genes.congruence_result import Congruence
from bfexplorer.studies.genes.fitting import Fitted, seed_of

_BLOCK = 25  # pairs, on up to 8 taxa


@dataclass(frozen=True)
class PairEstimates:
    estimates: tuple[Estimate, ...]


def concatenation_tasks(fitted: Fitted, congruence: Congruence) -> list[Task]:
    """Between them, the tasks give an estimate for each pair in order."""
    rivals = np.array([congruence.estimates(model)[0] for model in ("separate", "hetero")]).T
    size, genes, tasks = block_size(fitted), fitted.gene_set.genes, []
    for start in range(0, len(rivals), size):
        needed, pairs = np.unique(
            [side[start : start + size] for side in congruence.pairs], return_inverse=True
        )
        block, bounds = pairs.reshape(2, -1).T.tolist(), rivals[start : start + size].tolist()
        some = replace(fitted.gene_set, genes=tuple(genes[gene] for gene in needed), notes=())
        key = key_of(
            "concatenated", [(fitted.fits[g].key, fitted.fits[g].rows) for g in needed], block, bounds
        )
        taxa = len(some.taxa)
        function = partial(
            _concatenated,
            some.select() if fitted.sampled else some,
            block,
            bounds,
            fitted.analysis,
            taxa,
            seed_of(key),
        )
        tasks.append(Task(key, f"{some.names[block[0][0]]} and {some.names[block[0][1]]}", function))
    return tasks


def block_size(fitted: Fitted) -> int:
    return 1 if fitted.sampled else _BLOCK


def refinement_task(fitted: Fitted, pair: Sequence[int]) -> Task:
    """It gives CONCATENATED and HETERO."""
    both = replace(fitted.gene_set, genes=tuple(fitted.gene_set.genes[gene] for gene in pair), notes=())
    key = key_of("refined", [(fitted.fits[gene].key, fitted.fits[gene].rows) for gene in pair])
    return Task(
        key,
        " and ".join(both.names),
        partial(_refined, both.select(), fitted.analysis, len(both.taxa), seed_of(key)),
    )


def _concatenated(
    gene_set: GeneSet,
    pairs: list[list[int]],
    rivals: list[list[float]],
    analysis: Analysis,
    taxa: int,
    seed: int,
) -> PairEstimates:
    """Each is made precise enough to tell from its `rivals`: the pair's SEPARATE and HETERO."""
    engine, precision = analysis.engine(gene_set, seed), analysis.precision(taxa)

    def error_for(others: list[float], log_ml: float) -> float:
        return min(precision.for_log_bf(log_ml - other) for other in others) / math.sqrt(2)

    return PairEstimates(
        tuple(
            engine.concatenated(pair, partial(error_for, own))
            for pair, own in zip(pairs, rivals, strict=True)
        )
    )


def _refined(gene_set: GeneSet, analysis: Analysis, taxa: int, seed: int) -> PairEstimates:
    from bfexplorer.inference.mcmc.engine import SampledEngine

    model = models_for(analysis.model, gene_set.alphabets)
    engine = SampledEngine(gene_set, model=model, priors=analysis.priors, seed=seed, overlapping=False)
    evidence = engine.evidence(
        (CONCATENATED, HETERO), Precision(max(analysis.precision(taxa).se / math.sqrt(2), MIN_SE))
    )
    return PairEstimates(tuple(evidence.models.values()))
