"""What was read, to be looked over before any analysis."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bfexplorer.data.genes import GeneSet
from bfexplorer.data.names import counted, listing
from bfexplorer.models.alphabets import MISSING
from bfexplorer.progress import checkpoint
from bfexplorer.results import Result
from bfexplorer.trees.topologies import MIN_TAXA

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class GeneSummary:
    """`missing_percent` counts gaps, unknown bases and absent taxa. `kind` is DNA or protein."""

    name: str
    sites: int
    taxa_present: int
    variable_sites: int
    missing_percent: float
    kind: str = "DNA"


@dataclass(frozen=True)
class TaxonSummary:
    name: str
    genes_present: int
    missing_percent: float


@dataclass(frozen=True, repr=False)
class Inspection(Result):
    """`notes` says what reading chose or left out, and which genes and taxa can say nothing."""

    genes: tuple[GeneSummary, ...]
    taxa: tuple[TaxonSummary, ...]
    notes: tuple[str, ...]
    simulated: bool = False

    @property
    def sites(self) -> int:
        return sum(gene.sites for gene in self.genes)

    @property
    def missing_percent(self) -> float:
        return sum(taxon.missing_percent for taxon in self.taxa) / len(self.taxa)

    def headline(self) -> str:
        variable = sum(gene.variable_sites for gene in self.genes)
        proteins = sum(gene.kind != "DNA" for gene in self.genes)
        genes = counted(len(self.genes), "protein gene" if proteins == len(self.genes) else "gene")
        genes += f" ({proteins:,} of them protein)" * (0 < proteins < len(self.genes))
        return "Simulated data: " * self.simulated + (
            f"{len(self.taxa):,} taxa, {genes} and {counted(self.sites, 'site')} "
            f"({variable:,} variable), with {self.missing_percent:.1f}% gaps or missing data."
        )

    def summary(self) -> str:
        return "\n".join([self.headline(), *self.notes])

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(map(asdict, self.genes)).rename(columns={"name": "gene"})

    def taxon_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(map(asdict, self.taxa)).rename(columns={"name": "taxon"})

    def tables(self) -> "list[pd.DataFrame]":
        return [self.taxon_frame(), self.to_frame()]

    def to_dict(self) -> dict[str, Any]:
        return {
            "taxa": [taxon.name for taxon in self.taxa],
            "genes": [asdict(gene) for gene in self.genes],
            "taxon_details": [asdict(taxon) for taxon in self.taxa],
            "sites": self.sites,
            "missing_percent": self.missing_percent,
            "simulated": self.simulated,
            "notes": list(self.notes),
        }


def inspect_genes(gene_set: GeneSet) -> Inspection:
    """Count each gene's sites, variable sites and missing data, and each taxon's.

    Args:
        gene_set: The genes, as `read_genes` gives them.

    Returns:
        The counts, with the notes from reading and a list of the genes and taxa that can say nothing.
    """
    genes = []
    genes_present, known_sites = np.zeros((2, len(gene_set.taxa)), np.int64)
    for gene in gene_set.genes:
        checkpoint()
        known = np.count_nonzero(gene.states != MISSING, axis=1)
        genes_present += known > 0
        known_sites += known
        missing = 100 * (1 - int(known.sum()) / gene.states.size)
        taxa_present = int(np.count_nonzero(known))
        genes.append(
            GeneSummary(gene.name, gene.sites, taxa_present, gene.variable_sites, missing, str(gene.alphabet))
        )
    sites = sum(gene.sites for gene in genes)
    taxa = tuple(
        TaxonSummary(name, present, 100 * (1 - known / sites))
        for name, present, known in zip(
            gene_set.taxa, genes_present.tolist(), known_sites.tolist(), strict=True
        )
    )
    return Inspection(tuple(genes), taxa, (*gene_set.notes, *_remarks(genes, taxa)), gene_set.simulated)


def _remarks(genes: list[GeneSummary], taxa: tuple[TaxonSummary, ...]) -> list[str]:
    with_data = [gene for gene in genes if gene.taxa_present]
    found = {
        "Genes of only gaps or missing data": [gene.name for gene in genes if not gene.taxa_present],
        "Genes with no variable site": [gene.name for gene in with_data if not gene.variable_sites],
        f"Genes with fewer than {MIN_TAXA} taxa, which say nothing about topology": [
            gene.name for gene in with_data if gene.taxa_present < MIN_TAXA
        ],
        "Taxa with no data": [taxon.name for taxon in taxa if not taxon.genes_present],
        "Taxa missing from some genes": [
            taxon.name for taxon in taxa if 0 < taxon.genes_present < len(with_data)
        ],
    }
    return [f"{remark}: {listing(names, 20)}." for remark, names in found.items() if names]
