"""Which sites are behind a conflict? Neupane et al. 2019 found that one codon decides petD's tree."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from bfexplorer.data.genes import GeneSet
from bfexplorer.data.names import counted, find_names, listing
from bfexplorer.errors import InputError
from bfexplorer.models.priors import Priors
from bfexplorer.models.substitution import SubstitutionModel
from bfexplorer.results import Result
from bfexplorer.trees.newick import to_newick
from bfexplorer.trees.splits import EdgeLengths, Topology

if TYPE_CHECKING:
    import pandas as pd

_SYMBOLS = np.array(list("-ACMGRSVTWYHKDB-"))  # by state
_LISTED_SITES = 10


@dataclass(frozen=True, repr=False, eq=False)
class SiteSupport(Result):
    """`support` is each site's log likelihood on the first tree less that on the second.

    Each tree has the gene's own edge lengths and parameters, at their posterior mode. Sites count from 1.
    """

    gene: str
    taxa: tuple[str, ...]
    topologies: tuple[Topology, Topology]
    trees: tuple[EdgeLengths, EdgeLengths]
    support: NDArray[np.float64]
    states: NDArray[np.uint8]
    simulated: bool = False

    @property
    def total(self) -> float:
        return float(self.support.sum())

    @property
    def decisive_sites(self) -> tuple[int, ...]:
        """The fewest sites, strongest first, that hold all of the preferred tree's lead."""
        lead = self.support * np.sign(self.total)
        strongest = np.argsort(-lead, kind="stable")
        enough = int(np.argmax(np.cumsum(lead[strongest]) >= abs(self.total) * (1 - 1e-9))) + 1
        return tuple((strongest[:enough] + 1).tolist()) if self.total else ()

    def summary(self) -> str:
        label = "Simulated data. " * self.simulated
        if abs(self.total) < 0.05:
            return f"{label}{self.gene} fits the two trees equally well."
        better, sites = "first" if self.total > 0 else "second", self.decisive_sites
        return (
            f"{label}{self.gene} fits the {better} tree better, by {abs(self.total):.1f} log likelihood "
            f"units. That lead rests on {counted(len(sites), 'site')} of {len(self.support):,}: "
            f"{listing(map(str, sites))}."
        )

    def to_frame(self) -> "pd.DataFrame":
        """One row for each site, with its bases in the order of `taxa`."""
        import pandas as pd

        return pd.DataFrame(self._columns())

    def tables(self) -> "list[pd.DataFrame]":
        return [self.to_frame().iloc[np.argsort(-np.abs(self.support), kind="stable")[:_LISTED_SITES]]]

    def to_dict(self) -> dict[str, Any]:
        return {
            "gene": self.gene,
            "taxa": list(self.taxa),
            "trees": [to_newick(tree, self.taxa) for tree in self.trees],
            "total": self.total,
            "decisive_sites": list(self.decisive_sites),
            "support": self.support.tolist(),
            "simulated": self.simulated,
        }

    def _columns(self) -> dict[str, Any]:
        bases = np.ascontiguousarray(_SYMBOLS[self.states.T]).view(f"U{len(self.taxa)}").ravel()
        return {"site": np.arange(1, len(self.support) + 1), "support": self.support, "bases": bases}


def site_support(
    gene_set: GeneSet,
    *,
    gene: str,
    first: Topology,
    second: Topology,
    model: str | SubstitutionModel = "GTR+G",
    priors: Priors = Priors(),
) -> SiteSupport:
    """How much each site of a gene favours one topology over another.

    Take the topologies from a result: a gene's `posterior.best`, or a group's `tree`.
    """
    from bfexplorer.inference.importance.fits import Fits  # only workers need the kernels
    from bfexplorer.inference.importance.target import Patterns

    for topology in (first, second):
        if len(topology) != len(gene_set.taxa) - 3:
            raise InputError(f"Give two fully resolved topologies of these {len(gene_set.taxa)} taxa.")
    chosen = gene_set.select(genes=[gene]).genes[0]
    fits = Fits(Patterns.of(chosen), SubstitutionModel.parse(model), priors)
    support = (fits.by_pattern(first) - fits.by_pattern(second))[chosen.patterns()[2]]
    trees = fits.tree(first), fits.tree(second)
    return SiteSupport(
        chosen.name, gene_set.taxa, (first, second), trees, support, chosen.states, gene_set.simulated
    )


def exclude_sites(gene_set: GeneSet, *, sites: Mapping[str, Iterable[int]]) -> GeneSet:
    """The genes without some sites, given by gene name and counted from 1 within each gene."""
    genes, notes = list(gene_set.genes), list(gene_set.notes)
    for name, numbers in sites.items():
        (index,) = find_names([name], gene_set.names, "gene")
        gene, dropped = genes[index], sorted(set(numbers))
        if outside := [number for number in dropped if number not in range(1, gene.sites + 1)]:
            raise InputError(f"{gene.name} has sites 1 to {gene.sites}, so there is no site {outside[0]}.")
        if len(dropped) == gene.sites:
            raise InputError(f"That would exclude every site of {gene.name}. Leave the gene out instead.")
        if dropped:
            kept = np.delete(np.arange(gene.sites), np.array(dropped, int) - 1)
            # Later sites must keep their places in their codons.
            positions = (np.arange(gene.sites) % 3 + 1).astype(np.uint8)
            positions = positions if gene.codon_positions is None else gene.codon_positions
            genes[index] = replace(gene, states=gene.states[:, kept], codon_positions=positions[kept])
            notes.append(
                f"Excluded from {gene.name}: {counted(len(dropped), 'site')} ({listing(map(str, dropped))})."
            )
    return replace(gene_set, genes=tuple(genes), notes=tuple(notes))
