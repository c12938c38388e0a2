"""The MCMC engine beside published and MrBayes values, on the public data that reference.json describes.

    python verification/mcmc_reference.py DATA_FOLDER [ds] [lengths] [kikihia] [--seeds 1]

Tree lengths must lie within a third of a posterior sd, and DS1 to DS4 within three combined standard errors.
"""

import argparse
import json
import math
import time
from pathlib import Path

import bfexplorer as bf
from bfexplorer.inference.mcmc.sampler import load_kernels
from bfexplorer.studies.tree_length.bias import MARSHALL

KIKIHIA = {"model": "GTR+I+G8", "priors": bf.Priors(edge_rate=75)}
SIMULATED = {"model": MARSHALL.model, "priors": MARSHALL.priors, "link": MARSHALL.link}


def report(what: str, ours: str, theirs: str, holds: bool, seconds: float) -> bool:
    print(f"| {what} | {ours} | {theirs} | {'yes' if holds else 'NO'} | {seconds:.1f} |", flush=True)
    return holds


def check_ds(folder: Path, reference: dict, seed: int) -> list[bool]:
    found = []
    for name in ("DS1", "DS2", "DS3", "DS4"):
        mean, sd = reference["published_marginal_likelihoods"][name]
        genes, started = bf.read_genes(folder / "public" / "ds" / f"{name}.fasta"), time.process_time()
        result = bf.compare(genes, model="JC", priors=bf.Priors(edge_rate=10), se=0.1, seed=seed, jobs=1)
        ours = result.evidence.genes[0].estimate
        holds = abs(ours.log_ml - mean) < 3 * math.hypot(sd, ours.se)
        found.append(report(name, str(ours), f"{mean:.2f} ± {sd:.2f}", holds, time.process_time() - started))
    return found


def check_lengths(folder: Path, reference: dict, seed: int, kikihia: bool) -> list[bool]:
    found = []
    for key, treatments in reference["tree_length"].items():
        if key == "about" or ("kikihia" in key) != kikihia:
            continue
        genes = bf.read_genes(folder / key.split()[0], by="codon" if kikihia else "gene")
        for name, theirs in treatments.items():
            started = time.process_time()
            result = bf.tree_lengths(
                genes, treatments=name, seed=seed, jobs=1, **KIKIHIA if kikihia else SIMULATED
            )
            ours = result.treatments[name].tree_length
            found.append(
                report(
                    f"{Path(key).stem}, {name}",
                    f"{ours.mean:.3f} (sd {ours.sd:.3f}, ESS {ours.ess:.0f})",
                    f"{theirs['mean']:.3f} (sd {theirs['sd']:.3f})",
                    abs(ours.mean - theirs["mean"]) < theirs["sd"] / 3,
                    time.process_time() - started,
                )
            )
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds reference.json, public/ and simulated/")
    parser.add_argument("checks", nargs="*", default=["ds", "lengths", "kikihia"])
    parser.add_argument("--seeds", type=int, default=1)
    arguments = parser.parse_args()
    reference = json.loads((arguments.folder / "reference.json").read_text())
    load_kernels()
    print("| Check | Ours | Reference | Holds | CPU s |\n|---|---|---|---|---|")
    found = []
    for check in arguments.checks:
        for seed in range(1, arguments.seeds + 1):
            if check == "ds":
                found += check_ds(arguments.folder, reference, seed)
            else:
                found += check_lengths(arguments.folder, reference, seed, kikihia=check == "kikihia")
    return int(not all(found))


if __name__ == "__main__":
    raise SystemExit(main())
