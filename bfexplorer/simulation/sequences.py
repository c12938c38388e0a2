"""DNA evolving down a tree."""

from string import ascii_uppercase

import numpy as np
from numpy.typing import NDArray

from bfexplorer.models.substitution import SubstitutionParameters
from bfexplorer.trees.splits import EdgeLengths, children


def taxon_names(count: int) -> tuple[str, ...]:
    if count <= len(ascii_uppercase):
        return tuple(ascii_uppercase[:count])
    return tuple(f"T{number}" for number in range(1, count + 1))


def evolve(
    edges: EdgeLengths,
    *,
    parameters: SubstitutionParameters,
    categories: int,
    sites: int,
    rng: np.random.Generator,
) -> NDArray[np.uint8]:
    """States for a `Gene`, taxa by sites. Edges are in substitutions per site; 1 category means no +G."""
    root = max(edges)
    rates, weights = parameters.site_rates(categories)
    transitions = _transition_probabilities(parameters, np.outer(list(edges.values()), rates))
    # For each edge, the three cut points that turn a uniform number into a base, by rate and starting base.
    cuts = transitions.cumsum(axis=-1)[..., :3].reshape(len(edges), -1, 3).transpose(0, 2, 1)
    cuts_of_edge = dict(zip(edges, cuts, strict=True))
    rate_rows = 4 * _choose(weights, sites, rng)

    def descend(start: NDArray[np.integer], edge: int) -> NDArray[np.uint8]:
        passed = rng.random(sites) > cuts_of_edge[edge].take(rate_rows + start, axis=1)
        return passed.sum(axis=0, dtype=np.uint8)

    states = np.empty((root.bit_length(), sites), np.uint8)
    states[0] = _choose(np.array(parameters.frequencies), sites, rng)
    ancestors = {root: descend(states[0], root)}
    for clade, below in reversed(children(edges, root).items()):
        start = ancestors.pop(clade)
        for child in below:
            if child.bit_count() > 1:
                ancestors[child] = descend(start, child)
            else:
                states[child.bit_length() - 1] = descend(start, child)
    return np.left_shift(np.uint8(1), states)


def _choose(probabilities: NDArray[np.float64], count: int, rng: np.random.Generator) -> NDArray[np.intp]:
    return probabilities.cumsum()[:-1].searchsorted(rng.random(count), side="right")


def _transition_probabilities(
    parameters: SubstitutionParameters, lengths: NDArray[np.float64]
) -> NDArray[np.float64]:
    """exp(Q t) for each length t, by way of the symmetric matrix that a reversible Q is similar to."""
    roots = np.sqrt(parameters.frequencies)
    values, vectors = np.linalg.eigh(parameters.rate_matrix() * roots[:, None] / roots)
    values[-1] = 0.0  # exactly, or rounding would grow with a very long edge
    changes = np.expm1(lengths[..., None, None] * values)
    return np.eye(4) + (vectors / roots[:, None] * changes) @ (vectors.T * roots)
