"""Each gene's rate matrices as eigensystems, and the transition probabilities that follow from them.

A site falls in one class: a component, which is a rate matrix, at one gamma category's rate. Most models
have one component. A protein's are fixed, and so are decomposed once.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bfexplorer.compiled.compiler import inlined
from bfexplorer.compiled.lanes import NATIVE, expm1, lane, like, load_native, store
from bfexplorer.compiled.references import subroutine
from bfexplorer.compiled.tables import interpolate_one
from bfexplorer.compiled.vectors import (
    at_least,
    load_scalars,
    load_vector,
    matrix_times,
    plus,
    store_vector,
    times,
)
from bfexplorer.likelihood.eigensystem import eigensystem
from bfexplorer.likelihood.partials_model import (
    FREQUENCIES,
    INVARIANT,
    KAPPA,
    LOG_RATE,
    LOG_WEIGHT,
    SHAPE,
    ratio,
)
from bfexplorer.models.alphabets import Alphabet
from bfexplorer.models.substitution import (
    LOG_SHAPE_RANGE,
    SubstitutionModel,
    SubstitutionParameters,
    gamma_rate_table,
)

# A transition matrix has a row for each letter and a column for each state: the letters, then the
# ambiguity codes and missing data, then padding. So a tip's partial likelihoods are one of its columns.
STATES = {
    alphabet: [*alphabet.letter_states, *sorted({*alphabet.states.values()} - {*alphabet.letter_states})]
    for alphabet in Alphabet
}
COLUMNS = {alphabet: -(-len(states) // NATIVE) * NATIVE for alphabet, states in STATES.items()}
BASES, BASE_COLUMNS = len(Alphabet.DNA.letters), COLUMNS[Alphabet.DNA]
AMINO_ACIDS, AMINO_ACID_COLUMNS = len(Alphabet.PROTEIN.letters), COLUMNS[Alphabet.PROTEIN]

_LEAST_PROBABILITY = 1e-12  # keeps rounding from making a transition impossible
_SLOWEST_RATE = 1e-15  # slower categories would only make subnormal numbers, which are slow to multiply


class Spectra(NamedTuple):
    """P(t) = I + (right * expm1(decays t)) @ left. Arrays are by gene, and as long as any gene needs."""

    letters: NDArray[np.int64]
    component_counts: NDArray[np.int64]
    category_counts: NDArray[np.int64]
    has_invariant: NDArray[np.bool_]
    first_rate: NDArray[np.int64]  # the gene's first column of `rate_table`
    rate_table: NDArray[np.float64]  # not by gene
    identity: NDArray  # letters by columns: 1 where a state allows the letter
    component_weights: NDArray[np.float64]
    frequencies: NDArray[np.float64]  # by component and letter
    eigenvalues: NDArray[np.float64]  # by component
    right: NDArray  # by component: letters by eigenvalues
    left: NDArray  # by component: eigenvalues by columns
    decays: NDArray  # by class: each eigenvalue times the class's rate
    root_weights: NDArray  # by class and letter: the chance of both
    invariant_weights: NDArray[np.float64]  # by letter: the chance of an invariant site that has it
    changes: NDArray  # scratch, not by gene


def new_spectra(
    models: Sequence[SubstitutionModel],
    parameters: Sequence[SubstitutionParameters],
    matrices: int,
    dtype: type,
) -> Spectra:
    """For genes with these models and fixed parameters. A DNA gene mixes `matrices` rate matrices."""
    mixtures = [
        [(1 / matrices, each)] * matrices if each.alphabet is Alphabet.DNA else each.components()
        for each in parameters
    ]
    sizes = np.array(
        [(len(m.alphabet.letters), len(c), m.categories) for m, c in zip(models, mixtures, strict=True)]
    )
    genes, (letters, components, _) = len(models), sizes.max(axis=0)
    matrix_size = letters * max(COLUMNS[model.alphabet] for model in models)
    entries = -(-sizes.prod(axis=1).max() // NATIVE) * NATIVE
    distinct = sorted({model.categories for model in models})
    spectra = Spectra(
        letters=sizes[:, 0].copy(),
        component_counts=sizes[:, 1].copy(),
        category_counts=sizes[:, 2].copy(),
        has_invariant=np.array([model.invariant for model in models]),
        first_rate=np.array([sum(n for n in distinct if n < model.categories) for model in models]),
        rate_table=_rate_tables(*distinct),
        identity=np.zeros((genes, matrix_size), dtype),
        component_weights=np.zeros((genes, components)),
        frequencies=np.zeros((genes, components, letters)),
        eigenvalues=np.zeros((genes, components, letters)),
        right=np.zeros((genes, components, letters * letters), dtype),
        left=np.zeros((genes, components, matrix_size), dtype),
        decays=np.zeros((genes, entries), dtype),
        root_weights=np.zeros((genes, entries), dtype),
        invariant_weights=np.zeros((genes, letters)),
        changes=np.zeros(entries, dtype),
    )
    for gene, (model, mixture) in enumerate(zip(models, mixtures, strict=True)):
        identity = _identity(model.alphabet).ravel()
        spectra.identity[gene, : len(identity)] = identity
        for index, (weight, component) in enumerate(mixture):
            spectra.component_weights[gene, index] = weight
            wholes = spectra.frequencies, spectra.eigenvalues, spectra.right, spectra.left
            for whole, part in zip(wholes, _decomposed(component), strict=True):
                whole[gene, index, : len(part)] = part
    return spectra


@inlined
def copy_of_gene(spectra: Spectra, own: slice) -> Spectra:
    return Spectra(
        spectra.letters[own],
        spectra.component_counts[own],
        spectra.category_counts[own],
        spectra.has_invariant[own],
        spectra.first_rate[own],
        spectra.rate_table,
        spectra.identity[own],
        spectra.component_weights[own].copy(),
        spectra.frequencies[own].copy(),
        spectra.eigenvalues[own].copy(),
        spectra.right[own].copy(),
        spectra.left[own].copy(),
        spectra.decays[own].copy(),
        spectra.root_weights[own].copy(),
        spectra.invariant_weights[own].copy(),
        spectra.changes.copy(),
    )


@cache
def _rate_tables(*categories: int) -> NDArray[np.float64]:
    return np.hstack([gamma_rate_table(count) for count in categories])


@cache
def _identity(alphabet: Alphabet) -> NDArray[np.float64]:
    states = STATES[alphabet]
    return np.pad(alphabet.indicators[states].T, ((0, 0), (0, COLUMNS[alphabet] - len(states))))


@lru_cache(maxsize=256)
def _decomposed(component: SubstitutionParameters) -> tuple[NDArray[np.float64], ...]:
    values, right, left = component.eigensystem()
    return (
        np.array(component.frequencies),
        values,
        right.ravel(),
        (left @ _identity(component.alphabet)).ravel(),
    )


@subroutine
def category_rate(
    spectra: Spectra, gene: int, category: int, log_shape: float, logit_invariant: float
) -> float:
    """The relative rate of one of a gene's variable categories."""
    rate = interpolate_one(
        spectra.rate_table, LOG_SHAPE_RANGE, log_shape, spectra.first_rate[gene] + category
    )
    return rate * (1 + ratio(logit_invariant)) if spectra.has_invariant[gene] else rate


