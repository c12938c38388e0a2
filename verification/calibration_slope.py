"""Are the Bayes factors true? An exact check of the simulator and the engine together.

    python verification/calibration_slope.py [--replicates 600] [--sites 30,20] [--out DIR]

Among data sets drawn equally from two models' priors, those with log Bayes factor x come from the first with
probability 1 / (1 + exp(-x)). So a logistic fit of the true model on x has slope 1 and intercept 0. The
script fails if, for any pair of models, either is over three standard errors off, or a replicate failed.
"""

import argparse
from itertools import combinations
from pathlib import Path

import bfexplorer as bf
from bfexplorer.cli.options import progress_bar
from bfexplorer.models.sharing import MODELS
from bfexplorer.studies.calibration.design import parse_sites

TOLERANCE = 3.0


def fit_holds(result: bf.Calibration) -> bool:
    fit = result.logistic_fit
    return (
        bool(fit)
        and max(abs(fit.slope - 1) / fit.slope_se, abs(fit.intercept) / fit.intercept_se) <= TOLERANCE
    )


def fit_cells(result: bf.Calibration) -> list[str]:
    if not (fit := result.logistic_fit):
        return ["no overlap"] * 2
    return [f"{fit.slope:.2f} ± {fit.slope_se:.2f}", f"{fit.intercept:.2f} ± {fit.intercept_se:.2f}"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--replicates", type=int, default=600, help="for each model of each pair")
    parser.add_argument("--taxa", type=int, default=4)
    parser.add_argument("--sites", default="30,20")
    parser.add_argument("--model", default="GTR+G")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--out", type=Path, help="save here, so that the run can resume")
    arguments = parser.parse_args()

    design = bf.Design(arguments.taxa, parse_sites(arguments.sites))
    print(f"{design}; {arguments.model}; {arguments.replicates} data sets from each model\n")
    print("| Models | Slope | Intercept | Missed precision | Failed | Holds |\n|---|---|---|---|---|---|")
    all_hold = True
    for number, pair in enumerate(combinations(MODELS, 2)):
        with progress_bar():
            result = bf.calibrate(
                design,
                models=pair,
                replicates=arguments.replicates,
                model=arguments.model,
                seed=arguments.seed + number,  # so that the three checks are independent
                jobs=arguments.jobs,
                out=arguments.out and arguments.out / "-".join(pair),
            )
        holds = fit_holds(result) and not result.failures
        missed = sum(not each.precise for each in result.replicates)
        row = [result.direction, *fit_cells(result), missed, len(result.failures), "yes" if holds else "NO"]
        print("|", " | ".join(map(str, row)), "|", flush=True)
        all_hold &= holds
    return 0 if all_hold else 1


if __name__ == "__main__":
    raise SystemExit(main())
