"""How quickly the pages answer, in Chromium against `panel serve app.py` on loopback.

    python benchmarks/page.py [--repeats 3] [--seconds 8] [--json]

Times are wall-clock, so run it on a quiet machine. The browser shares the cores with the server. While a
figure is drawn, "its viewer" is a button in the browser that has to paint it, and "others" is the server's
answer to any other request.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

from _measuring import print_row

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from browser_support import POINTS, Visitor, chromium, serving

from bfexplorer.execution.plan import Outcome, replicate_seed
from bfexplorer.execution.store import to_bytes
from bfexplorer.studies.coalescent.simulation import SimulationStudy

MANY_POINTS = 5000
TARGETS = {
    "first point of the very first start (s)": "at most 20",
    "first point after `panel serve app.py` (s)": "at most 6",
    "first point after loading the page (s)": "at most 3",
    "points a second": "at least 2",
    "plot restarts after a slider moves (s)": "at most 1",
    "first new point after a slider moves (s)": "",
    "a control answers while work runs (s)": "at most 0.2",
    f"the same, with {MANY_POINTS} points (s)": "at most 0.2",
}
COLD, START, LOAD, RATE, RESTART, NEW_POINT, CONTROL, CROWDED = TARGETS
DRAWING_TARGET = "at most 0.2"
SWEEP = {"page": "sweep", "second": "height", "second_values": "0.001, 0.01, 0.05, 0.2", "replicates": 4}
# A link, and the figure that it draws last. Those with replicates are redrawn as they fill.
DRAWINGS = {
    "a replicate's four figures": ({"replicates": 1, "replicate": 0}, "congruence"),
    "the tree, graph and maps of 56 genes": ({"page": "genes", "models": "hetero,separate"}, "heat-map"),
    "a sweep's heat map": (SWEEP, "sweep"),
    "a sweep's 12 curves": ({**SWEEP, "heat_map": "false", "sites": 400}, "sweep"),
    "a calibration": ({"page": "calibrate", "replicates": 25}, "reliability"),
}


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
    visitor.close()
    server.workers_idle()


@contextmanager
def server_answers(server):
    """How long each request took, of one every 50 ms during the block."""
    times, done = [], threading.Event()

    def ask():
        with closing(HTTPConnection(urlsplit(server.url).netloc)) as connection:
            while not done.wait(0.05):
                started = time.perf_counter()
                connection.request("HEAD", "/static/js/bokeh.min.js")
                connection.getresponse().read()
                times.append(time.perf_counter() - started)

    with ThreadPoolExecutor(1) as thread:
        asking = thread.submit(ask)
        try:
            yield times
        finally:
            done.set()
        asking.result()


def time_drawing(browser, server, query, figure):
    """The answers that its viewer got, and that others got, from the page's opening until all is drawn."""
    with closing(Visitor(browser, server)) as visitor:
        page = visitor.open(**query, seed=1)
        own = visitor.keep_clicking()
        with server_answers(server) as others:
            page.locator(f".figure-{figure} .bk-Figure").wait_for()
            page.get_by_role("button", name="Stop", exact=True).wait_for(state="hidden")
            time.sleep(1)  # for its last data
        return own(), others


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
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=8, help="over which points are counted")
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
            for name, drawing in DRAWINGS.items():
                answers = time_drawing(browser, server, *drawing)
                for who, values in zip(("its viewer", "others"), answers, strict=True):
                    times[f"drawing {name}: {who} (s)"] = values
        with tempfile.TemporaryDirectory() as empty:
            times[COLD] = [time_from_start(browser, 0, env={**os.environ, "NUMBA_CACHE_DIR": empty})]

    if arguments.json:
        print(json.dumps(times))
        return
    print_row("Measure", "Median", "Range", "Target", header=True)
    for name, values in times.items():
        spread = f"{min(values):.2f} to {max(values):.2f}"
        print_row(name, f"{median(values):.2f}", spread, TARGETS.get(name, DRAWING_TARGET))


if __name__ == "__main__":
    main()
