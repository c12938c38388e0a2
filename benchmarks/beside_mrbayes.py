"""CPU time and error beside MrBayes, for the three models on ten genes of six taxa.

    python benchmarks/beside_mrbayes.py [CASE ...]

A case is a NEXUS file, or a preset and a seed such as figure1:2027. MrBayes (`mb` on the PATH) does twelve
stepping-stone runs of a million generations, which takes up to half an hour a case; its results are
kept in benchmarks/output, so delete that folder to time it again. We ask for 0.1 on every estimate.
"""

import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from _measuring import SHARED_DATA, watching

import bfexplorer as bf
from bfexplorer.data.exports.mrbayes import stepping_stone_file
from bfexplorer.inference.warmup import warm_up

SIX_LOW = SHARED_DATA / "simulated" / "six_low.nex"
CASES = ["figure1:2027", "figure1:2028", *[str(SIX_LOW)] * SIX_LOW.exists(), "as-printed:2027"]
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


def main() -> None:
    warm_up()
    for case in sys.argv[1:] or CASES:
        genes = genes_of(case)
        theirs, times = mrbayes(case, genes), []
        for seed in range(5):
            start = time.process_time()
            ours = bf.compare(genes, se=0.1, seed=seed, jobs=1).evidence.models
            times.append(time.process_time() - start)
        cpu, slow = statistics.mean(times), theirs["cpu"]
        print(f"{Path(case).name}: MrBayes {slow:.0f} s, ours {cpu:.2f} s, ratio {slow / cpu:.0f}")
        for name, estimate in ours.items():
            print(
                f"  {name:<13}{estimate}   MrBayes is off by {theirs[name] - estimate.log_ml:+.1f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
