"""The MCMC engine beside published and MrBayes values, on the public data that reference.json describes.

    python verification/mcmc_reference.py [CHECK ...] [--seeds N]

ds       The marginal likelihoods of DS1 to DS4, within three combined standard errors.
lengths  Mean tree lengths of Marshall's simulations and of Kikihia, within a third of a posterior sd.
"""

import json
import math
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from _mcmc import run_checks

import bfexplorer as bf
from bfexplorer.studies.tree_length.bias import MARSHALL

KIKIHIA = {"model": "GTR+I+G8", "priors": bf.Priors(edge_rate=75)}
SIMULATED = {"model": MARSHALL.model, "priors": MARSHALL.priors, "link": MARSHALL.link}


def reference(folder: Path, section: str) -> dict:
    values = json.loads((folder / "reference.json").read_text())[section]
    return {key: value for key, value in values.items() if key != "about"}


def ds(folder: Path, seeds: int) -> Iterator[bool]:
    published = reference(folder, "published_marginal_likelihoods")
    for (name, (mean, sd)), seed in product(published.items(), range(1, seeds + 1)):
        genes = bf.read_genes(folder / "public" / "ds" / f"{name}.fasta")
        result = bf.compare(genes, model="JC", priors=bf.Priors(edge_rate=10), se=0.1, seed=seed, jobs=1)
        ours = result.evidence.genes[0].estimate
        print(f"{name}: ours {ours}; published {mean:.2f} ± {sd:.2f}", flush=True)
        yield abs(ours.log_ml - mean) < 3 * math.hypot(sd, ours.se)


def lengths(folder: Path, seeds: int) -> Iterator[bool]:
    for key, treatments in reference(folder, "tree_length").items():
        file, by, settings = (
            (key.split()[0], "codon", KIKIHIA) if "kikihia" in key else (key, "gene", SIMULATED)
        )
        genes = bf.read_genes(folder / file, by=by)
        for (name, theirs), seed in product(treatments.items(), range(1, seeds + 1)):
            result = bf.tree_lengths(genes, treatments=name, seed=seed, jobs=1, **settings)
            ours = result.treatments[name].tree_length
            print(
                f"{Path(file).stem}, {name}: ours {ours.mean:.3f} (sd {ours.sd:.3f}, ESS {ours.ess:.0f}); "
                f"MrBayes {theirs['mean']:.3f} (sd {theirs['sd']:.3f})",
                flush=True,
            )
            yield abs(ours.mean - theirs["mean"]) < theirs["sd"] / 3


if __name__ == "__main__":
    raise SystemExit(run_checks(__doc__, {ds: 1, lengths: 1}))
