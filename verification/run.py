"""Every check in this folder, one after another. Each exits 1 if a claim of docs/validation.md fails.

python verification/run.py [NAME ...]

Most need the reference data in ../shared/data, and some need MrBayes or IQ-TREE on the PATH.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "benchmarks"))

from _scripts import run_scripts

if __name__ == "__main__":
    sys.exit(run_scripts(Path(__file__).parent, sys.argv[1:]))
