"""CPU time and error beside MrBayes, for the three models on ten genes of six taxa.

    python benchmarks/beside_mrbayes.py [CASE ...]

A case is a NEXUS file, or a preset and a seed such as figure1:2027. MrBayes (`mb` on the PATH) does twelve
stepping-stone runs of a million generations, which takes up to half an hour a case; its results are
kept in benchmarks/output, so delete that folder to time it again. We ask for 0.1 on every estimate.
Our time is that of the three marginal likelihoods, as a replicate of `simulate` has them, and then that of
`compare`, which also gives a verdict. Without cases, it ends with the times of 20 `as-printed` replicates.
"""

import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from _measuring import print_row, watching
from threadpoolctl import threadpool_limits

import bfexplorer as bf
from bfexplorer.data.exports.mrbayes import stepping_stone_file
from bfexplorer.inference.estimates import Evidence, Precision
from bfexplorer.inference.warmup import warm_up
from bfexplorer.models.sharing import MODELS
from bfexplorer.studies.analysis import Analysis

CASES = ["figure1:2027", "figure1:2028", "as-printed:2027", "as-printed:6"]  # the last is the slowest of 20
OUTPUT = Path(__file__).parent / "output"


def genes_of(case: str) -> bf.GeneSet:
    if Path(case).exists():
        return bf.read_genes(case)
    preset, seed = case.split(":")
    return bf.simulate_genes(preset, seed=int(seed)).gene_set


def mrbayes_run(genes: bf.GeneSet, sharing: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "run.nex").write_text(stepping_stone_file(genes, sharing=sharing, runs=1, seed=1))
        output = subprocess.check_output(["mb", "run.nex"], cwd=folder, stdin=subprocess.DEVNULL, text=True)
    return float(re.findall(r"^\s+1\s+(-\d+\.\d+)\s*$", output, re.MULTILINE)[-1])


def mrbayes(case: str, genes: bf.GeneSet) -> dict[str, float]:
    saved = OUTPUT / f"mrbayes-{Path(case).stem.replace(':', '-')}.json"
    if not saved.exists():
        with watching() as usage:
            found = {sharing: mrbayes_run(genes, sharing) for sharing in ("concatenated", "hetero")}
            found["separate"] = sum(
                mrbayes_run(genes.select(genes=[name]), "separate") for name in genes.names
            )
        OUTPUT.mkdir(exist_ok=True)
        saved.write_text(json.dumps(found | {"cpu": usage.cpu}))
    return json.loads(saved.read_text())


def marginal_likelihoods(genes: bf.GeneSet, seed: int) -> Evidence:
    return Analysis().engine(genes, seed).evidence(MODELS, Precision(0.1))


def with_verdict(genes: bf.GeneSet, seed: int) -> bf.Comparison:
    return bf.compare(genes, se=0.1, seed=seed, jobs=1)


def cpu_seconds(analyse: Callable[[bf.GeneSet, int], object], genes: bf.GeneSet, seeds: int = 5) -> float:
    start = time.process_time()
    for seed in range(seeds):
        analyse(genes, seed)
    return (time.process_time() - start) / seeds


def main() -> None:
    warm_up()
    with_verdict(genes_of("figure1:1"), 1)
    columns = ["MrBayes", "Ours", "Ratio", "With the verdict", "Ratio", "MrBayes is off by", "Our errors"]
    print_row("Data", *columns, header=True)
    for case in sys.argv[1:] or CASES:
        genes = genes_of(case)
        theirs, ours = mrbayes(case, genes), marginal_likelihoods(genes, 0).models
        times = [cpu_seconds(each, genes) for each in (marginal_likelihoods, with_verdict)]
        print_row(
            Path(case).name,
            f"{theirs['cpu']:.0f} s",
            *(f"{cpu:.3f} s | {theirs['cpu'] / cpu:.0f}" for cpu in times),
            ", ".join(f"{theirs[name] - each.log_ml:+.1f}" for name, each in ours.items()),
            ", ".join(f"{each.se:.2f}" for each in ours.values()),
        )
    if not sys.argv[1:]:
        times = [cpu_seconds(marginal_likelihoods, genes_of(f"as-printed:{n}"), 1) for n in range(1, 21)]
        print(
            f"\nas-printed, seeds 1 to 20: median {statistics.median(times):.2f} s;",
            *(f"{t:.1f}" for t in times),
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
