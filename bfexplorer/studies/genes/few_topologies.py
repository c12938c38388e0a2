"""HETERO above 8 taxa without chains. With many genes it rests on a few topologies, integrated one by one."""

import math
from dataclasses import dataclass

import numpy as np

from bfexplorer.execution.study import Work, key_of
from bfexplorer.inference.estimates import BayesFactor, Bound, Estimate, bound_of_sum, share_of_error
from bfexplorer.studies.genes.combined_tree import combined_tree, interchange_gains
from bfexplorer.studies.genes.constrained import constrained_estimates
from bfexplorer.studies.genes.dissent import without_suspects
from bfexplorer.studies.genes.inquiry import Inquiry
from bfexplorer.studies.genes.survey import Survey
from bfexplorer.trees.distribution import log_rooted_topologies
from bfexplorer.trees.quartets import branches_of
from bfexplorer.trees.splits import Topology, resolved

_NEGLIGIBLE = 6.0  # in log units under the best topology
_MISSING_TAXON_PULL = 0.5  # the most that a gene which cannot decide a branch is expected to favour a rival


@dataclass(frozen=True)
class Candidates:
    """Topologies to integrate on.

    Attributes:
        topologies: The best for the genes without the suspects comes first.
        enough: Whether all others are negligible. If not, their sum is a lower bound.
    """

    survey: Survey
    topologies: tuple[tuple[int, ...], ...]
    enough: bool


@dataclass(frozen=True)
class FewTopologies:
    """`with_rest` is each gene's having the first candidate, over its having its own topology."""

    hetero: Estimate | None
    with_rest: tuple[BayesFactor, ...]


def few_topologies(work: Work, inquiry: Inquiry) -> FewTopologies:
    fitted, taxa = inquiry.fitted, len(inquiry.fitted.gene_set.taxa)
    found = work.once(key_of("candidates", fitted.key), Candidates, lambda: _candidates(inquiry))
    inquiry.recall(inquiry.everyone, found.survey)
    precision = fitted.analysis.precision(taxa)
    se = precision.se * share_of_error(precision, len(fitted.fits))
    table = constrained_estimates(
        work, fitted.gene_set.genes, found.topologies, fitted.analysis, fitted.seed, se
    )
    with_rest = tuple(
        BayesFactor(0.0, 0.0, Bound.UNKNOWN)
        if isinstance(row, str)
        else BayesFactor.between(row[0], inquiry.overlaps.alone(gene, taxa))
        for gene, row in enumerate(table)
    )
    if any(isinstance(row, str) for row in table):
        return FewTopologies(None, with_rest)
    totals = [Estimate.total(column) for column in zip(*table, strict=True)]  # type: ignore[arg-type]
    log_mls, errors = np.array([(each.log_ml, each.se) for each in totals]).T
    log_total = float(np.logaddexp.reduce(log_mls))
    bound = bound_of_sum([*(each.bound for each in totals), None if found.enough else Bound.LOWER])
    se = math.sqrt(np.exp(log_mls - log_total) @ errors**2)
    return FewTopologies(Estimate(log_total - log_rooted_topologies(taxa - 1), se, bound), with_rest)


def _candidates(inquiry: Inquiry) -> Candidates:
    survey, witnesses, taxa = (
        inquiry.survey(inquiry.everyone),
        inquiry.witnesses,
        len(inquiry.fitted.gene_set.taxa),
    )
    best = combined_tree(witnesses, resolved(survey.topology, (1 << taxa) - 1), inquiry.threads)
    trusted = combined_tree(without_suspects(witnesses, survey.suspects), best, inquiry.threads)
    branches = branches_of(best, taxa)
    undecided = np.array(
        [sum(not branch.decided_by(each.present) for each in witnesses) for branch in branches]
    )
    reach = _NEGLIGIBLE + _MISSING_TAXON_PULL * undecided
    close = interchange_gains(witnesses, best, branches, inquiry.threads, reach) > -reach[:, None]
    rivals: list[Topology] = [
        tuple(sorted({*best, branches[place].resolutions[rival + 1]} - {best[place]}))
        for place, rival in np.argwhere(close).tolist()
    ]
    # With doubt at two branches, trees that change both could matter too.
    enough = close.any(axis=1).sum() <= 1
    return Candidates(survey, tuple(dict.fromkeys([trusted, best, *rivals * bool(enough)])), bool(enough))
