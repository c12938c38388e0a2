"""Substitution models, spelled as IQ-TREE spells them, and the rates that their parameters imply."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bfexplorer.errors import InputError
from bfexplorer.models.alphabets import Alphabet
from bfexplorer.models.amino_acids import MATRICES, PROFILES, observed_frequencies
from bfexplorer.models.blocks import EXCHANGEABILITIES, FREQUENCIES, INVARIANT, KAPPA, SHAPE, Block

# The parameters of each DNA family's rate matrix. Those of amino acids, in MATRICES, have none.
FAMILIES: dict[str, tuple[Block, ...]] = {
    "JC": (),
    "HKY": (KAPPA, FREQUENCIES),
    "GTR": (EXCHANGEABILITIES, FREQUENCIES),
}
OBSERVED = "F"  # the gene's own amino-acid frequencies
DEFAULT_MODELS = {Alphabet.DNA: "GTR+G", Alphabet.PROTEIN: "LG+G"}
MAX_CATEGORIES = 32

# The order of the six exchangeabilities, AC AG AT CG CT GT, with bases in the order A C G T.
BASE_PAIRS = ((0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3))

LOG_SHAPE_RANGE = (-7.0, 13.0)  # beyond it the category rates no longer change

_SPELLINGS = {name.upper(): name for name in (*FAMILIES, *MATRICES)} | {"JC69": "JC", "HKY85": "HKY"}
_CHOICES = (
    f"For DNA use {', '.join(FAMILIES)}, and for protein {', '.join(MATRICES)}. Add +I and +G if wanted, and "
    f"for protein one of +{', +'.join([OBSERVED, *PROFILES])}: HKY+G, GTR+I+G8, LG+C20+G."
)


@dataclass(frozen=True)
class SubstitutionModel:
    """Which parameters a gene has.

    Attributes:
        family: JC, HKY or GTR for DNA; LG, WAG, JTT, cpREV or mtREV for protein.
        categories: Of the gamma distribution of rates. One means no +G.
        invariant: Whether a proportion of sites never changes.
        frequencies: What replaces a protein matrix's own frequencies, if anything: "F" for those observed
            in the gene, or "C10" or "C20" for a mixture of profiles.
    """

    family: str = "GTR"
    categories: int = 4
    invariant: bool = False
    frequencies: str = ""

    def __post_init__(self) -> None:
        if self.family not in _SPELLINGS.values() or self.frequencies not in ("", OBSERVED, *PROFILES):
            raise InputError(f"Unknown substitution model {str(self)!r}. {_CHOICES}")
        if not 1 <= self.categories <= MAX_CATEGORIES:
            raise InputError(f"+G takes 1 to {MAX_CATEGORIES} rate categories, not {self.categories}.")
        if self.frequencies and self.alphabet is Alphabet.DNA:
            raise InputError(
                f"+{self.frequencies} is for protein models. HKY and GTR estimate the base frequencies, "
                "and JC takes them as equal."
            )

    @classmethod
    def parse(cls, name: "str | SubstitutionModel") -> "SubstitutionModel":
        """Read a name such as `JC`, `HKY+G`, `GTR+I+G8` or `LG+C20+G`."""
        if isinstance(name, SubstitutionModel):
            return name
        family, *terms = str(name).strip().upper().split("+")
        gammas = [int(term[1:] or 4) for term in terms if re.fullmatch(r"G\d{0,3}", term)]
        frequencies = [term for term in terms if term in (OBSERVED, *PROFILES)]
        if family not in _SPELLINGS or len(terms) != bool(gammas) + bool(frequencies) + ("I" in terms):
            raise InputError(f"Unknown substitution model {str(name)!r}. {_CHOICES}")
        return cls(_SPELLINGS[family], gammas[0] if gammas else 1, "I" in terms, "".join(frequencies))

    @property
    def alphabet(self) -> Alphabet:
        return Alphabet.PROTEIN if self.family in MATRICES else Alphabet.DNA

    @property
    def blocks(self) -> tuple[Block, ...]:
        """Its free parameters."""
        return FAMILIES.get(self.family, ()) + (SHAPE,) * self.gamma + (INVARIANT,) * self.invariant

    @property
    def models(self) -> tuple["SubstitutionModel", ...]:
        """Itself alone, as `MixedModels` has one for each alphabet."""
        return (self,)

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

    @property
    def components(self) -> int:
        """How many rate matrices a site's likelihood is averaged over."""
        return len(PROFILES[self.frequencies].weights) if self.frequencies in PROFILES else 1

    def fixed_parameters(
        self, states: NDArray[np.uint8] | None = None, counts: ArrayLike = 1.0
    ) -> "SubstitutionParameters":
        """The values that it does not estimate, with JC's for the rest.

        Args:
            states: A gene's taxa by columns, for +F. Without them the matrix keeps its own frequencies.
            counts: How often each column occurs.
        """
        if self.family not in MATRICES:
            return SubstitutionParameters()
        matrix = MATRICES[self.family]
        frequencies = matrix.frequencies
        if self.frequencies == OBSERVED and states is not None:
            frequencies = observed_frequencies(states, counts)
        if profiles := PROFILES.get(self.frequencies):
            mean = tuple(np.dot(profiles.weights, profiles.frequencies).tolist())
            return SubstitutionParameters(matrix.exchangeabilities, mean, profiles=self.frequencies)
        return SubstitutionParameters(matrix.exchangeabilities, frequencies)

    @property
    def description(self) -> str:
        """Its name, and what that stands for with credits, as a phrase for a methods paragraph."""
        name = f"{self} ({MATRICES[self.family].credit})" if self.family in MATRICES else str(self)
        terms = ["each gene's observed amino-acid frequencies"] * (self.frequencies == OBSERVED)
        if profiles := PROFILES.get(self.frequencies):
            terms.append(
                f"{self.components} frequency profiles at their published weights ({profiles.credit})"
            )
        terms += [f"{self.categories} discrete gamma rate categories (Yang 1994)"] * self.gamma
        return f"{name}, with {' and '.join(terms)}" if terms else name

    def __str__(self) -> str:
        gamma = {1: "", 4: "+G"}.get(self.categories, f"+G{self.categories}")
        return self.family + f"+{self.frequencies}" * bool(self.frequencies) + "+I" * self.invariant + gamma


