"""The priors that both engines, the simulator and the MrBayes export share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from numbers import Real

from bfexplorer.errors import InputError

# Below this a Dirichlet or gamma density piles up on zero so sharply that errors could not be trusted.
MIN_CONCENTRATION = 0.5
_CONCENTRATIONS = {
    "tree_length_shape",
    "edge_concentration",
    "exchangeabilities",
    "frequencies",
    "kappa",
    "invariant",
    "multiplier_concentration",
}
_LIMITS = (1e-3, 1e4)


@dataclass(frozen=True)
class Priors:
    """The defaults are MrBayes 3.2.7's. Topologies are always equally likely.

    Attributes:
        tree_length_shape, tree_length_rate: Tree length is Gamma(shape, rate).
        edge_concentration: Each edge's share of the tree length is symmetric Dirichlet.
        edge_rate: If given, edges are independent Exponential(rate), and the three above do not apply.
        exchangeabilities: Dirichlet, in the order AC, AG, AT, CG, CT, GT.
        frequencies: Dirichlet, in the order A, C, G, T.
        kappa: HKY's kappa / (1 + kappa) is Beta(a, b).
        shape_rate: The gamma shape is Exponential(rate).
        invariant: The proportion of invariant sites is Beta(a, b).
        multiplier_concentration: Each gene's share of sites times its rate multiplier is symmetric Dirichlet.
    """

    tree_length_shape: float = 1.0
    tree_length_rate: float = 0.1
    edge_concentration: float = 1.0
    edge_rate: float | None = None
    exchangeabilities: tuple[float, ...] = (1.0,) * 6
    frequencies: tuple[float, ...] = (1.0,) * 4
    kappa: tuple[float, ...] = (1.0, 1.0)
    shape_rate: float = 1.0
    invariant: tuple[float, ...] = (1.0, 1.0)
    multiplier_concentration: float = 1.0

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(field.default, tuple):
                if not isinstance(value, tuple | list) or len(value) != len(field.default):
                    raise InputError(
                        f"The prior {field.name} takes {len(field.default)} numbers, not {value}."
                    )
                object.__setattr__(self, field.name, tuple(_checked(field.name, each) for each in value))
            elif value is not None or field.default is not None:
                object.__setattr__(self, field.name, _checked(field.name, value))

    def gamma_dirichlet(self, edges: int) -> tuple[float, float, float]:
        """Tree length's shape and rate, and the edge concentration: exponential edges are a special case."""
        if self.edge_rate is not None:
            return float(edges), self.edge_rate, 1.0
        return self.tree_length_shape, self.tree_length_rate, self.edge_concentration


def _checked(name: str, value: object) -> float:
    lowest = MIN_CONCENTRATION if name in _CONCENTRATIONS else _LIMITS[0]
    if not isinstance(value, Real) or not lowest <= float(value) <= _LIMITS[1]:
        raise InputError(f"The prior {name} must be between {lowest:g} and {_LIMITS[1]:g}, not {value!r}.")
    return float(value)


def log_dirichlet_constant(concentrations: Sequence[float]) -> float:
    return math.lgamma(sum(concentrations)) - sum(math.lgamma(each) for each in concentrations)


def exponential_rate(text: str) -> float:
    """The rate in a prior written `exp:RATE`."""
    kind, _, number = text.partition(":")
    try:
        rate = float(number)
    except ValueError:
        rate = math.nan
    if kind.strip().lower() != "exp" or not rate > 0:
        raise InputError(f"Write this prior as exp:RATE with a positive rate, such as exp:10, not {text!r}.")
    return rate


# BPIC, a script that follows Neupane et al., keeps parameters nearer their centres.
BPIC_PRIORS = Priors(
    exchangeabilities=(10, 20, 10, 10, 20, 10), frequencies=(10, 10, 10, 10), multiplier_concentration=10
)
