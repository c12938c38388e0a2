"""A gene's substitution model as unbounded coordinates, and the transition matrices that they imply."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bfexplorer.compiled.compiler import inlined
from bfexplorer.compiled.lanes import WIDTH, expm1, lane, like, load, maximum, store
from bfexplorer.compiled.references import subroutine
from bfexplorer.compiled.tables import interpolate
from bfexplorer.likelihood.eigensystem import eigensystem
from bfexplorer.models.substitution import (
    LOG_SHAPE_RANGE,
    SubstitutionModel,
    SubstitutionParameters,
    gamma_rate_table,
    hky_exchangeabilities,
)

# Where each parameter starts among the coordinates. Proportions are log ratios to the last of their kind,
# so a coordinate that a model lacks stays at zero. LOG_RATE scales every edge.
EXCHANGEABILITIES, KAPPA, FREQUENCIES, SHAPE, INVARIANT, LOG_RATE = 0, 5, 6, 9, 10, 11
PARAMETERS = LOG_RATE  # how many coordinates are substitution parameters
SPANS = {
    "exchangeabilities": slice(EXCHANGEABILITIES, KAPPA),
    "kappa": slice(KAPPA, FREQUENCIES),
    "frequencies": slice(FREQUENCIES, SHAPE),
    "shape": slice(SHAPE, INVARIANT),
    "invariant": slice(INVARIANT, LOG_RATE),
}

_LIMIT = 30.0  # beyond it a coordinate's effect is lost in rounding
_LEAST_PROBABILITY = 1e-12  # keeps rounding from making a transition impossible


def parameter_names(model: SubstitutionModel) -> tuple[str, ...]:
    """The keys of SPANS that the model has."""
    return tuple(block.name for block in model.blocks)


def natural_values(coordinates: NDArray, name: str) -> NDArray[np.float64]:
    """One parameter's usual values, along the last axis."""
    ratios = np.exp(coordinates[..., SPANS[name]])
    if name in ("kappa", "shape"):
        return ratios
    if name == "invariant":
        return ratios / (1 + ratios)
    ratios = np.concatenate([ratios, np.ones_like(ratios[..., :1])], axis=-1)
    return ratios / ratios.sum(axis=-1, keepdims=True)


def to_parameters(coordinates: NDArray, model: SubstitutionModel) -> SubstitutionParameters:
    found = {name: natural_values(coordinates, name).tolist() for name in SPANS}
    hky = hky_exchangeabilities(found["kappa"][0])
    return SubstitutionParameters(
        exchangeabilities=tuple(found["exchangeabilities"]) if model.family == "GTR" else hky,
        frequencies=tuple(found["frequencies"]),
        shape=found["shape"][0],
        invariant=found["invariant"][0] if model.invariant else 0.0,
    )


class Spectra(NamedTuple):
    """Each gene's model, in the form that makes P(t) = I + the sum of expm1(decay t) times a projector."""

    categories: int
    has_invariant: bool
    rate_table: NDArray[np.float64]
    decays: NDArray[np.float64]  # by gene: three for each category
    projectors: NDArray[np.float64]  # by gene: three 4 x 4 matrices, and then the identity
    base_weights: NDArray[np.float64]  # by gene: frequency times the probability of one variable category
    invariant_weights: NDArray[np.float64]  # by gene and set of bases: the chance of an invariant site in it
    rates: NDArray[np.float64]  # scratch
    changes: NDArray[np.float64]  # scratch


def empty_spectra(model: SubstitutionModel, genes: int) -> Spectra:
    padded = WIDTH * math.ceil(3 * model.categories / WIDTH)
    return Spectra(
        categories=model.categories,
        has_invariant=model.invariant,
        rate_table=gamma_rate_table(model.categories),
        decays=np.zeros((genes, padded)),
        projectors=np.tile(np.eye(4), (genes, 4, 1, 1)),
        base_weights=np.zeros((genes, 4)),
        invariant_weights=np.zeros((genes, 16)),
        rates=np.zeros(model.categories * WIDTH),
        changes=np.zeros(padded),
    )


@subroutine
def _ratio(coordinate: float) -> float:
    return math.exp(min(max(coordinate, -_LIMIT), _LIMIT))


@subroutine
def fill_rates(spectra: Spectra, log_shape: float, logit_invariant: float) -> None:
    """Put the rate of each variable category in the first of its lanes in `spectra.rates`."""
    rates = spectra.rates
    interpolate(spectra.rate_table, LOG_SHAPE_RANGE, like(rates, log_shape), rates)
    if spectra.has_invariant:
        for category in range(spectra.categories):
            rates[category * WIDTH] *= 1 + _ratio(logit_invariant)


@subroutine
def set_model(spectra: Spectra, gene: int, coordinates: NDArray[np.float64]) -> None:
    a, c = _ratio(coordinates[FREQUENCIES]), _ratio(coordinates[FREQUENCIES + 1])
    g, one = _ratio(coordinates[FREQUENCIES + 2]), like(coordinates, 1.0)
    t = 1 / (a + c + g + 1)
    frequencies = (a * t, c * t, g * t, t)
    exchange = (
        one * _ratio(coordinates[0]),
        one * _ratio(coordinates[1] + coordinates[KAPPA]),
        one * _ratio(coordinates[2]),
        one * _ratio(coordinates[3]),
        one * _ratio(coordinates[4] + coordinates[KAPPA]),
        one,
    )
    values, vectors = eigensystem(exchange, (one * a * t, one * c * t, one * g * t, one * t))

    fill_rates(spectra, coordinates[SHAPE], coordinates[INVARIANT])
    rate = _ratio(coordinates[LOG_RATE])
    for k in range(3):
        for category in range(spectra.categories):
            spectra.decays[gene, 3 * category + k] = (
                lane(values[k], 0) * spectra.rates[category * WIDTH] * rate
            )
        for i in range(4):
            for j in range(4):
                spectra.projectors[gene, k, i, j] = lane(vectors[k][i] * vectors[k][j], 0) * frequencies[j]

    odds = _ratio(coordinates[INVARIANT]) if spectra.has_invariant else 0.0
    for base in range(4):
        spectra.base_weights[gene, base] = frequencies[base] / (1 + odds) / spectra.categories
        for lower in range(1 << base):
            weight = spectra.invariant_weights[gene, lower] + frequencies[base] * odds / (1 + odds)
            spectra.invariant_weights[gene, lower | 1 << base] = weight


@inlined
def fill_transitions(spectra: Spectra, gene: int, length: float, matrices: NDArray) -> None:
    """Write P(length) for each category, 16 numbers apiece, row by row."""
    decays, changes, projectors = spectra.decays[gene], spectra.changes, spectra.projectors[gene]
    for at in range(0, len(changes), WIDTH):
        store(changes, at, expm1(load(decays, at) * length))
    for category in range(spectra.categories):
        for at in range(0, 16, WIDTH):
            total = load(projectors, 48 + at)
            for k in range(3):
                total += load(projectors, 16 * k + at) * changes[3 * category + k]
            store(matrices, 16 * category + at, maximum(total, _LEAST_PROBABILITY))
