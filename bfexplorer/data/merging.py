"""Putting genes from several alignments over one list of taxa."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bfexplorer.data.genes import MISSING, Gene, GeneSet
from bfexplorer.data.limits import MAX_CELLS, MAX_TAXA, check_limit
from bfexplorer.data.names import find_names, listing, name_key
from bfexplorer.errors import InputError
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
        own = [row for row, key in enumerate(piece_keys) if key in row_of]
        shared = [row_of[piece_keys[row]] for row in own]
        for gene in piece.genes:
            if piece_keys != order:
                states = np.full((len(order), gene.sites), MISSING, np.uint8)
                states[shared] = gene.states[own]
                gene = replace(gene, states=states)
            genes.append(gene)
        piece.genes = []
    return GeneSet(tuple(spelling[key] for key in order), tuple(genes), tuple(notes))


def _taxon_keys(pieces: Sequence[Piece]) -> tuple[list[list[str]], list[str]]:
    """Names that differ only in letter case are one taxon, unless some alignment has both."""
    key_of = {name: name_key(name) for name in {name for piece in pieces for name in piece.taxa}}
    distinct: set[str] = set()
    for piece in pieces:
        counts = Counter(key_of[name].casefold() for name in piece.taxa)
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
                "without the locus name or accession number."
            )
