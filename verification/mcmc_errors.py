"""Are the MCMC engine's errors true? Its estimates of all three models, beside the importance engine's.

    python verification/mcmc_errors.py [CHECK ...] [--seeds N]

hard    Genes in conflict, two peaks, long tails, and eight taxa, each over several seeds.
prior   Long genes drawn from the prior, so mostly saturated: a new data set for each seed.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

from _mcmc import errors_are_true, run_checks

import bfexplorer as bf
from bfexplorer.inference.estimates import Precision
from bfexplorer.inference.importance.engine import ImportanceEngine
from bfexplorer.inference.mcmc.engine import SampledEngine
from bfexplorer.models.sharing import MODELS

FILES = Path(__file__).parents[1] / "tests" / "data"
EIGHT = bf.SimulationSettings(taxa=8, genes=2, sites=200, height=0.1, theta_ratio=0.5)
DEFAULTS = {"model": bf.SubstitutionModel(), "priors": bf.Priors()}


def beside_exact(cases: Iterable[tuple[bf.GeneSet, dict]], seeds: int) -> Iterator[bool]:
    pairs = {model: [] for model in MODELS}
    for place, (genes, changes) in enumerate(cases):
        settings = DEFAULTS | changes
        exact = ImportanceEngine(genes, seed=0, **settings).evidence(MODELS, Precision(0.05)).models
        for seed in range(place * seeds, (place + 1) * seeds):
            ours = SampledEngine(genes, seed=seed, **settings).evidence(MODELS, Precision(0.5)).models
            for model, found in pairs.items():
                found.append((ours[model], exact[model]))
    for model, found in pairs.items():
        yield errors_are_true(model, found)


def hard(_folder: Path, seeds: int) -> Iterator[bool]:
    unusual = bf.Priors(edge_rate=10, multiplier_concentration=4)
    cases = [
        (bf.read_genes(FILES / "four_hard.nex"), {}),
        (bf.read_genes(FILES / "six_three.nex"), {}),
        (
            bf.simulate_conflict(300, seed=1),
            {"model": bf.SubstitutionModel.parse("HKY+I"), "priors": unusual},
        ),
        (bf.simulate_conflict(300, seed=12), {}),
        (bf.simulate_genes(EIGHT, seed=1).gene_set, {"model": bf.SubstitutionModel.parse("HKY+G")}),
    ]
    return beside_exact(cases, seeds)


def prior(_folder: Path, seeds: int) -> Iterator[bool]:
    """The first has most of CONCATENATED's mass in a mode of very long trees."""
    drawn = (
        bf.simulate_from_prior("hetero", taxa=4, sites=[2259, 2205], seed=7055 + seed, **DEFAULTS)
        for seed in range(seeds)
    )
    return beside_exact(((each.gene_set, {}) for each in drawn), 1)


if __name__ == "__main__":
    raise SystemExit(run_checks(__doc__, {hard: 6, prior: 20}))
