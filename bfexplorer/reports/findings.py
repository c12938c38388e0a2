"""The sentences and tables that the Genes page and the report share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bfexplorer.data.names import counted, find_names, listing
from bfexplorer.inference.estimates import BayesFactor
from bfexplorer.models.sharing import CONCATENATED, HETERO, SEPARATE
from bfexplorer.reports.branch_findings import brief_names, gene_finding
from bfexplorer.results import Result
from bfexplorer.studies.genes import verdicts
from bfexplorer.studies.genes.branches_result import Branches
from bfexplorer.studies.genes.comparison import Comparison
from bfexplorer.studies.genes.congruence_result import Congruence
from bfexplorer.studies.genes.hypotheses_result import Hypotheses
from bfexplorer.studies.genes.sensitivity import PriorSensitivity

Analysed = Congruence | Comparison  # one gene alone has no pairs
Found = Analysed | Branches | Hypotheses

GROUPS_NOTE = (
    "Genes in a group share a topology, and no group is itself in conflict. Up to 8 taxa this is the best "
    "grouping found under a prior in which a gene joins a group in proportion to its size, and certainty is "
    "the probability of a gene's place, given the places of the others. Above 8 taxa, the first group is "
    "what remains when the genes that disagree most have left."
)
OUTLIERS_NOTE = (
    "Each gene is tested against the others, less any suspects. The log Bayes factor is for its having their "
    "topology. An outlier is a suspect, or is outside a group of most of the genes and either falls "
    "short by 1 or more or firmly contradicts that group's tree."
)
TREES_NOTE = "Numbers are posterior probabilities of clades. Edge lengths are not to scale."
HEAT_MAP_NOTE = "A blank cell has no value, or only a bound that leaves the sign open."
SITES_NOTE = (
    "Each site's log likelihood on the first tree less that on the second: blue sites favour the first, "
    "and orange sites the second."
)


@dataclass(frozen=True, eq=False)
class Findings:
    """What is known so far about one set of genes. `models` has their marginal likelihoods."""

    models: Analysed | None = None
    branches: Branches | None = None
    hypotheses: Hypotheses | None = None

    @classmethod
    def of(cls, *results: Result | None) -> "Findings":
        """Results of other kinds are passed over."""

        def first(kind: Any) -> Any:
            return next((each for each in results if isinstance(each, kind)), None)

        return cls(first(Congruence) or first(Comparison), first(Branches), first(Hypotheses))

    def __bool__(self) -> bool:
        return bool(self.models or self.branches or self.hypotheses)

    @staticmethod
    def others(results: Sequence[Result]) -> list[Result]:
        return [each for each in results if not isinstance(each, Found)]

    @property
    def main(self) -> Found:
        found = self.models or self.branches or self.hypotheses
        assert found
        return found

    @property
    def overall(self) -> Comparison | None:
        return self.models.overall if isinstance(self.models, Congruence) else self.models

    @property
    def pairs(self) -> Congruence | None:
        return self.models if isinstance(self.models, Congruence) else None

    @property
    def lead(self) -> Comparison | Branches | Hypotheses:
        """The result whose verdict stands. Only `branches` knows of the user's tree and species."""
        if self.branches and not (self.branches.estimated and self.branches.tips.are_taxa):
            return self.branches
        return self.overall or self.main  # type: ignore[return-value]

    @property
    def genes(self) -> Sequence[str]:
        """Those whose trees are known."""
        if self.overall:
            return self.overall.names.genes
        return self.branches.names.genes if self.branches else ()


def headline(found: Findings) -> str:
    """What to do, in a line."""
    lead, count = found.lead, len(found.genes)
    if isinstance(lead, Hypotheses):
        best, second, *_ = lead.ranking
        return verdicts.versus(best, second, BayesFactor.between(lead.total[best], lead.total[second]))
    if isinstance(lead, Branches) and lead.waiting:
        return f"No verdict yet: {len(lead.genes):,} of {len(lead.genes) + lead.waiting:,} genes are fitted."
    if isinstance(lead, Comparison) and count == 1:
        return f"{found.genes[0]} has a log marginal likelihood of {lead.evidence.genes[0].estimate}."
    kind, these = lead.verdict.kind, "these two genes" if count == 2 else f"these {count:,} genes"
    if kind == verdicts.CONFLICT:
        advice, brief = lead.verdict.advice, brief_names(found.genes)
        for name in sorted((lead.names.genes[each.gene] for each in lead.survey.dissents), key=len)[::-1]:
            advice = advice.replace(name, brief[name])
        return f"Conflict among {these}. {advice}"
    if kind == verdicts.CONCATENATE:
        return f"Concatenate: {these} may be analysed together, with proportional edge lengths."
    if kind == verdicts.TOO_LITTLE_INFORMATION and count > 1:
        return f"Too little information: the data cannot say whether {these} agree."
    if kind != verdicts.SAME_TOPOLOGY:
        return lead.verdict.text
    if not (isinstance(lead, Comparison) and lead.lengths and lead.lengths.settled):
        return f"Same topology: {these} may be analysed together. This says nothing of their edge lengths."
    differ = ", different edge lengths" * (lead.lengths.log_bf < -verdicts.POSITIVE)
    return f"Same topology{differ}: analyse {these} together with unlinked edge lengths."


