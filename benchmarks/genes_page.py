"""How quickly the Genes page answers, in Chromium against `panel serve app.py` on loopback.

    python benchmarks/genes_page.py [FILE...] [--repeats 3] [--topology-only] [--json]

Without files it times the built-in example of 56 genes and 4 taxa; files are uploaded through the page.
Times are wall-clock medians with the workers already started, so run it on a quiet machine.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from browser_support import Visitor, chromium, serving
from playwright.sync_api import expect

LONG_MS = 3_600_000


def visit(visitor, files, models, seed):
    """Seconds from choosing the data to each stage, and then from each click to its answer."""
    page = visitor.open(page="genes", source="no-information", models=models, seed=seed)
    expect(page.locator(".table-groups")).to_be_visible()
    visitor.server.workers_idle()
    times, started = {}, time.perf_counter()

    def reached(stage, locator, state="visible"):
        locator.wait_for(state=state, timeout=LONG_MS)
        times[stage] = time.perf_counter() - started

    if files:
        page.locator(".upload input[type=file]").set_input_files(files)
    else:
        visitor.box("Example, or drop your files below").select_option(label="Volvocales-shaped (simulated)")
    reached("what was read", page.locator(".table-genes-read"))
    reached("topology graph", page.locator(".figure-congruence-graph .bk-Figure"))
    reached("groups and outliers", page.locator(".table-groups"))
    reached("every model for every pair", page.get_by_role("button", name="Stop"), "hidden")

    started = time.perf_counter()
    visitor.enter("Threshold", -3)
    reached("a new threshold", page.get_by_text("clearly under -3"))
    started = time.perf_counter()
    visitor.box("Look at").select_option(index=1)
    reached("a gene's sites", page.get_by_role("button", name="Exclude and recompute"))
    started = time.perf_counter()
    visitor.download(".gene-tabs", "Report (HTML)")
    return times | {"the report": time.perf_counter() - started}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="*", metavar="FILE")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--topology-only", action="store_true", help="leave out CONCATENATED")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    models = "hetero,separate" if arguments.topology_only else "concatenated,hetero,separate"
    with serving(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server, chromium() as browser:
        visitor = Visitor(browser, server)
        runs = [visit(visitor, arguments.files, models, seed) for seed in range(1, arguments.repeats + 1)]
    medians = {stage: round(median(run[stage] for run in runs), 2) for stage in runs[0]}
    lines = (f"{stage:<28}{seconds:>8.2f} s" for stage, seconds in medians.items())
    print(json.dumps(medians) if arguments.json else "\n".join(lines))


if __name__ == "__main__":
    main()
