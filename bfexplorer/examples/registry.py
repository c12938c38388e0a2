"""Every example data set, by name."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from bfexplorer.data.genes import GeneSet
from bfexplorer.data.names import find_names
from bfexplorer.data.reading import read_genes
from bfexplorer.data.sources import PathLike
from bfexplorer.examples.branch_kinds import branch_genes
from bfexplorer.examples.downloads import PublicFile
from bfexplorer.examples.two_bad_genes import simulate_two_bad_genes
from bfexplorer.examples.volvocales import simulate_volvocales


@dataclass(frozen=True)
class Example:
    """`source` is the file to download, or the function that simulates the genes.

    `partitions` is a second file to download, if the first does not say where the genes are.
    """

    name: str
    title: str
    description: str
    credit: str
    source: PublicFile | Callable[[], GeneSet]
    partitions: PublicFile | None = None

    @property
    def simulated(self) -> bool:
        return not isinstance(self.source, PublicFile)

    def load(self, *, folder: PathLike | None = None) -> GeneSet:
        if not isinstance(self.source, PublicFile):
            return self.source()
        gene_set = read_genes(
            self.source.locate(folder), partitions=self.partitions.locate(folder) if self.partitions else None
        )
        return replace(gene_set, notes=(f"Data from {self.credit}.", *gene_set.notes))


_SIMULATOR = "bfexplorer's simulator"
_TURTLES = partial(PublicFile, "jfwalker/MGWE", "2e7e42e890dec9047c235f59c14f2cb4b2f766aa")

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
            "agree",
            "Genes that agree (simulated)",
            "6 taxa and 100 simulated genes, in a species tree whose branches are all long.",
            _SIMULATOR,
            partial(branch_genes, "agree"),
        ),
        Example(
            "scattered",
            "A scattered branch: deep coalescence (simulated)",
            "6 taxa and 100 simulated genes. One branch is short, and its two rivals are equally likely.",
            _SIMULATOR,
            partial(branch_genes, "scattered"),
        ),
        Example(
            "lopsided",
            "A lopsided branch: gene flow (simulated)",
            "6 taxa and 100 simulated genes. Many of B's genes came from C, which is not its sister.",
            _SIMULATOR,
            partial(branch_genes, "lopsided"),
        ),
        Example(
            "paralogs",
            "Two bad genes turn the tree (simulated)",
            "7 taxa and 30 simulated genes. A paralog and a contaminated sequence outweigh the other 28.",
            _SIMULATOR,
            simulate_two_bad_genes,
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
        Example(
            "turtles",
            "Turtles among the amniotes",
            "16 vertebrates and 248 genes. Two genes with paralogs decide where the turtles go.",
            "Chiari et al. 2012, as arranged by Walker, Brown & Smith 2018",
            _TURTLES(
                "Vertebrate/ExampleConcat.fa",
                "004c7f88d154e13bbd33d5812b3447c1673849721a273320edec674c348b3fe9",
            ),
            _TURTLES(
                "Vertebrate/ExampleGenes.model",
                "e6a5ac7c144ff5643ecb8ba045b21c2910b5201800355df515a34eb7a11bc54e",
            ),
        ),
    )
}


def load_example(name: str, *, folder: PathLike | None = None) -> GeneSet:
    """An example data set. Public data is downloaded once, and cached.

    Args:
        name: One of EXAMPLES, such as "volvocales" or "turtles".
        folder: Where a public example's files already are, to use in place of the download.

    Returns:
        Its genes, with a note of their credit or of how they were simulated.
    """
    index = find_names([name], list(EXAMPLES), "example")[0]
    return list(EXAMPLES.values())[index].load(folder=folder)
