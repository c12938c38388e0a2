"""A methods paragraph that says what was done for one result, and nothing that was not."""

from collections.abc import Iterator, Sequence
from importlib.metadata import version

import numpy as np

from bfexplorer.data.genes import GeneSet
from bfexplorer.data.names import counted
from bfexplorer.inference.estimates import LEAST_INFORMATION
from bfexplorer.models.blocks import priors_in_words
from bfexplorer.models.sharing import CONCATENATED, HETERO, SEPARATE
from bfexplorer.models.substitution import models_for
from bfexplorer.reports.findings import Analysed, overall_of
from bfexplorer.results import Result
from bfexplorer.studies.genes.bootstrap import BootstrapTest
from bfexplorer.studies.genes.combinability import Comparison
from bfexplorer.studies.genes.conflict import Conflict
from bfexplorer.studies.genes.congruence_result import Congruence
from bfexplorer.studies.genes.sensitivity import PriorSensitivity
from bfexplorer.studies.genes.verdicts import POSITIVE
from bfexplorer.trees.clade_table import FIRM_SUPPORT
from bfexplorer.trees.topologies import MAX_LISTED_TAXA

_SHARING: dict[str, str] = {
    CONCATENATED: "one topology and one set of edge lengths, with a rate multiplier for each gene",
    HETERO: "one topology, with edge lengths for each gene",
    SEPARATE: "a topology and edge lengths for each gene",
}


def methods_paragraph(result: Analysed, *, genes: GeneSet, checks: Sequence[Result] = ()) -> str:
    """The data, models, priors and computing behind a result of `compare` or `compare_pairs`.

    Args:
        genes: The genes that were analysed.
        checks: Results of `examine_conflict`, `bootstrap_test` and `prior_sensitivity` to describe too.
    """
    overall = overall_of(result)
    sentences = [*_data(genes), *_models(overall), *_estimation(overall), *_judgement(overall)]
    if isinstance(result, Congruence):
        sentences += _pairs(result)
    return " ".join([*sentences, *dict.fromkeys(filter(None, map(_check, checks)))])


def prior_terms(comparison: Comparison) -> dict[str, str]:
    """Each prior that this analysis used, by what it is on."""
    multipliers = CONCATENATED in comparison.evidence.models and len(comparison.evidence.genes) > 1
    analysis = comparison.analysis
    return priors_in_words(analysis.priors, models_for(analysis.model).blocks, multipliers=multipliers)


def _data(genes: GeneSet) -> Iterator[str]:
    count = counted(len(genes.genes), "simulated gene" if genes.simulated else "gene")
    sites = counted(sum(gene.sites for gene in genes.genes), "site")
    yield f"We analysed {count} ({sites}, {len(genes.taxa)} taxa) with bfexplorer {version('bfexplorer')}."
    yield from genes.notes


def _models(comparison: Comparison) -> Iterator[str]:
    model, several = models_for(comparison.analysis.model), len(comparison.evidence.genes) > 1
    if several:
        models = ", ".join(f"{name.upper()} ({_SHARING[name]})" for name in comparison.evidence.models)
        yield f"Following Neupane et al. (2019), we estimated marginal likelihoods under {models}."
    own = ", and each gene had its own parameters" * (several and bool(model.blocks))
    yield f"The substitution model was {model.description}{own}."
    yield f"Priors were {'; '.join(f'{prior} on {what}' for what, prior in prior_terms(comparison).items())}."


def _estimation(comparison: Comparison) -> Iterator[str]:
    if len(comparison.taxa) <= MAX_LISTED_TAXA:
        yield (
            "Marginal likelihoods were sums over unrooted topologies. Topologies were ranked by Laplace's "
            "method, searching outward from the best until the rest were negligible, and the leading ones "
            "were integrated by adaptive importance sampling (Cappé et al. 2008) from Student t mixtures."
        )
    else:
        yield (
            "Posteriors were sampled by several Markov chains, run until effective sample sizes, R-hat "
            "(Vehtari et al. 2021) and clade probabilities showed convergence. Marginal likelihoods came "
            "from annealed importance sampling (Neal 2001) in both directions between the posterior and a "
            "reference distribution fitted to it (Fan et al. 2011), joined by Bennett's (1976) acceptance "
            "ratio."
        )
        if HETERO in comparison.evidence.models and len(comparison.evidence.genes) > 1:
            yield "Where the genes' own chains overlapped enough, HETERO was estimated from that overlap."
        if any(estimate.bound for estimate in comparison.evidence.models.values()):
            yield "Where a shared model's chains did not converge, only a lower bound is given."
    capped = "; a cap on effort came before the precision sought" * (not comparison.evidence.precise)
    yield f"Estimates are given with their Monte Carlo standard errors (seed {comparison.seed}{capped})."


def _judgement(comparison: Comparison) -> Iterator[str]:
    if len(comparison.evidence.genes) == 1:
        yield "Information about the topology follows Lewis et al. (2016)."
        return
    yield (
        "Information and dissonance follow Lewis et al. (2016), and genes with under "
        f"{LEAST_INFORMATION:g}% information were counted as uninformative."
    )
    tested = SEPARATE in comparison.evidence.models and len(comparison.evidence.models) > 1
    factor = f"the natural-log Bayes factor for sharing a topology was under {comparison.threshold:g}, or "
    yield (
        f"Genes were judged to conflict if {factor * tested}two incompatible clades each had a posterior "
        f"probability of at least {FIRM_SUPPORT} in its own gene. Strength of evidence is worded on the "
        "scale of Kass and Raftery (1995)."
    )


def _pairs(congruence: Congruence) -> Iterator[str]:
    count = len(congruence.clashes)
    done = int(np.isfinite(congruence.estimates(CONCATENATED)[0]).sum())
    also = " and CONCATENATED" if done == count else ""
    some = f", and CONCATENATED for {done:,} of them" if 0 < done < count else ""
    if count > 1:
        yield f"We compared HETERO{also} with SEPARATE for all {count:,} pairs of genes{some}."
    if congruence.left_out:
        yield (
            "Each gene was tested against all the others. One outside the largest group was called an "
            "outlier if the log Bayes factor for sharing their topology was under "
            f"{congruence.overall.threshold - POSITIVE:g}, or if it had a clade in conflict with that group."
        )
    if congruence.groups:
        yield (
            "Genes were grouped by shared topology with a greedy search for the most probable grouping, "
            "under a Chinese restaurant process prior with concentration 1 (as in Ané et al. 2007), never "
            "joining genes whose clades conflicted."
        )


def _check(check: Result) -> str:
    if isinstance(check, Conflict) and check.sites:
        return (
            "A site's support for one topology over another was its difference in log likelihood, at the "
            "gene's posterior mode on each."
        )
    if isinstance(check, BootstrapTest):
        return (
            f"{' and '.join(check.genes)} were also compared by the bootstrap likelihood ratio test of "
            f"Leigh et al. (2008), with {len(check.null)} resamples."
        )
    if isinstance(check, PriorSensitivity):
        own, *others = check.comparisons
        genes = check.comparisons[own].evidence.genes
        which = " and ".join(gene.name for gene in genes) if len(genes) <= 2 else "all genes"
        return f"The analysis of {which} was repeated under other priors ({'; '.join(others)})."
    return ""
