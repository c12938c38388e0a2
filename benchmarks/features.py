"""Every feature through the Python API, the command line and the page, at its usual size and ten times that.

    python benchmarks/features.py [WORDS ...] [--only python,command,page] [--usual]

WORDS choose the cases whose feature and size hold them, such as "pairs" or "100 genes". Each figure is wall
seconds / CPU seconds / peak MB, workers included. Python starts with the kernels loaded, a command from
nothing, and a page from a server that has shown it before; the browser shares the cores but is not counted.
A case that had to compile is timed again. One that fails, or takes over --limit seconds, is reported, the
rest go on, and the exit status is 1.
"""

import argparse
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager, nullcontext
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any

import pandas as pd
from _cases import CASES, SEED, Case
from _measuring import print_row, run_command, seconds, watching

import bfexplorer as bf
from bfexplorer.compiled import compiler
from bfexplorer.inference.mcmc.sampler import load_kernels
from bfexplorer.inference.warmup import warm_up

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from browser_support import Visitor, chromium, serving

ROUTES = ("python", "command", "page")
UNSEEDED = ("inspect", "dissonance")  # commands
PROBE_SECONDS = 0.5
FIRST_VISITS = (
    {"page": "simulate", "replicates": 2},
    {"page": "genes", "source": "no-conflict", "asks": "branches"},
    {"page": "calibrate", "replicates": 2},
    {"page": "sweep", "replicates": 1},
    {"page": "tree_length", "sites": 100, "treatments": "fixed"},
)


def errors_in(part: Any, key: str = "") -> Iterator[float]:
    """Every Monte Carlo standard error in a result's JSON."""
    if isinstance(part, dict):
        for name, value in part.items():
            yield from errors_in(value, key if key == "se" else name)
    elif isinstance(part, list | tuple):
        for value in part:
            yield from errors_in(value, key)
    elif isinstance(part, float) and (key == "se" or key.endswith("_se")):
        yield part


def cached_kernels() -> set[Path]:
    return set(compiler._CACHE_ROOT.rglob("*.nbc"))


def load_usual_kernels() -> None:
    warm_up()
    load_kernels()
    proteins = bf.simulate_genes(bf.SimulationSettings(4, 2, 20, simulating_model="LG+G"), seed=1).gene_set
    bf.compare(proteins, seed=1, jobs=1)


def _timed_in_python(index: int, files: list[Path], limit: int) -> list[object]:
    load_usual_kernels()
    signal.alarm(limit)
    with watching() as usage:
        result = CASES[index].python(files)
    if isinstance(result, bf.Posterior):
        return [usage, f"{result.tree_length.sd / result.tree_length.ess**0.5:.1g} on length"]
    plain = result.to_dict("list") if isinstance(result, pd.DataFrame) else result
    errors = list(errors_in(plain if isinstance(plain, dict) else result.to_dict()))
    return [usage, f"{median(errors):.2f}" if errors else ""]


def in_python(case: Case, files: list[Path], limit: int) -> list[object]:
    """Its usage and its median error. It has a process of its own, to inherit no other case's memory."""
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        return fresh.submit(_timed_in_python, CASES.index(case), files, limit).result()


def as_command(case: Case, files: list[Path], limit: int) -> list[object]:
    with tempfile.TemporaryDirectory() as folder:
        words: list[object] = []
        for word in case.command.split():
            words += files if word == "INPUT" else [word.replace("OUT", f"{folder}/out")]
        seeding = [] if words[0] in UNSEEDED else ["--seed", SEED]
        usage, code, message = run_command(*words, *seeding, most_seconds=limit)
    assert code == 0, f"exit status {code}: {message}"
    return [usage, ""]


