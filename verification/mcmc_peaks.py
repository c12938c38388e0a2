"""Does the MCMC engine find the highest peak of DS1, which has several, with every seed?

python verification/mcmc_peaks.py DATA_FOLDER [SEEDS]
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np

import bfexplorer as bf
from bfexplorer.execution.plan import Plan
from bfexplorer.execution.runner import run

MISSED = 0.6  # the lesser peaks hold about a log unit less


def estimate(genes: bf.GeneSet, index: int, seed: int) -> dict:
    result = bf.compare(genes, model="JC", priors=bf.Priors(edge_rate=10), se=0.15, seed=seed, jobs=1)
    return vars(result.evidence.genes[0].estimate)


if __name__ == "__main__":
    genes = bf.read_genes(Path(sys.argv[1], "public", "ds", "DS1.fasta"))
    seeds = int(sys.argv[2]) if sys.argv[2:] else 40
    outcomes = run(Plan("peaks", {}, 1, seeds, partial(estimate, genes)))
    log_ml, se = np.array([(each.value["log_ml"], each.value["se"]) for each in outcomes]).T
    gaps = log_ml - np.median(log_ml)
    print(f"Median {np.median(log_ml):.2f}, from {log_ml.min():.2f} to {log_ml.max():.2f}.")
    print(f"{np.sum(np.abs(gaps) < 2 * se)} of {seeds} are within two errors of it.")
    print(f"{np.sum(gaps < -MISSED)} missed the peak.")
    sys.exit(bool(np.any(gaps < -MISSED)))
