"""Which sites are behind a conflict? Neupane et al. 2019 found that one codon decides petD's tree."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from bfexplorer.data.genes import ASSUMED, Gene, GeneSet
from bfexplorer.data.names import counted, find_names, listing, shown
from bfexplorer.errors import InputError
from bfexplorer.models.alphabets import Alphabet
from bfexplorer.models.priors import Priors
from bfexplorer.models.substitution import GeneModels, models_for
from bfexplorer.results import Result
from bfexplorer.studies.genes.coding import known_positions
from bfexplorer.trees.newick import to_newick
from bfexplorer.trees.splits import EdgeLengths, Topology, mask_of, renumbered, restricted
from bfexplorer.trees.topologies import MIN_TAXA

if TYPE_CHECKING:
    import pandas as pd

_LISTED_SITES = 10
_POSITION_NAMES = ("none", "first", "second", "third")


@dataclass(frozen=True, repr=False, eq=False)
class SiteSupport(Result):
    """`support` is each site's log likelihood on the first tree less that on the second.

    Each tree has the gene's own edge lengths and parameters, at their posterior mode.

    Attributes:
        numbers: The sites' places in the gene, from 1. They skip any that were excluded.
        positions: Each site's codon position, or 0 if it has none; None where they are not known.
        unit: "codon" if the gene was translated, and otherwise "site".
    """

    gene: str
    taxa: tuple[str, ...]
    topologies: tuple[Topology, Topology]
    trees: tuple[EdgeLengths, EdgeLengths]
    support: NDArray[np.float64]
    states: NDArray[np.uint8]
    numbers: NDArray[np.intp]
    simulated: bool = False
    alphabet: Alphabet = Alphabet.DNA
    positions: NDArray[np.uint8] | None = None
    unit: str = "site"

    @property
    def total(self) -> float:
        return float(self.support.sum())

    @property
    def decisive_sites(self) -> tuple[int, ...]:
        """The fewest sites, strongest first, that hold all of the preferred tree's lead."""
        lead = self.support * np.sign(self.total)
        strongest = np.argsort(-lead, kind="stable")
        enough = int(np.argmax(np.cumsum(lead[strongest]) >= abs(self.total) * (1 - 1e-9))) + 1
        return tuple(self.numbers[strongest[:enough]].tolist()) if self.total else ()

    @property
    def by_position(self) -> dict[int, float]:
        """The support summed over each codon position, and under 0 over any other sites. Empty if unknown."""
        if self.positions is None:
            return {}
        sums = np.bincount(self.positions, self.support)
        return {position: float(sums[position]) for position in np.unique(self.positions).tolist()}

    @property
    def symbols(self) -> NDArray[np.str_]:
        """Each site's bases or amino acids, as one word in the order of `taxa`."""
        by_state = np.full(len(self.alphabet.allowed), "-")
        by_state[list(self.alphabet.states.values())] = list(self.alphabet.states)
        return np.ascontiguousarray(by_state[self.states.T]).view(f"U{len(self.taxa)}").ravel()

    def summary(self) -> str:
        label = "Simulated data. " * self.simulated
        if abs(self.total) < 0.05:
            return f"{label}{self.gene} fits the two trees equally well."
        better, sites = "first" if self.total > 0 else "second", self.decisive_sites
        parts = [
            f"{_POSITION_NAMES[position]} {support * np.sign(self.total):.1f}"
            for position, support in self.by_position.items()
        ]
        return (
            f"{label}{self.gene} fits the {better} tree better, by {abs(self.total):.1f} log likelihood "
            f"units. That lead rests on {counted(len(sites), self.unit)} of {len(self.support):,}: "
            f"{listing(map(str, sites))}."
        ) + f" By codon position, it is: {', '.join(parts)}." * bool(parts)

    def to_frame(self) -> "pd.DataFrame":
        """One row for each site, with its `bases` or `amino_acids`, and its codon `position` if known."""
        import pandas as pd

        letters = "bases" if self.alphabet is Alphabet.DNA else "amino_acids"
        columns = {"site": self.numbers, "support": self.support, letters: self.symbols}
        return pd.DataFrame(columns | ({} if self.positions is None else {"position": self.positions}))

    def tables(self) -> "list[pd.DataFrame]":
        strongest = np.argsort(-np.abs(self.support), kind="stable")[:_LISTED_SITES]
        return [self.to_frame().iloc[strongest].rename(columns={"site": self.unit})]

    def to_dict(self) -> dict[str, Any]:
        return {
            "gene": self.gene,
            "taxa": list(self.taxa),
            "trees": [to_newick(tree, self.taxa) for tree in self.trees],
            "total": self.total,
            "decisive_sites": list(self.decisive_sites),
            "sites": self.numbers.tolist(),
            "support": self.support.tolist(),
            "unit": self.unit,
            "positions": None if self.positions is None else self.positions.tolist(),
            "by_position": {str(position): support for position, support in self.by_position.items()},
            "simulated": self.simulated,
        }


