"""The best division of genes into groups that each share a topology.

Each group has its own topology, and each gene its own edge lengths. The prior on groupings is the Chinese
restaurant process with concentration 1, as in Bayesian concordance analysis (Ané et al. 2007): a gene joins
a group in proportion to its size, or starts a new one with weight 1. Genes whose clades firmly conflict are
never put together, whatever the marginal likelihood says.
"""

import math
from collections.abc import Callable
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from bfexplorer.inference.estimates import GeneSets, TopologyTests
from bfexplorer.trees.distribution import log_rooted_topologies

_HOPELESS = -12.0  # a mean pairwise log Bayes factor at which joining is not worth testing
_LEAST_GAIN = 0.05  # in log units: less than this is Monte Carlo error, and would never settle
_MAX_ROUNDS = 30

TopologyTest = Callable[[GeneSets, GeneSets], TopologyTests]


def best_grouping(
    test: TopologyTest, log_bf: NDArray, clashes: NDArray[np.bool_], information: NDArray, taxon_count: int
) -> tuple[list[list[int]], NDArray[np.float64]]:
    """The groups, largest first, and each gene's probability of its place given where the others are.

    The search starts from the pairwise results, then moves genes and merges groups until neither helps.

    Args:
        log_bf: HETERO over SEPARATE, genes by genes.
        clashes: Which pairs have clades in firm conflict.
    """
    affinity = np.where(clashes, -np.inf, log_bf)
    groups = _first_grouping(affinity, information)
    for last_round in [False] * _MAX_ROUNDS + [True]:
        scores = _place_scores(test, groups, affinity)
        changed = None if last_round else _moved(groups, scores, clashes) or _merged(test, groups, affinity)
        if changed is None:
            break
        groups = changed
    certainty = _certainty(groups, scores, taxon_count)
    return sorted(map(sorted, groups), key=lambda group: (-len(group), group)), certainty


def _certainty(groups: list[list[int]], scores: NDArray, taxon_count: int) -> NDArray[np.float64]:
    """A gene that stands alone can have a group's topology by chance, and then it belongs with that group."""
    places, genes = _places(groups), np.arange(len(scores))
    companions = np.array([len(group) for group in groups]) - (places[:, None] == np.arange(len(groups)))
    by_chance = np.exp(scores[:, :-1] - log_rooted_topologies(taxon_count - 1)) / np.maximum(companions, 1)
    by_chance[companions == 0] = 0.0
    probabilities = softmax(scores, axis=1)
    own, alone = probabilities[genes, places], probabilities[:, -1]
    single = companions[genes, places] == 0
    return np.where(single, own * (1 - by_chance.max(axis=1)), own + alone * by_chance[genes, places]).clip(
        0, 1
    )


def _first_grouping(affinity: NDArray, information: NDArray) -> list[list[int]]:
    """The most informative genes go first, each to the group that it agrees with best."""
    groups: list[list[int]] = []
    for gene in np.argsort(-information, kind="stable").tolist():
        means = [affinity[gene, group].mean() for group in groups]
        if max(means, default=0) > 0:
            groups[int(np.argmax(means))].append(gene)
        else:
            groups.append([gene])
    return groups


def _places(groups: list[list[int]]) -> NDArray[np.intp]:
    places = np.empty(sum(map(len, groups)), np.intp)
    for place, group in enumerate(groups):
        places[group] = place
    return places


def _place_scores(test: TopologyTest, groups: list[list[int]], affinity: NDArray) -> NDArray:
    """The log posterior of each gene being in each group, or alone in a last column, up to a constant."""
    scores = np.full((len(affinity), len(groups) + 1), -np.inf)
    scores[:, -1] = 0.0
    genes, places, companions = [], [], []
    for place, group in enumerate(map(np.array, groups)):
        for gene in range(len(affinity)):
            others = group[group != gene]
            if not len(others):
                scores[gene, [place, -1]] = 0.0, -np.inf
            elif len(others) < len(group) or affinity[gene, others].mean() > _HOPELESS:
                genes.append([gene])
                places.append(place)
                companions.append(others)
    log_bf = test(companions, genes).log_bf  # type: ignore[arg-type]
    scores[np.array(genes, np.intp).ravel(), places] = log_bf + np.log([len(each) for each in companions])
    return scores


def _moved(groups: list[list[int]], scores: NDArray, clashes: NDArray[np.bool_]) -> list[list[int]] | None:
    """The grouping after the best moves. Scores go stale, so each group changes little at a time."""
    places = _places(groups)
    gains = scores.max(axis=1) - scores[np.arange(len(scores)), places]
    if gains.max() < _LEAST_GAIN:
        return None
    changed = [list(group) for group in groups]
    allowance = [1 + len(group) // 10 for group in groups] + [len(scores)]
    for gene in np.argsort(-gains, kind="stable")[: np.count_nonzero(gains >= _LEAST_GAIN)].tolist():
        source, destination = places[gene], int(scores[gene].argmax())
        alone = destination == len(groups)
        if (
            allowance[source]
            and allowance[destination]
            and (alone or not clashes[gene, changed[destination]].any())
        ):
            allowance[source] -= 1
            allowance[destination] -= 1
            changed[source].remove(gene)
            if alone:
                changed.append([gene])
            else:
                changed[destination].append(gene)
    return [group for group in changed if group]


def _merged(test: TopologyTest, groups: list[list[int]], affinity: NDArray) -> list[list[int]] | None:
    """The grouping after the best merger of two groups; single genes have had their chance to move."""
    several = [group for group in groups if len(group) > 1]
    pairs = [(a, b) for a, b in combinations(several, 2) if affinity[np.ix_(a, b)].mean() > _HOPELESS]
    log_priors = [math.lgamma(len(a + b)) - math.lgamma(len(a)) - math.lgamma(len(b)) for a, b in pairs]
    gains = test([a for a, _ in pairs], [b for _, b in pairs]).log_bf + log_priors
    if not pairs or gains.max() < _LEAST_GAIN:
        return None
    one, other = pairs[gains.argmax()]
    return [one + other, *(group for group in groups if group not in (one, other))]
