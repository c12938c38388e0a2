"""Marshall, Simon & Buckley's (2006) simulation, beside the biases that they report.

    python verification/mcmc_marshall.py [--replicates 10] [--out DIR]

They found trees about 20% and 50% too long under fixed rates, with the slow partitions' gamma shape too small
and kappa too large, and no bias otherwise. The script fails if a bias is over 10 points from theirs.
"""

import argparse
from pathlib import Path

import bfexplorer as bf
from bfexplorer.cli.options import progress_bar

PAPER = {("3:1:9", "fixed"): 20, ("5:1:25", "fixed"): 50}
TOLERANCE = 10


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--replicates", type=int, default=10)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--out", type=Path, help="save here, so that the run can resume")
    with progress_bar():
        result = bf.tree_length_bias(**vars(parser.parse_args()))
    table = result.lengths()
    table["paper_percent"] = [PAPER.get((row.ratio, row.treatment), 0) for row in table.itertuples()]
    for shown in (result.tables()[0], table):
        print(shown.round(3).to_string(index=False), end="\n\n")
    print(result.summary())
    return int(
        bool(result.failures) or (table["bias_percent"] - table["paper_percent"]).abs().max() > TOLERANCE
    )


if __name__ == "__main__":
    raise SystemExit(main())
