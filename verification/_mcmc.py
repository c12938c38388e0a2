"""What the checks of the MCMC engine share."""

import argparse
import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from scipy import stats

from bfexplorer.inference.estimates import Estimate
from bfexplorer.inference.mcmc.sampler import load_kernels

DATA = Path(__file__).parents[2] / "shared" / "data"
WORST = 4.5  # errors; further out is a missed peak, and not chance

Check = Callable[[Path, int], Iterator[bool]]


def errors_are_true(name: str, pairs: list[tuple[Estimate, Estimate]]) -> bool:
    """Of our estimates, each with its truth. Too few within two errors, one far out, or a bias fails."""
    errors = np.array([ours.log_ml - truth.log_ml for ours, truth in pairs])
    scores = np.abs(errors) / [math.hypot(ours.se, truth.se) for ours, truth in pairs]
    inside = int(np.sum(scores < 2))
    shared = sum((count * truth.se) ** 2 for truth, count in Counter(truth for _, truth in pairs).items())
    mean_se = math.sqrt(sum(ours.se**2 for ours, _ in pairs) + shared) / len(pairs)
    print(
        f"{name}: {inside} of {len(pairs)} within two errors; "
        f"errors are {np.mean(scores**2) ** 0.5:.2f} times those stated, "
        f"at worst {scores.max():.1f}; mean {errors.mean():+.3f} ± {mean_se:.3f}",
        flush=True,
    )
    return (
        stats.binom.cdf(inside, len(pairs), 0.94) > 0.005
        and scores.max() < WORST
        and abs(errors.mean()) < 3 * mean_se
        and not any(ours.bound for ours, _ in pairs)
    )


def run_checks(description: str, seeds: dict[Check, int]) -> int:
    """Run the checks that the command line names, or all, each with its usual seeds. 1 if any fails."""
    checks = {check.__name__: check for check in seeds}
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checks", nargs="*", default=list(checks), help=", ".join(checks))
    parser.add_argument("--folder", type=Path, default=DATA, help="holds reference.json and its data")
    parser.add_argument("--seeds", type=int, help="in place of each check's usual number")
    arguments = parser.parse_args()
    load_kernels()
    failed = False
    for name in arguments.checks:
        started, check = time.process_time(), checks[name]
        holds = all(list(check(arguments.folder, arguments.seeds or seeds[check])))
        seconds = time.process_time() - started
        print(f"== {name} {'holds' if holds else 'FAILS'}, in {seconds:.0f} CPU s", flush=True)
        failed |= not holds
    return int(failed)
