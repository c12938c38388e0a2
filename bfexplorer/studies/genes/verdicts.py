"""May these genes be analysed together? The one rule, and its reasons in words.

Topology comes first, and edge lengths only if it is shared. CONCATENATED over SEPARATE mixes the two.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

from bfexplorer.data.names import counted, listing
from bfexplorer.errors import InputError
from bfexplorer.inference.concordance import Kind
from bfexplorer.inference.estimates import LEAST_INFORMATION, BayesFactor, GeneTrees
from bfexplorer.studies.genes.survey import Survey
from bfexplorer.studies.genes.wording import Names

CONCATENATE = "concatenate"
SAME_TOPOLOGY = "same topology"
CONFLICT = "conflict"
TOO_LITTLE_INFORMATION = "too little information"
UNDECIDED = "undecided"  # one gene, or a pair that only a bound or chance separates

# Kass & Raftery's (1995) scale is for twice the log Bayes factor: 2, 6 and 10.
POSITIVE, STRONG, VERY_STRONG = 1.0, 3.0, 5.0
# On a branch of no length each gene leans some way by chance, and that costs HETERO about a third of a log
# unit. So beyond two genes, SEPARATE must win by this much for each gene that is in doubt at each branch.
CHANCE_LOSS = 0.6


@dataclass(frozen=True)
class Verdict:
    """`kind` is one of this module's five. `text` gives the reasons, and ends in the `advice`."""

    kind: str
    text: str
    advice: str = ""

    def __str__(self) -> str:
        return self.text


def strength(log_bf: float) -> str:
    size = abs(log_bf)
    scale = ((VERY_STRONG, "very strong"), (STRONG, "strong"), (POSITIVE, "positive"))
    return next((word for least, word in scale if size >= least), "weak")


def checked_threshold(threshold: float) -> float:
    if not isinstance(threshold, Real) or not math.isfinite(threshold):
        raise InputError(f"The threshold must be a number, not {threshold!r}.")
    return float(threshold)


def falls_short(factor: BayesFactor | None, threshold: float) -> bool:
    """Whether a log Bayes factor is under the threshold by more than two errors."""
    return factor is not None and factor.caps and factor.log_bf + 2 * factor.se < threshold


def conflicts(survey: Survey, topology: BayesFactor | None, threshold: float) -> bool:
    """`topology` is HETERO over SEPARATE, on the taxa that each gene has."""
    chance = CHANCE_LOSS * sum(max(each.concordance.doubtful - 2, 0) for each in survey.branches)
    return survey.shows_conflict or (survey.can_disagree and falls_short(topology, threshold - chance))


def judge(
    survey: Survey,
    genes: Sequence[GeneTrees],
    names: Names,
    *,
    topology: BayesFactor | None = None,
    lengths: BayesFactor | None = None,
    threshold: float = 0.0,
) -> Verdict:
    """The verdict.

    Args:
        topology: HETERO over SEPARATE, on the taxa that each gene has. It must reach `threshold`.
        lengths: CONCATENATED over HETERO.
    """
    silent = [gene for gene in genes if not gene.informative]
    if len(genes) == 1 and not silent:
        information = genes[0].posterior.information
        return Verdict(
            UNDECIDED, f"One gene, with {information:.0f}% information: nothing to combine it with."
        )
    said = [versus("HETERO", "SEPARATE", topology)] if topology and topology.settled else []
    said += [f"The threshold for that is {threshold:g}."] * bool(said and threshold)
    if conflicts(survey, topology, threshold):
        return _conflict(survey, names, said, topology, lengths, threshold)
    if not survey.can_disagree:
        reason = _silent(silent) if len(genes) - len(silent) < 2 else "no two genes share four taxa."
        text = f"Too little information: {reason}" + " Agreement therefore means nothing." * (len(genes) > 1)
        return _verdict(
            TOO_LITTLE_INFORMATION, [text], "Add genes with more variable sites, or more shared taxa."
        )
    if falls_short(topology, threshold):
        said.append(
            "But chance sites on a very short branch do as much, and no branch or gene shows a conflict."
        )
        if any(each.kind != Kind.AGREE for each in survey.branches):
            advice = "Concatenate if you must, and treat the undecided branches as unresolved."
            return _verdict(TOO_LITTLE_INFORMATION, ["Too little information.", *said], advice)
    else:
        said.append("No branch or gene shows a conflict beyond chance.")
    if undecided := sum(each.kind == Kind.UNDECIDED for each in survey.branches):
        said.append(
            f"The genes say little at {counted(undecided, 'branch', 'branches')} of {len(survey.branches)}."
        )
    if silent:
        said.append(f"And {_silent(silent)}")
    return _agreement(said, lengths)


