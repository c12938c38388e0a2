"""A methods paragraph that says what was done for one result, and nothing that was not."""

from collections.abc import Iterator, Sequence
from importlib.metadata import version

import numpy as np

from bfexplorer.data.genes import GeneSet
from bfexplorer.data.names import counted, listing
from bfexplorer.inference.concordance import CONFLICT_EVIDENCE, LOPSIDED_EVIDENCE
from bfexplorer.inference.estimates import LEAST_INFORMATION
from bfexplorer.models.blocks import priors_in_words
from bfexplorer.models.sharing import CONCATENATED, HETERO, SEPARATE
from bfexplorer.models.substitution import models_for
from bfexplorer.reports.findings import Findings, Found
from bfexplorer.results import Result
from bfexplorer.studies.genes.bootstrap import BootstrapTest
from bfexplorer.studies.genes.branches_result import Branches
from bfexplorer.studies.genes.comparison import Comparison
from bfexplorer.studies.genes.conflict import Conflict
from bfexplorer.studies.genes.congruence_result import Congruence
from bfexplorer.studies.genes.fitting import trouble_notes
from bfexplorer.studies.genes.hypotheses_result import Hypotheses
from bfexplorer.studies.genes.second_opinion import TITLES, SecondOpinion
from bfexplorer.studies.genes.sensitivity import PriorSensitivity
from bfexplorer.studies.genes.verdicts import CHANCE_LOSS, POSITIVE
from bfexplorer.trees.clade_table import FIRM_SUPPORT
from bfexplorer.trees.topologies import MAX_LISTED_TAXA

_SHARING: dict[str, str] = {
    CONCATENATED: "one topology and one set of edge lengths, with a rate multiplier for each gene",
    HETERO: "one topology, with edge lengths for each gene",
    SEPARATE: "a topology and edge lengths for each gene",
}


def methods_paragraph(result: Found, *, genes: GeneSet, checks: Sequence[Result] = ()) -> str:
    """The data, models, priors and computing behind a result.

    Args:
        result: That of `compare`, `compare_pairs`, `branches` or `compare_hypotheses`.
        genes: The genes that were analysed.
        checks: More results to describe, as for `html_report`.

    Returns:
        A paragraph for a paper.
    """
    found, sampled = Findings.of(result, *checks), len(genes.taxa) > MAX_LISTED_TAXA
    sentences = [*_data(genes), *_models(found, len(genes.genes) > 1), *_estimation(found, sampled)]
    if found.genes:
        sentences += _information(genes, sampled, dissonance=bool(found.overall))
    if len(found.genes) > 1:
        sentences += [*_branches(found.branches), *_verdict(found)]
    if found.pairs:
        sentences += _pairs(found.pairs, sampled)
    if found.hypotheses:
        sentences += _hypotheses(found.hypotheses)
    return " ".join([*sentences, *dict.fromkeys(filter(None, map(_check, checks)))])


def prior_terms(found: Findings) -> dict[str, str]:
    """Each prior that this analysis used, by what it is on."""
    concatenated = found.overall is not None and CONCATENATED in found.overall.evidence.models
    analysis = found.lead.analysis
    blocks = models_for(analysis.model).blocks
    return priors_in_words(analysis.priors, blocks, multipliers=concatenated and len(found.genes) > 1)


def _data(genes: GeneSet) -> Iterator[str]:
    count = counted(len(genes.genes), "simulated gene" if genes.simulated else "gene")
    sites = counted(sum(gene.sites for gene in genes.genes), "site")
    yield f"We analysed {count} ({sites}, {len(genes.taxa)} taxa) with bfexplorer {version('bfexplorer')}."
    yield from genes.notes