@subroutine
def _decompose_dna(spectra: Spectra, gene: int, component: int, coordinates: NDArray[np.float64]) -> None:
    a, c = ratio(coordinates[FREQUENCIES]), ratio(coordinates[FREQUENCIES + 1])
    g, one = ratio(coordinates[FREQUENCIES + 2]), like(coordinates, 1.0)
    t = 1 / (a + c + g + 1)
    frequencies = (a * t, c * t, g * t, t)
    exchange = (
        one * ratio(coordinates[0]),
        one * ratio(coordinates[1] + coordinates[KAPPA]),
        one * ratio(coordinates[2]),
        one * ratio(coordinates[3]),
        one * ratio(coordinates[4] + coordinates[KAPPA]),
        one,
    )
    values, vectors = eigensystem(exchange, (one * a * t, one * c * t, one * g * t, one * t))
    for base in range(BASES):
        spectra.frequencies[gene, component, base] = frequencies[base]
    for k in range(BASES - 1):  # the last eigenvalue is zero, and its vectors have no say
        spectra.eigenvalues[gene, component, k] = lane(values[k], 0)
        for base in range(BASES):
            spectra.right[gene, component, base * BASES + k] = lane(vectors[k][base], 0)
        for column in range(BASE_COLUMNS):
            total = 0.0
            for base in range(BASES):
                allowed = spectra.identity[gene, base * BASE_COLUMNS + column]
                total += allowed * lane(vectors[k][base], 0) * frequencies[base]
            spectra.left[gene, component, k * BASE_COLUMNS + column] = total


