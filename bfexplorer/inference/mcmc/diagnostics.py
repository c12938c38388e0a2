"""Whether chains have converged: ESS and R-hat (Vehtari et al. 2021), and their agreement on topologies."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from bfexplorer.errors import InputError
from bfexplorer.inference.mcmc.summaries import topology_distribution
from bfexplorer.inference.mcmc.sweep import Draws, join_draws
from bfexplorer.inference.mcmc.target import Floats, Target
from bfexplorer.inference.mcmc.tree import CLADE
from bfexplorer.likelihood.partials_model import SPANS
from bfexplorer.trees.distribution import dissonance

_DISSONANCE_DRAWS = 120  # from each chain
_LEAST_ESS = 40  # of tree length and the density, when only clades are reported
_WATCHED_CLADES, _LEAST_DOUBT = 1000, 0.02  # a probability nearer 0 or 1 than this has a small error


class NotConverged(InputError):
    """The chains disagree, or mix too slowly for the effort allowed. Their draws are not a result."""


@dataclass(frozen=True)
class Diagnostics:
    """The worst figures over all parameters. Checking stops at the first `problem`; without one, all is well.

    Attributes:
        clade_error: The largest standard error of a clade's probability, from the spread between chains.
        dissonance: Between the chains' topologies. Even perfect samples have some, when topologies are many.
    """

    ess: float
    rhat: float
    clade_error: float = math.nan
    dissonance: float = math.nan
    problem: str = ""


def effective_size(series: Floats) -> float:
    """The bulk ESS of one quantity, chains by draws."""
    from arviz_stats.base import array_stats

    return float(array_stats.ess(series, method="bulk"))


def variance_of_means(series: NDArray) -> Floats:
    """The squared Monte Carlo error of the mean of each of many quantities, given by chain and draw.

    This is ArviZ's `mcse` (split chains, and Geyer's (1992) initial monotone sequence), but for all at once,
    and never less than that of independent draws.
    """
    length = series.shape[-1] // 2
    halves = np.concatenate([series[..., :length], series[..., -length:]], axis=-2)
    means = halves.mean(axis=-1, keepdims=True)
    size = fft.next_fast_len(2 * length, real=True)
    power = (np.abs(fft.rfft(halves - means, size)) ** 2).mean(axis=-2)
    covariances = fft.irfft(power, size)[..., : length // 2 * 2] / length + means.var(axis=-2, ddof=1)
    pairs = np.minimum.accumulate(covariances[..., ::2] + covariances[..., 1::2], axis=-1).clip(0)
    variance = covariances[..., 0]
    return np.maximum(2 * pairs.sum(axis=-1) - variance, variance) / (halves.shape[-2] * length)


def ess_of_means(series: NDArray) -> Floats:
    """How many independent draws would give each mean as well. A constant counts in full."""
    size = series.shape[-2] * series.shape[-1]
    return (series.var(axis=(-2, -1)) + 1e-12 * size) / (variance_of_means(series) + 1e-12)


def clade_errors(chains: Sequence[Draws]) -> Floats:
    """The Monte Carlo error of the probability of each clade that is neither rare nor nearly certain."""
    labels = np.array([chain.labels[..., CLADE] for chain in chains])
    _, index, counts = np.unique(labels.ravel(), return_inverse=True, return_counts=True)
    draws = labels.shape[0] * labels.shape[1]
    doubt = np.minimum(counts, draws - counts)
    chosen = np.argsort(-doubt, kind="stable")[:_WATCHED_CLADES]
    chosen = chosen[: max(1, np.count_nonzero(doubt[chosen] > _LEAST_DOUBT * draws))]
    rows = np.full(len(counts), len(chosen))
    rows[chosen] = range(len(chosen))
    has = np.zeros((len(chosen) + 1, draws), np.float32)
    has[rows[index].reshape(draws, -1), np.arange(draws)[:, None]] = 1
    return np.sqrt(variance_of_means(has[:-1].reshape(-1, *labels.shape[:2])))


def ess_and_rhat(series: Floats) -> tuple[float, float]:
    from arviz_stats.base import array_stats

    return effective_size(series), float(array_stats.rhat(series))


def diagnose_series(named: Iterable[tuple[str, Floats]], ess: float) -> Diagnostics:
    """Hold some quantities, each by chain and draw, to `ess` and to the R-hat that it should bring."""
    least, worst = math.inf, 0.0
    for name, series in named:
        size, rhat = ess_and_rhat(series)
        least, worst = min(least, size), max(worst, rhat)
        if not (size >= ess and rhat <= 1 + max(4 / ess, 0.01)):
            return Diagnostics(least, worst, problem=f"{name} has ESS {size:.0f} and R-hat {rhat:.3f}")
    return Diagnostics(least, worst)


def diagnose(target: Target, chains: Sequence[Draws], ess: float) -> Diagnostics:
    """Hold equally long chains to `ess`, and to the R-hat and agreement that such an ESS should bring."""
    if (found := diagnose_series(_monitored(target, chains), ess)).problem:
        return found
    least, worst = found.ess, found.rhat
    error = float(_clade_frequencies(chains).std(axis=0, ddof=1).max() / math.sqrt(len(chains)))
    if error > 1 / math.sqrt(ess):
        return Diagnostics(least, worst, error, problem=f"a clade's probability has an error of {error:.2f}")
    between, by_chance = _dissonances(chains)
    if between > 1.3 * by_chance + 10 / ess:
        problem = f"the dissonance between chains is {between:.2f}, where chance gives {by_chance:.2f}"
        return Diagnostics(least, worst, error, between, problem)
    return Diagnostics(least, worst, error, between)


def diagnose_supports(_target: Target, chains: Sequence[Draws], ess: float) -> Diagnostics:
    """Hold each clade's probability to the error that `ess` gives one of a half, and ask less of the rest.

    The ESS here counts differences between chains, and between the halves of each, so needs no R-hat.
    """
    error, sizes = float(clade_errors(chains).max()), ess_of_means(_coarse_series(chains))
    found = Diagnostics(float(sizes.min()), math.nan, error)
    if error > 0.5 / math.sqrt(ess):
        return replace(found, problem=f"a clade's probability has an error of {error:.2f}")
    if found.ess < _LEAST_ESS:
        name = "the tree length" if sizes.argmin() else "the log posterior density"
        return replace(found, problem=f"{name} has ESS {found.ess:.0f}")
    return found


def on_separate_peaks(chains: Sequence[Draws]) -> bool:
    """Whether chains differ more than they vary, or one always has a clade that another never has."""
    series = _coarse_series(chains)
    apart = series.mean(axis=-1).var(axis=-1, ddof=1) > 0.6 * series.var(axis=-1).mean(axis=-1) + 1e-6
    return bool(apart.any() or np.ptp(_clade_frequencies(chains), axis=0).max() > 0.9)


def sweeps_per_independent_draw(chains: Sequence[Draws], stride: int) -> float:
    return stride * len(chains) * chains[0].size / ess_of_means(_coarse_series(chains)).min()


def _coarse_series(chains: Sequence[Draws]) -> Floats:
    """The log posterior density and each tree length, by chain and draw."""
    columns = [(chain.log_densities, *chain.log_tree_lengths.T) for chain in chains]
    return np.array(columns).swapaxes(0, 1)


def _monitored(target: Target, chains: Sequence[Draws]) -> Iterator[tuple[str, Floats]]:
    owners = [*(gene.name for gene in target.genes), "all genes"]
    lengths = np.array([chain.log_tree_lengths for chain in chains])
    for rate in range(target.rates):
        yield (
            f"the tree length of {owners[rate if target.rates == len(target.genes) else -1]}",
            lengths[..., rate],
        )
    if target.rates > 1:
        yield "the overall tree length", np.exp(lengths) @ target.prior.site_shares
    if np.ptp(likelihoods := np.array([chain.log_likelihoods for chain in chains])) > 0.01:
        yield "the log likelihood", likelihoods
    yield "the log prior", np.array([chain.log_priors for chain in chains])
    values = np.array([chain.values for chain in chains])
    for name, span in reversed(SPANS.items()):  # rate variation mixes worst, so it is checked first
        for block, index in np.argwhere(target.prior.free[:, span]):
            yield f"the {name} parameter of {owners[block]}", values[:, :, block, span.start + index]


def _clade_frequencies(chains: Sequence[Draws]) -> Floats:
    clades, index = np.unique([chain.labels[..., CLADE] for chain in chains], return_inverse=True)
    counts = np.array([np.bincount(row, minlength=len(clades)) for row in index.reshape(len(chains), -1)])
    return counts / chains[0].size


def _dissonances(chains: Sequence[Draws]) -> tuple[float, float]:
    """Between the chains, and between as many mixtures that each hold one stretch of every chain."""
    count, size = len(chains), chains[0].size
    stretches = np.array_split(np.linspace(0, size - 1, min(size, _DISSONANCE_DRAWS)).astype(int), count)

    def between(shift: int) -> float:
        groups = [
            join_draws(
                [chains[(group + shift * k) % count].select(stretch) for k, stretch in enumerate(stretches)]
            )
            for group in range(count)
        ]
        return dissonance([topology_distribution(group) for group in groups])

    return between(0), between(1)
