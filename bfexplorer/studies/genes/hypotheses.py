"""Which genes favour which arrangement of a contentious node, and how strongly? (Brown & Thomson 2017)"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from bfexplorer.data.genes import GeneSet
from bfexplorer.data.names import find_names, listing, shown
from bfexplorer.data.user_trees import read_trees
from bfexplorer.errors import InputError
from bfexplorer.execution.plan import Folder
from bfexplorer.execution.study import Work
from bfexplorer.models.priors import Priors
from bfexplorer.models.substitution import GeneModels
from bfexplorer.studies.analysis import Analysis
from bfexplorer.studies.genes.combinability import outgroup_clade
from bfexplorer.studies.genes.constrained import constrained_estimates
from bfexplorer.studies.genes.fitting import Trouble, trouble_notes
from bfexplorer.studies.genes.hypotheses_result import Hypotheses
from bfexplorer.studies.genes.study import GeneStudy, resumed_seed
from bfexplorer.trees.splits import Topology, mask_of, members, restricted, unrooted
from bfexplorer.trees.topologies import check_taxon_count

MAX_HYPOTHESES = 100

Groups = Mapping[str, str | Sequence[str]]


@dataclass(frozen=True, eq=False)
class HypothesesStudy(GeneStudy[Hypotheses]):
    """`trees` holds each hypothesis's clades by its name. `HypothesesStudy.of` takes trees or groups."""

    trees: dict[str, tuple[int, ...]]
    outgroup: int = 0
    notes: tuple[str, ...] = ()

    kind = "hypotheses"

    @classmethod
    def of(
        cls,
        gene_set: GeneSet,
        analysis: Analysis,
        seed: int,
        *,
        trees: Any = None,
        groups: Groups | None = None,
        outgroup: str | Sequence[str] | None = None,
    ) -> "HypothesesStudy":
        taxa, notes = gene_set.taxa, list[str]()
        check_taxon_count(len(taxa))
        if (trees is None) == (groups is None):
            raise InputError("Give the hypotheses either as two or more trees, or as three named groups.")
        if groups is not None:
            named = _arrangements(groups, taxa)
        else:
            read = read_trees(trees, taxa)
            named, notes = (
                {f"tree{number}": tree for number, tree in enumerate(read, start=1)},
                list(read.notes),
            )
        if not 2 <= len(named) <= MAX_HYPOTHESES:
            raise InputError(
                f"Give 2 to {MAX_HYPOTHESES} trees to set against each other, not {len(named):,}."
            )
        for first, second in combinations(named, 2):
            if named[first] == named[second]:
                raise InputError(
                    f"{first} and {second} are the same unrooted tree of these taxa. Remove one of them."
                )
        if len({len(tree) for tree in named.values()}) > 1:
            notes.append(
                "The trees do not constrain equally much. The more resolved is favoured for whatever "
                "else it gets right (Bergsten et al. 2013)."
            )
        study = cls(gene_set, analysis, seed, named, outgroup_clade(outgroup, taxa), tuple(notes))
        if not study.deciding:
            raise InputError("No gene has the taxa to tell these hypotheses apart.")
        return study

    @property
    def deciding(self) -> list[int]:
        """The genes on whose taxa some of the trees still differ."""
        masks = [mask_of(np.flatnonzero(gene.present)) for gene in self.gene_set.genes]
        differ = {
            mask: len({restricted(tree, mask) for tree in self.trees.values()}) > 1 for mask in set(masks)
        }
        return [gene for gene, mask in enumerate(masks) if differ[mask]]

    def results(self, work: Work) -> Iterator[Hypotheses]:
        genes = [self.gene_set.genes[gene] for gene in self.deciding]
        se = self.analysis.precision(len(self.gene_set.taxa)).se
        rows = constrained_estimates(work, genes, list(self.trees.values()), self.analysis, self.seed, se)
        found = {gene.name: row for gene, row in zip(genes, rows, strict=True)}
        troubles = tuple(
            Trouble(name, row, left_out=True) for name, row in found.items() if isinstance(row, str)
        )
        if len(troubles) == len(genes):
            raise InputError(" ".join(trouble_notes(troubles)))
        estimates = {name: tuple(row) for name, row in found.items() if not isinstance(row, str)}
        yield Hypotheses(
            taxa=self.gene_set.taxa,
            trees=self.trees,
            estimates={name: estimates.get(name) for name in self.gene_set.names},
            analysis=self.analysis,
            seed=self.seed,
            simulated=self.gene_set.simulated,
            outgroup=self.outgroup,
            notes=self.notes,
            troubles=troubles,
        )


def _arrangements(groups: Groups, taxa: Sequence[str]) -> dict[str, Topology]:
    """Every group is held together in each, so that only their arrangement differs."""
    if len(groups) != 3:
        raise InputError(f"Give three groups, not {len(groups)}. All the other taxa are the fourth.")
    clades = {name: mask_of(find_names(given, taxa, "taxon")) for name, given in groups.items()}
    for first, second in combinations(clades, 2):
        if both := clades[first] & clades[second]:
            names = listing(taxa[taxon] for taxon in members(both))
            raise InputError(
                f"The groups {shown(first)} and {shown(second)} overlap in {names}. Put each taxon in one."
            )
    if not (rest := (1 << len(taxa)) - 1 ^ sum(clades.values())):
        raise InputError("The three groups hold every taxon. Leave some out, to be the fourth group.")
    return {
        f"{first}+{second}": unrooted([*clades.values(), rest, clades[first] | clades[second]], len(taxa))
        for first, second in combinations(clades, 2)
    }


def compare_hypotheses(
    gene_set: GeneSet,
    *,
    trees: Any = None,
    groups: Groups | None = None,
    outgroup: str | Sequence[str] | None = None,
    model: str | GeneModels | None = None,
    priors: Priors = Priors(),
    se: float | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    out: Folder | None = None,
    scheduler: Any = None,
) -> Hypotheses:
    """Find each gene's marginal likelihood under each hypothesis: the mean over the topologies that fit it.

    Args:
        gene_set: Genes of 4 to 64 taxa.
        trees: Two or more, in a file or text of Newick or NEXUS, or from DendroPy. They may have polytomies.
        groups: Or else three names, each with its taxa. All other taxa are the fourth group, and the
            hypotheses are the three arrangements of the four.
        se: The error of each gene's estimates: by default 0.1, or 0.5 above 8 taxa.
        outgroup, model, priors, seed, jobs, out, scheduler: As for `compare`.

    Returns:
        The estimates by gene and in total, and the fewest genes on which the winner's lead rests.
    """
    gene_set = gene_set.select()
    analysis = Analysis.of(gene_set.alphabets, model, priors, se)
    choices = {"trees": trees, "groups": groups, "outgroup": outgroup}
    study = HypothesesStudy.of(gene_set, analysis, resumed_seed(seed, out), **choices)
    return study.run(jobs=jobs, out=out, scheduler=scheduler)
