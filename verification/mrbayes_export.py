"""MrBayes, run on our exported files, agrees with `compare` under each family and under unusual priors.

The genes are short, so that the priors matter and stepping-stone is precise. Exits with 1 on a disagreement.
"""

import re
import subprocess
import sys
import tempfile
from dataclasses import replace

import numpy as np

from bfexplorer.data.exports.mrbayes import stepping_stone_files
from bfexplorer.data.genes import Gene
from bfexplorer.examples.volvocales import simulate_volvocales
from bfexplorer.models.priors import BPIC_PRIORS, Priors
from bfexplorer.outputs import save_files
from bfexplorer.studies.genes.combinability import compare

RUNS, GENERATIONS = 6, 200_000
CASES = {
    "JC": Priors(edge_rate=30, multiplier_concentration=5),
    "HKY+I+G3": Priors(
        tree_length_shape=3, tree_length_rate=2, edge_concentration=2, kappa=(6, 2), shape_rate=0.3
    ),
    "GTR+I": replace(BPIC_PRIORS, frequencies=(20, 3, 5, 10), exchangeabilities=(1, 9, 2, 3, 20, 5)),
}


def mrbayes_runs(name: str, text: str) -> np.ndarray:
    """Each run's log marginal likelihood, summed over the file's analyses."""
    with tempfile.TemporaryDirectory() as folder:
        save_files({name: text}, folder)
        output = subprocess.check_output(["mb", name], cwd=folder, stdin=subprocess.DEVNULL, text=True)
    tables = re.findall(r"Marginal likelihood \(ln\)(.*?)Mean:", output, re.DOTALL)
    return np.sum([np.array(re.findall(r"-\d+\.\d+", table), float) for table in tables], axis=0)


def main() -> int:
    source = simulate_volvocales()
    genes = (Gene("long", source.genes[0].states[:, :80]), Gene("short", source.genes[16].states[:, :25]))
    gene_set = replace(source, genes=genes)
    worst = 0.0
    for model, priors in CASES.items():
        ours = compare(gene_set, model=model, priors=priors, se=0.02, seed=1).to_dict()["models"]
        files = stepping_stone_files(
            gene_set, model=model, priors=priors, generations=GENERATIONS, runs=RUNS, seed=1
        )
        for name, text in files.items():
            runs, estimate = mrbayes_runs(name, text), ours[name.removesuffix(".nex")]
            error = np.hypot(runs.std(ddof=1) / RUNS**0.5, estimate["se"])
            worst = np.maximum(worst, abs(runs.mean() - estimate["log_ml"]) / error)  # keeps a NaN
            print(
                f"{model:9} {name:17} ours {estimate['log_ml']:.2f}  MrBayes {runs.mean():.2f} +- {error:.2f}"
            )
    print(f"Largest difference: {worst:.1f} standard errors")
    return int(not worst <= 4)  # the errors come from few runs, so their tails are heavy


if __name__ == "__main__":
    sys.exit(main())
