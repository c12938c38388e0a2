"""Input past each stated limit, in a fresh process with 2 GB of address space. It exits with 1 unless all are
refused within seconds, by a message that states the limit.

    python benchmarks/limits.py [CASE ...]
"""

import gzip
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from _files import RNG, dna, fasta, gzip_bomb, nexus, text, zip_of_genes
from _measuring import MEMORY_CAP, print_row, run_command

PATIENCE = 20  # CPU seconds, so that a busy machine fails nothing
MATRIX = "".join(nexus(4, 1, 3000))
QUARTET = "((a,b),c,d);\n"


def folder_of(count: int, content: Callable[[int], str]) -> Callable[[Path], None]:
    def write(path: Path) -> None:
        path.mkdir()
        for number in range(count):
            (path / f"file{number}").write_text(content(number))

    return write


def with_sets(*commands: str) -> Callable[[Path], None]:
    return text(lambda: [MATRIX, "begin sets;\n", *commands, "end;"])


def sparse_gene(number: int) -> str:
    """A few long sequences in most files, and thousands of short ones in the first."""
    return "".join(fasta(4, 1000) if number else fasta(9000, 4))


def nested_archive(path: Path) -> None:
    data = MATRIX.encode()
    for _ in range(4):
        data = gzip.compress(data)
    path.write_bytes(data)


def random_trees(count: int, taxa: int) -> Iterator[str]:
    """Ladders, whose clades seldom recur."""
    for _ in range(count):
        first, *others = RNG.permutation(taxa).tolist()
        yield f"{'(' * len(others)}t{first}{''.join(f',t{tip})' for tip in others)};\n"


def distinct_sites(taxa: int, sites: int) -> Iterator[str]:
    return (f">t{taxon}\n{dna(sites, period=sites)}\n" for taxon in range(taxa))


GRID = f"[grid]\nsites = {list(range(1, 102))}\ngenes = {list(range(2, 102))}\n"

# The command, in which INPUT stands for what is written; how to write that; and the limit in the message.
CASES = {
    "bytes": ("inspect INPUT", text(fasta, 220, 10**6), "200 MB"),
    "bytes, unpacked": ("inspect INPUT", gzip_bomb, "200 MB"),
    "files": ("inspect INPUT", folder_of(25_001, lambda _: ""), "25,000"),
    "genes": ("inspect INPUT", partial(zip_of_genes, 5001, 100), "5,000"),
    "taxa": ("inspect INPUT", text(lambda: (f">t{taxon}\n{dna(4)}\n" for taxon in range(10**5))), "10,000"),
    "cells": ("inspect INPUT", folder_of(50, sparse_gene), "400,000,000"),
    "site sets": ("inspect INPUT", with_sets(*(f"charset s{n} = 1-9;" for n in range(25_001))), "25,000"),
    "ranges": ("inspect INPUT", with_sets(f"charset many = {'1 ' * 1_000_001};"), "1,000,000"),
    "commands": ("inspect INPUT", with_sets("title x;" * 100_001), "100,000"),
    "words": ("inspect INPUT", with_sets(f"charset many = {'1 ' * 2_000_001};"), "2,000,000"),
    "nested archives": ("inspect INPUT", nested_archive, "limit of 3"),
    "nested comments": ("inspect INPUT", with_sets("title " + "[" * 21 + "]" * 21 + ";"), "limit of 20"),
    "nested sets": (
        "inspect INPUT",
        with_sets(*(f"charset s{n} = s{n + 1};" for n in range(22)), "charset s22 = 1-9;"),
        "limit of 20",
    ),
    "tree samples": ("dissonance INPUT", folder_of(5001, lambda _: QUARTET), "5,000"),
    "trees": ("dissonance INPUT", text(lambda: [QUARTET * 2_000_001]), "2,000,000"),
    "taxa in a tree": ("dissonance INPUT", text(random_trees, 1, 1001), "1,000"),
    "ways to divide clades": ("dissonance INPUT --skip 0", text(random_trees, 25_000, 100), "1,500,000"),
    "taxa to compare": ("compare INPUT", text(fasta, 65, 100), "64"),
    "taxa to sample": ("sample INPUT", text(fasta, 65, 100), "64"),
    "genes to pair": ("pairs INPUT", text(nexus, 4, 2001, 100), "2000"),
    "the sampler's memory": ("sample INPUT", text(distinct_sites, 64, 250_000), "2 GB"),
    "the same, in compare": ("compare INPUT", text(distinct_sites, 64, 250_000), "2 GB"),
    "replicates": ("simulate --replicates 10000001", None, "10,000,000"),
    "dissonance replicates": (
        "calibrate INPUT --dissonance --replicates 10001",
        text(nexus, 4, 2, 9),
        "10,000",
    ),
    "grid points": ("sweep INPUT", text(lambda: [GRID]), "10,000"),
    "a sweep's spec": ("sweep INPUT", text(lambda: ["#" * 1_000_001]), "1,000,000"),
    "simulated taxa": ("simulate --taxa 65", None, "64"),
    "simulated genes": ("simulate --genes 5001", None, "5,000"),
    "simulated sites": ("simulate --sites 1000001", None, "1,000,000"),
    "simulated bases": ("simulate --genes 5000 --sites 1000000", None, "200,000,000"),
    "calibrated bases": ("calibrate --sites 5000x1000000", None, "200,000,000"),
    "rate categories": ("simulate --model GTR+G33", None, "32"),
}


def refused(name: str) -> bool:
    command, write, limit = CASES[name]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input")
        if write:
            write(path)
        words = [path if word == "INPUT" else word for word in command.split()]
        usage, code, message = run_command(*words, memory_cap=MEMORY_CAP)
    holds = code == 2 and limit in message and usage.cpu < PATIENCE
    print_row(name, usage, "yes" if holds else f"NO: exit {code}, {message}")
    return holds


if __name__ == "__main__":
    print_row("Limit on", "Wall s / CPU s / MB", "Refused", header=True)
    outcomes = [refused(name) for name in sys.argv[1:] or CASES]
    sys.exit(not all(outcomes))
