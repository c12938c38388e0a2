"""How often do true gene trees differ from their species tree? No DNA is involved."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np

from bfexplorer.checks import checked_count, checked_number
from bfexplorer.execution.plan import choose_seed
from bfexplorer.progress import checkpoint
from bfexplorer.results import Result
from bfexplorer.simulation.coalescent import ClockTree, coalesce, yule_tree
from bfexplorer.simulation.settings import THETA_RATIO_LIMITS
from bfexplorer.studies.intervals import share_interval
from bfexplorer.trees.topologies import MAX_SAMPLED_TAXA, MIN_TAXA

if TYPE_CHECKING:
    import pandas as pd

THETA_RATIOS = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0)


@dataclass(frozen=True)
class DiscordanceAt:
    """The percentage of gene trees with another unrooted topology, its 95% interval, and means per gene.

    `theory` is the percentage expected in the same species trees, and is known for four taxa only.
    """

    theta_ratio: float
    discordant: float
    low: float
    high: float
    deep_coalescences: float
    extra_lineages: float
    theory: float | None


@dataclass(frozen=True, repr=False)
class Discordance(Result):
    taxa: int
    genes: int
    points: tuple[DiscordanceAt, ...]
    seed: int

    def summary(self) -> str:
        first, last = self.points[0], self.points[-1]
        return (
            f"Of {self.genes:,} simulated gene trees of {self.taxa} taxa, {first.discordant:.0f}% differ "
            f"from their species tree at a theta ratio of {first.theta_ratio:g}, and "
            f"{last.discordant:.0f}% at {last.theta_ratio:g}. (Seed {self.seed}.)"
        )

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(map(asdict, self.points)).dropna(axis="columns")

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"simulated": True}


def simulate_discordance(
    theta_ratios: Sequence[float] = THETA_RATIOS, *, taxa: int = 6, genes: int = 1000, seed: int | None = None
) -> Discordance:
    """At each theta ratio, grow this many gene trees, each in a Yule species tree of its own.

    Args:
        theta_ratios: Values of theta over the species tree's height.
        taxa: Species, with one sample each.
        genes: Gene trees at each ratio.
        seed: Fixes the result.

    Returns:
        At each ratio, the percentage of gene trees that differ from their species tree, with its interval.
    """
    ratios = sorted(
        {checked_number("A theta ratio", each, 1e-6, THETA_RATIO_LIMITS[1]) for each in theta_ratios}
    )
    checked_count("The number of theta ratios", len(ratios), 2, 100)
    taxa = checked_count("The number of taxa", taxa, MIN_TAXA, MAX_SAMPLED_TAXA)
    genes = checked_count("The number of genes", genes, 1, 1_000_000)
    rng = np.random.default_rng(seed := choose_seed(seed))
    return Discordance(taxa, genes, tuple(_at(ratio, taxa, genes, rng) for ratio in ratios), seed)


def _at(theta: float, taxa: int, genes: int, rng: np.random.Generator) -> DiscordanceAt:
    """The height is 1, since only theta's ratio to it matters."""
    discordant, deep, extra, expected = 0, 0, 0, []
    for _ in range(genes):
        checkpoint()
        species = yule_tree(taxa, 1.0, rng)
        history = coalesce(species, theta, rng)
        discordant += history.tree.topology != species.topology
        deep += history.deep_coalescences
        extra += history.extra_lineages
        if taxa == 4:
            expected.append(_chance_of_another_quartet(species, theta))
    share, low, high = (100 * each for each in share_interval(discordant, genes))
    theory = 100 * fmean(expected) if expected else None
    return DiscordanceAt(theta, share, low, high, deep / genes, extra / genes, theory)


def _chance_of_another_quartet(species: ClockTree, theta: float) -> float:
    """If no two lineages meet along the internal edge, the three topologies are equally likely."""
    (clade,) = species.topology
    return 2 / 3 * math.exp(-2 * species.edge_lengths()[clade] / theta)
