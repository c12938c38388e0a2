"""Are the errors true on the hardest data, those drawn from the prior, where most trees are saturated?

    python verification/prior_errors.py [DATA SETS]

Each data set of four taxa and two genes is analysed three times at an error of 0.1, and once at 0.015.
"""

import sys

import numpy as np

import bfexplorer as bf
from bfexplorer.execution.plan import Plan
from bfexplorer.execution.runner import run
from bfexplorer.models.sharing import MODELS

DESIGNS = ([2259, 93], [96, 93], [500, 500], [2259, 2205])


def one_data_set(index: int, seed: int) -> dict:
    settings = {
        "taxa": 4,
        "sites": DESIGNS[index % 4],
        "model": bf.SubstitutionModel(),
        "priors": bf.Priors(),
    }
    genes = bf.simulate_from_prior(MODELS[index % 3], seed=seed, **settings).gene_set
    long, *short = (
        bf.compare(genes, se=se, seed=seed + n + 1, jobs=1).evidence.models
        for n, se in enumerate([0.015, 0.1, 0.1, 0.1])
    )
    return {
        name: [
            [each[name].log_ml - long[name].log_ml, np.hypot(each[name].se, long[name].se)] for each in short
        ]
        for name in MODELS
    }


if __name__ == "__main__":
    outcomes = run(Plan("errors", {}, 2, int(sys.argv[1]) if sys.argv[1:] else 60, one_data_set))
    shares = []
    for name in MODELS:
        gap, se = np.concatenate([outcome.value[name] for outcome in outcomes]).T
        shares.append(np.mean(np.abs(gap) < 2 * se))
        print(f"{name:<13}{shares[-1]:.0%} within two errors", end="; ")
        print(f"mean gap {gap.mean():+.3f}, sd {gap.std():.3f}, mean se {se.mean():.3f}")
    sys.exit(bool(min(shares) < 0.9))
