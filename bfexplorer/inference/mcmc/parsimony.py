"""Fitch's (1971) parsimony, a bit for each site: a cheap guess at where a pruned subtree belongs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from bfexplorer.compiled.compiler import inlined
from bfexplorer.compiled.lanes import WIDTH, Lanes, load, store
from bfexplorer.compiled.references import subroutine
from bfexplorer.data.genes import Gene
from bfexplorer.inference.mcmc.tree import Integers, Tree, count_bits, is_tip, turn, walk

_LETTERS = 4  # each site keeps its commonest letters, and any others count as unknown
_BLOCK_SITES = 64 * WIDTH
_MAX_SITES = 4 * _BLOCK_SITES  # more would cost more than the likelihoods that they save


class Parsimony(NamedTuple):
    sets: Integers  # by subtree, block, letter and lane: the sites that allow it
    order: Integers  # scratch


def _informative_sites(gene: Gene) -> NDArray[np.bool_]:
    """Whether each letter is allowed, by taxon, letter and site."""
    counts = np.array([np.count_nonzero(gene.states == each, axis=0) for each in gene.alphabet.letter_states])
    informative = np.count_nonzero(counts > 1, axis=0) > 1
    commonest = np.argsort(-counts[:, informative], axis=0, kind="stable")[:_LETTERS].astype(np.uint32)
    allowed = (gene.alphabet.allowed[gene.states[:, None, informative]] >> commonest & 1).astype(bool)
    return allowed | ~allowed.any(axis=1, keepdims=True)


def new_parsimony(genes: Sequence[Gene]) -> Parsimony:
    allowed = np.concatenate([_informative_sites(gene) for gene in genes], axis=2)
    taxa, _, sites = allowed.shape
    allowed = allowed[..., np.linspace(0, sites, min(sites, _MAX_SITES), endpoint=False).astype(int)]
    blocks = -(-allowed.shape[2] // _BLOCK_SITES)
    padded = np.ones((taxa, _LETTERS, blocks * _BLOCK_SITES), bool)
    padded[..., : allowed.shape[2]] = allowed
    sets = np.zeros((6 * taxa - 6, blocks, _LETTERS, WIDTH), np.int64)
    words = np.packbits(padded, axis=2).view(np.int64)
    sets[: 3 * taxa : 3] = words.reshape(taxa, _LETTERS, blocks, WIDTH).swapaxes(1, 2)
    return Parsimony(sets, np.zeros(2 * taxa, np.int64))


def _bitwise(emit: Any) -> Any:
    return intrinsic(lambda _, a, b: (a(a, b), lambda _c, builder, _s, values: emit(builder, *values)))


_both = _bitwise(lambda builder, a, b: builder.and_(a, b))
_either = _bitwise(lambda builder, a, b: builder.or_(a, b))
_without = _bitwise(lambda builder, a, b: builder.and_(a, builder.xor(b, b.type([-1] * b.type.count))))


@inlined
def _start(sets: Integers, subtree: int, block: int) -> int:
    return (subtree * sets.shape[1] + block) * _LETTERS * WIDTH


@inlined
def _letters(sets: Integers, subtree: int, block: int) -> tuple:
    at = _start(sets, subtree, block)
    return load(sets, at), load(sets, at + WIDTH), load(sets, at + 2 * WIDTH), load(sets, at + 3 * WIDTH)


@inlined
def _agreeing(a: tuple, b: tuple) -> Lanes:
    """The sites that need no step."""
    return _either(
        _either(_both(a[0], b[0]), _both(a[1], b[1])), _either(_both(a[2], b[2]), _both(a[3], b[3]))
    )


@inlined
def _joined(a: tuple, b: tuple) -> tuple:
    """The intersection of two sets, or their union where that is empty."""
    agreeing = _agreeing(a, b)
    return (
        _either(_both(a[0], b[0]), _without(_either(a[0], b[0]), agreeing)),
        _either(_both(a[1], b[1]), _without(_either(a[1], b[1]), agreeing)),
        _either(_both(a[2], b[2]), _without(_either(a[2], b[2]), agreeing)),
        _either(_both(a[3], b[3]), _without(_either(a[3], b[3]), agreeing)),
    )


@inlined
def _merge(sets: Integers, across: Integers, half: int) -> None:
    """Work out a subtree's sets from its children's."""
    left, right = across[turn(half)], across[turn(turn(half))]
    for block in range(sets.shape[1]):
        joined = _joined(_letters(sets, left, block), _letters(sets, right, block))
        for letter in range(_LETTERS):
            store(sets, _start(sets, half, block) + letter * WIDTH, joined[letter])


@subroutine
def cost_places(parsimony: Parsimony, tree: Tree, half: int, places: Integers, costs: NDArray) -> None:
    """The extra steps if the subtree across from `half` joined each of the `places` of `list_places`."""
    sets, order, across, subtree = parsimony.sets, parsimony.order, tree.across, tree.across[half]
    below = walk(tree, subtree, order, walk(tree, places[1], order, walk(tree, places[0], order, 0)))
    for index in range(below - 1, -1, -1):
        if not is_tip(tree, order[index]):
            _merge(sets, across, order[index])
    across[places[0]], across[places[1]] = places[1], places[0]
    for index in range(1, len(places)):
        place, agreeing = places[index], 0
        if index > 1:
            _merge(sets, across, across[place])
        for block in range(sets.shape[1]):
            there = _joined(_letters(sets, place, block), _letters(sets, across[place], block))
            agreeing += count_bits(_agreeing(there, _letters(sets, subtree, block)))
        costs[index] = _BLOCK_SITES * sets.shape[1] - agreeing
    across[places[0]], across[places[1]] = turn(half), turn(turn(half))
