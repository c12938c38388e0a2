"""Marshall's third study: how each partition's tree length follows the prior on edge lengths."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bfexplorer.data.genes import GeneSet
from bfexplorer.errors import InputError
from bfexplorer.execution.plan import Folder
from bfexplorer.inference.mcmc.sampler import MAX_SWEEPS
from bfexplorer.inference.mcmc.summaries import TREE_LENGTH
from bfexplorer.models.priors import Priors
from bfexplorer.models.sharing import UNLINKED
from bfexplorer.models.substitution import GeneModels, models_for
from bfexplorer.progress import part_of_the_work
from bfexplorer.results import Result
from bfexplorer.studies.tree_length.posterior import ESS, check_chain_folder, resumed_seed
from bfexplorer.studies.tree_length.result import Treated
from bfexplorer.studies.tree_length.study import PartitionedAnalysis, parse_treatments, treat

if TYPE_CHECKING:
    import pandas as pd

EDGE_RATES = (1.0, 3.0, 10.0, 30.0, 100.0)
MAX_EDGE_RATES = 20
OVERALL = "all"


@dataclass(frozen=True, repr=False)
class EdgePriorSensitivity(Result):
    """By the rate of the exponential prior on edges. A rate whose chains did not converge has no figures."""

    taxa: tuple[str, ...]
    treatment: str
    settings: Mapping[str, Any]
    seed: int
    simulated: bool
    points: Mapping[float, Treated] = field(default_factory=dict)
    unconverged: Mapping[float, str] = field(default_factory=dict)

    def verdict(self) -> str:
        sentences = []
        if len(self.points) > 1:
            diffuse, tight = min(self.points), max(self.points)
            sentences.append(
                f"Tree length goes from {self.points[tight].tree_length.mean:.3g} to "
                f"{self.points[diffuse].tree_length.mean:.3g} as the prior's mean edge length goes from "
                f"{1 / tight:.3g} to {1 / diffuse:.3g}."
            )
            before, after = self._longest(tight), self._longest(diffuse)
            if before != after:
                sentences.append(
                    f"The prior even decides which partition has the longest tree: {before} under the "
                    f"tightest, but {after} under the most diffuse."
                )
            elif before:
                sentences.append(f"At both ends, {before} has the longest tree.")
        failures = [f"No result at rate {rate:g}. {reason}" for rate, reason in self.unconverged.items()]
        return " ".join([*sentences, *failures])

    def summary(self) -> str:
        details = f"({self.settings['model']}, {self.treatment}, seed {self.seed}.)"
        return f"{'Simulated data. ' * self.simulated}{self.verdict()} {details}"

    def to_frame(self) -> "pd.DataFrame":
        """Tree length, overall and by partition, and the other parameters, at each rate."""
        import pandas as pd

        rows: list[tuple] = []
        for rate, found in sorted(self.points.items()):
            length = found.tree_length
            rows.append((rate, TREE_LENGTH, OVERALL, length.mean, length.low, length.high))
            rows += [(rate, *vars(each).values()) for each in found.parameters]
        return pd.DataFrame(rows, columns=["edge_rate", "parameter", "partition", "mean", "low", "high"])

    def tables(self) -> "list[pd.DataFrame]":
        means = self.to_frame().pivot_table("mean", ["parameter", "partition"], "edge_rate", sort=False)
        return (
            [means.rename(columns="exp:{:g}".format).reset_index().rename_axis(columns=None)]
            if self.points
            else []
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "taxa": list(self.taxa),
            "treatment": self.treatment,
            "points": [
                {"edge_rate": rate, **each.to_dict(self.taxa)} for rate, each in sorted(self.points.items())
            ],
            "unconverged": [
                {"edge_rate": rate, "reason": reason} for rate, reason in self.unconverged.items()
            ],
            "verdict": self.verdict(),
            "simulated": self.simulated,
            "settings": dict(self.settings),
            "seed": self.seed,
        }

    def _longest(self, rate: float) -> str:
        lengths = {
            each.partition: each.mean for each in self.points[rate].parameters if each.name == TREE_LENGTH
        }
        return max(lengths, key=lengths.__getitem__, default="")


def parse_edge_rates(rates: str | Sequence[float]) -> tuple[float, ...]:
    """Rates, or one string of them with commas, from the tightest prior to the most diffuse."""
    try:
        numbers = {
            float(rate) for rate in (rates.replace(",", " ").split() if isinstance(rates, str) else rates)
        }
    except ValueError:
        raise InputError(f"Write the edge prior's rates as numbers with commas, not {rates!r:.80}.") from None
    if not 2 <= len(numbers) <= MAX_EDGE_RATES:
        raise InputError(f"Give 2 to {MAX_EDGE_RATES} different rates for the edge prior, such as 1,10,100.")
    for rate in numbers:
        Priors(edge_rate=rate)
    return tuple(sorted(numbers, reverse=True))


def vary_prior(
    gene_set: GeneSet,
    analysis: PartitionedAnalysis,
    treatment: str,
    edge_rates: Sequence[float],
    *,
    seed: int,
    jobs: int | None = 1,
    max_sweeps: int = MAX_SWEEPS,
    out: Folder | None = None,
) -> Iterator[EdgePriorSensitivity]:
    """The result so far, after each rate."""
    result = EdgePriorSensitivity(gene_set.taxa, treatment, analysis.to_dict(), seed, gene_set.simulated)
    folders = {rate: Path(out, f"exp{rate}") for rate in edge_rates} if out is not None else {}
    for each in folders.values():
        check_chain_folder(each / treatment)
    for done, rate in enumerate(edge_rates):
        here = replace(analysis, priors=replace(analysis.priors, edge_rate=rate))
        folder = folders.get(rate)
        with part_of_the_work(done / len(edge_rates), (done + 1) / len(edge_rates)):
            (found,) = treat(
                gene_set, here, [treatment], se=None, seed=seed, jobs=jobs, max_sweeps=max_sweeps, out=folder
            )
        if found.treatments:
            result = replace(result, points={**result.points, rate: found.treatments[treatment]})
        else:
            result = replace(result, unconverged={**result.unconverged, rate: found.unconverged[treatment]})
        yield result


def edge_prior_sensitivity(
    gene_set: GeneSet,
    *,
    edge_rates: str | Sequence[float] = EDGE_RATES,
    treatment: str = UNLINKED,
    model: str | GeneModels | None = None,
    priors: Priors = Priors(),
    link: str | Sequence[str] = (),
    ess: float = ESS,
    max_sweeps: int = MAX_SWEEPS,
    seed: int | None = None,
    jobs: int | None = None,
    out: Folder | None = None,
) -> EdgePriorSensitivity:
    """Tree length under one treatment, with independent exponential edges of each rate in `edge_rates`.

    Args:
        gene_set: Two partitions or more, of 4 to 64 taxa.
        edge_rates: 2 to 20 rates. The prior's mean edge length is 1 / rate.
        treatment: One of those of `tree_lengths`.
        model: The substitution model: by default GTR+G for DNA, and LG+G for protein.
        priors: On all but the edge lengths.
        link: The substitution parameters that partitions share, such as "frequencies", or "all".
        ess: The effective sample size that every parameter reaches.
        max_sweeps: A rate that has not converged after this many for each chain gets no result.
        seed: Fixes the result, whatever `jobs` is.
        jobs: The cores to use; all by default.
        out: Each rate's chains and files go in a folder in this one. The same call resumes there.

    Returns:
        The posterior at each rate, as `points`, and why any rate is `unconverged`.
    """
    analysis = PartitionedAnalysis.of(models_for(model, gene_set.alphabets), priors, link, ess)
    rates = parse_edge_rates(edge_rates)
    treatment, *others = parse_treatments(treatment)
    if others:
        raise InputError("The prior is varied under one treatment at a time.")
    seed = resumed_seed(seed, [] if out is None else sorted(Path(out).glob("exp*/*/")))
    *_, result = vary_prior(
        gene_set, analysis, treatment, rates, seed=seed, jobs=jobs, max_sweeps=max_sweeps, out=out
    )
    return result
