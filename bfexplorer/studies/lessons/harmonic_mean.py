"""Why the harmonic mean of posterior likelihoods (Newton & Raftery 1994) fails. A lesson, never a result."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from bfexplorer.checks import checked_count
from bfexplorer.data.genes import GeneSet
from bfexplorer.errors import InputError
from bfexplorer.execution.plan import choose_seed, replicate_seed
from bfexplorer.inference.estimates import Estimate
from bfexplorer.models.priors import Priors
from bfexplorer.models.sharing import SEPARATE
from bfexplorer.models.substitution import SubstitutionModel, models_for
from bfexplorer.progress import part_of_the_work
from bfexplorer.results import Result
from bfexplorer.studies.genes.combinability import compare
from bfexplorer.studies.tree_length.edge_prior import parse_edge_rates
from bfexplorer.studies.tree_length.posterior import ESS, sample_posterior

if TYPE_CHECKING:
    import pandas as pd

EDGE_RATES = (10.0, 1.0, 0.1)
MAX_RUNS = 100


@dataclass(frozen=True, repr=False)
class HarmonicMeans(Result):
    """By the rate of the exponential edge prior: the log marginal likelihood, and each run's false one."""

    marginal: Mapping[float, Estimate]
    harmonic: Mapping[float, tuple[float, ...]]
    model: str
    seed: int
    simulated: bool = False

    def verdict(self) -> str:
        rows = self._rows()
        tight, diffuse = rows[0], rows[-1]
        errors = [row["overshoot"] for row in rows]
        return (
            f"The harmonic mean is not a result: on average it is off by {min(errors):+.1f} to "
            f"{max(errors):+.1f} log units, and runs under one prior differ by up to "
            f"{max(row['spread'] for row in rows):.1f}. As the prior's mean edge goes from "
            f"{1 / tight['edge_rate']:.3g} to {1 / diffuse['edge_rate']:.3g}, the log marginal likelihood "
            f"changes by {diffuse['log_ml'] - tight['log_ml']:+.1f}, and the harmonic mean by "
            f"{diffuse['harmonic_mean'] - tight['harmonic_mean']:+.1f}."
        )

    def summary(self) -> str:
        return f"{'Simulated data. ' * self.simulated}{self.verdict()} ({self.model}, seed {self.seed}.)"

    def to_frame(self) -> "pd.DataFrame":
        """One row for each prior. `spread` is the highest run less the lowest."""
        import pandas as pd

        return pd.DataFrame(self._rows())

    def to_dict(self) -> dict[str, Any]:
        priors = [row | {"runs": list(self.harmonic[row["edge_rate"]])} for row in self._rows()]
        return {"priors": priors, "verdict": self.verdict(), "simulated": self.simulated, "seed": self.seed}

    def _rows(self) -> list[dict[str, Any]]:
        return [
            {
                "edge_rate": rate,
                **self.marginal[rate].to_dict(),
                "harmonic_mean": float(np.mean(runs)),
                "overshoot": float(np.mean(runs)) - self.marginal[rate].log_ml,
                "spread": float(np.ptp(runs)),
            }
            for rate, runs in self.harmonic.items()
        ]


def log_harmonic_mean(log_likelihoods: ArrayLike) -> float:
    return math.log(np.size(log_likelihoods)) - float(logsumexp(np.negative(log_likelihoods)))


def try_harmonic_mean(
    gene_set: GeneSet,
    *,
    edge_rates: str | Sequence[float] = EDGE_RATES,
    runs: int = 5,
    model: str | SubstitutionModel | None = None,
    priors: Priors = Priors(),
    ess: float = ESS,
    seed: int | None = None,
    jobs: int | None = None,
) -> HarmonicMeans:
    """Set one gene's marginal likelihood beside the harmonic means of independent, converged MCMC runs.

    Args:
        gene_set: One gene.
        edge_rates: The rates of the exponential edge priors to try.
        runs: Under each prior.
        model: The substitution model: by default GTR+G for DNA, and LG+G for protein.
        priors: On all but the edge lengths.
        ess: The effective sample size that every parameter reaches.
        seed: Fixes the result, whatever `jobs` is.
        jobs: The cores to use; all by default.

    Returns:
        At each rate, the `marginal` likelihood and each run's `harmonic` mean, which is for teaching only.
    """
    if len(gene_set.genes) != 1:
        raise InputError(f"Choose one gene, not {len(gene_set.genes)}.")
    rates, runs = parse_edge_rates(edge_rates), checked_count("The number of runs", runs, 2, MAX_RUNS)
    model = str(models_for(model, gene_set.alphabets))
    seed, marginal, harmonic = choose_seed(seed), {}, {}
    for done, rate in enumerate(rates):
        settings: dict[str, Any] = {"model": model, "priors": replace(priors, edge_rate=rate), "jobs": jobs}
        means = []
        for run in range(done * runs, (done + 1) * runs):
            with part_of_the_work(run / runs / len(rates), (run + 1) / runs / len(rates), "Sampling"):
                posterior = sample_posterior(gene_set, ess=ess, seed=replicate_seed(seed, run), **settings)
            means.append(log_harmonic_mean(posterior.draws.log_likelihoods))
        harmonic[rate] = tuple(means)
        with part_of_the_work((done + 1) / len(rates), (done + 1) / len(rates), "Integrating"):
            comparison = compare(gene_set, models=[SEPARATE], seed=seed, **settings)
        marginal[rate] = comparison.evidence.models[SEPARATE]
    return HarmonicMeans(marginal, harmonic, model, seed, gene_set.simulated)
