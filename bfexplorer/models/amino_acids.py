"""The published amino-acid matrices and frequency profiles, and a gene's own frequencies."""

import json
from dataclasses import dataclass
from importlib.resources import files

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bfexplorer.models.alphabets import MISSING, Alphabet

_LEAST_FREQUENCY = 1e-10  # for an amino acid that a gene lacks; zero would leave Q without an eigensystem


@dataclass(frozen=True)
class EmpiricalMatrix:
    """`exchangeabilities` is the upper triangle, row by row, as for DNA."""

    credit: str
    exchangeabilities: tuple[float, ...]
    frequencies: tuple[float, ...]


@dataclass(frozen=True)
class Profiles:
    """A site has one of these sets of frequencies, with the chance that `weights` gives."""

    credit: str
    weights: tuple[float, ...]
    frequencies: tuple[tuple[float, ...], ...]


def _proportions(values: ArrayLike) -> tuple[float, ...]:
    return tuple((np.asarray(values) / np.sum(values)).tolist())


def _upper_triangle(lower: list[list[float]]) -> tuple[float, ...]:
    return tuple(row[column] for column in range(len(lower)) for row in lower[column:])


_PUBLISHED = json.loads(files("bfexplorer.models").joinpath("amino_acids.json").read_bytes())
MATRICES = {
    name: EmpiricalMatrix(
        each["credit"], _upper_triangle(each["lower_triangle"]), _proportions(each["frequencies"])
    )
    for name, each in _PUBLISHED["matrices"].items()
}
PROFILES = {
    name: Profiles(
        each["credit"], _proportions(each["weights"]), tuple(map(_proportions, each["frequencies"]))
    )
    for name, each in _PUBLISHED["profiles"].items()
}


def observed_frequencies(states: NDArray[np.uint8], counts: ArrayLike = 1.0) -> tuple[float, ...]:
    """The amino acids' shares of taxa by columns, where each column occurs `counts` times.

    An ambiguity code is divided in proportion to the shares themselves. Missing data has no say.
    """
    allowed = Alphabet.PROTEIN.indicators
    tally = np.bincount(states.ravel(), np.broadcast_to(counts, states.shape).ravel(), len(allowed))
    tally[MISSING] = 0
    allowed, tally = allowed[tally > 0], tally[tally > 0]
    shares = np.ones(allowed.shape[1])
    for _ in range(50):
        shares = np.maximum(shares * ((tally / (allowed @ shares)) @ allowed), _LEAST_FREQUENCY * tally.sum())
    return _proportions(shares if len(tally) else shares + 1)
