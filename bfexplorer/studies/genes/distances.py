"""What the distances between sequences add to their trees: near copies, and which of two is the stranger."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bfexplorer.data.genes import Gene
from bfexplorer.models.alphabets import MISSING

_GENES, _SITES = 40, 2000  # enough for the usual distances
_FEWEST_GENES, _FEWEST_DIFFERENCES = 5, 12  # with fewer, two sequences can be alike by chance
_COPY = math.log(1 / 5), math.log(1 / 2)  # of the pair's usual distance, and of its least in any other gene
_CLEARLY, _LEAST_MISFIT = 1.5, 0.25  # times the other candidate's misfit, and in log units


def are_near_copies(gene: Gene, pair: Sequence[int], genes: Sequence[Gene]) -> bool:
    """Deep coalescence makes two sequences older than their species, never much younger."""
    others = [each for each in genes if each is not gene and each.present[list(pair)].all()][:_GENES]
    if len(others) < _FEWEST_GENES:
        return False
    logs = np.ma.log(np.ma.stack([_distances(each, pair) for each in (gene, *others)]))
    ratios = logs - np.ma.median(logs[1:], axis=0)
    between, sites = ratios[:, 0, pair[1]].copy(), min(gene.sites, _SITES)
    usual_differences = np.ma.exp(logs[0, 0, pair[1]] - between[0]) * sites
    if not np.ma.filled((between[0] < _COPY[0]) & (usual_differences >= _FEWEST_DIFFERENCES), False):
        return False
    ratios[..., pair] = np.ma.masked
    between -= np.ma.median(ratios.reshape(len(ratios), -1), axis=1)  # each gene's own rate
    return bool(np.ma.filled(between[0] < min(_COPY[0], between[1:].min() + _COPY[1]), False))


def stranger(gene: Gene, candidates: Sequence[int], genes: Sequence[Gene]) -> int | None:
    """The candidate whose distances in this gene are clearly the least like those in the other `genes`."""
    others = [each for each in genes if each is not gene and each.present[list(candidates)].any()][:_GENES]
    if not others:
        return None
    usual = np.ma.median(np.ma.stack([_distances(each, candidates) for each in others]), axis=0)
    ratios = np.ma.log(_distances(gene, candidates) / usual)
    ratios[:, candidates] = np.ma.masked
    # A gene's own rate moves all its distances alike.
    misfits = np.ma.abs(ratios - np.ma.median(ratios)).max(axis=1).filled(0)
    second, first = np.argsort(misfits)[-2:]
    return candidates[first] if misfits[first] > max(_CLEARLY * misfits[second], _LEAST_MISFIT) else None


def _distances(gene: Gene, taxa: Sequence[int]) -> NDArray:
    """From each of these taxa to every other: the share of sites that differ, masked where none compare."""
    states = gene.states[:, :_SITES]
    both = (states != MISSING) & (states[list(taxa), None] != MISSING)
    differences = (both & (states != states[list(taxa), None])).sum(axis=2)
    return (differences + 0.5) / np.ma.masked_equal(both.sum(axis=2), 0)
