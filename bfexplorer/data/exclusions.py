"""The sites and taxa that a file says to leave out, as MrBayes and PAUP* would."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from bfexplorer.data.alignment import Alignment
from bfexplorer.data.names import counted, listing, shown
from bfexplorer.data.site_sets import (
    Definition,
    Resolver,
    SiteSets,
    as_slice,
    describe_sites,
    set_key,
    site_mask,
)
from bfexplorer.data.symbols import looks_like_protein
from bfexplorer.errors import InputError
from bfexplorer.models.alphabets import Alphabet
from bfexplorer.progress import checkpoint

# PAUP* defines these sets from the data.
_BY_SYMBOL = ("gapped", "missambig")
_BY_VARIATION = ("constant", "uninf")
_BY_CODON = {"pos1": ("1",), "pos2": ("2",), "pos3": ("3",), "coding": ("1", "2", "3"), "noncoding": ("N",)}


def excluded_sites(
    alignment: Alignment, resolver: Resolver, protein: NDArray[np.bool_]
) -> tuple[NDArray[np.bool_], list[str]]:
    """Which sites are excluded or have no weight, after every command in turn, and notes.

    `protein` marks the sites that the file labels so.
    """
    sets, notes = alignment.sets, []
    excluded = np.zeros(alignment.sites, bool)

    @cache
    def with_symbols(key: str) -> NDArray[np.intp]:
        symbols = alignment.symbols
        if key == "gapped":
            return np.flatnonzero((symbols == ord("-")).any(axis=0))
        bases, amino_acids = (
            np.isin(symbols, list(letters.encode())).all(axis=0)
            for letters in ("ACGTU", Alphabet.PROTEIN.letters)
        )
        is_protein = protein if protein.any() else looks_like_protein(symbols.tobytes())
        return np.flatnonzero(~np.where(is_protein, amino_acids, bases))

    for command in sets.exclusions:
        keys = [set_key(word) for word in command.words if set_key(word) not in resolver.charsets]
        special = [key for key in keys if key in (*_BY_SYMBOL, *_BY_VARIATION)]
        special += [key for key in keys if key in _BY_CODON and sets.codons]
        words = tuple(word for word in command.words if set_key(word) not in special)
        named = [Definition(command.name, words, command.where)]
        leave_out = command.name == "exclude"
        for key in special:
            if key in _BY_SYMBOL:
                excluded[with_symbols(key)] = leave_out
            elif sets.codons and key in _BY_CODON:
                named += [subset for subset in sets.codons.subsets if subset.name.upper() in _BY_CODON[key]]
            elif leave_out:
                notes.append(f"'exclude {key}' is not applied: it suits parsimony, but biases a likelihood.")
        for piece in (piece for each in named if each.words for piece in resolver.sites(each)):
            excluded[as_slice(piece)] = leave_out
        checkpoint()
    if sets.zero_weights:
        excluded |= _mask(sets.zero_weights, resolver)
    if sets.other_weights:
        notes.append("weights other than 0 are ignored, so each site counts once.")
    if excluded.any():
        count = counted(int(excluded.sum()), "excluded site")
        notes.append(f"left out {count}: {describe_sites(excluded)}. Codon positions are counted with them.")
    return excluded, notes


def _mask(definition: Definition, resolver: Resolver) -> NDArray[np.bool_]:
    return site_mask([resolver.sites(definition)] if definition.words else [], resolver.length)


def delete_taxa(
    alignments: Sequence[Alignment], sets: SiteSets, file: str, order: Sequence[str] = ()
) -> None:
    """Apply a file's `delete` and `restore`. Taxa are numbered in `order`, or as the alignments have them."""
    if not sets.deletions:
        return
    taxa = list(
        dict.fromkeys([*map(set_key, order), *(set_key(t) for each in alignments for t in each.taxa)])
    )
    numbers = set(map(str, range(1, len(taxa) + 1)))
    # A list of taxa is written as a list of sites is, so each taxon is a set of one.
    known = {key: Definition(key, (f"{n}-{n}",), file) for n, key in enumerate(taxa, 1) if key not in numbers}
    resolver = Resolver(SiteSets(sets.taxsets | known), len(taxa))
    deleted = np.zeros(len(taxa), bool)
    for command in sets.deletions:
        try:
            named = _mask(command, resolver)
        except InputError:
            raise InputError(
                f"{command.where}: '{command.name} {shown(' '.join(command.words))}' names a taxon or taxset "
                f"that is not among the {len(taxa)} taxa. Correct or remove it."
            ) from None
        deleted = deleted | named if command.name == "delete" else deleted & ~named
    gone = {key for key, is_deleted in zip(taxa, deleted, strict=True) if is_deleted}
    names = dict.fromkeys(name for each in alignments for name in each.taxa if set_key(name) in gone)
    for alignment in alignments:
        rows = [row for row, name in enumerate(alignment.taxa) if name not in names]
        if not rows:
            raise InputError(f"{file} deletes every taxon of {shown(alignment.name)}. Remove 'delete'.")
        alignment.symbols = alignment.symbols[rows]
        alignment.taxa = [alignment.taxa[row] for row in rows]
        alignment.lines = [alignment.lines[row] for row in rows]
    if names:
        count = counted(len(names), "deleted taxon", "deleted taxa")
        alignments[0].notes.append(f"{file}: left out {count}: {listing(names, 20)}.")
