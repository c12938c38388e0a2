"""A substitution model's parameters come in named blocks, each with one prior.

The engines' layouts, the simulator's draws, the exports and the methods paragraph all derive from these.
A prior prints as a methods paragraph would name it.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bfexplorer.models.priors import Priors, log_dirichlet_constant


@dataclass(frozen=True)
class Dirichlet:
    """A prior on proportions."""

    concentrations: tuple[float, ...]

    @property
    def log_constant(self) -> float:
        return log_dirichlet_constant(self.concentrations)

    def draw(self, rng: Generator) -> Any:
        return tuple(rng.dirichlet(self.concentrations).tolist())

    @staticmethod
    def from_ratios(ratios: NDArray) -> NDArray:
        """The values, along the last axis, given each proportion's ratio to the last."""
        ratios = np.concatenate([ratios, np.ones_like(ratios[..., :1])], axis=-1)
        return ratios / ratios.sum(axis=-1, keepdims=True)

    def __str__(self) -> str:
        name = "Beta" if len(self.concentrations) == 2 else "Dirichlet"
        return f"{name}({', '.join(f'{value:g}' for value in self.concentrations)})"


class Beta(Dirichlet):
    """A prior on the first of two proportions."""

    def draw(self, rng: Generator) -> float:
        return rng.beta(self.concentrations[0], self.concentrations[1])

    @staticmethod
    def from_ratios(ratios: NDArray) -> NDArray:
        return ratios / (1 + ratios)


class BetaPrime(Dirichlet):
    """A prior on the ratio x of two proportions, so that x / (1 + x) is beta distributed."""

    def draw(self, rng: Generator) -> float:
        return rng.gamma(self.concentrations[0]) / rng.gamma(self.concentrations[1])

    @staticmethod
    def from_ratios(ratios: NDArray) -> NDArray:
        return ratios


@dataclass(frozen=True)
class Exponential:
    """A prior on one positive number."""

    rate: float

    @property
    def log_constant(self) -> float:
        return math.log(self.rate)

    def draw(self, rng: Generator) -> float:
        return rng.exponential(1 / self.rate)

    @staticmethod
    def from_ratios(ratios: NDArray) -> NDArray:
        return ratios

    def __str__(self) -> str:
        return f"Exponential(mean {1 / self.rate:g})"


@dataclass(frozen=True)
class Block:
    """Parameters that have one prior.

    Attributes:
        dimension: How many free numbers it has.
        field: Where `Priors` keeps the numbers of its `distribution`.
        subject: What that prior is on, in words.
    """

    name: str
    dimension: int
    field: str
    distribution: type[Dirichlet] | type[Exponential]
    subject: str

    def prior(self, priors: Priors) -> Dirichlet | Exponential:
        return self.distribution(getattr(priors, self.field))


EXCHANGEABILITIES = Block("exchangeabilities", 5, "exchangeabilities", Dirichlet, "exchangeabilities")
KAPPA = Block("kappa", 1, "kappa", BetaPrime, "kappa / (1 + kappa)")
FREQUENCIES = Block("frequencies", 3, "frequencies", Dirichlet, "base frequencies")
SHAPE = Block("shape", 1, "shape_rate", Exponential, "the gamma shape")
INVARIANT = Block("invariant", 1, "invariant", Beta, "the proportion of invariant sites")

BLOCKS = (EXCHANGEABILITIES, KAPPA, FREQUENCIES, SHAPE, INVARIANT)


def priors_in_words(priors: Priors, blocks: Iterable[Block], *, multipliers: bool) -> dict[str, str]:
    """The priors on the tree, these blocks and any rate multipliers, by what each is on."""
    terms = {"topologies": "uniform"}
    if priors.edge_rate is not None:
        terms["each edge length"] = str(Exponential(priors.edge_rate))
    else:
        terms["tree length"] = f"Gamma(shape {priors.tree_length_shape:g}, rate {priors.tree_length_rate:g})"
        terms["edge length proportions"] = f"symmetric Dirichlet({priors.edge_concentration:g})"
    terms |= {block.subject: str(block.prior(priors)) for block in blocks}
    if multipliers:
        terms["rate multipliers weighted by sites"] = (
            f"symmetric Dirichlet({priors.multiplier_concentration:g})"
        )
    return terms
