"""How long calibration takes, and how it scales with workers.

    python benchmarks/calibration.py [--replicates 1000]

Each figure is wall seconds / CPU seconds / peak MB of the whole command.
"""

import argparse
import sys

from _measuring import print_row, run_command

# The design, the part of the replicates that it gets, and the workers.
CASES = [("short-short", 1, 2), ("short-short", 0.25, 1), ("long-long", 1, 2), ("ten-genes", 0.1, 2)]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--replicates", type=int, default=1000, help="for each model")
    replicates = parser.parse_args().replicates
    print_row("Design", "From each model", "Workers", "Used", header=True)
    for design, part, jobs in CASES:
        count = round(part * replicates)
        usage, code, message = run_command(
            "calibrate", "--preset", design, "--replicates", count, "--jobs", jobs, "--seed", 1
        )
        if code:
            sys.exit(message)
        print_row(design, count, jobs, usage)
