"""Every technical term that the pages use, explained once."""

import re
from html import escape

GLOSSARY = {
    "CONCATENATED": "All genes share one topology and one set of edge lengths, times a rate for each gene.",
    "HETERO": "All genes share one topology, but each has its own edge lengths.",
    "SEPARATE": "Each gene has its own topology and its own edge lengths.",
    "marginal likelihood": "The probability of the data under a model, averaged over the model's prior. "
    "The model with the largest one wins.",
    "Bayes factor": "One model's marginal likelihood over another's, shown as a natural log. "
    "Above zero it favours the first model named.",
    "standard error": "The Monte Carlo error of an estimate: how much it would vary with the seed.",
    "tie": "A log Bayes factor within two standard errors of zero.",
    "information": "The percentage of the prior's uncertainty about the topology that the data remove.",
    "dissonance": "How much genes disagree about the topology: the entropy of their merged posteriors, "
    "less their mean entropy. It is zero when all posteriors are equal.",
    "entropy": "How widely a distribution spreads over topologies, in natural logs.",
    "coverage": "The estimated share of the posterior that the sampled topologies account for.",
    "topology": "A tree's branching pattern, without its edge lengths.",
    "clade": "The taxa on one side of an edge.",
    "taxa": "The species or samples at the tips of the tree.",
    "sites": "Columns of the alignment.",
    "posterior": "The probability of each possibility after seeing the data.",
    "prior": "The probability of each possibility before seeing the data.",
    "deep coalescence": "Gene lineages failing to meet in their most recent shared population. "
    "The paper counts each ancestral population, except those that two lineages enter and one leaves.",
    "extra lineages": "Maddison's count: the lineages beyond one that leave each ancestral population.",
    "theta ratio": "Theta (4 x population size x mutation rate) over the tree height. "
    "The larger it is, the more gene trees differ from the species tree.",
    "tree height": "Expected substitutions per site from the species tree's root to a tip. "
    "Very low trees leave genes with little information.",
    "tree length": "The sum of all edge lengths, in expected substitutions per site.",
    "edge length": "Expected substitutions per site along one branch.",
    "species tree": "The history of the populations, inside which each gene's own tree grows.",
    "heterotachy": "Lineages evolving at different relative rates in different genes.",
    "heterobathy": "Genes with one topology but different coalescence times, and so different edge lengths.",
    "transferred gene": "One species takes a gene from a distant one, so that gene's tree differs.",
    "gene flow": "The share of genes, from 0 to 1, that one lineage takes from another that is not its "
    "sister. It makes one of the two rival arrangements commoner than the other.",
    "substitution model": "How bases change: JC (all alike), HKY (transitions and transversions) or GTR "
    "(six rates). +G lets rates vary among sites, and +I adds sites that never change.",
    "gamma shape": "How evenly sites evolve. Small values mean a few fast sites and many slow ones.",
    "kappa": "The rate of transitions over that of transversions.",
    "rate multiplier": "One gene's or partition's overall rate, relative to the mean over all sites.",
    "partition": "A set of sites with parameters of its own, such as a gene or a codon position.",
    "unlinked": "Estimated separately for each partition.",
    "replicate": "One simulated data set, and its analysis.",
    "seed": "Fixes the random numbers: the same seed and settings give the same result. "
    "Empty the box for a new one.",
    "preset": "figure1 reads the paper's lognormal parameters as means and standard deviations, which "
    "gives its Figure 1. as-printed reads them on the log scale, as its text does.",
    "standard deviation": "At 0 every replicate has the same value. Otherwise each draws its own, from a "
    "lognormal distribution with this mean and standard deviation.",
    "cutoff": "The log Bayes factor at which both models are wrongly rejected equally often.",
    "bootstrap": "Resampling with replacement, to see how much a result depends on the sample.",
    "congruence graph": "Genes as points, joined wherever a pair conflicts.",
    "outlier": "A gene that conflicts with all the others taken together.",
    "ESS": "Effective sample size: how many independent draws a Markov chain's sample is worth.",
    "R-hat": "Compares independent chains. Near 1, they agree.",
}

_BY_LOWER_CASE = {term.lower(): meaning for term, meaning in GLOSSARY.items()}
# Terms in capitals match only in capitals, so that "separate" stays an ordinary word.
_TERMS = re.compile(
    r"\b({})s?\b".format(
        "|".join(
            term if term.isupper() else f"(?i:{term})" for term in sorted(GLOSSARY, key=len, reverse=True)
        )
    )
)


def tooltip(label: str) -> str | None:
    """The meaning of the first term in a control's label."""
    match = _TERMS.search(label)
    return _BY_LOWER_CASE[match[1].lower()] if match else None


def meanings(*terms: str) -> str:
    """A tooltip for a choice among several terms."""
    return "\n\n".join(f"{term[0].upper()}{term[1:]}: {GLOSSARY[term]}" for term in terms)


def hinted(html: str, hint: str) -> str:
    """Markup that shows a hint under the pointer, on a tap, and when reached by Tab."""
    return f'<abbr tabindex="0" title="{escape(hint)}">{html}</abbr>'


def explained(text: str) -> str:
    """Plain text as HTML, with a tooltip on the first use of each term."""
    unexplained = dict(_BY_LOWER_CASE)

    def mark(match: re.Match[str]) -> str:
        meaning = unexplained.pop(match[1].lower(), None)
        return hinted(match[0], meaning) if meaning else match[0]

    return _TERMS.sub(mark, escape(text))