def _agreement(said: list[str], lengths: BayesFactor | None) -> Verdict:
    if lengths is None or not lengths.settled:
        said.append(
            versus("CONCATENATED", "HETERO", lengths)
            if lengths
            else "Whether edge lengths are shared too was not tested."
        )
        return _verdict(
            SAME_TOPOLOGY,
            ["Same topology.", *said],
            "Combine the genes, with unlinked edge lengths to be safe.",
        )
    said.append(versus("CONCATENATED", "HETERO", lengths))
    if lengths.log_bf >= 0:
        return _verdict(
            CONCATENATE, ["Concatenate.", *said], "Concatenate the genes, with proportional edge lengths."
        )
    said.append(
        "So only edge lengths differ, through rates (heterotachy) or coalescence times (heterobathy), "
        "which unrooted trees cannot tell apart."
    )
    opening = "Same topology, different edge lengths." if lengths.log_bf < -POSITIVE else "Same topology."
    return _verdict(SAME_TOPOLOGY, [opening, *said], "Combine the genes, and unlink their edge lengths.")


def _conflict(
    survey: Survey,
    names: Names,
    said: list[str],
    topology: BayesFactor | None,
    lengths: BayesFactor | None,
    threshold: float,
) -> Verdict:
    weak = not survey.shows_conflict and topology is not None and topology.log_bf > threshold - POSITIVE
    if said and not falls_short(topology, threshold):
        said.append("But that sums over all genes and branches, and can hide a conflict at a few.")
    branches = survey.conflicting
    if len(branches) > 1:
        said.append(f"The genes disagree at {len(branches)} of {len(survey.branches)} branches.")
    said += map(names.branch_finding, branches[:2])
    if survey.dissents:
        said.append(f"In {names.genes[survey.dissents[0].gene]}, {names.reason(survey.dissents[0])}")
    if lengths and falls_short(lengths, -POSITIVE):
        said.append(
            "HETERO beats CONCATENATED, but the conflict can explain that: on the wrong tree, odd edge "
            "lengths stand in for a gene's own topology (mistaken heterotachy)."
        )
    steps = []
    if survey.dissents:
        culprits = listing(map(names.culprit, survey.dissents), 3, str)
        steps.append(f"check the sequences of {culprits}" if len(names.genes) > 2 else "check the sequences")
    if lopsided := [each for each in branches if each.kind == Kind.LOPSIDED]:
        where = f"the branch to {names.group(lopsided[0])}" if len(lopsided) == 1 else "the lopsided branches"
        steps.append(f"look for gene flow, paralogs or a better model at {where}")
    if branches or not survey.suspects:
        steps.append("use a coalescent method" + ", or analyse the genes apart" * (not branches))
    advice = "; then ".join(steps)
    return _verdict(
        CONFLICT,
        ["Conflict, on weak evidence." if weak else "Conflict.", *said],
        f"{advice[0].upper()}{advice[1:]}.",
    )


def _verdict(kind: str, sentences: list[str], advice: str) -> Verdict:
    return Verdict(kind, " ".join([*sentences, advice]), advice)


def versus(first: str, second: str, factor: BayesFactor) -> str:
    if not factor.settled:
        return f"The log Bayes factor of {first} over {second} is {factor}."
    if factor.tie:
        return f"{first} and {second} are tied (log Bayes factor {factor})."
    if factor.log_bf < 0:
        first, second, factor = second, first, factor.reversed()
    return f"{first} beats {second} (log Bayes factor {factor}, {strength(factor.log_bf)} evidence)."


def _silent(genes: Sequence[GeneTrees]) -> str:
    verb = "has" if len(genes) == 1 else "have"
    names = listing((gene.name for gene in genes), 5)
    return f"{names} {verb} under {LEAST_INFORMATION:g}% information about the topology, or too few taxa."
