"""Putting genes from several alignments over one list of taxa."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bfexplorer.data.genes import Gene, GeneSet
from bfexplorer.data.limits import MAX_CELLS, MAX_TAXA, check_limit
from bfexplorer.data.names import find_names, folded_key, listing, name_key, shown
from bfexplorer.data.near_names import near_names_error, near_pairs
from bfexplorer.data.text import file_path
from bfexplorer.errors import InputError
from bfexplorer.models.alphabets import MISSING
from bfexplorer.trees.topologies import MIN_TAXA


@dataclass
class Piece:
    """The genes cut from one alignment, over its own taxa."""

    file: str
    taxa: list[str]
    genes: list[Gene]


def merge_pieces(pieces: Sequence[Piece], wanted_taxa: Sequence[str] | None) -> GeneSet:
    """Taxa come in the order first seen, or as wanted. The pieces are emptied, to free their memory."""
    keys, notes = _taxon_keys(pieces)
    _check_shared(pieces, keys)
    spelling: dict[str, str] = {}
    for piece, piece_keys in zip(pieces, keys, strict=True):
        for key, name in zip(piece_keys, piece.taxa, strict=True):
            spelling.setdefault(key, name)
    order = list(spelling)
    if wanted_taxa is not None:
        order = [order[index] for index in find_names(wanted_taxa, list(spelling.values()), "taxon")]
    cure = "Choose fewer taxa (--taxa) or genes (--genes)."
    check_limit(len(order), MAX_TAXA, "taxa", "The input", cure)
    sites = sum(gene.sites for piece in pieces for gene in piece.genes)
    check_limit(len(order) * sites, MAX_CELLS, "cells (taxa times sites)", "The input", cure)
    row_of = {key: row for row, key in enumerate(order)}
    genes = []
    for piece, piece_keys in zip(pieces, keys, strict=True):
        own = np.array([row for row, key in enumerate(piece_keys) if key in row_of], np.intp)
        shared = np.array([row_of[piece_keys[row]] for row in own], np.intp)
        repeats = len(set(piece_keys)) < len(piece_keys)
        for gene in piece.genes:
            if piece_keys != order:
                states = np.full((len(order), gene.sites), MISSING, np.uint8)
                rows = _rows_with_data(piece, gene, own, shared) if repeats else slice(None)
                states[shared[rows]] = gene.states[own[rows]]
                gene = replace(gene, states=states)
            genes.append(gene)
        piece.genes = []
    return GeneSet(tuple(spelling[key] for key in order), tuple(genes), tuple(notes))


def _rows_with_data(
    piece: Piece, gene: Gene, own: NDArray[np.intp], shared: NDArray[np.intp]
) -> NDArray[np.bool_]:
    """Rows that were given one name are one taxon only if no gene has data in two of them."""
    present = gene.present[own]
    if (uses := np.bincount(shared[present], minlength=1)).max() > 1:
        name = piece.taxa[own[shared == uses.argmax()][0]]
        raise InputError(
            f"{piece.file} has two sequences for {shown(name)} in {shown(gene.name)}, once the table of "
            "names is applied and MAFFT's _R_ is dropped. Rename or remove one."
        )
    return present


def check_near_names(
    pieces: Sequence[Piece], genes: Collection[str], taxa: Iterable[str] | None, table: Mapping[str, str]
) -> None:
    """Refuse to split a taxon between two names in the chosen `genes` and `taxa`.

    A name that the `table` gives as itself is the user's word that it stands alone.
    """
    keys, _ = _taxon_keys(pieces)
    first: dict[str, tuple[str, str]] = {}
    for piece, piece_keys in zip(pieces, keys, strict=True):
        file = file_path(piece.file).name
        for key, name in zip(piece_keys, piece.taxa, strict=True):
            first.setdefault(key, (name, file))
    names = [gene.name for piece in pieces for gene in piece.genes]
    if len(names) < 2 or len(first) > MAX_TAXA:
        return
    row_of = {key: row for row, key in enumerate(first)}
    present, column = np.zeros((len(first), len(names)), bool), 0
    for piece, piece_keys in zip(pieces, keys, strict=True):
        rows = np.array([row_of[key] for key in piece_keys])
        for gene in piece.genes:
            present[rows[gene.present], column] = True
            column += 1
    in_use = np.count_nonzero(present[:, [name in genes for name in names]], axis=1)
    alone = {name_key(old) for old, new in table.items() if name_key(old) == name_key(new)}
    genes_of = {
        name: int.from_bytes(np.packbits(row).tobytes())
        for (name, _), row, used in zip(first.values(), present, in_use, strict=True)
        if used
    }
    wanted = {folded_key(name) for name in (genes_of if taxa is None else taxa)}
    joined = {name_key(new) for old, new in table.items() if name_key(old) != name_key(new)}
    pairs = [
        pair
        for pair in near_pairs(genes_of)
        if any(folded_key(name) in wanted for name in pair)
        and not any(name_key(name) in alone - joined for name in pair)
        and not all(name_key(name) in alone | joined for name in pair)
    ]
    if pairs:
        raise near_names_error(pairs, dict(first.values()))


def _taxon_keys(pieces: Sequence[Piece]) -> tuple[list[list[str]], list[str]]:
    """Names that differ only in letter case are one taxon, unless some alignment has both."""
    key_of = {name: name_key(name) for name in {name for piece in pieces for name in piece.taxa}}
    distinct: set[str] = set()
    for piece in pieces:
        counts = Counter(key.casefold() for key in {key_of[name] for name in piece.taxa})
        distinct.update(folded for folded, count in counts.items() if count > 1)
    variants: dict[str, set[str]] = {}
    for name, key in key_of.items():
        if key.casefold() not in distinct:
            key_of[name] = key.casefold()
            variants.setdefault(key.casefold(), set()).add(key)
    joined = sorted(" = ".join(sorted(names)) for names in variants.values() if len(names) > 1)
    notes = [f"Names that differ only in letter case are taken as one taxon: {listing(joined)}."] * bool(
        joined
    )
    return [[key_of[name] for name in piece.taxa] for piece in pieces], notes


def _check_shared(pieces: Sequence[Piece], keys: list[list[str]]) -> None:
    if len(pieces) < 2:
        return
    uses = Counter(key for piece_keys in keys for key in piece_keys)
    largest = sorted(pieces, key=lambda piece: -len(piece.taxa))[:2]
    for piece, piece_keys in zip(pieces, keys, strict=True):
        other = largest[largest[0] is piece]
        shared = sum(uses[key] > 1 for key in piece_keys)
        if shared < MIN_TAXA and 2 * shared < min(len(piece.taxa), len(other.taxa)):
            raise InputError(
                f"The genes share almost no taxon names. {piece.file} has {listing(piece.taxa, 4)}, while "
                f"{other.file} has {listing(other.taxa, 4)}. Give each taxon the same name in every gene, "
                "or join the names with a two-column table (--names)."
            )