@subroutine
def set_model(spectra: Spectra, gene: int, coordinates: NDArray[np.float64]) -> None:
    """`coordinates` end with LOG_RATE. A mixture of DNA matrices has a run up to LOG_WEIGHT for each."""
    letters, categories = spectra.letters[gene], spectra.category_counts[gene]
    components, weights = spectra.component_counts[gene], spectra.component_weights[gene]
    run = LOG_WEIGHT + 1 if letters == BASES and components > 1 else 0
    total = 0.0
    for component in range(components):
        if run:
            weights[component] = ratio(coordinates[component * run + LOG_WEIGHT])
        total += weights[component]
    for letter in range(letters):
        spectra.invariant_weights[gene, letter] = 0.0

    for component in range(components):
        own = coordinates[component * run :]
        if letters == BASES:
            _decompose_dna(spectra, gene, component, own)
        odds = ratio(own[INVARIANT]) if spectra.has_invariant[gene] else 0.0
        variable, scale = weights[component] / total / (1 + odds), ratio(own[LOG_RATE])
        frequencies, eigenvalues = spectra.frequencies[gene, component], spectra.eigenvalues[gene, component]
        for letter in range(letters):
            spectra.invariant_weights[gene, letter] += frequencies[letter] * variable * odds
        for category in range(categories):
            rate = max(category_rate(spectra, gene, category, own[SHAPE], own[INVARIANT]), _SLOWEST_RATE)
            at = (component * categories + category) * letters
            for k in range(letters):
                spectra.decays[gene, at + k] = eigenvalues[k] * (rate * scale)
                spectra.root_weights[gene, at + k] = frequencies[k] * (variable / categories)


@inlined
def _fill(spectra: Spectra, gene: int, table: NDArray, at: int, letters: int, columns: int) -> None:
    changes, identity, categories = spectra.changes, spectra.identity[gene], spectra.category_counts[gene]
    for component in range(spectra.component_counts[gene]):
        right, left = spectra.right[gene, component], spectra.left[gene, component]
        for index in range(component * categories, (component + 1) * categories):
            for column in range(0, columns, NATIVE):
                decayed = times(
                    load_vector(left, column, columns, letters),
                    load_scalars(changes, index * letters, letters),
                )
                rows = plus(
                    matrix_times(right, 0, letters, decayed), load_vector(identity, column, columns, letters)
                )
                store_vector(
                    table,
                    at + index * letters * columns + column,
                    columns,
                    at_least(rows, _LEAST_PROBABILITY),
                )


@subroutine
def fill_transitions(spectra: Spectra, gene: int, length: float, table: NDArray, at: int) -> None:
    """Write P(length) for each class in turn, from position `at` of `table`."""
    decays, letters = spectra.decays[gene], spectra.letters[gene]
    for entry in range(0, letters * spectra.component_counts[gene] * spectra.category_counts[gene], NATIVE):
        store(spectra.changes, entry, expm1(load_native(decays, entry) * length))
    if letters == BASES:
        _fill(spectra, gene, table, at, BASES, BASE_COLUMNS)
    else:
        _fill(spectra, gene, table, at, AMINO_ACIDS, AMINO_ACID_COLUMNS)
