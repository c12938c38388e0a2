"""A result of `branches` as files for other programs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from bfexplorer.data.exports.csv_tables import to_csv
from bfexplorer.data.exports.writing import to_nexus
from bfexplorer.data.genes import GeneSet
from bfexplorer.studies.genes.branches_result import Branches
from bfexplorer.studies.genes.consequence import Removal
from bfexplorer.trees.newick import quote

if TYPE_CHECKING:
    import pandas as pd

BRANCH_FILES = ("tree.nex", "branches.csv", "genes.csv", "suspects.csv")
CLEANED_FILES = ("cleaned.nex", "removed.csv")


def annotated_tree(result: Branches) -> str:
    """The tree as NEXUS for FigTree.

    Args:
        result: What `branches` returned.

    Returns:
        Text in which each branch has its number, kind, shares and deciding genes as attributes.
    """
    labels = {}
    for number, each in enumerate(result.survey.branches, start=1):
        (own, first, second), (low, high) = each.concordance.shares, each.concordance.intervals[0]
        labels[each.clade] = (
            f'[&branch={number},kind="{each.kind}",genes={each.concordance.genes},share={own:.3f},'
            f"share_95={{{low:.3f},{high:.3f}}},rival1={first:.3f},rival2={second:.3f}]"
        )
    tips = [
        quote(name) for tip, name in enumerate(result.names.tips) if (result.survey.present or -1) >> tip & 1
    ]
    rooting = "R" if result.names.outgroup & result.survey.present else "U"
    lines = ["#NEXUS", *["[These data are simulated.]"] * result.simulated]
    lines += ["begin taxa;", f"  dimensions ntax={len(tips)};", f"  taxlabels {' '.join(tips)};", "end;"]
    tree = f"  tree branches = [&{rooting}] {result.written(result.survey.decided, labels)}"
    return "\n".join([*lines, "begin trees;", tree, "end;", ""])


def branch_files(result: Branches) -> dict[str, str]:
    """The annotated tree, and the tables of branches, of genes by branches, and of suspects.

    Args:
        result: What `branches` returned.

    Returns:
        The text of each file by its name, for `save_files`.
    """
    tables = result.to_frame(), result.genes_frame(), _table(result.suspects)
    return dict(zip(BRANCH_FILES, [annotated_tree(result), *map(to_csv, tables)], strict=True))


def cleaned_files(
    result: Branches, gene_set: GeneSet, drop: Sequence[Removal] | None = None
) -> dict[str, str]:
    """The alignments without some genes and sequences, and a list of what was removed.

    Args:
        result: What `branches` returned.
        gene_set: The genes that it was given.
        drop: What to remove; by default, what the result's `consequence` did.

    Returns:
        The text of each file by its name, for `save_files`.
    """
    drop = drop if drop is not None else result.consequence.removed if result.consequence else ()
    reasons = {(each["gene"], each["taxon"]): each["reason"] for each in result.suspects}
    removed = [
        {**vars(each), "reason": reasons.get((each.gene, each.taxon), "Chosen by the user.")} for each in drop
    ]
    return dict(
        zip(CLEANED_FILES, [to_nexus(result.cleaned(gene_set, drop)), to_csv(_table(removed))], strict=True)
    )


def _table(records: list[dict]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(records, columns=["gene", "taxon", "reason"])
