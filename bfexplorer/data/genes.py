"""Aligned genes in memory."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# A state is the set of bases a symbol allows, one bit each: A = 1, C = 2, G = 4, T = 8.
MISSING = 15


@dataclass(frozen=True, eq=False)
class Gene:
    """One alignment: `states` is taxa by sites, with a row of MISSING for a taxon that lacks the gene."""

    name: str
    states: NDArray[np.uint8]

    @property
    def sites(self) -> int:
        return self.states.shape[1]

    @property
    def present(self) -> NDArray[np.bool_]:
        """Which taxa have any data."""
        return np.any(self.states != MISSING, axis=1)

    def patterns(self) -> tuple[NDArray[np.uint8], NDArray[np.intp], NDArray[np.intp]]:
        """The distinct columns (taxa by patterns), how often each occurs, and each site's pattern."""
        taxa = len(self.states)
        # As one number or one run of bytes a column, sites sort far faster than with unique(axis=1).
        columns = np.zeros((self.sites, max(taxa, 8)), np.uint8)
        columns[:, :taxa] = self.states.T
        keys = columns.view(np.uint64 if taxa <= 8 else f"V{taxa}").ravel()
        _, first, of_site, counts = np.unique(
            keys, return_index=True, return_inverse=True, return_counts=True
        )
        return np.ascontiguousarray(self.states[:, first]), counts, of_site


@dataclass(frozen=True, eq=False)
class GeneSet:
    """Genes over one list of taxa. `notes` says what reading chose or left out."""

    taxa: tuple[str, ...]
    genes: tuple[Gene, ...]
    notes: tuple[str, ...] = ()
    simulated: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(gene.name for gene in self.genes)
