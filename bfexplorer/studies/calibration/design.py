"""The shape of the data sets to simulate: taxa, gene lengths and which cells are missing."""

import base64
import zlib
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from bfexplorer.checks import checked_count
from bfexplorer.data.genes import GeneSet
from bfexplorer.data.limits import MAX_GENES
from bfexplorer.errors import InputError
from bfexplorer.models.alphabets import MISSING, Alphabet
from bfexplorer.simulation.prior import check_design
from bfexplorer.trees.topologies import MAX_SAMPLED_TAXA, MIN_TAXA


@dataclass(frozen=True)
class Design:
    """A number of taxa and each gene's length.

    Attributes:
        missing: The missing cells of the genes laid end to end, packed into text so that it can be saved
            with a study's settings. `Design.like` fills it in.
        alphabets: Each gene's. Without them, all genes have the alphabet of the substitution model.
    """

    taxa: int
    sites: tuple[int, ...]
    missing: str = ""
    alphabets: tuple[Alphabet, ...] = field(default=(), repr=False)  # saved dissonance tests hash the repr

    def __post_init__(self) -> None:
        if not isinstance(self.sites, tuple | list) or len(self.sites) < 2:
            raise InputError("Calibration needs the lengths of at least two genes, such as 2259,93.")
        checked_count("The number of taxa", self.taxa, MIN_TAXA, MAX_SAMPLED_TAXA)  # for marginal likelihoods
        check_design(self.taxa, self.sites)
        object.__setattr__(self, "taxa", int(self.taxa))
        object.__setattr__(self, "sites", tuple(map(int, self.sites)))
        if len(self.alphabets) not in (0, len(self.sites)):
            raise InputError("A design takes one alphabet for each gene, or none.")
        if self.missing != "":
            self._missing_cells()

    @classmethod
    def like(cls, gene_set: GeneSet) -> "Design":
        """The taxon count, gene lengths and missing data of real genes. Ambiguity codes count as data."""
        cells = np.hstack([gene.states == MISSING for gene in gene_set.genes])
        packed = base64.b64encode(zlib.compress(np.packbits(cells).tobytes())).decode() if cells.any() else ""
        alphabets = (
            tuple(gene.alphabet for gene in gene_set.genes) if Alphabet.PROTEIN in gene_set.alphabets else ()
        )
        return cls(len(gene_set.taxa), tuple(gene.sites for gene in gene_set.genes), packed, alphabets)

    @classmethod
    def preset(cls, name: str) -> "Design":
        if name not in DESIGNS:
            raise InputError(f"Unknown design {name!r}. Choose from {', '.join(DESIGNS)}.")
        return DESIGNS[name]

    def with_gaps(self, gene_set: GeneSet) -> GeneSet:
        """Simulated genes of this shape, with this design's cells blanked out."""
        if not self.missing:
            return gene_set
        masks = np.hsplit(self._missing_cells(), np.cumsum(self.sites)[:-1])
        genes = tuple(
            replace(gene, states=np.where(mask, np.uint8(MISSING), gene.states))
            for gene, mask in zip(gene_set.genes, masks, strict=True)
        )
        return replace(gene_set, genes=genes)

    def _missing_cells(self) -> NDArray[np.bool_]:
        cells = self.taxa * sum(self.sites)
        size = (cells + 7) // 8
        try:
            packed = zlib.decompressobj().decompress(base64.b64decode(self.missing), size + 1)
        except (ValueError, TypeError, zlib.error):
            packed = b""
        if len(packed) != size:
            raise InputError("The design's missing data do not fit its taxa and gene lengths.")
        return np.unpackbits(np.frombuffer(packed, np.uint8), count=cells).view(bool).reshape(self.taxa, -1)

    def __str__(self) -> str:
        if len(self.sites) <= 4:
            genes = f"genes of {' + '.join(map(str, self.sites))} sites"
        else:
            lengths = " to ".join(map(str, sorted({min(self.sites), max(self.sites)})))
            genes = f"{len(self.sites)} genes of {lengths} sites"
        return f"{self.taxa} taxa, {genes}" + ", with missing data" * bool(self.missing)


def parse_sites(text: str) -> tuple[int, ...]:
    """Gene lengths written as `2259,93`, or as `10x2000` for ten genes of one length."""
    sites: list[int] = []
    for part in text.lower().replace("+", ",").strip(" ,").split(","):
        genes, _, length = part.rpartition("x")
        try:
            count, value = int(genes or 1), int(length)
        except ValueError:
            raise InputError(f"Write gene lengths as 2259,93 or as 10x2000, not {text!r:.80}.") from None
        sites += [value] * checked_count("The number of genes", count, 1, MAX_GENES)
        checked_count("The number of genes", len(sites), 1, MAX_GENES)
    return tuple(sites)


def format_sites(sites: tuple[int, ...]) -> str:
    return (
        f"{len(sites)}x{sites[0]}" if len(sites) > 2 and len(set(sites)) == 1 else ",".join(map(str, sites))
    )


# The four designs of Figure 3 in Neupane et al. 2019.
DESIGNS = {
    "ten-genes": Design(6, (2000,) * 10),
    "long-short": Design(4, (2259, 93)),
    "long-long": Design(4, (2259, 2205)),
    "short-short": Design(4, (96, 93)),
}
