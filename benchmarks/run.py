"""Every benchmark in this folder, one after another. Run it on a quiet machine; it takes about two hours.

python benchmarks/run.py [NAME ...]

Each script also runs alone, and takes arguments that choose among its cases.
"""

import subprocess
import sys
from pathlib import Path

from bfexplorer.inference.warmup import warm_up

HERE = Path(__file__)

if __name__ == "__main__":
    warm_up()
    names = sys.argv[1:] or sorted(path.stem for path in HERE.parent.glob("[!_]*.py") if path != HERE)
    failed = []
    for name in names:
        print(f"\n== {name}", flush=True)
        if subprocess.call([sys.executable, HERE.with_stem(name)]):
            failed.append(name)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
