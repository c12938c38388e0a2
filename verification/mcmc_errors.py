"""Are the MCMC engine's errors true? Its estimates over many seeds, beside the importance engine's.

    python verification/mcmc_errors.py --seeds 20

Exits with 1 if fewer than 90% of estimates lie within two combined standard errors.
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np

from bfexplorer.data.reading import read_genes
from bfexplorer.inference.estimates import Precision
from bfexplorer.inference.importance.engine import ImportanceEngine
from bfexplorer.inference.mcmc.engine import SampledEngine
from bfexplorer.models.priors import Priors
from bfexplorer.models.sharing import MODELS
from bfexplorer.models.substitution import SubstitutionModel
from bfexplorer.simulation.genes import simulate_genes
from bfexplorer.simulation.settings import SimulationSettings
from bfexplorer.studies.lessons.heterotachy import simulate_conflict

DATA = Path(__file__).parents[1] / "tests" / "data"
EIGHT = SimulationSettings(taxa=8, genes=2, sites=200, height=0.1, theta_ratio=0.5)
CASES = {
    "four_hard": (lambda: read_genes(DATA / "four_hard.nex"), "GTR+G", Priors()),
    "six_three": (lambda: read_genes(DATA / "six_three.nex"), "GTR+G", Priors()),
    "conflict": (
        lambda: simulate_conflict(300, seed=1),
        "HKY+I",
        Priors(edge_rate=10, multiplier_concentration=4),
    ),
    "two_peaks": (lambda: simulate_conflict(300, seed=12), "GTR+G", Priors()),
    "eight_taxa": (lambda: simulate_genes(EIGHT, seed=1).gene_set, "HKY+G", Priors()),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--se", type=float, default=0.5)
    arguments = parser.parse_args()
    scores = []
    print("case        model         exact       mean error  sd of error  mean se  within 2 se  CPU s a seed")
    for name in arguments.cases:
        make, model, priors = CASES[name]
        genes, settings = make(), {"model": SubstitutionModel.parse(model), "priors": priors}
        exact = ImportanceEngine(genes, seed=0, **settings).evidence(MODELS, Precision(0.03)).models
        started = time.process_time()
        runs = [
            SampledEngine(genes, seed=seed, **settings).evidence(MODELS, Precision(arguments.se)).models
            for seed in range(arguments.seeds)
        ]
        seconds = (time.process_time() - started) / arguments.seeds
        for sharing, truth in exact.items():
            errors, ses = np.array([(run[sharing].log_ml - truth.log_ml, run[sharing].se) for run in runs]).T
            within = np.abs(errors) < 2 * np.hypot(ses, truth.se)
            scores += within.tolist()
            print(
                f"{name:11} {sharing:12} {truth.log_ml:10.2f} {errors.mean():+10.3f} "
                f"{errors.std(ddof=1):12.3f} {ses.mean():9.3f} {within.sum():8}/{len(runs)} {seconds:12.1f}",
                flush=True,
            )
    print(f"{np.mean(scores):.1%} of {len(scores)} estimates lie within two standard errors.")
    return int(np.mean(scores) < 0.9)


if __name__ == "__main__":
    sys.exit(main())