def on_page(visitor: Visitor, case: Case, files: list[Path], limit: int) -> list[object]:
    """Its usage, and the median and slowest time in which a control answered during the work."""
    page, steps, answers = visitor.page, case.page, []
    stop, problem = page.get_by_role("button", name="Stop", exact=True), page.locator("p.problem")
    deadline = time.monotonic() + limit

    def work_until(shown: Any) -> None:
        tried = 0.0
        while not shown.first.is_visible() or stop.is_visible():
            assert time.monotonic() < deadline, f"{shown} never appeared"
            said = "".join(problem.all_inner_texts())
            assert not said or said.startswith("Drop your files"), said
            if time.monotonic() - tried > PROBE_SECONDS:
                answers.append(visitor.control_seconds())
                tried = time.monotonic()
            time.sleep(0.1)

    if steps.uploads:
        visitor.open(**steps.query, seed=SEED).locator(".upload input[type=file]").wait_for(state="attached")
    with watching(visitor.server.process) as usage:
        if steps.uploads:
            page.locator(".upload input[type=file]").set_input_files(files)
        else:
            visitor.open(**steps.query, seed=SEED)
        for label in steps.buttons:
            work_until(page.get_by_role("button", name=label))
            visitor.press(label)
        work_until(page.locator(steps.shown))
        if steps.download:
            visitor.download("main", steps.download)
    assert not visitor.faults, visitor.faults
    return [usage, f"{seconds(median(answers))}, {seconds(max(answers))}" if answers else ""]


@contextmanager
def browsing() -> Iterator[Callable[..., list[object]]]:
    """`on_page` with a new visitor for each case, to a server that has shown every page."""
    with serving(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server, chromium() as browser:

        def visit(*arguments: Any) -> list[object]:
            server.workers_idle()
            with closing(Visitor(browser, server)) as visitor:
                return on_page(visitor, *arguments)

        for query in FIRST_VISITS:
            with closing(Visitor(browser, server)) as visitor:
                visitor.open(**query).locator(".bk-Figure").first.wait_for()
        server.workers_idle()
        yield visit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--only", default=",".join(ROUTES))
    parser.add_argument("--usual", action="store_true", help="only the first case of each feature")
    parser.add_argument("--limit", type=int, default=150, help="seconds for each route; default %(default)s")
    arguments = parser.parse_args()
    routes, began, failures = arguments.only.split(","), time.monotonic(), []
    first = {case.feature: case for case in reversed(CASES)}
    chosen = [
        case
        for case in CASES
        if any(word in f"{case.feature} {case.size}" for word in arguments.words or [""])
        and (case is first[case.feature] or not arguments.usual)
    ]

    def attempt(route: str, measure: Callable[..., list[object]], case: Case, files: list[Path]) -> Any:
        if route not in routes or not getattr(case, route):
            return "", ""
        try:
            before, cells = cached_kernels(), measure(case, files, arguments.limit)
            compiled = cached_kernels() - before
            return measure(case, files, arguments.limit) if compiled else cells
        except Exception as error:
            failures.append(f"{case.feature}, {case.size}, {route}: {type(error).__name__}: {error}")
            print(failures[-1], file=sys.stderr, flush=True)
            return "FAILED", ""

    load_usual_kernels()
    print(f"Seed {SEED}. `bfexplorer --help` takes {run_command('--help')[0].wall:.2f} s.\n")
    print_row("Feature", "Input", "Python", "Command", "Page", "A control", "Error", header=True)
    with browsing() if "page" in routes else nullcontext() as visit:
        for case in chosen:
            with tempfile.TemporaryDirectory() as folder:
                files = bf.save_files(case.files(), folder)
                python, error = attempt("python", in_python, case, files)
                command, _ = attempt("command", as_command, case, files)
                page = attempt("page", visit, case, files)
            print_row(case.feature, case.size, python, command, *page, error)
    print(f"\nAll of this took {(time.monotonic() - began) / 60:.1f} minutes.")
    sys.exit("\n".join(["These failed:", *failures]) if failures else 0)


if __name__ == "__main__":
    main()
