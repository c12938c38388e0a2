"""Fitch's (1971) parsimony on 64 sites a word: a cheap guess at where a pruned subtree belongs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bfexplorer.compiled.references import subroutine
from bfexplorer.data.genes import Gene
from bfexplorer.inference.mcmc.target import Floats
from bfexplorer.inference.mcmc.tree import Integers, Tree, count_bits, is_tip, turn, walk

_MAX_SITES = 1024  # more would cost more than the likelihoods that they save


class Parsimony(NamedTuple):
    sets: Integers  # by subtree, word and base: the sites that allow it; the last subtree is scratch
    places: Integers  # the half-edges where a subtree could be attached
    costs: Floats  # the extra steps at each


def new_parsimony(genes: Sequence[Gene]) -> Parsimony:
    states = np.hstack([gene.states for gene in genes])
    informative = sum(np.count_nonzero(states == 1 << base, axis=0) > 1 for base in range(4)) > 1
    states = states[:, informative]
    taxa, sites = states.shape
    states = states[:, np.linspace(0, sites, min(sites, _MAX_SITES), endpoint=False).astype(int)]
    words = -(-states.shape[1] // 64)
    sets = np.zeros((6 * taxa - 5, words, 4), np.int64)
    padded = np.pad(states, ((0, 0), (0, -states.shape[1] % 64)), constant_values=15)
    for base in range(4):
        sets[: 3 * taxa : 3, :, base] = np.ascontiguousarray(np.packbits(padded >> base & 1, axis=1)).view(
            np.int64
        )
    return Parsimony(sets, np.zeros(2 * taxa, np.int64), np.zeros(2 * taxa))


@subroutine
def _merge(sets: Integers, parent: int, left: int, right: int) -> int:
    """Write the parent's sets, and count the sites that need a step."""
    steps = 0
    for word in range(sets.shape[1]):
        one, other, agree = sets[left, word], sets[right, word], 0
        for base in range(4):
            agree |= one[base] & other[base]
        for base in range(4):
            sets[parent, word, base] = one[base] & other[base] | ~agree & (one[base] | other[base])
        steps += count_bits(~agree)
    return steps


@subroutine
def cost_places(parsimony: Parsimony, tree: Tree, subtree: int, gap: int) -> int:
    """List, cost and count the edges of the tree that `subtree` was pruned from, with `gap` first."""
    sets, places, across, scratch = parsimony.sets, parsimony.places, tree.across, len(parsimony.sets) - 1
    far_side = walk(tree, gap, places, 0)
    count = walk(tree, across[gap], places, far_side)
    for index in range(walk(tree, subtree, places, count) - 1, -1, -1):
        half = places[index]
        if not is_tip(tree, half):
            _merge(sets, half, across[turn(half)], across[turn(turn(half))])
    for index in range(count):
        half = places[index]
        if not is_tip(tree, half):
            _merge(sets, turn(half), across[half], across[turn(turn(half))])
            _merge(sets, turn(turn(half)), across[half], across[turn(half)])
        _merge(sets, scratch, half, across[half])
        parsimony.costs[index] = _merge(sets, scratch, scratch, subtree)
    places[far_side], parsimony.costs[far_side] = places[count - 1], parsimony.costs[count - 1]  # `gap` again
    return count - 1
