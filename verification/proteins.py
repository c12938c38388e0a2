"""Protein genes: the reference values, whether their errors are true, and one engine against the other.

    python verification/proteins.py reference   each value under `protein`, over 100 seeds
    python verification/proteins.py errors      fresh genes on six taxa, over 30 seeds, against a long run
    python verification/proteins.py engines     importance sampling against MCMC, on eight taxa
    python verification/proteins.py fits        a posterior mode on 80 taxa, against IQ-TREE

The first needs ../shared/data, which is not part of the repository. Exits 1 if a check fails.
"""

import json
import math
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from _mcmc import DATA

import bfexplorer as bf
from bfexplorer.inference.estimates import Estimate, Precision
from bfexplorer.inference.importance.engine import ImportanceEngine
from bfexplorer.inference.importance.fits import Fits
from bfexplorer.inference.importance.target import Patterns
from bfexplorer.inference.mcmc.engine import SampledEngine
from bfexplorer.models.sharing import CONCATENATED, MODELS, SEPARATE
from bfexplorer.models.substitution import models_for
from bfexplorer.trees.newick import to_newick
from bfexplorer.trees.splits import unrooted

SE = 0.1


def estimates(
    genes: bf.GeneSet, model: str, se: float, seed: int, engine=ImportanceEngine, models=MODELS
) -> dict:
    chosen = engine(genes, model=models_for(model, genes.alphabets), priors=bf.Priors(), seed=seed)
    return dict(chosen.evidence(models, Precision(se)).models)


def simulated(model: str, taxa: int, sites: list[int], edge_rate: float) -> bf.GeneSet:
    alphabets = [each.alphabet for each in models_for(model).models]
    return bf.simulate_from_prior(
        CONCATENATED,
        taxa=taxa,
        sites=sites,
        model=model,
        alphabets=np.resize(alphabets, len(sites)).tolist(),
        priors=bf.Priors(edge_rate=edge_rate),
        seed=taxa,
    ).gene_set


def errors_are_true(name: str, runs: list[Estimate], long_run: Estimate) -> bool:
    """True errors hold 95% of runs. The limit is three binomial deviations below that."""
    log_ml, se = np.transpose([(each.log_ml, each.se) for each in runs])
    share = np.mean(np.abs(log_ml - long_run.log_ml) < 2 * np.hypot(se, long_run.se))
    print(
        f"  {name:<13}{long_run}; {share:.0%} within two errors; "
        f"bias {log_ml.mean() - long_run.log_ml:+.3f}, sd {log_ml.std():.3f}, mean se {se.mean():.3f}",
        flush=True,
    )
    return share >= 0.95 - 3 * math.sqrt(0.95 * 0.05 / len(runs))


def check_reference() -> bool:
    passed = []
    for case in json.loads((DATA / "reference.json").read_text())["protein"]:
        genes = bf.read_genes(DATA / case["file"])
        print(case["file"])
        for name, expected in case["values"].items():
            chosen, sharing = (genes.select(genes=[name]), SEPARATE) if name in genes.names else (genes, name)
            long_run, *runs = (
                estimates(chosen, case["model"], SE if seed else 0.01, seed, models=(sharing,))[sharing]
                for seed in range(101)
            )
            passed.append(errors_are_true(name, runs, long_run))
            passed.append(abs(long_run.log_ml - expected["log_ml"]) < expected["within"])
            print(f"{'':15}off the reference by {long_run.log_ml - expected['log_ml']:+.3f}")
    return all(passed)


def check_errors() -> bool:
    passed = []
    for model, sites, edge_rate in (
        ("WAG+F+I+G", [120, 60], 8),
        ("LG+G", [100, 50], 1),
        ("GTR+G,JTT+G", [300, 80], 15),
    ):
        genes = simulated(model, 6, sites, edge_rate)
        long_run, *runs = (estimates(genes, model, SE if seed else 0.02, seed) for seed in range(31))
        print(f"{model}, mean edge {1 / edge_rate:.2f}")
        passed += [errors_are_true(name, [run[name] for run in runs], long_run[name]) for name in MODELS]
    return all(passed)


def check_engines() -> bool:
    passed = []
    for model, sites in (("LG+G", [150, 80]), ("GTR+G,cpREV+F+I+G", [300, 100]), ("LG+C10+G", [80])):
        genes, models = simulated(model, 8, sites, 8), MODELS if len(sites) > 1 else (SEPARATE,)
        summed, sampled = (
            estimates(genes, model, SE, 1, each, models) for each in (ImportanceEngine, SampledEngine)
        )
        print(model)
        for name in models:
            gap = (summed[name].log_ml - sampled[name].log_ml) / math.hypot(summed[name].se, sampled[name].se)
            passed.append(abs(gap) < 3 and sampled[name].bound is None)
            print(f"  {name:<13}{summed[name]} and {sampled[name]}: {gap:+.1f} errors apart", flush=True)
    return all(passed)


def check_fits() -> bool:
    """The likelihood at the mode lies between that of the true edge lengths and the maximum."""
    passed = []
    for model in ("LG+G", "JC+G"):
        truth = bf.simulate_from_prior(
            SEPARATE, taxa=80, sites=[150], model=model, priors=bf.Priors(edge_rate=10), seed=1
        )
        genes, topology = truth.gene_set, unrooted(truth.truth[0].edges, 80)
        ours = Fits(Patterns.of(genes.genes[0]), models_for(model), bf.Priors()).log_likelihood(topology)
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "gene.fasta").write_text(bf.to_fasta(genes))
            Path(folder, "gene.tre").write_text(to_newick(truth.truth[0].edges, genes.taxa))
            command = f"iqtree2 -s gene.fasta -te gene.tre -m {model} -keep-ident -redo"
            outputs = [
                subprocess.check_output((command + fixed).split(), cwd=folder, text=True)
                for fixed in (" -blfix", "")
            ]
        low, high = (float(re.findall(r"BEST SCORE FOUND : (\S+)", output)[0]) for output in outputs)
        passed.append(low < ours < high)
        print(f"{model} on 80 taxa: {low:.2f} < {ours:.2f} < {high:.2f}", flush=True)
    return all(passed)


if __name__ == "__main__":
    checks = {
        "reference": check_reference,
        "errors": check_errors,
        "engines": check_engines,
        "fits": check_fits,
    }
    results = [checks[name]() for name in sys.argv[1:] or checks]
    sys.exit(not all(results))
