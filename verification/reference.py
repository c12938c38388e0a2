"""Every marginal likelihood in the reference data, and whether our standard errors are true.

    python verification/reference.py values    each value, information and dissonance, once
    python verification/reference.py errors    100 seeds on each of four files

Needs ../shared/data, which is not part of the repository. Exits 1 if a check fails.
"""

import json
import sys
from pathlib import Path

import numpy as np

import bfexplorer as bf
from bfexplorer.execution.plan import Plan
from bfexplorer.execution.runner import run

DATA = Path(__file__).parents[2] / "shared" / "data"
REPEATED = ("four_hard.nex", "four_pair.nex", "six_three.nex", "twogenes.nex")
SEEDS = 100


def estimates(case: dict, se: float, seed: int, jobs: int | None = None) -> tuple[bf.Comparison, dict]:
    result = bf.compare(
        bf.read_genes(DATA / case["file"], genes=case.get("genes")), se=se, seed=seed, jobs=jobs
    )
    return result, dict(result.evidence.models) | {gene.name: gene.estimate for gene in result.evidence.genes}


def check_values(cases: list[dict]) -> bool:
    passed = []
    for case in cases:
        result, found = estimates(case, 0.02 if "information" in case else 0.1, seed=1)
        print(case["file"], *case.get("genes", ()))
        for name, expected in case["values"].items():
            gap = found[name].log_ml - expected["log_ml"]
            passed.append(abs(gap) < expected["within"] + 3 * found[name].se)
            print(f"  {name:<13}{found[name]}  off by {gap:+.2f} ", "ok" if passed[-1] else "FAILS")
        if "information" in case:
            information = np.array([gene.posterior.information for gene in result.evidence.genes])
            gaps = (
                np.abs(information - case["information"]).max(),
                abs(result.dissonance - case["dissonance"]),
            )
            passed.append(gaps[0] < 1.5 and gaps[1] < 0.02)
            print(
                f"  information off by {gaps[0]:.2f}, dissonance by {gaps[1]:.3f}",
                "ok" if passed[-1] else "FAILS",
            )
    return all(passed)


def check_errors(cases: list[dict]) -> bool:
    passed = []
    for case in (case for case in cases if Path(case["file"]).name in REPEATED):

        def one_seed(index: int, seed: int, case: dict = case) -> dict:
            return {name: [each.log_ml, each.se] for name, each in estimates(case, 0.1, seed, 1)[1].items()}

        runs = [outcome.value for outcome in run(Plan("errors", {}, 1, SEEDS, one_seed))]
        long_run = estimates(case, 0.008, seed=0)[1]
        print(f"{case['file']}: share within two errors of the reference, and of our own long run")
        for name, expected in case["values"].items():
            log_ml, se = np.transpose([each[name] for each in runs])
            share = np.mean(np.abs(log_ml - expected["log_ml"]) < 2 * se + expected["within"])
            strict = np.mean(np.abs(log_ml - long_run[name].log_ml) < 2 * np.hypot(se, long_run[name].se))
            passed.append(share >= 0.9)
            print(f"  {name:<13}{share:4.0%} {strict:4.0%}   sd {log_ml.std():.3f}, mean se {se.mean():.3f}")
    return all(passed)


if __name__ == "__main__":
    every_case = json.loads((DATA / "reference.json").read_text())["marginal_likelihoods"]
    checks = {"values": check_values, "errors": check_errors}
    results = [checks[name](every_case) for name in sys.argv[1:] or checks]
    sys.exit(not all(results))
