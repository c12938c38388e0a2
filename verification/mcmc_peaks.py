"""Does the MCMC engine find the peaks of DS1, a benchmark that is known for them, with every seed?

    python verification/mcmc_peaks.py [--seeds N]

Missing the lesser peak, which has a fifth of the posterior, puts an estimate 0.25 too low.
"""

from collections.abc import Iterator
from pathlib import Path

from _mcmc import errors_are_true, run_checks

import bfexplorer as bf
from bfexplorer.inference.estimates import Estimate
from bfexplorer.inference.mcmc.single_gene import sample_and_integrate

LONG_RUN = Estimate(-7108.40, 0.02)  # published: -7108.42 ± 0.18


def ds1(folder: Path, seeds: int) -> Iterator[bool]:
    (gene,) = bf.read_genes(folder / "public" / "ds" / "DS1.fasta").genes
    settings = {"model": bf.SubstitutionModel.parse("JC"), "priors": bf.Priors(edge_rate=10), "se": 0.05}
    found = [sample_and_integrate(gene, seed=seed, **settings)[1] for seed in range(seeds)]
    print(*found, sep="\n")
    yield errors_are_true("DS1", [(each, LONG_RUN) for each in found])


if __name__ == "__main__":
    raise SystemExit(run_checks(__doc__, {ds1: 20}))
