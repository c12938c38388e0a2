"""How long calibration takes, how it scales with workers, and whether its memory stays flat.

    python benchmarks/calibration.py [PART ...] [--replicates 1000] [--jobs 2] [--out DIR] [--json]

A part is one of the paper's designs, or `scaling`. Times are wall-clock and include starting the
workers, so run it on a quiet machine. With --out, verification/calibration_designs.py can reuse the results.
"""

import argparse
import json
import time
from pathlib import Path

import psutil

from bfexplorer.execution.runner import stream
from bfexplorer.inference.warmup import warm_up
from bfexplorer.studies.calibration.design import DESIGNS
from bfexplorer.studies.calibration.result import MIN_FOR_VERDICT
from bfexplorer.studies.calibration.study import CalibrationStudy

PARTS = [*sorted(DESIGNS, key=lambda name: DESIGNS[name].taxa), "scaling"]
SEED = 1


def megabytes() -> float:
    parent = psutil.Process()
    return sum(process.memory_info().rss for process in [parent, *parent.children()]) / 1e6


def timed(design: str, replicates: int, jobs: int, out: Path | None = None) -> dict[str, float]:
    """The densities count as usable once there are enough replicates for a verdict."""
    plan = CalibrationStudy(DESIGNS[design]).plan(replicates=replicates, seed=SEED)
    found, failed = {}, 0
    start, cpu_start = time.perf_counter(), sum(psutil.Process().cpu_times()[:4])
    for count, outcome in enumerate(stream(plan, jobs=jobs, out=out), 1):
        failed += outcome.error is not None
        if count == 2 * MIN_FOR_VERDICT:
            found["usable densities (s)"] = time.perf_counter() - start
        for percent in (25, 50, 95):
            if count == plan.count * percent // 100:
                found[f"memory at {percent}% (MB)"] = megabytes()
    cpu = sum(psutil.Process().cpu_times()[:4]) - cpu_start
    return {"wall (s)": time.perf_counter() - start, "CPU (s)": cpu, **found, "failed": failed}


def measure(part: str, arguments: argparse.Namespace) -> dict[str, float]:
    if part == "scaling":
        one, two = (timed("short-short", arguments.replicates // 2, jobs)["wall (s)"] for jobs in (1, 2))
        return {"1 worker (s)": one, "2 workers (s)": two, "speed-up": one / two}
    out = arguments.out and arguments.out / part
    if out and out.exists():
        raise SystemExit(f"{out} exists, and a resumed study would be timed wrongly.")
    return timed(part, arguments.replicates, arguments.jobs, out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=PARTS, help=", ".join(PARTS))
    parser.add_argument("--replicates", type=int, default=1000, help="for each model")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--out", type=Path)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"unknown part {min(unknown)}")
    warm_up()
    results = {}
    for part in arguments.parts:
        results[part] = measure(part, arguments)
        if not arguments.json:
            print(
                f"{part}:",
                ", ".join(f"{name} {value:.4g}" for name, value in results[part].items()),
                flush=True,
            )
    if arguments.json:
        print(json.dumps(results))


if __name__ == "__main__":
    main()
