"""CPU time and peak memory of reading, at and past the stated limits: python benchmarks/reading.py [CASE ...]

Each case is written to a temporary folder and read by `bfexplorer` in a fresh process with 2 GB of address
space. That cap needs Linux.
"""

import gzip
import os
import resource
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

MEMORY_CAP = 2 * 10**9
RNG = np.random.default_rng(1)


def dna(sites: int) -> str:
    block = "".join(RNG.choice(list("ACGT"), min(sites, 1009)))
    return (block * (sites // len(block) + 1))[:sites]


def fasta(taxa: int, sites: int, prefix: str = "taxon") -> Iterator[str]:
    for taxon in range(taxa):
        yield f">{prefix}{taxon}\n"
        sequence = dna(sites)
        yield from (sequence[start : start + 80] + "\n" for start in range(0, sites, 80))


def nexus(taxa: int, genes: int, sites: int, prefix: str = "taxon") -> Iterator[str]:
    yield f"#NEXUS\nbegin data; dimensions ntax={taxa} nchar={genes * sites}; matrix [a comment]\n"
    yield from (f"'{prefix}{taxon}' {dna(genes * sites)}\n" for taxon in range(taxa))
    yield "; end; begin sets;\n"
    yield from (f"charset g{gene} = {gene * sites + 1}-{(gene + 1) * sites};\n" for gene in range(genes))
    yield "end;\n"


def interleaved_phylip(taxa: int, sites: int) -> Iterator[str]:
    yield f"{taxa} {sites}\n"
    yield from (f"taxon{taxon} {dna(100)}\n" for taxon in range(taxa))
    yield from [(dna(100) + "\n") * taxa] * (sites // 100 - 1)


def trees(count: int, taxa: int, distinct: int) -> Iterator[str]:
    """Trees of MrBayes's form, among `distinct` topologies that differ by swaps of neighbouring taxa."""
    yield f"#NEXUS\nbegin trees; translate {', '.join(f'{tip} taxon{tip}' for tip in range(1, taxa + 1))};\n"
    for number in range(count):
        tips = list(range(1, taxa + 1))
        for place in range(min(20, taxa - 3)):
            if (number % distinct) >> place & 1:
                tips[place + 1], tips[place + 2] = tips[place + 2], tips[place + 1]
        edge = f":{RNG.random():.6e}"
        ladder = "".join(f",{tip}{edge}){edge}" for tip in tips[1:])
        yield f"tree gen.{number} = [&U] {'(' * (taxa - 1)}{tips[0]}{edge}{ladder};\n"


def text_file(make: Callable[[], Iterable[str]], path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(make())


def zip_of_genes(genes: int, sites: int, path: Path) -> None:
    text = "".join(fasta(8, sites))
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for gene in range(genes):
            archive.writestr(f"gene{gene}.fasta", text)


def gzip_bomb(path: Path) -> None:
    path.write_bytes(gzip.compress(b"A" * 2**24) * 256)


def text(make: Callable[..., Iterable[str]], *arguments: object) -> Callable[[Path], None]:
    return partial(text_file, partial(make, *arguments))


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
    "refuse-220MB": ("inspect", text(fasta, 220, 10**6)),
    "refuse-5001-genes": ("inspect", partial(zip_of_genes, 5001, 100)),
    "refuse-million-taxa": ("inspect", text(lambda: (f">t{taxon}\nACGT\n" for taxon in range(10**6)))),
    "refuse-4GB-gzip": ("inspect", gzip_bomb),
}


def measure(command: str, path: Path) -> str:
    process = subprocess.Popen(
        [sys.executable, "-m", "bfexplorer", command, str(path), "--json"],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP)),
    )
    _, status, usage = os.wait4(process.pid, 0)
    outcome = {0: "read", 2: "refused"}.get(os.waitstatus_to_exitcode(status), "FAILED")
    return f"{outcome:8} {usage.ru_utime + usage.ru_stime:5.1f} s {usage.ru_maxrss / 1024:6.0f} MB"


if __name__ == "__main__":
    for name in sys.argv[1:] or CASES:
        command, write = CASES[name]
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder, "input"))
            print(f"{name:38} {measure(command, Path(folder, 'input'))}", flush=True)