@dataclass(frozen=True)
class MixedModels:
    """A model for each alphabet, in a data set that has both. It is spelled `GTR+G,LG+G`."""

    models: tuple[SubstitutionModel, ...]

    def of(self, alphabet: Alphabet) -> SubstitutionModel:
        return next(model for model in self.models if model.alphabet is alphabet)

    @property
    def blocks(self) -> tuple[Block, ...]:
        """The free parameters of either."""
        return tuple(dict.fromkeys(block for model in self.models for block in model.blocks))

    @property
    def description(self) -> str:
        return "; and ".join(f"for {model.alphabet}, {model.description}" for model in self.models)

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
    """One gene's parameter values. The defaults are JC's.

    Attributes:
        exchangeabilities: The upper triangle, row by row: for DNA, AC AG AT CG CT GT. Only ratios matter.
        frequencies: Of the 4 bases or the 20 amino acids. With profiles, their weighted mean.
        profiles: "C10" or "C20", if sites differ in their frequencies.
    """

    exchangeabilities: tuple[float, ...] = (1.0,) * 6
    frequencies: tuple[float, ...] = (0.25,) * 4
    shape: float = 1.0
    invariant: float = 0.0
    profiles: str = ""

    @property
    def alphabet(self) -> Alphabet:
        return next(each for each in Alphabet if len(each.letters) == len(self.frequencies))

    def with_values(self, values: Mapping[Block, Any]) -> "SubstitutionParameters":
        """The same but for these blocks, each given as a number or a tuple of proportions."""
        changes = {block.name: value for block, value in values.items() if block != KAPPA}
        if KAPPA in values:
            changes[EXCHANGEABILITIES.name] = hky_exchangeabilities(values[KAPPA])
        return replace(self, **changes)

    def components(self) -> list[tuple[float, "SubstitutionParameters"]]:
        """The weight and parameters of each rate matrix that a site can have."""
        if not self.profiles:
            return [(1.0, self)]
        mixture = PROFILES[self.profiles]
        return [
            (weight, replace(self, frequencies=frequencies, profiles=""))
            for weight, frequencies in zip(mixture.weights, mixture.frequencies, strict=True)
        ]

    def rate_matrix(self) -> NDArray[np.float64]:
        """One component's Q, scaled to one expected substitution per unit of edge length."""
        frequencies = np.array(self.frequencies)
        rates = np.zeros((len(frequencies),) * 2)
        rates[np.triu_indices(len(frequencies), 1)] = self.exchangeabilities
        rates = (rates + rates.T) * frequencies
        leaving = rates.sum(axis=1)
        return (rates - np.diag(leaving)) / (frequencies @ leaving)

    def eigensystem(self) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
        """Values, and vectors such that exp(Q t) = I + (right * expm1(values t)) @ left."""
        roots = np.sqrt(self.frequencies)  # a reversible Q is similar to a symmetric matrix
        values, vectors = np.linalg.eigh(self.rate_matrix() * roots[:, None] / roots)
        values[-1] = 0.0  # exactly, or rounding would grow with a very long edge
        return values, vectors / roots[:, None], vectors.T * roots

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