def _models(found: Findings, several: bool) -> Iterator[str]:
    model = models_for(found.lead.analysis.model)
    if found.overall and several:
        models = ", ".join(f"{name.upper()} ({_SHARING[name]})" for name in found.overall.evidence.models)
        yield f"Following Neupane et al. (2019), we estimated marginal likelihoods under {models}."
    own = ", and each gene had its own parameters" * (several and bool(model.blocks))
    yield f"The substitution model was {model.description}{own}."
    yield f"Priors were {'; '.join(f'{prior} on {what}' for what, prior in prior_terms(found).items())}."


def _estimation(found: Findings, sampled: bool) -> Iterator[str]:
    overall, integrated = found.overall, bool(found.models or found.hypotheses)
    if not sampled:
        yield (
            f"{'Marginal likelihoods were' if integrated else 'Posteriors came from'} sums over unrooted "
            "topologies. Topologies were ranked by Laplace's method, searching outward from the best until "
            "the rest were negligible, and the leading ones were integrated by adaptive importance sampling "
            "(Cappé et al. 2008) from Student t mixtures."
        )
    if sampled and found.genes:
        from bfexplorer.inference.mcmc.sampler import CHAINS  # these load Numba
        from bfexplorer.inference.mcmc.single_gene import SUPPORT_SE, WORST_SUPPORT_SE

        yield (
            f"Each gene's trees were sampled by {CHAINS} Markov chains, until no clade's probability had "
            f"a Monte Carlo error above {SUPPORT_SE} ({WORST_SUPPORT_SE} at a cap on effort), counting "
            "differences between the chains."
        )
    if sampled and integrated:
        yield (
            "Marginal likelihoods came from annealed importance sampling (Neal 2001) in both directions "
            "between the posterior and a reference distribution fitted to it (Fan et al. 2011), joined by "
            "Bennett's (1976) acceptance ratio."
        )
    if sampled and overall and HETERO in overall.evidence.models and found.pairs and len(found.genes) > 2:
        yield "HETERO for all the genes was summed over the few best topologies, integrated gene by gene."
    if overall and any(estimate.bound for estimate in overall.evidence.models.values()):
        yield "Where a marginal likelihood could not be estimated reliably, only a bound is given."
    yield from trouble_notes(found.lead.troubles)
    capped = "; a cap on effort came before the precision sought" * bool(
        overall and not overall.evidence.precise
    )
    errors = "Estimates are given with their Monte Carlo standard errors" if integrated else ""
    yield f"{errors} (seed {found.lead.seed}{capped})." if errors else f"The seed was {found.lead.seed}."


def _information(genes: GeneSet, sampled: bool, dissonance: bool) -> Iterator[str]:
    several = len(genes.genes) > 1
    if not all(gene.present.all() for gene in genes.genes):
        yield "Each gene's topology was read on its own taxa, and genes were compared on those they share."
    yield (
        ("Information and dissonance follow" if several and dissonance else "Information follows")
        + " Lewis et al. (2016)"
        + ", with entropy estimated from held-out trees, since a wide posterior's own sample understates it"
        * sampled
        + f"; genes with under {LEAST_INFORMATION:g}% information were counted as uninformative" * several
        + "."
    )


def _branches(result: Branches | None) -> Iterator[str]:
    """Every verdict rests on these, whether or not they are shown."""
    if result and not result.tips.are_taxa:
        yield f"Individuals were assigned to {len(result.names.tips)} species."
    tree = "a tree estimated from the genes' quartets" if not result or result.estimated else "a given tree"
    yield (
        f"At each branch of {tree}, a gene's support for the three resolutions was the posterior mean share "
        "of its quartets that showed each. From these we estimated the share of gene trees with each "
        "resolution, under models in which the genes agree, scatter equally between the two rivals as under "
        "deep coalescence, or are lopsided. With B branches, one was called scattered if the natural-log "
        f"Bayes factor over agreement passed {CONFLICT_EVIDENCE:g} + ln B, allowing any gene a polytomy, and "
        f"lopsided if that over scattering also passed {LOPSIDED_EVIDENCE:g} + ln B."
    )
    if not result:
        return
    yield (
        f"A gene or sequence was a suspect if a clade of posterior {FIRM_SUPPORT} or more contradicted "
        "the tree by more, in branches crossed and in edge length, than the other genes' scatter predicts, "
        "or made it a near copy of a distant taxon. Branches were classed without the suspects, and without "
        "a lone gene that rejected them."
    )
    if found := result.consequence:
        how = "maximised the genes' summed log likelihoods, each at its posterior mode, by interchanges"
        how = how if result.tips.are_taxa else "was estimated from the quartets"
        yield f"A combined tree {how}, with and without {listing(map(str, found.removed))}."