def site_support(
    gene_set: GeneSet,
    *,
    gene: str,
    first: Topology,
    second: Topology,
    model: str | GeneModels | None = None,
    priors: Priors = Priors(),
    excluded: Iterable[int] = (),
) -> SiteSupport:
    """How much each site of a gene favours one topology over another.

    Args:
        gene_set: The genes, of which `gene` names one. It is read on the taxa that it has.
        first, second: Topologies of all the taxa, from a result: a gene's `posterior.best`, or a group's
            `tree`.
        model, priors: As for `compare`.
        excluded: Sites that play no part in the fit. The others keep their numbers.

    Returns:
        Each site's log likelihood on the first tree less that on the second, and the sums by codon position.
    """
    from bfexplorer.inference.importance.fits import Fits  # only workers need the kernels
    from bfexplorer.inference.importance.target import Patterns

    (index,), excluded = find_names([gene], gene_set.names, "gene"), list(excluded)
    present = mask_of(np.flatnonzero(gene_set.genes[index].present))
    own = [restricted(topology, present) for topology in (first, second)]
    if present.bit_count() < MIN_TAXA or {len(each) for each in own} != {present.bit_count() - 3}:
        raise InputError(
            f"Give two topologies that fully resolve the taxa of {shown(gene)}, of which there must be four."
        )
    first, second = (tuple(renumbered(clade, present) for clade in each) for each in own)
    alone = gene_set.select(genes=[gene])
    chosen = exclude_sites(alone, sites={gene: excluded}).genes[0]
    numbers = np.setdiff1d(np.arange(1, alone.genes[0].sites + 1), np.array(excluded, int))
    fits = Fits(Patterns.of(chosen), models_for(model, alone.alphabets).of(chosen.alphabet), priors)
    support = (fits.by_pattern(first) - fits.by_pattern(second))[chosen.patterns()[2]]
    trees = fits.tree(first), fits.tree(second)
    positions = known_positions(alone.genes[0])
    return SiteSupport(
        chosen.name,
        alone.taxa,
        (first, second),
        trees,
        support,
        chosen.states,
        numbers,
        gene_set.simulated,
        chosen.alphabet,
        None if positions is None else positions[numbers - 1],
        "site" if chosen.genetic_code is None else "codon",
    )


def exclude_sites(gene_set: GeneSet, *, sites: Mapping[str, Iterable[int]]) -> GeneSet:
    """Leave some sites out.

    Args:
        gene_set: The genes, which are not changed.
        sites: By gene name, numbers counted from 1 within the gene. In a translated gene they are codons.

    Returns:
        The genes without those sites, with a note.
    """
    genes, notes = list(gene_set.genes), list(gene_set.notes)
    for name, numbers in sites.items():
        (index,) = find_names([name], gene_set.names, "gene")
        gene, dropped = genes[index], sorted(set(numbers))
        _check_sites(dropped, gene)
        if len(dropped) == gene.sites:
            raise InputError(f"That would exclude every site of {gene.name}. Leave the gene out instead.")
        if dropped:
            kept = np.delete(np.arange(gene.sites), np.array(dropped, int) - 1)
            positions = gene.codon_positions
            if positions is None and gene.alphabet is Alphabet.DNA:
                positions = gene.positions() + ASSUMED  # later sites must keep their places in codons
            positions = None if positions is None else positions[kept]
            genes[index] = replace(gene, states=gene.states[:, kept], codon_positions=positions)
            count = counted(len(dropped), "site" if gene.genetic_code is None else "codon")
            notes.append(f"Excluded from {gene.name}: {count} ({sites_text(dropped)}).")
    return replace(gene_set, genes=tuple(genes), notes=tuple(notes))


def parse_site_numbers(text: str, gene: Gene) -> list[int]:
    """A gene's sites, from text such as `121-123, 400`."""
    numbers: set[int] = set()
    for word in re.sub(r"\s*[-\u2013]\s*", "-", text).replace(",", " ").split():
        match = re.fullmatch(r"([0-9]{1,12})(?:-([0-9]{1,12}))?", word)
        if not match or int(match[2] or match[1]) < int(match[1]):
            raise InputError(f"Write sites as numbers and ranges, such as 121-123, 400, not {shown(word)!r}.")
        first, last = int(match[1]), int(match[2] or match[1])
        _check_sites([first, last], gene)
        numbers.update(range(first, last + 1))
    return sorted(numbers)


def sites_text(numbers: Iterable[int]) -> str:
    """The text that `parse_site_numbers` reads, with runs written as ranges."""
    ordered = np.unique(list(numbers))
    runs = np.split(ordered, np.flatnonzero(np.diff(ordered) > 1) + 1)
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs if len(run))


def _check_sites(numbers: Iterable[int], gene: Gene) -> None:
    if outside := [number for number in numbers if number not in range(1, gene.sites + 1)]:
        raise InputError(f"{gene.name} has sites 1 to {gene.sites}, so there is no site {outside[0]}.")
