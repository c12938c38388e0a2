"""The sentences and tables about branches and hypotheses that the Genes page and the report share."""

from collections.abc import Sequence

import pandas as pd

from bfexplorer.data.names import counted, listing
from bfexplorer.inference.estimates import BayesFactor
from bfexplorer.plots.labels import short_labels
from bfexplorer.studies.genes.branch_sites import ARRANGEMENT_TITLES, decides
from bfexplorer.studies.genes.branches_result import Branches
from bfexplorer.studies.genes.hypotheses_result import Hypotheses
from bfexplorer.studies.genes.wording import READINGS
from bfexplorer.trees.clade_table import FIRM_SUPPORT
from bfexplorer.trees.splits import members

MAP_NOTE = (
    "A column for each gene, and a row for each branch. The colour is that of the arrangement that the gene "
    "favours, in shades for a support of 0.5, 0.75 and 0.95. Grey is no preference, a blank is a gene that "
    "lacks the taxa to decide, and triangles mark suspects."
)
BRANCH_GENES_NOTE = "A column for each gene that can decide this branch. Triangles mark suspects."
SUSPECTS_NOTE = (
    "A suspect's conflict is beyond what the other genes' scatter predicts. Check its alignment and its "
    "orthology before you drop it."
)
HYPOTHESES_NOTE = (
    "Whiskers are two standard errors. A triangle is a bound, and points to where the value lies."
)


def brief_names(names: Sequence[str]) -> dict[str, str]:
    """For menus and titles: each gene's name, or the part of a long one that differs from the others."""
    return dict(zip(names, short_labels(names, 18), strict=True))


def tree_note(result: Branches) -> str:
    unresolved = len(result.survey.branches) - len(result.survey.decided)
    return (
        ("Estimated from the genes' quartets. " if result.estimated else "Your tree. ")
        + "Each bar divides the gene trees among a branch and its two rivals. Edges are not to scale."
        + " It is unrooted, as no outgroup was given." * (not result.names.outgroup & result.survey.present)
        + f" No gene can decide {counted(unresolved, 'branch', 'branches')}, left unresolved."
        * bool(unresolved)
    )


def consequence_note(result: Branches) -> str:
    """Why these trees may differ from the one with the shares."""
    how = (
        "The combined tree has the highest likelihood summed over the genes, each with its own edge lengths, "
        "so a few extreme genes can turn it. In the tree of quartets, each gene has one vote."
        if result.tips.are_taxa
        else "With species as tips, the combined tree is the one that the genes' quartets favour."
    )
    return f"Thick edges are those that change. {how}"


def branch_reading(result: Branches, number: int) -> str:
    finding = result.survey.branches[number - 1]
    if not (genes := finding.concordance.genes):
        return "No gene has a taxon in each of the four groups around this branch."
    aside = " The kind is judged without the suspects, and the shares with them." * bool(
        result.survey.suspects
    )
    return f"{READINGS[finding.kind]} {genes:,} of {counted(len(result.genes), 'gene')} can decide it.{aside}"


def arrangement_lines(result: Branches, number: int) -> list[str]:
    """The tree's own, and then its two rivals."""
    finding = result.survey.branches[number - 1]
    found, firm = finding.concordance, (result.support[:, number - 1] >= FIRM_SUPPORT).sum(axis=0).tolist()
    parts = zip(result.names.arrangements(finding), found.shares, found.intervals, firm, strict=True)
    return [
        f"{title.capitalize()} joins {words}: {share:.0%} of gene trees (95% interval {low:.0%} to "
        f"{high:.0%}). {counted(count, 'gene is', 'genes are')} firmly for it."
        for title, (words, share, (low, high), count) in zip(ARRANGEMENT_TITLES, parts, strict=True)
    ]


def gene_finding(result: Branches, gene: str, branch: int | None) -> str:
    """One gene's support at a branch, and why it is a suspect, if it is."""
    index = result.names.genes.index(gene)
    sentences = [f"Suspect: {each['reason']}" for each in result.suspects if each["gene"] == gene]
    if branch and decides(result, gene, branch):
        own, first, second = result.support[index, branch - 1]
        support = (
            f"{own:.2f} for the tree's arrangement, {first:.2f} for rival 1 and {second:.2f} for rival 2"
        )
        sentences.insert(0, f"At branch #{branch}, its support is {support}.")
    elif branch:
        sentences.insert(0, f"It lacks the taxa to decide branch #{branch}.")
    return " ".join(sentences)


def consequence_finding(result: Branches) -> str:
    """As `Branches.consequence_text`, but without naming again what is listed beside it."""
    if not (found := result.consequence):
        return ""
    sequences = sum(bool(each.taxon) for each in found.removed)
    counts = {"gene": len(found.removed) - sequences, "sequence": sequences}
    dropped = " and ".join(counted(count, what) for what, count in counts.items() if count)
    return result.consequence_text().replace(listing(map(str, found.removed), 3), dropped, 1)


def branches_table(result: Branches) -> pd.DataFrame:
    """A branch that no gene can decide has no shares."""
    rows = []
    for number, each in enumerate(result.survey.branches, start=1):
        found, (low, high) = each.concordance, each.concordance.intervals[0]
        row = {"branch": number, "kind": str(each.kind), "joins": result.names.arrangements(each)[0]}
        own, first, second = (f"{share:.0%}" for share in found.shares)
        shares = {
            "share": own,
            "95% interval": f"{100 * low:.0f}\u2013{high:.0%}",
            "rival 1": first,
            "rival 2": second,
        }
        rows.append(row | {"genes": found.genes} | (shares if found.genes else {}))
    return pd.DataFrame(rows)


def suspects_table(result: Branches) -> pd.DataFrame:
    rows = [(each["gene"], each["taxon"] or "(the whole gene)", each["reason"]) for each in result.suspects]
    return pd.DataFrame(rows, columns=["gene", "sequence", "reason"])


def branch_groups(result: Branches, number: int) -> list[list[str]]:
    """The taxa of three groups around a branch. In this order, their pairs are its three arrangements."""
    own, first, second = result.names.joined(result.survey.branches[number - 1])
    (shared,) = set(own) & set(first)
    sets = shared, sum(own) - shared, sum(first) - shared
    assert set(second) == set(sets[1:])
    return [[result.names.taxa[taxon] for taxon in members(result.tips.taxa(each))] for each in sets]


def named_groups(groups: Sequence[Sequence[str]]) -> dict[str, list[str]]:
    """Each is named after its first taxon."""
    firsts = short_labels([group[0] for group in groups], 20)
    names = [first + " group" * (len(group) > 1) for first, group in zip(firsts, groups, strict=True)]
    names = names if len(set(names)) == len(names) else [f"group {n + 1}" for n in range(len(names))]
    return {name: list(group) for name, group in zip(names, groups, strict=True)}


def totals_table(result: Hypotheses) -> pd.DataFrame:
    """The best first."""
    best, trees = result.ranking[0], result.to_dict()["trees"]
    leaders = [max(row, key=lambda name: row[name].log_ml) for row in result.deciding.values()]
    return pd.DataFrame(
        {
            "hypothesis": name,
            "log marginal likelihood": str(result.total[name]),
            "behind the best by": str(BayesFactor.between(result.total[best], result.total[name]))
            * (name != best),
            "genes that put it first": leaders.count(name),
            "tree": trees[name],
        }
        for name in result.ranking
    )
