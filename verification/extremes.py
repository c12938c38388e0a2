"""Extreme but valid data: are the answers finite, and their errors true?

    python verification/extremes.py [KIND ...]

On five taxa, 20 seeds at an error of 0.1 are set beside a long run, and their mean beside the MCMC engine,
which shares no estimator with them. On nine, where only the MCMC engine runs, two seeds are compared.
"""

import math
import sys
from pathlib import Path

import numpy as np

import bfexplorer as bf
from bfexplorer.execution.plan import Plan
from bfexplorer.execution.runner import stream
from bfexplorer.inference.estimates import Precision
from bfexplorer.inference.mcmc.engine import SampledEngine
from bfexplorer.models.sharing import MODELS

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from extreme_genes import EXTREMES, extreme

SEEDS = 20


def in_errors(one, other) -> float:
    return abs(one.log_ml - other.log_ml) / math.hypot(one.se, other.se)


def check(genes: bf.GeneSet, larger: bf.GeneSet) -> dict:
    runs = [bf.compare(genes, se=0.1, seed=seed, jobs=1).evidence.models for seed in range(SEEDS)]
    long = bf.compare(genes, se=0.03, seed=SEEDS, jobs=1).evidence.models
    engine = SampledEngine(genes, model=bf.SubstitutionModel(), priors=bf.Priors(), seed=1)
    sampled = engine.evidence(MODELS, Precision(0.05)).models
    gaps = [np.mean([run[name].log_ml for run in runs]) - sampled[name].log_ml for name in MODELS]
    one, other = (bf.compare(larger, seed=seed, jobs=1).evidence.models for seed in (1, 2))
    return {
        "within two": np.mean([in_errors(run[name], long[name]) < 2 for run in runs for name in MODELS]),
        "gap": max(gaps, key=abs),
        "nine": max(in_errors(one[name], other[name]) for name in MODELS),
    }


if __name__ == "__main__":
    kinds = sys.argv[1:] or list(EXTREMES)
    data = [(extreme(kind), extreme(kind, taxa=9)) for kind in kinds]
    print("| Data | Within two errors | Largest gap to MCMC | Nine taxa: errors apart |\n|---|---|---|---|")
    holds = True
    for outcome in stream(Plan("extremes", {}, 1, len(kinds), lambda index, seed: check(*data[index]))):
        found = outcome.value
        row = outcome.error or f"{found['within two']:.0%} | {found['gap']:+.2f} | {found['nine']:.1f}"
        print(f"| {kinds[outcome.index]} | {row} |", flush=True)
        holds &= bool(found) and found["within two"] >= 0.85 and abs(found["gap"]) < 0.1 and found["nine"] < 3
    sys.exit(not holds)
