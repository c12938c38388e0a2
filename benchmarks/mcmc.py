"""The MCMC engine's speed, beside MrBayes (`mb` on the PATH). Times are CPU seconds on one core.

    python benchmarks/mcmc.py [ess] [ds1] [compare] [scaling] [--folder DATA]

ess      Effective samples of tree length a second: Kikihia by codon position, GTR+I+G8, rate multipliers.
ds1      Time, and distance from DS1's published marginal likelihood, over several seeds.
compare  Kikihia's four genes under all three models, to an error of 0.5.
scaling  Time and memory of a sweep, as sites and taxa double. A sweep makes about 6 proposals a taxon.
"""

import argparse
import re
import subprocess
import tempfile
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from _measuring import SHARED_DATA, watching

import bfexplorer as bf
from bfexplorer.data.exports.mrbayes import mrbayes_file, part_commands, stepping_stone_file
from bfexplorer.data.exports.writing import with_plain_names
from bfexplorer.inference.mcmc.diagnostics import effective_size
from bfexplorer.inference.mcmc.sampler import Sampler, load_kernels
from bfexplorer.inference.mcmc.target import Target
from bfexplorer.models.sharing import MULTIPLIERS

DS1 = -7108.42  # MrBayes's stepping-stone mean, as the variational inference literature reprints it
KIKIHIA = Path("public", "kikihia", "marshall.nex")


def timed(function: Callable[..., Any], *args: Any, **kwargs: Any) -> tuple[Any, float]:
    """A function's value, and the CPU seconds of this process and its finished children."""
    with watching() as usage:
        value = function(*args, **kwargs)
    return value, usage.cpu


def mrbayes(text: str) -> tuple[str, pd.DataFrame]:
    """What MrBayes prints, and its parameter samples."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "run.nex").write_text(text)
        output = subprocess.check_output(["mb", "run.nex"], cwd=folder, stdin=subprocess.DEVNULL, text=True)
        return output, pd.read_csv(next(Path(folder).glob("*.p")), sep="\t", skiprows=1, comment="[")


def stepping_stone(genes: bf.GeneSet, **settings: Any) -> float:
    """MrBayes's log marginal likelihood, from one run."""
    output, _ = mrbayes(stepping_stone_file(genes, runs=1, **settings))
    return float(re.findall(r"^\s+1\s+(-\d+\.\d+)\s*$", output, re.MULTILINE)[-1])


def ess(arguments: argparse.Namespace) -> None:
    """MrBayes runs one unheated chain and drops a quarter, which is its cheapest way to effective samples."""
    genes = with_plain_names(bf.read_genes(arguments.folder / KIKIHIA, by="codon"))
    model, priors = bf.SubstitutionModel.parse("GTR+I+G8"), bf.Priors(edge_rate=75)
    ours, seconds = timed(bf.sample_posterior, genes, model=model, priors=priors, seed=1, jobs=1)
    rate = ours.tree_length.ess / seconds
    print(
        f"ours: mean {ours.tree_length.mean:.3f}, ESS {ours.tree_length.ess:.0f} in {seconds:.0f} s",
        flush=True,
    )
    run = f"mcmc ngen={arguments.generations // 5} nruns=1 nchains=1 samplefreq=100 printfreq=100000;"
    commands = ["set seed=1 swapseed=1;", *part_commands(genes, MULTIPLIERS, model, priors), run]
    (_, table), seconds = timed(mrbayes, mrbayes_file(genes, commands))
    lengths = table["TL{all}"].to_numpy()[len(table) // 4 :]
    size = effective_size(lengths[None])
    print(f"MrBayes: mean {lengths.mean():.3f}, ESS {size:.0f} in {seconds:.0f} s")
    print(f"ESS a second: {rate:.1f} against {size / seconds:.2f}, ratio {rate * seconds / size:.1f}")


def ds1(arguments: argparse.Namespace) -> None:
    genes = bf.read_genes(arguments.folder / "public" / "ds" / "DS1.fasta")
    settings = {"model": "JC", "priors": bf.Priors(edge_rate=10)}
    for seed in range(6):  # two standard errors are the 0.3 to be reached
        run, seconds = timed(bf.compare, genes, se=0.15, seed=seed, jobs=1, **settings)
        print(
            f"ours: off by {run.evidence.genes[0].estimate.log_ml - DS1:+.2f} in {seconds:.1f} s", flush=True
        )
    for seed in range(1, arguments.runs + 1):
        log_ml, seconds = timed(
            stepping_stone, genes, generations=arguments.generations, seed=seed, **settings
        )
        print(
            f"MrBayes, {arguments.generations:,} generations: off by {log_ml - DS1:+.2f} in {seconds:.0f} s",
            flush=True,
        )


def compare(arguments: argparse.Namespace) -> None:
    result, seconds = timed(bf.compare, bf.read_genes(arguments.folder / KIKIHIA), se=0.5, seed=1, jobs=1)
    print(
        *(f"{name} {estimate}" for name, estimate in result.evidence.models.items()),
        f"{seconds:.0f} s",
        sep="; ",
    )


def scaling(arguments: argparse.Namespace) -> None:
    print("| Taxa | Sites | Patterns | ms a sweep | MB |\n|---|---|---|---|---|")
    for taxa, sites in [(8, 1000), (16, 1000), (32, 1000), (64, 1000), (32, 2000), (32, 4000), (32, 8000)]:
        priors = bf.Priors(edge_rate=2, shape_rate=0.01)  # long edges, so that most sites are distinct
        genes = bf.simulate_from_prior(
            "hetero", taxa=taxa, sites=[sites], priors=priors, seed=1
        ).gene_set.genes
        tracemalloc.start()
        sampler = Sampler(Target(genes, bf.SubstitutionModel(), priors), seed=(1,), chains=1)
        sampler.run_round()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        sweeps = sampler.started().round_end - sampler.started().sweeps
        patterns, seconds = len(genes[0].patterns()[1]), timed(sampler.run_round)[1]
        print(
            f"| {taxa} | {sites} | {patterns} | {1000 * seconds / sweeps:.1f} | {peak / 1e6:.1f} |",
            flush=True,
        )


def main() -> None:
    parts = {part.__name__: part for part in (ess, ds1, compare, scaling)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--folder", type=Path, default=SHARED_DATA, help="holds public/kikihia and public/ds")
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--generations", type=int, default=1_000_000, help="on DS1; Kikihia has a fifth")
    parser.add_argument("--runs", type=int, default=1, help="of MrBayes on DS1")
    arguments = parser.parse_args()
    load_kernels()
    effective_size(np.arange(20.0)[None])  # imports ArviZ, which is not to be timed
    for name in arguments.parts:
        print(f"\n## {name}", flush=True)
        parts[name](arguments)


if __name__ == "__main__":
    main()