def reasons(found: Findings) -> str:
    lead, branches = found.lead, found.branches
    if isinstance(lead, Hypotheses) or (isinstance(lead, Branches) and lead.waiting):
        return ""
    notes = [*(branches.footnotes()[:-1] if branches else ()), *lead.footnotes()]
    if isinstance(lead, Comparison):
        return " ".join([lead.verdict.text, *lead.measures(), *dict.fromkeys(notes)])
    apart = ["The pairs, groups and outliers take no account of your tree or species."] * bool(found.pairs)
    return " ".join([lead.verdict.text, *apart, *dict.fromkeys(notes)])


def graph_note(congruence: Congruence, model: str, over: str, threshold: float | None = None) -> str:
    level = congruence.overall.threshold if threshold is None else threshold
    known, joined = np.isfinite(congruence.log_bf(model, over)[0]), congruence.conflicts(model, over, level)
    question, clades = f"{model.upper()} over {over.upper()}", over == SEPARATE
    if not known.any() and not joined.any():
        return f"No pair has a value for {question} so far."
    judged = known | joined
    bounds = int((congruence.topology.bound.astype(bool) & known).sum()) * (CONCATENATED not in (model, over))
    verb, also = ("conflict", ", or their clades disagree") if clades else ("differ", "")
    return (
        f"{joined.sum():,} of {counted(int(judged.sum()), 'pair')} {verb}: the log Bayes factor of "
        f"{question} is clearly under {level:g}{also}. "
        + "Genes of one group are not joined for leaning apart by chance. " * (model == HETERO)
        + f"Another {(~judged).sum():,} have no value, or a bound that leaves the sign open. "
        * (not judged.all())
        + f"For {counted(bounds, 'pair')} the value is only a bound, until refined. " * bool(bounds)
        + "Orange lines are strong evidence, and grey ones weaker. "
        + "Arcs are groups, and orange names are outliers."
        + " Dots in the heat map mark clades that disagree." * clades
    )


def outlier_finding(congruence: Congruence) -> str:
    if not congruence.left_out:
        return "Outliers need at least three genes."
    if not (outliers := congruence.outliers):
        return "No gene is an outlier."
    text = f"{counted(len(outliers), 'outlier')}: {listing(outliers, 20)}."
    if rest := congruence.without_outliers:
        text += f" The verdict on the other {len(rest.evidence.genes):,} genes: {rest.verdict.text}"
    return text


def selection_finding(found: Findings, genes: tuple[str, ...], branch: int | None = None) -> str:
    """How one gene stands against the rest, or two against each other."""
    every = found.overall.evidence.genes if found.overall else found.branches.genes if found.branches else ()
    indices, pairs = find_names(genes, found.genes, "gene"), found.pairs
    information = " and ".join(f"{every[index].posterior.information:.0f}%" for index in indices)
    if pairs and len(genes) == 2:
        return f"{_pair_finding(pairs, indices)} Their information is {information}."
    sentences = [f"{genes[0]} has {information} information."]
    if found.branches and genes[0] in found.branches.names.genes:
        sentences.append(gene_finding(found.branches, genes[0], branch))
    if pairs:
        rivals = np.sum([side[pairs.conflicts()] == indices[0] for side in pairs.pairs])
        sentences.append(
            f"Its topology conflicts with {rivals:,} of {counted(len(every) - 1, 'other gene')}."
        )
    if pairs and pairs.left_out:
        own = pairs.left_out[indices[0]]
        sentences.append(
            f"It is {'an' if own.outlier else 'not an'} outlier: the log Bayes factor for its having the "
            f"others' topology is {own.log_bf}."
        )
    return " ".join(filter(None, sentences))


