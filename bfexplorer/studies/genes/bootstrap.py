"""The frequentist answer: the bootstrap likelihood ratio test of congruence (Leigh et al. 2008).

This is CONCATERPILLAR's topological test, for one pair. The statistic is what two genes gain in maximum log
likelihood from having a topology each, edge lengths being their own either way. Its null distribution comes
from pairs of the same two lengths resampled from one gene, each gene serving for half of them.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from bfexplorer.checks import checked_count
from bfexplorer.data.genes import Gene, GeneSet
from bfexplorer.errors import InputError
from bfexplorer.execution.job import WorkFailed
from bfexplorer.execution.plan import Outcome, Plan, choose_seed, failure_note
from bfexplorer.execution.runner import run
from bfexplorer.models.substitution import GeneModels, models_for
from bfexplorer.results import Result
from bfexplorer.studies.intervals import LEVEL, monte_carlo_p
from bfexplorer.trees.topologies import MAX_LISTED_TAXA, MIN_TAXA, TreeSpace, tree_space

if TYPE_CHECKING:
    import pandas as pd

_RESOLUTION = 0.01  # statistics closer than this are equal, as far as the optimiser can tell


@dataclass(frozen=True, repr=False)
class BootstrapTest(Result):
    """`statistic` and `null` are gains in log likelihood, not doubled."""

    genes: tuple[str, ...]
    statistic: float
    null: tuple[float, ...]
    seed: int
    simulated: bool = False

    @property
    def p_value(self) -> float:
        as_large = sum(value >= self.statistic - _RESOLUTION for value in self.null)
        return monte_carlo_p(as_large, len(self.null))

    def summary(self) -> str:
        finding = "rejects" if self.p_value <= LEVEL else "does not reject"
        return (
            f"{'Simulated data. ' * self.simulated}The bootstrap likelihood ratio test {finding} one "
            f"topology for {' and '.join(self.genes)} at the 5% level: separate trees gain "
            f"{self.statistic:.2f} log likelihood units, and p = {self.p_value:.3f} from {len(self.null)} "
            "resamples."
        )

    def to_frame(self) -> "pd.DataFrame":
        """One row for each resample."""
        import pandas as pd

        return pd.DataFrame({"resample": range(1, len(self.null) + 1), "statistic": self.null})

    def tables(self) -> "list[pd.DataFrame]":
        return []

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"p_value": self.p_value}


@dataclass(frozen=True)
class _Resampling:
    genes: tuple[Gene, ...]
    model: GeneModels

    def statistic(self, index: int, seed: int) -> dict[str, Any]:
        """Replicate 0 is the data themselves."""
        genes, source, rng = self.genes, self.genes[index % 2], np.random.default_rng(seed)
        if index:
            drawn = (rng.integers(source.sites, size=gene.sites) for gene in genes)
            genes = tuple(replace(source, states=source.states[:, sites]) for sites in drawn)
        return {"statistic": likelihood_gain(genes, self.model)}


def likelihood_gain(genes: Sequence[Gene], model: GeneModels) -> float:
    """The genes' maximum log likelihood with a topology each, less that with one for all."""
    from bfexplorer.inference.importance.fits import Fits  # only workers need the kernels
    from bfexplorer.inference.importance.rows import site_counts
    from bfexplorer.inference.importance.target import Patterns

    space, patterns = tree_space(len(genes[0].states)), [Patterns.of(gene) for gene in genes]
    fits = [Fits(each, model.of(each.alphabet), None) for each in patterns]

    def climb(members: Sequence[Fits], starts: Iterable[int]) -> tuple[float, int]:
        return _climb(
            lambda t: sum(fit.log_likelihood(space.topologies[t]) for fit in members), starts, space
        )

    own = [
        climb([fit], [int(site_counts([each]).argmax())])[1] for fit, each in zip(fits, patterns, strict=True)
    ]
    together, shared = climb(fits, own)
    return sum(climb([fit], [best, shared])[0] for fit, best in zip(fits, own, strict=True)) - together


def _climb(height: Callable[[int], float], starts: Iterable[int], space: TreeSpace) -> tuple[float, int]:
    """The highest peak that interchanges lead to from any start."""
    peaks = []
    for topology in starts:
        while height(better := max(space.neighbours[topology], key=height)) > height(topology):
            topology = better
        peaks.append((height(topology), int(topology)))
    return max(peaks)


def bootstrap_plan(pair: GeneSet, *, model: str | GeneModels | None, replicates: int, seed: int) -> Plan:
    if len(pair.genes) != 2:
        raise InputError(f"The bootstrap test takes two genes, not {len(pair.genes)}.")
    shared = list(compress(pair.taxa, pair.genes[0].present & pair.genes[1].present))
    if len(shared) < MIN_TAXA:
        raise InputError(f"{' and '.join(pair.names)} share fewer than four taxa, so they cannot disagree.")
    if len(shared) > MAX_LISTED_TAXA:
        raise InputError(
            f"The bootstrap test takes up to {MAX_LISTED_TAXA} taxa. Choose those in the conflict."
        )
    count = checked_count("The number of resamples", replicates, 19, 100_000)
    resampling = _Resampling(pair.select(taxa=shared).genes, models_for(model, pair.alphabets))
    return Plan("bootstrap", {"model": str(resampling.model)}, seed, count + 1, resampling.statistic)


def bootstrap_result(pair: GeneSet, outcomes: Iterable[Outcome], *, seed: int) -> BootstrapTest:
    """The test, from all of its plan's outcomes."""
    ordered = sorted(outcomes, key=lambda outcome: outcome.index)
    if failures := [outcome for outcome in ordered if outcome.value is None]:
        raise WorkFailed(failure_note(failures))
    observed, *null = (outcome.value["statistic"] for outcome in ordered if outcome.value)
    return BootstrapTest(pair.names, observed, tuple(null), seed, pair.simulated)


def bootstrap_test(
    pair: GeneSet,
    *,
    model: str | GeneModels | None = None,
    replicates: int = 200,
    seed: int | None = None,
    jobs: int | None = None,
) -> BootstrapTest:
    """Test whether two genes share a topology, by maximum likelihood and the bootstrap.

    A resample omits any one site 37% of the time, so the test misses conflicts that rest on a few sites.

    Args:
        pair: Two genes. They are compared on the taxa that both have, of which there must be 4 to 8.
        replicates: The number of resamples, at least 19.
        model, seed, jobs: As for `compare`.

    Returns:
        What separate trees gain in log likelihood, the same for each resample, and the p-value.
    """
    plan = bootstrap_plan(pair, model=model, replicates=replicates, seed=choose_seed(seed))
    return bootstrap_result(pair, run(plan, jobs=jobs), seed=plan.seed)
