"""Does the MCMC engine find the peaks of DS1, a benchmark that is known for them, with every seed?

    python verification/mcmc_peaks.py [--seeds N]

Missing the lesser peak, which has a fifth of the posterior, puts an estimate 0.25 too low. The published
value is too rough to show that, so the seeds are also held to each other.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from _mcmc import errors_are_true, run_checks

import bfexplorer as bf
from bfexplorer.inference.estimates import Estimate
from bfexplorer.inference.mcmc.single_gene import sample_and_integrate

PUBLISHED = Estimate(-7108.42, 0.18)


def ds1(folder: Path, seeds: int) -> Iterator[bool]:
    (gene,) = bf.read_genes(folder / "public" / "ds" / "DS1.fasta").genes
    settings = {"model": bf.SubstitutionModel.parse("JC"), "priors": bf.Priors(edge_rate=10), "se": 0.05}
    found = [sample_and_integrate(gene, seed=seed, **settings)[1] for seed in range(seeds)]
    print(*found, sep="\n")
    log_ml, se = np.transpose([(each.log_ml, each.se) for each in found])
    median = Estimate(float(np.median(log_ml)), 1.25 * se.mean() / seeds**0.5)
    yield errors_are_true(f"About their median of {median}", [(each, median) for each in found])
    yield abs(median.log_ml - PUBLISHED.log_ml) < PUBLISHED.se


if __name__ == "__main__":
    raise SystemExit(run_checks(__doc__, {ds1: 20}))