def _pair_finding(congruence: Congruence, genes: list[int]) -> str:
    index = congruence.pair_index(*genes)
    sentences = [f"{congruence.verdict_kinds[index].capitalize()}."]
    for model in (HETERO, CONCATENATED):
        if factor := _pair_factor(congruence, model, index):
            evidence = (
                "sign open"
                if not factor.settled
                else "a tie"
                if factor.tie
                else f"{verdicts.strength(factor.log_bf)} evidence"
            )
            sentences.append(f"Log Bayes factor of {model.upper()} over SEPARATE: {factor} ({evidence}).")
    return " ".join(sentences + ["Well supported clades conflict."] * bool(congruence.clashes[index]))


def _pair_factor(congruence: Congruence, model: str, index: int) -> BayesFactor | None:
    if model == HETERO:
        return congruence.topology[index]
    log_bf, se = (float(each[index]) for each in congruence.log_bf(model))
    return None if math.isnan(log_bf) else BayesFactor(log_bf, se)


def groups_table(congruence: Congruence, whole: bool = False) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "group": number,
            "size": len(group.genes),
            "verdict": group.verdict_kind,
            "edge lengths in exports": group.edges,
            "genes": ", ".join(group.genes) if whole else listing(group.genes, 6),
            **({"tree": group.newick} if whole else {}),
        }
        for number, group in enumerate(congruence.groups, start=1)
    )


def members_table(congruence: Congruence) -> pd.DataFrame:
    """The least certain first, where certainty is known."""
    table = congruence.genes_frame().rename(columns={"name": "gene"})
    table = table[["gene", "group", "certainty", "information"]]
    return table.sort_values(["certainty", "group"], kind="stable").dropna(axis=1, how="all")


def outlier_table(congruence: Congruence) -> pd.DataFrame:
    """Outliers first, then the genes that agree least. It speaks of topologies, so it gives no verdict."""
    words = {verdicts.CONFLICT: "yes", verdicts.SAME_TOPOLOGY: "no", verdicts.CONCATENATE: "no"}
    return pd.DataFrame(
        {
            "gene": each.name,
            "outlier": "yes" if each.outlier else "",
            "log Bayes factor": each.log_bf.log_bf,
            "standard error": each.log_bf.se,
            **({"bound": each.log_bf.bound} if each.log_bf.bound else {}),
            "the others conflict without it": words.get(each.verdict_without, "cannot tell"),
        }
        for each in sorted(congruence.left_out, key=lambda each: (not each.outlier, each.log_bf.log_bf))
    )


def pairs_table(
    congruence: Congruence,
    model: str = HETERO,
    over: str = SEPARATE,
    threshold: float | None = None,
    most: int | None = 50,
) -> pd.DataFrame:
    """The pairs that fare worst in one comparison, or all of them in that order."""
    (log_bf, se), joined = congruence.log_bf(model, over), congruence.conflicts(model, over, threshold)
    worst = np.lexsort((log_bf, ~joined))[:most]
    topological = CONCATENATED not in (model, over)
    log_bf = congruence.topology.log_bf if topological else log_bf  # with every bound, as they are marked
    first, second = (np.array(congruence.names, object)[side[worst]] for side in congruence.pairs)
    columns = {"gene": first, "against": second, f"{model.upper()} over {over.upper()}": log_bf[worst]}
    columns["standard error"] = se[worst]
    if topological and (bounds := congruence.topology.bound[worst]).any():
        columns["bound"] = np.where(bounds, bounds, "")
    for name, flags in (("joined in the graph", joined), ("clades conflict", congruence.clashes)):
        columns[name] = np.where(flags[worst], "yes", "")
    return pd.DataFrame(columns | {"verdict": congruence.verdict_kinds[worst]})


def models_table(comparison: Comparison) -> pd.DataFrame:
    return comparison.to_frame().rename(columns=_PLAIN | {"below_best": "behind the winner by"})


def genes_table(comparison: Comparison) -> pd.DataFrame:
    return comparison.genes_frame().rename(columns=_PLAIN | {"name": "gene", "posterior": "its posterior"})


def priors_table(sensitivity: PriorSensitivity) -> pd.DataFrame:
    """Log Bayes factors, or one gene's marginal likelihood, under each set of priors."""
    rows = []
    for name, comparison in sensitivity.comparisons.items():
        evidence = comparison.evidence
        factors = {f"{a.upper()} over {b.upper()}": str(each) for (a, b), each in evidence.log_bf.items()}
        alone = {"log marginal likelihood": str(evidence.genes[0].estimate)}
        rows.append(
            {"priors": name, "verdict": comparison.verdict.kind} | (factors if evidence.genes[1:] else alone)
        )
    return pd.DataFrame(rows)


_PLAIN = {"log_ml": "log marginal likelihood", "se": "standard error", "best_topology": "best topology"}
