"""DNA or protein evolving down a tree."""

from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase

import numpy as np
from numpy.typing import NDArray

from bfexplorer.data.genes import Gene, GeneSet
from bfexplorer.models.substitution import SubstitutionParameters
from bfexplorer.progress import checkpoint
from bfexplorer.trees.splits import EdgeLengths, children


@dataclass(frozen=True)
class TrueGene:
    """What one gene evolves under. Any rate multiplier is already in `edges`."""

    edges: EdgeLengths
    parameters: SubstitutionParameters
    sites: int


def taxon_names(count: int) -> tuple[str, ...]:
    if count <= len(ascii_uppercase):
        return tuple(ascii_uppercase[:count])
    return tuple(f"T{number}" for number in range(1, count + 1))


def evolve_genes(
    truth: Sequence[TrueGene], *, categories: int | Sequence[int], rng: np.random.Generator
) -> GeneSet:
    """A gene set labelled as simulated, with taxa A, B, ... and genes gene1, gene2, ...

    `categories` counts the gamma rate categories, of all genes or of each.
    """
    genes = []
    for number, (gene, count) in enumerate(
        zip(truth, np.broadcast_to(categories, len(truth)), strict=True), 1
    ):
        checkpoint()
        states = evolve(gene.edges, parameters=gene.parameters, categories=count, sites=gene.sites, rng=rng)
        genes.append(Gene(f"gene{number}", states, alphabet=gene.parameters.alphabet))
    return GeneSet(taxon_names(len(genes[0].states)), tuple(genes), simulated=True)


def evolve(
    edges: EdgeLengths,
    *,
    parameters: SubstitutionParameters,
    categories: int,
    sites: int,
    rng: np.random.Generator,
) -> NDArray[np.uint8]:
    """States for a `Gene`, taxa by sites. Edges are in substitutions per site; 1 category means no +G."""
    weights, components = zip(*parameters.components(), strict=True)
    chosen = _choose(np.array(weights), sites, rng) if len(components) > 1 else np.zeros(sites, int)
    letters = np.empty((max(edges).bit_length(), sites), np.uint8)
    for index, component in enumerate(components):
        columns = np.flatnonzero(chosen == index)
        letters[:, columns] = _evolve_letters(edges, component, categories, len(columns), rng)
    return parameters.alphabet.letter_states[letters]


def _evolve_letters(
    edges: EdgeLengths,
    parameters: SubstitutionParameters,
    categories: int,
    sites: int,
    rng: np.random.Generator,
) -> NDArray[np.uint8]:
    """Each taxon's letters, by their place in the alphabet, under one rate matrix."""
    root, size = max(edges), len(parameters.frequencies)
    rates, weights = parameters.site_rates(categories)
    values, right, left = parameters.eigensystem()
    changes = np.expm1(np.outer(list(edges.values()), rates)[..., None, None] * values)
    transitions = np.eye(size) + (right * changes) @ left
    # For each edge, the cut points that turn a uniform number into a letter, by rate and starting letter.
    cuts = transitions.cumsum(axis=-1)[..., :-1].reshape(len(edges), -1, size - 1).transpose(0, 2, 1)
    cuts_of_edge = dict(zip(edges, cuts, strict=True))
    rate_rows = size * _choose(weights, sites, rng)

    def descend(start: NDArray[np.integer], edge: int) -> NDArray[np.uint8]:
        passed = rng.random(sites) > cuts_of_edge[edge].take(rate_rows + start, axis=1)
        return passed.sum(axis=0, dtype=np.uint8)

    letters = np.empty((root.bit_length(), sites), np.uint8)
    letters[0] = _choose(np.array(parameters.frequencies), sites, rng)
    ancestors = {root: descend(letters[0], root)}
    for clade, below in reversed(children(edges, root).items()):
        start = ancestors.pop(clade)
        for child in below:
            if child.bit_count() > 1:
                ancestors[child] = descend(start, child)
            else:
                letters[child.bit_length() - 1] = descend(start, child)
    return letters


def _choose(probabilities: NDArray[np.float64], count: int, rng: np.random.Generator) -> NDArray[np.intp]:
    return probabilities.cumsum()[:-1].searchsorted(rng.random(count), side="right")
