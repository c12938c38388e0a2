"""Our results for the four designs in Figure 3 of Neupane et al. 2019, beside theirs.

    python verification/calibration_designs.py [DESIGN ...] [--replicates 1000] [--out DIR]

It reads the studies that `benchmarks/calibration.py --out DIR` stored, and computes any that are missing.
"""

import argparse
from pathlib import Path

import bfexplorer as bf
from bfexplorer.cli.options import progress_bar
from bfexplorer.studies.calibration.design import DESIGNS

PAPER = {
    "ten-genes": "no overlap; the gap spans 0",
    "long-short": "0.15 from zero, not significant",
    "long-long": "0.08 from zero, not significant",
    "short-short": "0.05 from zero, not significant",
}
COLUMNS = [
    "Design",
    "The paper's cutoff",
    "Our cutoff",
    "95% bootstrap interval",
    "Wrong at 0: CONCATENATED, SEPARATE",
    "Missed precision",
    "Failed",
]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("designs", nargs="*", default=list(DESIGNS), help=", ".join(DESIGNS))
    parser.add_argument("--replicates", type=int, default=1000, help="for each model")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--out", type=Path, help="save here, with a figure for each design")
    arguments = parser.parse_args()

    print("|", " | ".join(COLUMNS), "|\n" + "|---" * len(COLUMNS) + "|")
    failures = 0
    for name in arguments.designs:
        out = arguments.out and arguments.out / name
        with progress_bar():
            result = bf.calibrate(
                name, replicates=arguments.replicates, seed=arguments.seed, jobs=arguments.jobs, out=out
            )
        row = [
            result.design,
            PAPER[name],
            "{:.2f} to {:.2f}".format(*result.cutoff),
            "{:.2f} to {:.2f}".format(*result.cutoff_interval),
            "{:.1%}, {:.1%}".format(*result.error_rates["at_zero"].values()),
            sum(not each.precise for each in result.replicates),
            len(result.failures),
        ]
        print("|", " | ".join(map(str, row)), "|", flush=True)
        failures += len(result.failures)
        if out:
            bf.save_figure(bf.calibration_densities(result), out / "densities.svg", overwrite=True)
    return 1 if failures else 0


if __name__ == "__main__":
    raise SystemExit(main())
