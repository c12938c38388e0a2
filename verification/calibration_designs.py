"""Our results for the four designs in Figure 3 of Neupane et al. 2019, beside theirs.

    python verification/calibration_designs.py [DESIGN ...] [--replicates 1000]

We claim that ten genes separate the models fully. For two genes, we claim that the cutoff is near zero, and
that the Bayes factors are true: see calibration_slope.py. The script exits 1 if any of that fails.
"""

import argparse
import sys

from calibration_slope import fit_cells, fit_holds

import bfexplorer as bf

PAPER = {
    "long-short": "0.15 from zero, not significant",
    "long-long": "0.08 from zero, not significant",
    "short-short": "0.05 from zero, not significant",
    "ten-genes": "no overlap; the gap spans 0",
}
NEAR_ZERO = 0.5
COLUMNS = [
    "Design",
    "The paper",
    "Cutoff",
    "95% interval",
    "Wrong at 0",
    "Slope",
    "Intercept",
    "Imprecise",
    "Holds",
]


def check(name: str, replicates: int, jobs: int | None) -> bool:
    ten = name == "ten-genes"  # ten times as dear, and its gap is hundreds of log units wide
    result = bf.calibrate(name, replicates=replicates // (4 if ten else 1), seed=1, jobs=jobs)
    low, high = result.cutoff
    as_claimed = low < 0 < high if ten else fit_holds(result) and max(-low, high) < NEAR_ZERO
    holds = as_claimed and not result.failures
    row = [
        result.design,
        PAPER[name],
        f"{low:.2f} to {high:.2f}",
        "{:.2f} to {:.2f}".format(*result.cutoff_interval),
        "{:.1%}, {:.1%}".format(*result.error_rates["at_zero"].values()),
        *fit_cells(result),
        sum(not each.precise for each in result.replicates),
        "yes" if holds else "NO",
    ]
    print("|", " | ".join(map(str, row)), "|", flush=True)
    return holds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("designs", nargs="*", default=list(PAPER), help=", ".join(PAPER))
    parser.add_argument(
        "--replicates", type=int, default=1000, help="for each model; a quarter for ten-genes"
    )
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    print("|", " | ".join(COLUMNS), "|\n" + "|---" * len(COLUMNS) + "|")
    results = [check(name, arguments.replicates, arguments.jobs) for name in arguments.designs]
    sys.exit(not all(results))
