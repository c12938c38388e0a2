"""Every example data set, by name."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from bfexplorer.data.genes import GeneSet
from bfexplorer.data.names import find_names
from bfexplorer.data.reading import read_genes
from bfexplorer.data.sources import PathLike
from bfexplorer.examples.downloads import PublicFile
from bfexplorer.examples.volvocales import simulate_volvocales


@dataclass(frozen=True)
class Example:
    """`source` is the file to download, or the function that simulates the genes."""

    name: str
    title: str
    description: str
    credit: str
    source: PublicFile | Callable[[], GeneSet]

    @property
    def simulated(self) -> bool:
        return not isinstance(self.source, PublicFile)

    def load(self, *, folder: PathLike | None = None) -> GeneSet:
        if not isinstance(self.source, PublicFile):
            return self.source()
        gene_set = read_genes(self.source.locate(folder))
        return replace(gene_set, notes=(f"Data from {self.credit}.", *gene_set.notes))


EXAMPLES = {
    example.name: example
    for example in (
        Example(
            "volvocales",
            "Volvocales-shaped (simulated)",
            "4 taxa and 56 simulated genes of 93 to 2259 sites, two of them on another topology.",
            "bfexplorer's simulator, after the design of Neupane et al. 2019",
            simulate_volvocales,
        ),
        Example(
            "bloodroot",
            "Bloodroot rps11",
            "5 flowering plants and the two ends of the gene rps11, which tell different histories.",
            "Lewis et al. 2016",
            PublicFile(
                "plewis/plewis.github.io",
                "eb2b29754922383e88c69e9b9f09099c6954fb05",
                "assets/data/twogenes.nex",
                "7c7712d0e5f46afb9eb9551f1f7bfec055df63a8fc21d22d2172eb610f45718d",
            ),
        ),
        Example(
            "finch",
            "Australian grass finches",
            "4 finches and 30 loci, whose gene trees differ.",
            "Jennings & Edwards 2005",
            PublicFile(
                "NBISweden/MrBayes",
                "e7b8431dc068c0a16561ac5ef7d9e5f00ec4579c",
                "examples/finch.nex",
                "ddf738fcf624dfff06e54902e6805adf873e7bfbe9a389e2401c2bb9c7b00bb3",
            ),
        ),
        Example(
            "yeast",
            "Yeast, 5 species",
            "5 species of Saccharomyces and 106 genes.",
            "Rokas et al. 2003",
            PublicFile(
                "bpp/bpp",
                "da8caf3aa00cf275cc9a044e0d806e9bbb0e1460",
                "examples/yeast/Rokas2003-5species.phy",
                "880b07484bf2905d30e5d6878f3b178b6849bf9cac7fdd995331489c700cb76d",
            ),
        ),
        Example(
            "kikihia",
            "Kikihia cicadas",
            "32 cicadas and 4 mitochondrial genes, with codon positions.",
            "Marshall, Simon & Buckley 2006 (TreeBASE S1679)",
            PublicFile(
                "plewis/phycas",
                "9f5a4d9b2342dab907d14a46eb91f92ad80a5605",
                "examples/stepping-stone/marshall.nex",
                "01381108350146556b0ab49ed11215e3c3466846bccc3d7a3b2e60f91728cc29",
            ),
        ),
    )
}


def load_example(name: str, *, folder: PathLike | None = None) -> GeneSet:
    """One of EXAMPLES. Public data is downloaded once and cached, or taken from `folder` if that is given."""
    index = find_names([name], list(EXAMPLES), "example")[0]
    return list(EXAMPLES.values())[index].load(folder=folder)