def _verdict(found: Findings) -> Iterator[str]:
    lead = found.lead
    assert not isinstance(lead, Hypotheses)
    signs = ["a branch was scattered or lopsided", "a gene rejected the others' tree beyond chance"]
    if lead.topology:
        threshold = lead.threshold if isinstance(lead, Comparison) else 0
        chance = f", less {CHANCE_LOSS:g} for each gene beyond two that was in doubt at each branch"
        signs.append(
            f"the log Bayes factor of a shared topology over separate ones was clearly under {threshold:g}"
            + chance * (len(found.genes) > 2)
        )
    yield f"Genes were judged to conflict if {', if '.join(signs[:-1])}, or if {signs[-1]}."
    if isinstance(lead, Comparison) and lead.lengths:
        yield "Only without a conflict did CONCATENATED over HETERO decide whether to link edge lengths."
    if lead.topology:
        yield "Strength of evidence is worded on the scale of Kass and Raftery (1995)."


def _pairs(congruence: Congruence, sampled: bool) -> Iterator[str]:
    count = len(congruence.clashes)
    done = int(np.isfinite(congruence.estimates(CONCATENATED)[0]).sum())
    also = " and CONCATENATED" if done == count else ""
    some = f", and CONCATENATED for {done:,} of them" if 0 < done < count else ""
    if count > 1:
        yield f"We compared HETERO{also} with SEPARATE for all {count:,} pairs of genes{some}."
    if sampled:
        bounds = int(congruence.whole.bound.astype(bool).sum())
        yield (
            "Unless a pair was refined with its own chains, its HETERO over SEPARATE came from the overlap "
            "of the two genes' sampled topologies"
            + f"; for {counted(bounds, 'pair')} that gave only a bound" * bool(bounds)
            + "."
        )
    if not congruence.left_out:
        return
    if sampled:
        yield (
            "The genes that disagreed most were set aside until the rest showed no conflict, and were then "
            "grouped where their well supported clades fitted together."
        )
    else:
        yield (
            "Genes were grouped by a greedy search for the most probable grouping by topology, under a "
            "Chinese restaurant process prior with concentration 1 (as in Ané et al. 2007). Genes then left "
            "a group until it showed no conflict."
        )
    yield (
        "A gene outside the largest group was an outlier if it was a suspect or, where that group held most "
        "of the genes, if it firmly contradicted the group's tree or the log Bayes factor for sharing the "
        f"others' topology was clearly under {congruence.overall.threshold - POSITIVE:g}."
    )


def _hypotheses(result: Hypotheses) -> Iterator[str]:
    yield (
        f"Following Brown and Thomson (2017), we compared {len(result.trees)} hypotheses "
        f"({listing(result.trees)}) in the {counted(len(result.deciding), 'gene')} that could tell them "
        "apart. A gene's marginal likelihood under a hypothesis was the mean over the topologies that fit "
        "it, and totals are sums over genes."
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
    if isinstance(check, SecondOpinion) and check.ran:
        ways = listing(f"{TITLES[name].lower()} ({each.analysis.model})" for name, each in check.ran.items())
        return (
            f"The analysis of branches of {counted(len(check.given.genes), 'gene')} was repeated on the same "
            f"tree: {ways}. Only posteriors of topologies were compared."
        )
    return ""
