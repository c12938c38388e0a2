"""May these genes be analysed together? The evidence, in words."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bfexplorer.data.names import listing
from bfexplorer.errors import InputError
from bfexplorer.inference.estimates import LEAST_INFORMATION, BayesFactor, Evidence, GeneEvidence
from bfexplorer.models.sharing import CONCATENATED, HETERO, SEPARATE
from bfexplorer.trees.clade_table import (
    FIRM_SUPPORT,
    CladeConflict,
    conflicting_clades,
    moved_taxa,
    supported_clades,
)
from bfexplorer.trees.splits import clade_names

CONCATENATE = "concatenate"
SAME_TOPOLOGY = "same topology"
CONFLICT = "conflict"
TOO_LITTLE_INFORMATION = "too little information"
UNDECIDED = "undecided"  # one gene, or models that do not test the topology

# Kass & Raftery's (1995) scale is for twice the log Bayes factor: 2, 6 and 10.
POSITIVE, STRONG, VERY_STRONG = 1.0, 3.0, 5.0


@dataclass(frozen=True)
class Verdict:
    """`kind` is one of this module's five; `text` gives the reasons."""

    kind: str
    text: str

    def __str__(self) -> str:
        return self.text


def strength(log_bf: float) -> str:
    size = abs(log_bf)
    scale = ((VERY_STRONG, "very strong"), (STRONG, "strong"), (POSITIVE, "positive"))
    return next((word for least, word in scale if size >= least), "weak")


def checked_threshold(threshold: float) -> float:
    if not isinstance(threshold, int | float) or not math.isfinite(threshold):
        raise InputError(f"The threshold must be a number, not {threshold!r}.")
    return float(threshold)


def clade_disputes(genes: Sequence[GeneEvidence]) -> list[CladeConflict]:
    """A gene without four taxa has only the prior's clades, so takes no side."""
    return list(conflicting_clades(supported_clades(g.posterior) if g.enough_taxa else () for g in genes))


def verdict_kinds(
    margin: ArrayLike, concatenated_best: ArrayLike, clades_conflict: ArrayLike, informative_genes: ArrayLike
) -> NDArray[np.object_]:
    """The rule behind every verdict, for arrays of cases.

    With few taxa a Bayes factor can never favour agreement strongly, and with many it can overlook one
    misplaced taxon. So clades are checked too, and so is whether the genes say anything at all.

    Args:
        margin: The best shared model's log Bayes factor over SEPARATE, less the threshold.
    """
    too_few = np.less(informative_genes, 2)
    conflict = np.logical_or(clades_conflict, np.less(margin, np.where(too_few, -POSITIVE, 0.0)))
    kinds = np.array([CONFLICT, TOO_LITTLE_INFORMATION, CONCATENATE, SAME_TOPOLOGY], object)
    return kinds[np.select([conflict, too_few, np.asarray(concatenated_best)], [0, 1, 2], 3), ...]


def judge(evidence: Evidence, taxa: Sequence[str], threshold: float = 0.0) -> Verdict:
    """The verdict. Sharing a topology must beat SEPARATE by a log Bayes factor of at least `threshold`."""
    genes = evidence.genes
    if len(genes) == 1:
        information = genes[0].posterior.information
        if not genes[0].informative:
            return Verdict(TOO_LITTLE_INFORMATION, f"Too little information: {_silent(genes)}")
        return Verdict(
            UNDECIDED, f"One gene, with {information:.0f}% information: nothing to combine it with."
        )

    sharing = [model for model in evidence.models if model != SEPARATE]
    best = max(sharing, key=lambda model: evidence.models[model].log_ml, default=None)
    test = evidence.log_bf.get((best, SEPARATE)) if best else None
    disputes = clade_disputes(genes)
    silent = [gene for gene in genes if not gene.informative]
    margin = test.log_bf - threshold if test else 0.0
    kind = verdict_kinds(margin, best == CONCATENATED, bool(disputes), len(genes) - len(silent)).item()

    unsettled = [
        _versus(pair, each) for pair, each in evidence.log_bf.items() if _unsettled(pair, each, evidence)
    ]
    if unsettled and not disputes:
        text = "Undecided: no clades conflict, but a model's chains did not agree, so it has only a bound."
        return Verdict(UNDECIDED, " ".join([text, *unsettled]))
    if kind == CONFLICT:
        return Verdict(CONFLICT, " ".join(_conflict(evidence, best, disputes, taxa, threshold)))
    if kind == TOO_LITTLE_INFORMATION:
        text = f"Too little information: {_silent(silent)} Agreement therefore means nothing."
        return Verdict(TOO_LITTLE_INFORMATION, text)
    if best is None or test is None:
        text = "No clades conflict, but a verdict needs SEPARATE and a model that shares the topology."
        return Verdict(UNDECIDED, " ".join([text, *(_versus(*each) for each in evidence.log_bf.items())]))

    reasons = [_versus(pair, factor) for pair, factor in evidence.log_bf.items() if best in pair]
    reasons.append("No well supported clades conflict.")
    if kind == CONCATENATE:
        opening = "Concatenate."
    elif CONCATENATED in sharing:
        opening = "Same topology, different edge lengths."
        reasons.append(
            "So only edge lengths differ, through rates (heterotachy) or coalescence times (heterobathy), "
            "which unrooted trees cannot tell apart. Combine the genes with unlinked edge lengths."
        )
    else:
        opening = "Same topology."
        reasons.append("Whether edge lengths are shared too was not tested.")
    if silent:
        reasons.append(f"But {_silent(silent)}")
    return Verdict(kind, " ".join([opening, *reasons]))


