"""One gene's posterior, beside IQ-TREE's tree with 1000 ultrafast bootstraps (`iqtree2` on the PATH).

    python benchmarks/beside_iqtree.py [turtles] [plastid] [proteins] [100] [200] [--genes N] [--folder DATA]

A number stands for simulated genes of 1000 sites on that many taxa. Times are CPU seconds on one core, for
genes spread evenly through each set. Both programs get each gene on its own taxa. A ! marks chains that
did not converge.
"""

import argparse
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from _measuring import SHARED_DATA, watching

import bfexplorer as bf
from bfexplorer.data.genes import Gene
from bfexplorer.inference.mcmc.sampler import load_kernels
from bfexplorer.inference.mcmc.single_gene import sample_gene
from bfexplorer.models.substitution import SubstitutionParameters
from bfexplorer.simulation.prior import draw_edges, draw_topology
from bfexplorer.simulation.sequences import TrueGene, evolve_genes

FILES = {
    "turtles": ["turtles/ExampleConcat.fa", "turtles/ExampleGenes.model"],
    "plastid": ["plastome/dna.zip"],
    "proteins": ["plastome/protein.zip"],
}
USUAL_GENES = {"turtles": 10, "plastid": 4, "proteins": 2, "100": 1}
PARAMETERS = SubstitutionParameters((1, 4, 1, 1, 4, 1), (0.3, 0.2, 0.2, 0.3), shape=0.5)


def chosen_genes(name: str, count: int, folder: Path) -> list[Gene]:
    if name in FILES:
        genes = bf.read_genes([folder / "public" / file for file in FILES[name]]).genes
        spread = np.unique(((np.arange(count) + 0.5) * len(genes) / count).astype(int))
        return [replace(genes[index], states=genes[index].states[genes[index].present]) for index in spread]
    taxa, rng = int(name), np.random.default_rng(1)
    trees = [draw_edges(draw_topology(taxa, rng), taxa, bf.Priors(edge_rate=40), rng) for _ in range(count)]
    return list(
        evolve_genes([TrueGene(tree, PARAMETERS, 1000) for tree in trees], categories=4, rng=rng).genes
    )


def iqtree_seconds(gene: Gene, model: str) -> float:
    symbols = {state: symbol for symbol, state in gene.alphabet.states.items()}
    rows = [
        f">t{taxon}\n{''.join(map(symbols.get, row))}\n" for taxon, row in enumerate(gene.states.tolist())
    ]
    with tempfile.TemporaryDirectory() as folder, watching() as usage:
        Path(folder, "gene.fa").write_text("".join(rows))
        command = ["iqtree2", "-s", "gene.fa", "-m", model, "-B", "1000", "-T", "1", "-seed", "1"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return usage.cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="*", default=list(USUAL_GENES))
    parser.add_argument("--genes", type=int, help="of each set")
    parser.add_argument("--folder", type=Path, default=SHARED_DATA, help="holds public/")

    arguments = parser.parse_args()
    load_kernels()
    print("| Gene | Taxa | Sites | Ours, s | MB | Worst error | IQ-TREE, s | Ratio |")
    print("|---" * 8 + "|")
    for name in arguments.sets:
        model, totals = "LG+G" if name == "proteins" else "GTR+G", np.zeros(2)
        for gene in chosen_genes(name, arguments.genes or USUAL_GENES.get(name, 1), arguments.folder):
            with watching() as ours:
                sample = sample_gene(
                    gene, model=bf.SubstitutionModel.parse(model), priors=bf.Priors(), seed=1
                )
            theirs = iqtree_seconds(gene, model)
            totals += ours.cpu, theirs
            print(
                f"| {gene.name} | {len(gene.states)} | {gene.sites} | {ours.cpu:.2f} | "
                f"{ours.megabytes:.0f} | {sample.support_se:.3f}{'!' * bool(sample.problem)} | "
                f"{theirs:.2f} | {ours.cpu / theirs:.2f} |",
                flush=True,
            )
        ratio = totals[0] / totals[1]
        print(f"| All of {name} | | | {totals[0]:.1f} | | | {totals[1]:.1f} | {ratio:.2f} |", flush=True)


if __name__ == "__main__":
    main()
