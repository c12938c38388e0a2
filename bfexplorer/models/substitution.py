"""Substitution models, spelled as IQ-TREE spells them, and the rates that their parameters imply."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bfexplorer.errors import InputError
from bfexplorer.models.alphabets import Alphabet
from bfexplorer.models.blocks import EXCHANGEABILITIES, FREQUENCIES, INVARIANT, KAPPA, SHAPE, Block

# The parameters of each family's rate matrix.
FAMILIES: dict[str, tuple[Block, ...]] = {
    "JC": (),
    "HKY": (KAPPA, FREQUENCIES),
    "GTR": (EXCHANGEABILITIES, FREQUENCIES),
}
DEFAULT_MODELS = {Alphabet.DNA: "GTR+G", Alphabet.PROTEIN: "LG+G"}
MAX_CATEGORIES = 32

# The order of the six exchangeabilities, AC AG AT CG CT GT, with bases in the order A C G T.
BASE_PAIRS = ((0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3))

LOG_SHAPE_RANGE = (-7.0, 13.0)  # beyond it the category rates no longer change


@dataclass(frozen=True)
class SubstitutionModel:
    """Which parameters a gene has. One rate category means no gamma rate variation."""

    family: str = "GTR"
    categories: int = 4
    invariant: bool = False

    def __post_init__(self) -> None:
        if self.family not in FAMILIES:
            raise InputError(f"The substitution model must be JC, HKY or GTR, not {self.family!r}.")
        if not 1 <= self.categories <= MAX_CATEGORIES:
            raise InputError(f"+G takes 1 to {MAX_CATEGORIES} rate categories, not {self.categories}.")

    @classmethod
    def parse(cls, name: "str | SubstitutionModel") -> "SubstitutionModel":
        """Read a name such as `JC`, `HKY+G` or `GTR+I+G8`."""
        if isinstance(name, SubstitutionModel):
            return name
        match = re.fullmatch(r"(JC|HKY|GTR)(?:69|85)?(\+I)?(?:\+G(\d{0,3}))?(\+I)?", name.strip().upper())
        if not match:
            raise InputError(
                f"Unknown substitution model {name!r}. Use JC, HKY or GTR, with +I and +G if wanted: "
                "HKY+G, GTR+I+G8."
            )
        family, invariant_first, categories, invariant_last = match.groups()
        count = 1 if categories is None else int(categories or 4)
        return cls(family, count, bool(invariant_first or invariant_last))

    @property
    def alphabet(self) -> Alphabet:
        return Alphabet.DNA

    @property
    def blocks(self) -> tuple[Block, ...]:
        """Its free parameters."""
        return FAMILIES[self.family] + (SHAPE,) * self.gamma + (INVARIANT,) * self.invariant

    def of(self, alphabet: Alphabet) -> "SubstitutionModel":
        """This model, if it suits genes of that alphabet."""
        if alphabet is not self.alphabet:
            raise InputError(
                f"{self} is a model for {self.alphabet}, and these genes are {alphabet}. "
                f"Choose one such as {DEFAULT_MODELS[alphabet]}, or leave the model unset."
            )
        return self

    @property
    def gamma(self) -> bool:
        return self.categories > 1

    def __str__(self) -> str:
        gamma = {1: "", 4: "+G"}.get(self.categories, f"+G{self.categories}")
        return self.family + "+I" * self.invariant + gamma


@dataclass(frozen=True)
class MixedModels:
    """A model for each alphabet, in a data set that has both. It is spelled `GTR+G,LG+G`."""

    models: tuple[SubstitutionModel, ...]

    def of(self, alphabet: Alphabet) -> SubstitutionModel:
        return next(model for model in self.models if model.alphabet is alphabet)

    def __str__(self) -> str:
        return ",".join(map(str, self.models))


GeneModels = SubstitutionModel | MixedModels  # either gives a gene's model as `of(gene.alphabet)`


def models_for(
    choice: "str | GeneModels | None", alphabets: Collection[Alphabet] | None = None
) -> GeneModels:
    """The models named in `choice`, with the default for any of the data's `alphabets` that it leaves out."""
    named = [SubstitutionModel.parse(name) for name in ([] if choice is None else str(choice).split(","))]
    chosen = {model.alphabet: model for model in named}
    if len(chosen) < len(named):
        raise InputError(f"Name one model for DNA, one for protein, or one for each, not {choice!s}.")
    needed = [each for each in Alphabet if each in (alphabets or chosen or [Alphabet.DNA])]
    if named and not chosen.keys() & needed:
        named[0].of(needed[0])
    models = tuple(chosen.get(each) or SubstitutionModel.parse(DEFAULT_MODELS[each]) for each in needed)
    return models[0] if len(models) == 1 else MixedModels(models)


@dataclass(frozen=True)
class SubstitutionParameters:
    """One gene's parameter values. The defaults are JC's; only the exchangeabilities' ratios matter."""

    exchangeabilities: tuple[float, ...] = (1.0,) * 6
    frequencies: tuple[float, ...] = (0.25,) * 4
    shape: float = 1.0
    invariant: float = 0.0

    def rate_matrix(self) -> NDArray[np.float64]:
        """Q, scaled to one expected substitution per unit of edge length."""
        frequencies = np.array(self.frequencies)
        rates = np.zeros((4, 4))
        rates[tuple(np.transpose(BASE_PAIRS))] = self.exchangeabilities
        rates = (rates + rates.T) * frequencies
        leaving = rates.sum(axis=1)
        return (rates - np.diag(leaving)) / (frequencies @ leaving)

    def site_rates(self, categories: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The rates a site can have, zero first for invariant sites, and the probability of each."""
        variable = 1 - self.invariant
        rates = np.append(0.0, gamma_rates(self.shape, categories) / variable)
        return rates, np.append(self.invariant, np.full(categories, variable / categories))


def hky_exchangeabilities(kappa: float) -> tuple[float, ...]:
    return (1.0, kappa, 1.0, 1.0, kappa, 1.0)


def gamma_rates(shape: ArrayLike, categories: int) -> NDArray[np.float64]:
    """The mean rate of each equally likely category (Yang 1994), along a new last axis."""
    from scipy import special  # slow to import, and the server itself never needs it

    shapes = np.asarray(shape, dtype=float)[..., None]
    bounds = special.gammaincinv(shapes, np.linspace(0, 1, categories + 1))
    return categories * np.diff(special.gammainc(shapes + 1, bounds))


@cache
def gamma_rate_table(categories: int) -> NDArray[np.float64]:
    """Category rates at log shapes spread evenly over LOG_SHAPE_RANGE, for kernels to interpolate."""
    return gamma_rates(np.exp(np.linspace(*LOG_SHAPE_RANGE, 8192)), categories)
