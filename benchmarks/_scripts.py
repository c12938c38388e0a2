"""Run a folder's scripts in turn."""

import subprocess
import sys
import time
from pathlib import Path

from bfexplorer.inference.warmup import warm_up


def run_scripts(folder: Path, names: list[str]) -> str | None:
    """Those named, or all but run.py and the helpers. Returns a message that names any that failed."""
    warm_up()
    failed = []
    for name in names or sorted({path.stem for path in folder.glob("[!_]*.py")} - {"run"}):
        print(f"\n== {name}", flush=True)
        started = time.monotonic()
        code = subprocess.call([sys.executable, folder / f"{name}.py"])
        print(f"== {name} {'FAILED' if code else 'passed'} in {time.monotonic() - started:.0f} s", flush=True)
        failed += [name] * bool(code)
    return f"Failed: {', '.join(failed)}" if failed else None
