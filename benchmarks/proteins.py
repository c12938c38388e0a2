"""Protein genes beside MrBayes and IQ-TREE, in CPU seconds.

    python benchmarks/proteins.py mrbayes             one gene's marginal likelihood on six taxa
    python benchmarks/proteins.py iqtree [GENE ...]   a plastid protein's posterior, and its bootstrapped tree
    python benchmarks/proteins.py branches            all 79 plastid proteins, on two cores

Without arguments it does all three. `mb` and `iqtree2` must be on the PATH, and the last two need
../shared/data.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from _measuring import SHARED_DATA, print_row, run_command, seconds, watching
from beside_mrbayes import mrbayes_run

import bfexplorer as bf
from bfexplorer.inference.mcmc.single_gene import sample_gene
from bfexplorer.models.substitution import models_for

PLASTID = SHARED_DATA / "public" / "plastome" / "protein.zip"
GENES = ("psbJ", "rps8", "petD", "petA", "rbcL", "matK", "rpoB")
SEEDS = 5


def mrbayes() -> None:
    print_row("Sites", "Tree length", "MrBayes", "Ours", "Ratio", "Our estimate", "MrBayes's", header=True)
    for sites, rate in ((300, 10), (600, 3)):
        priors = bf.Priors(edge_rate=rate)
        simulated = bf.simulate_from_prior(
            "separate", taxa=6, sites=[sites], model="LG+G", priors=priors, seed=1
        )
        times = []
        for seed in range(SEEDS + 1):  # the first compiles
            start = time.process_time()
            ours = bf.compare(simulated.gene_set, models="separate", se=0.1, seed=seed, jobs=1)
            times.append(time.process_time() - start)
        with watching() as usage:
            theirs = mrbayes_run(simulated.gene_set, "separate")
        cpu, length = statistics.mean(times[1:]), sum(simulated.truth[0].edges.values())
        estimate = ours.evidence.models["separate"]
        print_row(
            sites, f"{length:.1f}", seconds(usage.cpu), seconds(cpu), round(usage.cpu / cpu), estimate, theirs
        )


def iqtree(*names: str) -> None:
    plastid, settings = (
        bf.read_genes(PLASTID),
        {"model": models_for("LG+G"), "priors": bf.Priors(), "seed": 1},
    )
    full_names = {name.split(".")[0]: name for name in plastid.names}
    sample_gene(plastid.select(taxa=plastid.taxa[:5]).genes[0], **settings)  # to compile
    print_row("Gene", "Taxa", "Patterns", "IQ-TREE", "Ours", "Ratio", "Error of support", header=True)
    for name in names or GENES:
        genes = plastid.select(genes=[full_names[name]])
        genes = genes.select(taxa=[taxon for taxon in genes.taxa if taxon not in genes.empty_taxa()])
        start = time.process_time()
        sample = sample_gene(genes.genes[0], **settings)
        cpu = time.process_time() - start
        with tempfile.TemporaryDirectory() as folder, watching() as usage:
            Path(folder, "gene.fasta").write_text(bf.to_fasta(genes))
            command = "iqtree2 -s gene.fasta -st AA -m LG+G -B 1000 -T 1 -seed 1"
            subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
        size = len(genes.taxa), len(genes.genes[0].patterns()[1])
        error = sample.problem or f"{sample.support_se:.3f}"
        print_row(name, *size, seconds(usage.cpu), seconds(cpu), f"{cpu / usage.cpu:.2f}", error)


def branches() -> None:
    usage, code, last_line = run_command("branches", PLASTID, "--seed", 1, "--jobs", 2)
    print(f"branches, wall s / CPU s / MB: {usage}")
    if code:
        sys.exit(last_line)


if __name__ == "__main__":
    cases = {"mrbayes": mrbayes, "iqtree": iqtree, "branches": branches}
    for case in sys.argv[1:2] or (cases if PLASTID.exists() else ["mrbayes"]):
        cases[case](*sys.argv[2:])
