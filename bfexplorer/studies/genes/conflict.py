"""A closer look at one gene or one pair: the two trees at issue, and the sites that favour each."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from bfexplorer.data.genes import GeneSet
from bfexplorer.data.names import counted, find_names
from bfexplorer.errors import InputError
from bfexplorer.results import Result
from bfexplorer.studies.analysis import Analysis
from bfexplorer.studies.genes.comparison import Comparison
from bfexplorer.studies.genes.congruence_result import Congruence
from bfexplorer.studies.genes.groups import Group
from bfexplorer.studies.genes.sites import SiteSupport, site_support
from bfexplorer.trees.distribution import Distribution
from bfexplorer.trees.newick import to_newick
from bfexplorer.trees.splits import Topology, members, renumbered, restricted, side_among, unrooted
from bfexplorer.trees.topologies import MIN_TAXA

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Rival:
    """A topology, whose it is, and its clades' posterior probabilities there."""

    title: str
    topology: Topology
    support: Mapping[int, float]


@dataclass(frozen=True, repr=False, eq=False)
class Conflict(Result):
    """`rivals` are two trees, or one if nothing else has any support. `sites` has one entry a gene.

    `taxa` are those that both trees have.
    """

    genes: tuple[str, ...]
    taxa: tuple[str, ...]
    rivals: tuple[Rival, ...]
    analysis: Analysis
    sites: tuple[SiteSupport, ...] = ()
    outgroup: int = 0

    def summary(self) -> str:
        if len(self.rivals) == 1:
            return "No other tree has any support, so there are no sites to compare."
        first, second = self.rivals
        trees = f"The first tree is {first.title}, and the second is {second.title}."
        return " ".join([trees, *(each.summary() for each in self.sites)])

    def to_frame(self) -> "pd.DataFrame":
        """One row for each site of each gene."""
        import pandas as pd

        if not self.sites:
            return pd.DataFrame(columns=["gene", "site", "support", "bases"])
        frames = {each.gene: each.to_frame() for each in self.sites}
        return pd.concat(frames, names=["gene"]).reset_index("gene").reset_index(drop=True)

    def tables(self) -> "list[pd.DataFrame]":
        """The strongest sites."""
        frame = self.to_frame()
        strongest = frame.support.abs().sort_values(ascending=False, kind="stable").index
        return [frame.loc[strongest].groupby("gene").head(5).sort_values("gene", kind="stable")]

    def to_dict(self) -> dict[str, Any]:
        trees = [
            {
                "title": each.title,
                "tree": to_newick(each.topology, self.taxa, support=each.support, outgroup=self.outgroup),
            }
            for each in self.rivals
        ]
        return {"genes": list(self.genes), "trees": trees, "sites": [each.to_dict() for each in self.sites]}


def examine_conflict(
    gene_set: GeneSet,
    *,
    result: Congruence | Comparison,
    genes: str | Sequence[str],
    excluded: Mapping[str, Iterable[int]] | None = None,
) -> Conflict:
    """The trees at issue for one gene or two, and each site's support for one over the other.

    Two genes are set against each other, and one gene against the largest group that has another tree.
    Where there is no difference, the rival is the first gene's second best topology.

    Args:
        excluded: The sites that `result` was computed without. Give the genes with those sites still in
            them, and the others keep their numbers.

    Returns:
        The two trees, on the taxa that both have, and each gene's support by site.
    """
    return with_sites(rival_trees(result, genes), gene_set, excluded or {})


def rival_trees(result: Congruence | Comparison, genes: str | Sequence[str]) -> Conflict:
    """The part of `examine_conflict` that needs no computing."""
    overall, groups = (result.overall, result.groups) if isinstance(result, Congruence) else (result, ())
    every = overall.evidence.genes
    chosen = [every[index] for index in find_names(genes, [gene.name for gene in every], "gene")]
    if len(chosen) > 2:
        raise InputError(f"Choose one gene or two, not {len(chosen)}.")
    own = chosen[0].posterior
    others = [_rival(f"{gene.name}'s best", gene.posterior) for gene in chosen[1:]] or [
        _group_rival(number, group) for number, group in enumerate(groups, start=1)
    ]
    names = tuple(gene.name for gene in chosen)
    for other, taxa in others:
        # Two trees are compared on the taxa that both have.
        shared = own.present & taxa
        if shared.bit_count() >= MIN_TAXA and (
            first := _rival(f"{names[0]}'s best", own.on(shared))[0]
        ).topology != restricted(other.topology, shared):
            other = _rival(other.title, chosen[1].posterior.on(shared))[0] if chosen[1:] else other
            if restricted(other.topology, shared) != first.topology:
                return _conflict(names, overall, shared, [first, other])
    ranked = sorted(
        own.probabilities, key=lambda topology: (topology != own.best, -own.probabilities[topology])
    )
    rivals = [
        Rival(f"{names[0]}'s {word}best", tree, own.clade_probabilities)
        for word, tree in zip(("", "second "), ranked, strict=False)
    ]
    return _conflict(names, overall, own.present, rivals)


def _rival(title: str, posterior: Distribution) -> tuple[Rival, int]:
    """It comes with the taxa that it has."""
    return Rival(title, posterior.best, posterior.clade_probabilities), posterior.present


def _group_rival(number: int, group: Group) -> tuple[Rival, int]:
    title = f"group {number}'s ({counted(len(group.genes), 'gene')})"
    return Rival(title, group.comparison.survey.topology or group.tree, group.support), group.present


def _conflict(genes: tuple[str, ...], overall: Comparison, taxa: int, rivals: Sequence[Rival]) -> Conflict:
    """With the trees pruned to some taxa, which are numbered afresh."""

    def pruned(rival: Rival) -> Rival:
        names = {clade: renumbered(side_among(clade, taxa), taxa) for clade in rival.topology}
        support = {name: rival.support[clade] for clade, name in names.items() if clade in rival.support}
        return Rival(rival.title, unrooted(names.values(), taxa.bit_count()), support)

    names = tuple(overall.taxa[taxon] for taxon in members(taxa))
    return Conflict(
        genes,
        names,
        tuple(map(pruned, rivals)),
        overall.analysis,
        outgroup=renumbered(overall.outgroup, taxa),
    )


def with_sites(conflict: Conflict, gene_set: GeneSet, excluded: Mapping[str, Iterable[int]]) -> Conflict:
    if len(conflict.rivals) == 1:
        return conflict
    first, second = (rival.topology for rival in conflict.rivals)
    gene_set, analysis = gene_set.select(taxa=conflict.taxa, keep_empty=True), conflict.analysis
    sites = tuple(
        site_support(
            gene_set,
            gene=gene,
            first=first,
            second=second,
            model=analysis.model,
            priors=analysis.priors,
            excluded=excluded.get(gene, ()),
        )
        for gene in conflict.genes
    )
    return replace(conflict, sites=sites)
