"""The sentences and tables that the Genes page and the report share."""

import math

import numpy as np
import pandas as pd

from bfexplorer.data.names import counted, find_names, listing
from bfexplorer.inference.estimates import BayesFactor
from bfexplorer.models.sharing import CONCATENATED, HETERO, SEPARATE
from bfexplorer.studies.genes import verdicts
from bfexplorer.studies.genes.comparison import Comparison
from bfexplorer.studies.genes.congruence_result import Congruence
from bfexplorer.studies.genes.sensitivity import PriorSensitivity

Analysed = Congruence | Comparison  # one gene alone has no pairs

GROUPS_NOTE = (
    "Genes in a group share a topology, and no group is itself in conflict. Up to 8 taxa this is the best "
    "grouping found under a prior in which a gene joins a group in proportion to its size, and certainty is "
    "the probability of a gene's place, given the places of the others."
)
OUTLIERS_NOTE = (
    "Each gene is tested against the others, less any suspects. The log Bayes factor is for its having their "
    "topology. An outlier is a suspect, or is outside a group of most of the genes and either falls "
    "short by 1 or more or firmly contradicts that group's tree."
)
TREES_NOTE = "Numbers are posterior probabilities of clades. Edge lengths are not to scale."
SITES_NOTE = (
    "Each site's log likelihood on the first tree less that on the second: blue sites favour the first, "
    "and orange sites the second."
)


def overall_of(result: Analysed) -> Comparison:
    return result.overall if isinstance(result, Congruence) else result


def headline(result: Analysed) -> str:
    """What to do, in a line."""
    overall = overall_of(result)
    genes, kind = overall.evidence.genes, overall.verdict.kind
    these = "these two genes" if len(genes) == 2 else f"these {len(genes):,} genes"
    if len(genes) == 1:
        return f"{genes[0].name} has a log marginal likelihood of {genes[0].estimate}."
    if kind == verdicts.CONFLICT:
        return f"Conflict among {these}. {overall.verdict.advice}"
    if kind == verdicts.CONCATENATE:
        return f"Concatenate: {these} may be analysed together, with proportional edge lengths."
    if kind == verdicts.TOO_LITTLE_INFORMATION:
        return f"Too little information: the data cannot say whether {these} agree."
    if kind != verdicts.SAME_TOPOLOGY:
        return overall.verdict.text
    if overall.lengths and overall.lengths.settled:
        return f"Same topology, different edge lengths: analyse {these} together with unlinked edge lengths."
    return f"Same topology: {these} may be analysed together. Edge lengths have not been tested."


def reasons(result: Analysed) -> str:
    overall = overall_of(result)
    return " ".join([overall.verdict.text, *overall.measures(), *overall.footnotes()])


def graph_note(congruence: Congruence, model: str, over: str, threshold: float | None = None) -> str:
    level = congruence.overall.threshold if threshold is None else threshold
    pairs, joined = len(congruence.clashes), int(congruence.conflicts(model, over, level).sum())
    waiting = int(np.isnan(congruence.log_bf(model, over)[0]).sum())
    clades = over == SEPARATE
    return (
        f"{joined:,} of {counted(pairs, 'pair')} conflict: the log Bayes factor of {model.upper()} over "
        f"{over.upper()} is clearly under {level:g}{', or their clades disagree' * clades}. "
        + "Genes of one group are not joined for leaning apart by chance. " * (model == HETERO)
        + f"There is no value yet, or only a bound, for {counted(waiting, 'pair')}. " * bool(waiting)
        + "Orange lines are strong conflicts, and grey ones weaker. "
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


def selection_finding(result: Analysed, genes: tuple[str, ...]) -> str:
    """How one gene stands against the rest, or two against each other."""
    every = overall_of(result).evidence.genes
    indices = find_names(genes, [gene.name for gene in every], "gene")
    information = " and ".join(f"{every[index].posterior.information:.0f}%" for index in indices)
    if not isinstance(result, Congruence):
        return f"{genes[0]} has {information} information."
    if len(genes) == 2:
        return f"{_pair_finding(result, indices)} Their information is {information}."
    rivals = sum(side[result.conflicts()] == indices[0] for side in result.pairs)
    text = f"{genes[0]} has {information} information, and its topology conflicts with "
    text += f"{np.sum(rivals):,} of {counted(len(every) - 1, 'other gene')}."
    if result.left_out:
        own = result.left_out[indices[0]]
        text += (
            f" It is {'an' if own.outlier else 'not an'} outlier: the log Bayes factor for its having the "
            f"others' topology is {own.log_bf}."
        )
    return text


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
    """The least certain first."""
    table = congruence.genes_frame().rename(columns={"name": "gene"})
    return table[["gene", "group", "certainty", "information"]].sort_values("certainty", kind="stable")


def outlier_table(congruence: Congruence) -> pd.DataFrame:
    """Outliers first, then the genes that agree least."""
    return pd.DataFrame(
        {
            "gene": each.name,
            "outlier": "yes" if each.outlier else "",
            "log Bayes factor": each.log_bf.log_bf,
            "standard error": each.log_bf.se,
            **({"bound": each.log_bf.bound} if each.log_bf.bound else {}),
            "verdict without this gene": each.verdict_without,
        }
        for each in sorted(congruence.left_out, key=lambda each: (not each.outlier, each.log_bf.log_bf))
    )


def pairs_table(
    congruence: Congruence,
    model: str = HETERO,
    over: str = SEPARATE,
    threshold: float | None = None,
    most: int = 50,
) -> pd.DataFrame:
    """The pairs that fare worst in one comparison."""
    log_bf, se = congruence.log_bf(model, over)
    worst = np.lexsort((log_bf, ~congruence.conflicts(model, over, threshold)))[:most]
    first, second = (np.array(congruence.names, object)[side[worst]] for side in congruence.pairs)
    columns = {"gene": first, "against": second, f"{model.upper()} over {over.upper()}": log_bf[worst]}
    columns["standard error"] = se[worst]
    if CONCATENATED not in (model, over) and congruence.topology.bound.any():
        columns["bound"] = np.array([congruence.topology[index].bound or "" for index in worst])
    clashes = np.where(congruence.clashes[worst], "yes", "")
    return pd.DataFrame(columns | {"clades conflict": clashes, "verdict": congruence.verdict_kinds[worst]})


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
