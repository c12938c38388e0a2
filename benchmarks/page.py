"""How quickly the Simulate page answers, in Chromium against `panel serve app.py` on loopback.

    python benchmarks/page.py [--repeats 5] [--seconds 20] [--cold] [--json]

Times are wall-clock medians, so run it on a quiet machine. The browser shares the cores with the server.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from browser_support import POINTS, Visitor, chromium, serving

from bfexplorer.execution.plan import Outcome, replicate_seed
from bfexplorer.execution.store import to_bytes
from bfexplorer.studies.coalescent.simulation import SimulationStudy

MANY_POINTS = 5000
TARGETS = {
    "first point after `panel serve app.py` (s)": "at most 6",
    "first point after loading the page (s)": "at most 3",
    "points a second": "at least 2",
    "plot restarts after a slider moves (s)": "at most 1",
    "first new point after a slider moves (s)": "",
    "a control answers while work runs (s)": "at most 0.2",
    f"the same, with {MANY_POINTS} points (s)": "at most 0.2",
    "the slowest answer while a replicate's figures are drawn (s)": "at most 0.2",
    "first point of the very first start (s)": "at most 60",
}
START, LOAD, RATE, RESTART, NEW_POINT, CONTROL, CROWDED, DRAWING, COLD = TARGETS


def quiet_server(**options):
    return serving(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)


def wait_for_first_point(visitor, seed):
    visitor.open(seed=seed)
    visitor.points(at_least=1)


def time_from_start(browser, seed, **options):
    visitor = Visitor(browser, None)
    started = time.perf_counter()
    with quiet_server(**options) as visitor.server:
        wait_for_first_point(visitor, seed)
        seconds = time.perf_counter() - started
        visitor.close()
    return seconds


def control_times(visitor):
    times = []
    for _ in range(10):
        times.append(visitor.control_seconds())
        time.sleep(0.3)
    return times


def time_visit(browser, server, seed, seconds, times):
    visitor = Visitor(browser, server)
    started = time.perf_counter()
    wait_for_first_point(visitor, seed)
    times[LOAD].append(time.perf_counter() - started)

    before, started = len(visitor.points()), time.perf_counter()
    time.sleep(seconds)
    times[RATE].append((len(visitor.points()) - before) / (time.perf_counter() - started))
    times[CONTROL] += control_times(visitor)

    before, started = len(visitor.points()), time.perf_counter()
    visitor.move_slider("theta_ratio", 0.5)
    visitor.page.wait_for_function(f"{POINTS}.length < {before}", polling=20)
    times[RESTART].append(time.perf_counter() - started)
    visitor.points(at_least=1)
    times[NEW_POINT].append(time.perf_counter() - started)

    visitor.press("More settings")
    visitor.enter("Show replicate", 0)
    answers = [visitor.control_seconds()]
    while not visitor.page.locator(".figure-congruence .bk-Figure").count():
        answers.append(visitor.control_seconds())
    times[DRAWING].append(max(answers))
    visitor.close()
    server.workers_idle()


def crowded_control_times(browser, server):
    """Open a study that repeats a few real replicates to fill the plot, and that goes on running."""
    plan = SimulationStudy().plan(replicates=2 * MANY_POINTS, seed=1)
    real = [plan.outcome(index) for index in range(10)]
    copies = [
        Outcome(index, replicate_seed(1, index), real[index % 10].value) for index in range(MANY_POINTS)
    ]
    content = to_bytes(plan, copies)
    visitor = Visitor(browser, server)
    visitor.open(seed=1)
    visitor.upload_study(content)
    visitor.points(at_least=MANY_POINTS + 1)
    times = control_times(visitor)
    visitor.close()
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=20, help="over which points are counted")
    parser.add_argument("--cold", action="store_true", help="also start once with no compiled kernels")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()

    times = {name: [] for name in TARGETS}
    with chromium() as browser:
        time_from_start(browser, 0)  # compiles the kernels, if need be
        times[START] = [time_from_start(browser, seed) for seed in range(arguments.repeats)]
        with quiet_server() as server:
            times[CROWDED] = crowded_control_times(browser, server)
            server.workers_idle()
            for seed in range(2, 2 + arguments.repeats):  # new to this server, which keeps what it computed
                time_visit(browser, server, seed, arguments.seconds, times)
        if arguments.cold:
            with tempfile.TemporaryDirectory() as empty:
                times[COLD] = [time_from_start(browser, 0, env={**os.environ, "NUMBA_CACHE_DIR": empty})]

    measured = {name: values for name, values in times.items() if values}
    if arguments.json:
        print(json.dumps(measured))
        return
    print("| Measure | Median | Range | Target |\n|---|---|---|---|")
    for name, values in measured.items():
        print(f"| {name} | {median(values):.2f} | {min(values):.2f} to {max(values):.2f} | {TARGETS[name]} |")


if __name__ == "__main__":
    main()
