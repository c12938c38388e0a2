"""Large input files, written a piece at a time."""

import gzip
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

RNG = np.random.default_rng(1)


def dna(sites: int, period: int = 1009) -> str:
    block = np.frombuffer(b"ACGT", np.uint8)[RNG.integers(4, size=min(sites, period))].tobytes().decode()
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


def zip_of_genes(genes: int, sites: int, path: Path) -> None:
    text = "".join(fasta(8, sites))
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for gene in range(genes):
            archive.writestr(f"gene{gene}.fasta", text)


def gzip_bomb(path: Path) -> None:
    path.write_bytes(gzip.compress(b"A" * 2**24) * 256)


def text(make: Callable[..., Iterable[str]], *arguments: object) -> Callable[[Path], None]:
    def write(path: Path) -> None:
        with path.open("w", encoding="utf-8") as file:
            file.writelines(make(*arguments))

    return write
