"""A substitution model's parameters come in named blocks, each with one prior.

The engines' layouts, the simulator's draws, the exports and the methods paragraph all derive from these.
"""

import math
from dataclasses import dataclass

from bfexplorer.models.priors import Priors, log_dirichlet_constant


@dataclass(frozen=True)
class Dirichlet:
    """A prior on proportions. With two of them it is a beta distribution."""

    concentrations: tuple[float, ...]

    @property
    def log_constant(self) -> float:
        return log_dirichlet_constant(self.concentrations)


@dataclass(frozen=True)
class Exponential:
    """A prior on one positive number."""

    rate: float

    @property
    def log_constant(self) -> float:
        return math.log(self.rate)


@dataclass(frozen=True)
class Block:
    """`dimension` counts its free numbers, and `field` names its prior in `Priors`."""

    name: str
    dimension: int
    field: str

    def prior(self, priors: Priors) -> Dirichlet | Exponential:
        value = getattr(priors, self.field)
        return Dirichlet(value) if isinstance(value, tuple) else Exponential(value)


EXCHANGEABILITIES = Block("exchangeabilities", 5, "exchangeabilities")
KAPPA = Block("kappa", 1, "kappa")  # the prior is on kappa / (1 + kappa)
FREQUENCIES = Block("frequencies", 3, "frequencies")
SHAPE = Block("shape", 1, "shape_rate")
INVARIANT = Block("invariant", 1, "invariant")

BLOCKS = (EXCHANGEABILITIES, KAPPA, FREQUENCIES, SHAPE, INVARIANT)
