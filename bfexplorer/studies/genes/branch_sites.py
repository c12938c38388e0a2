"""The two trees at issue for one gene of a result of `branches`, and the sites that favour each."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from bfexplorer.data.genes import GeneSet
from bfexplorer.data.names import find_names, shown
from bfexplorer.errors import InputError
from bfexplorer.studies.genes.branches_result import Branches
from bfexplorer.studies.genes.conflict import Conflict, Rival, with_sites
from bfexplorer.trees.quartets import Branch
from bfexplorer.trees.splits import members, renumbered, resolved, rooted_by, side_among

ARRANGEMENT_TITLES = ("the tree's arrangement", "rival 1", "rival 2")


def examine_branch(
    gene_set: GeneSet,
    *,
    result: Branches,
    gene: str,
    branch: int | None = None,
    excluded: Mapping[str, Iterable[int]] | None = None,
) -> Conflict:
    """Each site's support for a gene's own tree over that of all the genes, or at one branch.

    Args:
        gene_set: The genes that `result` is of, with any `excluded` sites still in them.
        result: What `branches` returned.
        gene: A name.
        branch: Its number, from 1. The two trees then differ only there: the tree's arrangement, and the
            rival that this gene favours more. Within the four groups, both follow the gene.
        excluded: The sites that `result` was computed without.

    Returns:
        The two trees, on the taxa that the gene has, and the support of each site.
    """
    return with_sites(branch_rivals(result, gene, branch), gene_set, excluded or {})


def decides(result: Branches, gene: str, branch: int | None) -> bool:
    known = branch in range(1, len(result.survey.branches) + 1) and gene in result.names.genes
    return bool(
        branch and known and np.isfinite(result.support[result.names.genes.index(gene), branch - 1, 0])
    )


def branch_rivals(result: Branches, gene: str, branch: int | None = None) -> Conflict:
    """The part of `examine_branch` that needs no computing."""
    (index,) = find_names([gene], result.names.genes, "gene")
    gene, posterior = result.names.genes[index], result.genes[index].posterior
    present, probabilities = posterior.present, posterior.clade_probabilities
    own = sorted((c for c, p in probabilities.items() if p > 0.01), key=lambda c: -probabilities[c])
    tree = [result.tips.taxa(clade) for clade in result.survey.decided]

    def rival(title: str, preferred: Sequence[int]) -> Rival:
        topology = resolved([*preferred, *own, *tree], present)
        support = {renumbered(clade, present): probabilities.get(clade, 0.0) for clade in topology}
        return Rival(title, tuple(support), support)

    if branch is None:
        best = rival(f"{gene}'s best", posterior.best)
        others = rival("that of all the genes", tree)
        if others.topology == best.topology:  # so its best without its least sure clade
            rivals = [c for c in own if side_among(c, present) not in posterior.best]
            others = rival(f"{gene}'s next best", [c for c in rivals if c != posterior.root][:1])
        trees = [best, others][: 1 + (others.topology != best.topology)]
    elif decides(result, gene, branch):
        sets = Branch(*map(result.tips.taxa, result.survey.branches[branch - 1].sets))
        trees = [
            rival(f"{ARRANGEMENT_TITLES[place]} at #{branch}", [sets.resolutions[place], *sets])
            for place in (0, 1 + int(result.support[index, branch - 1, 1:].argmax()))
        ]
    else:
        raise InputError(f"{shown(gene)} cannot decide branch {branch}, or there is no such branch.")
    taxa = tuple(result.names.taxa[taxon] for taxon in members(present))
    outgroup = renumbered(_outgroup_among(result, present), present)
    return Conflict((gene,), taxa, tuple(trees), result.analysis, outgroup=outgroup)


def _outgroup_among(result: Branches, present: int) -> int:
    """For a gene that lacks the outgroup, the root goes where the tree of all the genes would put it."""
    outgroup, survey = result.names.outgroup, result.survey
    if result.tips.taxa(outgroup) & present or not outgroup & survey.present:
        return result.tips.taxa(outgroup)
    clades = {
        result.tips.taxa(clade) & present for clade in rooted_by(survey.decided, outgroup, survey.present)
    }
    return present ^ max(clades - {present}, key=int.bit_count)
