"""Giving alignments the site sets of a partition file."""

from dataclasses import replace

from bfexplorer.data.alignment import Alignment
from bfexplorer.data.copies import is_program_copy
from bfexplorer.data.exclusions import delete_taxa
from bfexplorer.data.names import listing, shown
from bfexplorer.data.site_sets import Definition, SiteSets, set_key
from bfexplorer.data.text import file_path
from bfexplorer.errors import InputError


def choose_partition_file(files: dict[str, SiteSets]) -> tuple[str, list[str]]:
    """The name of the one to use, and notes. Those that RAxML or IQ-TREE wrote come last."""
    own = [name for name in files if not is_program_copy(name)] or list(files)
    if len({_ranges(files[name]) for name in own}) > 1:
        raise InputError(
            f"There are several partition files ({listing(own)}). Give one, or name it (--partitions)."
        )
    chosen = max(own, key=lambda name: bool(files[name].exclusions or files[name].codons))
    others = [name for name in files if name != chosen]
    return chosen, [f"The partition file is {chosen}, and not {listing(others)}."] * bool(others)


def _ranges(sets: SiteSets) -> frozenset[tuple[str, str]]:
    return frozenset((key, "".join(each.words).replace(",", "")) for key, each in sets.charsets.items())


def names_files(sets: SiteSets) -> bool:
    return any(definition.file for definition in sets.charsets.values())


def apply_partition_file(
    alignments: list[Alignment], name: str, sets: SiteSets
) -> tuple[list[Alignment], list[str]]:
    """The alignments that the file speaks of, now with its sets, and notes."""
    delete_taxa(alignments, sets, name)
    if names_files(sets):
        return _apply_by_file(alignments, name, sets)
    if not replace(sets, deletions=[]):
        return alignments, []
    if len(alignments) > 1:
        names = listing(dict.fromkeys(alignment.file for alignment in alignments))
        raise InputError(
            f"The partition file {name} can divide only one alignment, but there are several "
            f"({names}). Give the concatenated alignment with it, or the separate genes without it."
        )
    return alignments, _apply(alignments[0], name, sets)


def _apply(alignment: Alignment, name: str, sets: SiteSets) -> list[str]:
    own, notes = alignment.sets, []
    if not sets.charsets:  # it may group the alignment's own sets, or give only codon positions
        sets.charsets, sets.data_types = own.charsets, own.data_types + sets.data_types
        if not sets.partitions:
            sets.partitions, sets.active_partition = own.partitions, own.active_partition
    else:
        sets.separate = True
        # The alignment's exclusions and codon positions still hold, and may name its own sets.
        sets.replaced = own.charsets
        if own.charsets or own.partitions:
            notes.append(f"The sets in {name} are used in place of those in {alignment.file}.")
    sets.codons = sets.codons or own.codons
    sets.exclusions = own.exclusions + sets.exclusions
    sets.zero_weights = sets.zero_weights or own.zero_weights
    alignment.sets = sets
    return notes


def _apply_by_file(
    alignments: list[Alignment], name: str, sets: SiteSets
) -> tuple[list[Alignment], list[str]]:
    """IQ-TREE's `charset p1 = a.phy: 1-30`. A set that names no file is for the one that no set names."""
    if sets.exclusions or sets.zero_weights or sets.codons:
        raise InputError(f"{name} has sets for several files, so its other site numbers are ambiguous.")
    by_name: dict[str, list[Alignment]] = {}
    for alignment in alignments:
        by_name.setdefault(file_path(alignment.file).name, []).append(alignment)
    named = {key: _named_file(each, by_name) for key, each in sets.charsets.items() if each.file}
    rest = list(set(alignments) - set(named.values()))
    own: dict[Alignment, SiteSets] = {}
    for key, definition in sets.charsets.items():
        if key not in named and len(rest) != 1:
            raise InputError(f"{definition.where}: say which file the set {shown(definition.name)} is in.")
        alignment = named[key] = named.get(key) or rest[0]
        own.setdefault(alignment, SiteSets()).charsets[key] = definition
    for label in sets.data_types:
        for word in label.words:
            if set_key(word) in named:
                own[named[set_key(word)]].data_types.append(replace(label, words=(word,)))
    notes = [note for alignment, each in own.items() for note in _apply(alignment, name, each)]
    if unused := [alignment.file for alignment in alignments if alignment not in own]:
        notes.append(f"Left out, as no set in {name} names them: {listing(unused)}.")
    return list(own), notes


def _named_file(definition: Definition, by_name: dict[str, list[Alignment]]) -> Alignment:
    path = file_path(definition.file)
    found = by_name.get(path.name, [])
    found = [each for each in found if file_path(each.file).parts[-len(path.parts) :] == path.parts] or found
    if len(found) != 1:
        problem = "is not one alignment" if found else "is not among the alignments given"
        raise InputError(
            f"{definition.where}: the set {shown(definition.name)} takes its sites from "
            f"{shown(definition.file)}, which {problem}. Give that file too, or correct the name."
        )
    return found[0]