def _unsettled(pair: tuple[str, str], factor: BayesFactor, evidence: Evidence) -> bool:
    """Whether the winner's lead rests on a bound that points the wrong way."""
    return evidence.winner in pair and not factor.settled


def _conflict(
    evidence: Evidence, best: str | None, disputes: list[CladeConflict], taxa: Sequence[str], threshold: float
) -> list[str]:
    reasons = ["Conflict."]
    if best and (test := evidence.log_bf.get((best, SEPARATE))):
        reasons.append(_versus((best, SEPARATE), test))
        if threshold:
            reasons.append(f"The threshold for {best.upper()} over SEPARATE is {threshold:g}.")
        if test.log_bf >= threshold:
            reasons.append("But that rewards agreement on the rest of the tree, and clades conflict:")
        elif HETERO not in evidence.models and not disputes:
            reasons.append("HETERO would tell whether topologies differ, or only edge lengths.")
    if disputes:
        reasons += _describe(disputes[0], evidence.genes, taxa)
        if len(disputes) > 1:
            reasons.append(f"In all, {len(disputes)} pairs of clades conflict.")
    else:
        reasons.append(f"No two conflicting clades each reach a posterior of {FIRM_SUPPORT}.")
    if (lengths := evidence.log_bf.get((CONCATENATED, HETERO))) and lengths.log_bf < 0 and not lengths.tie:
        reasons.append(
            "HETERO beats CONCATENATED, but the conflict can explain that: on the wrong tree, odd edge "
            "lengths stand in for a gene's own topology (mistaken heterotachy)."
        )
    return reasons


def _describe(dispute: CladeConflict, every: Sequence[GeneEvidence], taxa: Sequence[str]) -> list[str]:
    def backing(clade: int, backers: Sequence[int]) -> str:
        genes = [every[place] for place in backers]
        support = min(gene.posterior.clade_probabilities[clade] for gene in genes)
        verb, bound = ("groups", "") if len(genes) == 1 else ("group", "at least ")
        names = listing((gene.name for gene in genes), 3)
        return f"{names} {verb} ({listing(clade_names(clade, taxa), 6)}) with posterior {bound}{support:.2f}"

    first = backing(dispute.first, dispute.first_backers)
    second = backing(dispute.second, dispute.second_backers)
    sentences = [f"{first}, while {second}."]
    one, other = every[dispute.first_backers[0]], every[dispute.second_backers[0]]
    moved = moved_taxa(supported_clades(one.posterior), supported_clades(other.posterior), len(taxa), most=3)
    if len(moved) == 1:
        names = listing(taxa[taxon] for taxon in moved[0])
        sentences.append(f"Without {names}, the trees of {one.name} and {other.name} would agree.")
    return sentences


def _versus(pair: tuple[str, str], factor: BayesFactor) -> str:
    first, second = (model.upper() for model in pair)
    if not factor.settled:
        return f"The log Bayes factor of {first} over {second} is {factor}."
    if factor.tie:
        return f"{first} and {second} are tied (log Bayes factor {factor})."
    if factor.log_bf < 0:
        first, second, factor = second, first, factor.reversed()
    return f"{first} beats {second} (log Bayes factor {factor}, {strength(factor.log_bf)} evidence)."


def _silent(genes: Sequence[GeneEvidence]) -> str:
    verb = "has" if len(genes) == 1 else "have"
    names = listing((gene.name for gene in genes), 5)
    return f"{names} {verb} under {LEAST_INFORMATION:g}% information about the topology, or too few taxa."
