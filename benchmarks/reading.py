"""Reading input at the stated limits, each time in a fresh process with 2 GB of address space. It exits with
1 unless all of it is read.

    python benchmarks/reading.py [CASE ...]
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

from _files import fasta, interleaved_phylip, nexus, text, trees, zip_of_genes
from _measuring import MEMORY_CAP, print_row, run_command

CASES = {
    "million-sites": ("inspect", text(fasta, 8, 10**6)),
    "nexus-500-genes-20MB": ("inspect", text(nexus, 40, 500, 1000)),
    "nexus-5000-genes-200MB": ("inspect", text(nexus, 40, 5000, 1000)),
    "nexus-200MB-chinese-names": ("inspect", text(nexus, 4, 1, 50 * 10**6, "物种")),
    "fasta-200MB": ("inspect", text(fasta, 200, 10**6)),
    "phylip-200MB": ("inspect", text(interleaved_phylip, 20, 10**7)),
    "zip-5000-genes-200MB": ("inspect", partial(zip_of_genes, 5000, 5000)),
    "trees-100000-x-8-taxa": ("dissonance", text(trees, 10**5, 8, 32)),
    "trees-100000-x-32-taxa": ("dissonance", text(trees, 10**5, 32, 1000)),
    "trees-100000-x-32-taxa-all-distinct": ("dissonance", text(trees, 10**5, 32, 10**5)),
}


def is_read(name: str) -> bool:
    command, write = CASES[name]
    with tempfile.TemporaryDirectory() as folder:
        write(path := Path(folder, "input"))
        usage, code, message = run_command(command, path, "--json", memory_cap=MEMORY_CAP)
    print_row(name, f"FAILED: exit {code}, {message}" if code else usage)
    return not code


if __name__ == "__main__":
    print_row("Input", "Wall s / CPU s / MB", header=True)
    outcomes = [is_read(name) for name in sys.argv[1:] or CASES]
    sys.exit(not all(outcomes))
