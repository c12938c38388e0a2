"""`branches`, `pairs` and `hypotheses` above 8 taxa, from the command line, on published and simulated genes.

    python benchmarks/many_taxa.py [WORDS ...] [--keep DIR]

WORDS choose the cases whose names hold them, and `mrbayes` times that. Each figure is wall seconds / CPU
seconds / peak MB, workers included, with the kernels compiled.
"Again" is the same command on the folder that the first one filled.
"""

import argparse
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from _measuring import SHARED_DATA, print_row, run_command, watching
from beside_iqtree import PARAMETERS

import bfexplorer as bf
from bfexplorer.data.exports.mrbayes import stepping_stone_file
from bfexplorer.simulation.prior import draw_edges, draw_topology
from bfexplorer.simulation.sequences import TrueGene, evolve_genes
from bfexplorer.studies.analysis import Analysis
from bfexplorer.studies.genes.hypotheses import HypothesesStudy
from bfexplorer.trees.splits import members

PUBLIC = SHARED_DATA / "public"
TURTLES = [PUBLIC / "turtles/ExampleConcat.fa", "--partitions", PUBLIC / "turtles/ExampleGenes.model"]
GROUPS = [
    "--group=birds=Gallus,Taeniopygia",
    "--group=crocs=alligator,caiman",
    "--group=turtles=phrynops,caretta,chelonoidis_nigra,emys_orbicularis",
]


def every_fourth_turtle(folder: Path) -> list[object]:
    names = bf.read_genes(TURTLES[0], partitions=TURTLES[2]).names
    return ["pairs", *TURTLES, "--genes", ",".join(names[::4])]


def two_hundred_taxa(folder: Path) -> list[object]:
    """Genes of 1000 sites on one random tree, whose edges are exponential with a mean of 0.025."""
    rng = np.random.default_rng(1)
    tree = draw_edges(draw_topology(200, rng), 200, bf.Priors(edge_rate=40), rng)
    genes = evolve_genes([TrueGene(tree, PARAMETERS, 1000)] * 20, categories=4, rng=rng)
    return ["branches", *bf.save_files({"genes.nex": bf.to_nexus(genes)}, folder, overwrite=True)]


def mrbayes_seconds(gene: int) -> float:
    """One stepping-stone run of a million generations, on one gene held to the first of the hypotheses."""
    genes = bf.read_genes(TURTLES[0], partitions=TURTLES[2])
    groups = dict(word.split("=")[1:] for word in GROUPS)
    tree, *_ = HypothesesStudy.of(genes, Analysis(), 1, groups=groups).trees.values()
    commands = [f"constraint c{c} = {' '.join(str(taxon + 1) for taxon in members(c))};" for c in tree]
    commands.append(f"prset topologypr=constraints({','.join(f'c{clade}' for clade in tree)});")
    text = stepping_stone_file(genes.select(genes=[genes.names[gene]], keep_empty=True), runs=1, seed=1)
    with tempfile.TemporaryDirectory() as folder, watching() as usage:
        Path(folder, "run.nex").write_text(re.sub(r"(?m)^(?=\s*ss )", "\n".join(commands), text))
        subprocess.run(
            ["mb", "run.nex"], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=True
        )
    return usage.cpu


CASES = {
    "branches, 248 turtle genes": lambda _: ["branches", *TURTLES],
    "pairs, 62 turtle genes": every_fourth_turtle,
    "pairs, 248 turtle genes": lambda _: ["pairs", *TURTLES],
    "hypotheses, 248 turtle genes": lambda _: ["hypotheses", *TURTLES, *GROUPS],
    "branches, 79 plastid genes": lambda _: ["branches", PUBLIC / "plastome/dna.zip"],
    "branches, 79 plastid proteins": lambda _: ["branches", PUBLIC / "plastome/protein.zip"],
    "branches, 20 simulated genes of 200 taxa": two_hundred_taxa,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--keep", type=Path, help="keep each case's fits in a folder here")
    arguments = parser.parse_args()
    run_command(
        "pairs", *TURTLES, "--genes", ",".join(bf.read_genes(TURTLES[0], partitions=TURTLES[2]).names[:3])
    )
    print_row("Case", "First", "Again", header=True)
    with tempfile.TemporaryDirectory() as scratch:
        for name, command in CASES.items():
            if arguments.words and not any(word in name for word in arguments.words):
                continue
            folder = (arguments.keep or Path(scratch)) / name.replace(",", "").replace(" ", "-")
            runs = [run_command(*command(folder), "--seed", 1, "--out", folder / "fits") for _ in range(2)]
            print_row(name, *(message if code else usage for usage, code, message in runs))
    if not arguments.words or "mrbayes" in arguments.words:
        for gene in (0, 124):
            print(
                f"MrBayes takes {mrbayes_seconds(gene):.0f} CPU s on turtle gene {gene + 1}.",
                flush=True,
            )


if __name__ == "__main__":
    main()
