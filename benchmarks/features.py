"""Every feature through the Python API, the command line and the page, at its usual size and ten times that.

    python benchmarks/features.py [WORDS ...] [--only python,command,page]

WORDS choose the cases whose feature and size hold them, such as "pairs" or "100 genes". Each figure is wall
seconds / CPU seconds / peak MB, workers included. Python starts with the library loaded, a command from
nothing, and a page from a server that has shown it before; the browser shares the cores but is not counted.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any

import pandas as pd
from _cases import CASES, SEED, Case
from _measuring import Usage, print_row, run_command, seconds, watching

import bfexplorer as bf
from bfexplorer.inference.mcmc.sampler import load_kernels
from bfexplorer.inference.warmup import warm_up

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from browser_support import Visitor, chromium, serving

ROUTES = ("python", "command", "page")
LONG_MS = 1_800_000
PROBE_SECONDS = 0.5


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


def in_python(index: int, files: list[Path]) -> tuple[Usage, str]:
    """Runs in a process of its own, so that no case inherits another's memory."""
    warm_up()
    load_kernels()
    with watching() as usage:
        result = CASES[index].python(files)
    if isinstance(result, bf.Posterior):
        return usage, f"{result.tree_length.sd / result.tree_length.ess**0.5:.1g} on length"
    plain = result.to_dict("list") if isinstance(result, pd.DataFrame) else result
    errors = list(errors_in(plain if isinstance(plain, dict) else result.to_dict()))
    return usage, f"{median(errors):.2f}" if errors else ""


def as_command(case: Case, files: list[Path], folder: Path) -> Usage:
    words = []
    for word in case.command.split():
        words += files if word == "INPUT" else [word.replace("OUT", str(folder / "out"))]
    usage, code, message = run_command(*words, *["--seed", SEED] * (case.feature != "dissonance"))
    assert code == 0, message
    return usage


def on_page(case: Case, files: list[Path], visitor: Visitor) -> tuple[Usage, list[float]]:
    """Also returns how long a control took to answer, each time that it was tried during the work."""
    page, answers = visitor.page, []
    stop = page.get_by_role("button", name="Stop")

    def work_until(selector: str) -> None:
        shown, deadline, tried = page.locator(selector).first, time.monotonic() + LONG_MS / 1000, 0.0
        while not shown.is_visible() or stop.is_visible():
            assert time.monotonic() < deadline, f"{selector} never appeared"
            if time.monotonic() - tried > PROBE_SECONDS:
                answers.append(visitor.control_seconds())
                tried = time.monotonic()
            time.sleep(0.1)

    uploads = case.page.query.get("page") == "genes"
    if uploads:
        visitor.open(**case.page.query, seed=SEED)
    with watching(visitor.server.process) as usage:
        if uploads:
            page.locator(".upload input[type=file]").set_input_files(files)
        else:
            visitor.open(**case.page.query, seed=SEED)
        for label in case.page.buttons:
            work_until(".gene-tabs .bk-btn:has-text('Groups')")
            if label.startswith("Report"):
                visitor.download(".gene-tabs", label)
            else:
                visitor.press(label)
        work_until(case.page.shown)
    return usage, answers


def page_cells(case: Case, files: list[Path], browser: Any, server: Any) -> list[object]:
    visitor = Visitor(browser, server)
    usage, answers = on_page(case, files, visitor)
    visitor.close()
    server.workers_idle()
    return [usage, f"{seconds(median(answers))}, {seconds(max(answers))}" if answers else ""]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--only", default=",".join(ROUTES))
    arguments = parser.parse_args()
    routes = arguments.only.split(",")
    print(f"Seed {SEED}. `bfexplorer --help` takes {run_command('--help')[0].wall:.2f} s.\n")
    print_row("Feature", "Input", "Python", "Command", "Page", "A control", "Error", header=True)
    with serving(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server, chromium() as browser:
        for slug in ("simulate", "genes", "calibrate", "sweep", "tree_length") * ("page" in routes):
            visitor = Visitor(browser, server)
            visitor.open(page=slug).locator(".verdict").first.wait_for()
            visitor.close()
        server.workers_idle()
        for index, case in enumerate(CASES):
            if arguments.words and not any(word in f"{case.feature} {case.size}" for word in arguments.words):
                continue
            with tempfile.TemporaryDirectory() as folder:
                files = bf.save_files(case.files(), folder)
                python, error = "", ""
                if "python" in routes:
                    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                        python, error = fresh.submit(in_python, index, files).result()
                command = (
                    as_command(case, files, Path(folder)) if case.command and "command" in routes else ""
                )
                page = (
                    page_cells(case, files, browser, server) if case.page and "page" in routes else ["", ""]
                )
            print_row(case.feature, case.size, python, command, *page, error)


if __name__ == "__main__":
    main()
