"""Dividing genes into groups that each share a topology, and of which none is itself in conflict.

Up to 8 taxa the division is the most probable under the Chinese restaurant process with concentration 1, as
in Bayesian concordance analysis (Ané et al. 2007): a gene joins a group in proportion to its size, or starts
a new one with weight 1. Above, that rewards agreement on most of a tree too richly to be of use. There the
first group is what remains of all the genes, and the others are genes whose firm clades fit together.
"""

import math
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp, softmax

from bfexplorer.inference.concordance import LEAST_SUPPORT
from bfexplorer.progress import checkpoint
from bfexplorer.studies.genes.inquiry import Inquiry
from bfexplorer.studies.genes.topology_tests import relative_likelihoods
from bfexplorer.studies.genes.witness import support_table

_LEAST_GAIN = 0.05  # in log units: less than this is Monte Carlo error
_MAX_ROUNDS = 30
_REJECTED = 0.05  # a gene's support for a branch

Groups = list[list[int]]


def find_groups(inquiry: Inquiry, clashes: NDArray[np.bool_]) -> tuple[Groups, list[float | None]]:
    """The groups, largest first, and each gene's probability of its place, given where the others are.

    Args:
        clashes: Genes by genes: whether firm clades conflict.
    """
    trees, listed = inquiry.trees(inquiry.everyone), not inquiry.fitted.sampled
    table = relative_likelihoods([each.posterior for each in trees]) if listed else np.empty(0)
    pool = sorted(inquiry.everyone, key=lambda gene: -trees[gene].posterior.information)
    groups: Groups = []
    if not inquiry.conflicts(inquiry.everyone):
        groups, pool = [sorted(pool)], []
    while pool:
        proposed = (
            _most_probable(table, pool) if listed else _fitting_together(clashes, pool) if groups else [pool]
        )
        kept = [_without_conflict(inquiry, sorted(group)) for group in proposed]
        placed = {gene for group in kept for gene in group}
        groups, pool = groups + kept, [gene for gene in pool if gene not in placed]
    groups.sort(key=lambda group: (-len(group), group))
    return groups, _certainties(table, groups) if listed else [None] * len(trees)


def _without_conflict(inquiry: Inquiry, group: list[int]) -> list[int]:
    """The group, less the genes that disagree most with it, until its own verdict is no conflict."""
    while len(group) > 1 and inquiry.conflicts(group):
        survey = inquiry.survey(group)
        findings = survey.conflicting or survey.branches
        support = support_table(
            [inquiry.witnesses[gene] for gene in group], [each.branch for each in findings]
        )
        own = np.nan_to_num(support[..., 0], nan=1.0)
        rejecting = int((own < _REJECTED).any(axis=1).sum())
        ranked = np.argsort(np.log(np.maximum(own, LEAST_SUPPORT)).sum(axis=1), kind="stable").tolist()
        worst = [each.gene for each in survey.dissents] or ranked[: max(rejecting, len(group) // 10, 1)]
        leaving = set(worst[: len(group) // 2])
        group = [gene for place, gene in enumerate(group) if place not in leaving]
    return group


def _fitting_together(clashes: NDArray[np.bool_], genes: list[int]) -> Groups:
    groups: Groups = []
    for gene in genes:
        if home := next((group for group in groups if not clashes[gene, group].any()), None):
            home.append(gene)
        else:
            groups.append([gene])
    return groups


class _Restaurant:
    """Groups of the rows of a table of relative likelihoods, each with the posterior of its topology."""

    def __init__(self, table: NDArray) -> None:
        self._table, self._logs = table, np.log(table)
        self.groups: Groups = []
        self._sums: list[NDArray] = []
        self._posteriors: list[NDArray] = []

    def scores(self, gene: int) -> NDArray:
        """The log odds of a gene that is in no group joining each, against its standing alone."""
        fits = [posterior @ self._table[gene] for posterior in self._posteriors]
        with np.errstate(divide="ignore"):
            return np.log([len(group) * fit for group, fit in zip(self.groups, fits, strict=True)])

    def move(self, gene: int, place: int, sign: int) -> None:
        """Add a gene to a group, which may be a new last one; or, with a sign of -1, take it out."""
        if place == len(self.groups):
            self.groups.append([])
            self._sums.append(np.zeros(self._table.shape[1]))
            self._posteriors.append(self._sums[-1])
        (self.groups[place].append if sign > 0 else self.groups[place].remove)(gene)
        self._sums[place] = self._sums[place] + sign * self._logs[gene]
        self._posteriors[place] = softmax(self._sums[place])

    def best_merger(self) -> tuple[float, int, int]:
        """Single genes have had their chance to move."""

        def score(sums: NDArray, size: int) -> float:
            return float(logsumexp(sums)) - math.log(len(sums)) + math.lgamma(size)

        several = {
            p: score(self._sums[p], len(group)) for p, group in enumerate(self.groups) if len(group) > 1
        }
        gains = [
            (
                score(self._sums[a] + self._sums[b], len(self.groups[a] + self.groups[b]))
                - several[a]
                - several[b],
                a,
                b,
            )
            for a, b in combinations(several, 2)
        ]
        return max(gains, default=(0.0, 0, 0))


def _most_probable(table: NDArray, genes: list[int]) -> Groups:
    """Seat the most informative genes first. Then move genes and merge groups until neither helps."""
    restaurant, places = _Restaurant(table), dict[int, int]()
    for _ in range(_MAX_ROUNDS):
        before = dict(places)
        for gene in genes:
            checkpoint()
            if gene in places:
                restaurant.move(gene, places[gene], -1)
            scores = np.append(restaurant.scores(gene), 0.0)
            if gene in places:
                scores[places[gene]] = _LEAST_GAIN + (
                    scores[places[gene]] if restaurant.groups[places[gene]] else 0
                )
            places[gene] = int(scores.argmax())
            restaurant.move(gene, places[gene], 1)
        if places == before:
            gain, first, second = restaurant.best_merger()
            if gain < _LEAST_GAIN:
                break
            for gene in list(restaurant.groups[second]):
                restaurant.move(gene, second, -1)
                restaurant.move(gene, first, 1)
                places[gene] = first
    return [group for group in restaurant.groups if group]


def _certainties(table: NDArray, groups: Groups) -> list[float | None]:
    restaurant, found = _Restaurant(table), [0.0] * len(table)
    for place, group in enumerate(groups):
        for gene in group:
            restaurant.move(gene, place, 1)
    for place, group in enumerate(groups):
        for gene in group:
            restaurant.move(gene, place, -1)
            scores = restaurant.scores(gene)
            *joined, alone = softmax(np.append(scores, 0.0))
            # A gene alone can have a group's topology by chance, and then belongs with that group.
            by_chance = (
                np.exp(scores) / np.maximum([len(each) for each in restaurant.groups], 1) / table.shape[1]
            )
            found[gene] = (
                joined[place] + alone * by_chance[place] if len(group) > 1 else alone * (1 - by_chance.max())
            )
            restaurant.move(gene, place, 1)
    return [float(np.clip(each, 0, 1)) for each in found]
