"""Every benchmark in this folder, one after another. Run it on a quiet machine; it takes about two hours.

python benchmarks/run.py [NAME ...]

Each script also runs alone, and takes arguments that choose among its cases.
"""

import sys
from pathlib import Path

from _scripts import run_scripts

if __name__ == "__main__":
    sys.exit(run_scripts(Path(__file__).parent, sys.argv[1:]))
