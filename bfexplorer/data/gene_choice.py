"""Which of a file's site sets are its genes. docs/inputs.md gives the rules."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bfexplorer.data.alignment import Alignment
from bfexplorer.data.formats.data_types import is_model
from bfexplorer.data.names import listing, shown
from bfexplorer.data.site_sets import Partition, Resolver, Sites, as_slice, set_key, site_mask
from bfexplorer.errors import InputError

_ASK = "Add a partition file that lists only the genes, or name the sets to use (--genes)."
_BY_GENE = re.compile(r"(by ?)?(genes?|locus|loci|markers?)")
_REMARK = re.compile(r"(?i)ambig|primer|exclu|unalign|misalign|gappy|hypervar|unreliable")


@dataclass(frozen=True)
class Subset:
    name: str
    sites: Sites
    made_of_sets: bool = False

    @cached_property
    def by_codon(self) -> bool:
        """Whether it takes every third site, written with a step or one site at a time."""
        steps = any(piece.step == 3 for piece in self.sites)
        short = all(piece.step == 3 or len(piece) <= 2 for piece in self.sites)
        return short and (
            steps or len({site % 3 for piece in self.sites for site in piece}) < 3 < len(self.sites)
        )


Choice = tuple[list[Subset], list[str]]  # the genes, and notes


def choose_subsets(
    alignment: Alignment,
    resolver: Resolver,
    wanted: Sequence[str],
    excluded: NDArray[np.bool_],
    *,
    alone: bool,
) -> Choice:
    """The sets that are `wanted`, or else the natural ones.

    An alignment that is not `alone`, and is divided only by codon position, is one gene.
    """
    sets = alignment.sets
    charsets = {
        key: Subset(definition.name, resolver.charset(definition), bool(resolver.named_sets(definition)))
        for key, definition in sets.charsets.items()
    }
    partitions = {key: _subsets(partition, resolver) for key, partition in sets.partitions.items()}
    known = {set_key(subset.name): subset for subsets in partitions.values() for subset in subsets}
    known |= charsets | {set_key(subset.name): subset for subset in partitions.get(sets.active_partition, [])}
    keys = dict.fromkeys(map(set_key, wanted))
    named = [known[key] for key in keys if key in known]
    if not named or len(named) < len(keys):
        try:
            if partitions:
                subsets, notes = _declared_partition(alignment, charsets, partitions)
            else:
                usable = [subset for subset in charsets.values() if not _within(subset.sites, excluded)]
                subsets, notes = _natural_sets(alignment, usable, excluded, alone=alone)
        except InputError:
            if not named:  # otherwise the user has answered, and the other names are for other files
                raise
        else:
            if not (alone or sets.separate) and len(subsets) <= 3 and all(each.by_codon for each in subsets):
                return _whole(alignment), ["its sets are codon positions, so it is read as one gene."]
            return subsets, notes
    check_disjoint(named, alignment.sites, alignment.file, "Choose sets that share no sites.")
    return named, []


def _whole(alignment: Alignment) -> list[Subset]:
    return [Subset(alignment.name, frozenset([range(alignment.sites)]))]


def _subsets(partition: Partition, resolver: Resolver) -> list[Subset]:
    """A subset goes by its sets' names where its label is absent, a number, or (in IQ-TREE) a model."""
    members = [resolver.named_sets(subset, only=True) for subset in partition.subsets]
    one_set_each = all(len(sets) == 1 for sets in members)
    models = sum(is_model(subset.name) for subset in partition.subsets) > len(members) / 2
    subsets = []
    for number, (subset, sets) in enumerate(zip(partition.subsets, members, strict=True), start=1):
        name = subset.name
        if one_set_each or not name.strip() or name.isdigit() or (models and is_model(name)):
            name = "+".join(member.name for member in sets) or f"subset{number}"
        subsets.append(Subset(name, resolver.sites(subset)))
    return subsets


def _declared_partition(
    alignment: Alignment, charsets: dict[str, Subset], partitions: dict[str, list[Subset]]
) -> Choice:
    key = alignment.sets.active_partition
    if key not in partitions:
        key = _natural_partition(partitions, alignment)
    name = shown(alignment.sets.partitions[key].name)
    check_disjoint(partitions[key], alignment.sites, alignment.file, f"Correct the partition {name}.")
    used = {subset.sites for subset in partitions[key]}
    others = [subset.name for subset in charsets.values() if subset.sites not in used]
    unused = f" Sets not used as genes: {listing(others)}." if others else ""
    notes = [f"the genes are the subsets of its partition {name}.{unused}"]
    return partitions[key], notes * bool(others or len(partitions) > 1)


def _natural_partition(partitions: dict[str, list[Subset]], alignment: Alignment) -> str:
    """The one named for genes or loci. Failing that, the finest that is not by codon."""
    by_gene = {
        frozenset(subset.sites for subset in subsets): key
        for key, subsets in reversed(partitions.items())
        if len(subsets) > 1 and not any(subset.by_codon for subset in subsets)
    }
    named = [key for key in partitions if _BY_GENE.fullmatch(key)]
    candidates = [key for key in by_gene.values() if key in named] or named or list(by_gene.values())
    finest, *others = sorted(candidates or partitions, key=lambda key: -len(partitions[key]))
    if others and not (
        candidates and all(_divides(partitions[finest], partitions[key], alignment.sites) for key in others)
    ):
        names = listing(partition.name for partition in alignment.sets.partitions.values())
        raise InputError(
            f"{alignment.file} declares several partitions ({names}) and does not say which to use. "
            f"{_ASK} Or choose one in the file: begin mrbayes; set partition = NAME; end;"
        )
    return finest


def _divides(fine: list[Subset], coarse: list[Subset], length: int) -> bool:
    """Whether one partition only cuts up the subsets of another, as loci do genomes."""
    owner = np.zeros(length, np.int16)
    for number, subset in enumerate(coarse, start=1):
        for piece in subset.sites:
            owner[as_slice(piece)] = number
    return all(np.ptp(np.hstack([owner[as_slice(piece)] for piece in subset.sites])) == 0 for subset in fine)


def _natural_sets(
    alignment: Alignment, subsets: list[Subset], excluded: NDArray[np.bool_], *, alone: bool
) -> Choice:
    """The charsets, unless they only mark out a part of one gene."""
    if not subsets:
        return _whole(alignment), []
    kept = _without_overlap(subsets, alignment) if _overlap(subsets, alignment.sites) else subsets
    whole = [subset for subset in subsets if subset.sites == {range(alignment.sites)}]
    covered = np.count_nonzero(site_mask((subset.sites for subset in kept), alignment.sites) & ~excluded)
    available = np.count_nonzero(~excluded)
    remarks = all(_REMARK.search(subset.name) for subset in kept)
    if whole:
        part = remarks or 2 * covered <= available or all(subset.by_codon for subset in kept)
    else:  # a partition file of its own was written to choose those sites
        small = 2 * covered <= available and (len(kept) == 1 or not alone)
        part = not alignment.sets.separate and (remarks or small)
    if part and covered < available:
        names = listing(subset.name for subset in subsets if subset not in whole)
        return whole[:1] or _whole(alignment), [f"it is read as one gene, of which {names} is only a part."]
    names = listing(subset.name for subset in kept)
    dropped = sorted({subset.name for subset in subsets} - {subset.name for subset in kept})
    note = f"the genes are {names}. Sets that overlap them were not used: {listing(dropped)}."
    return kept, [note] * bool(dropped)


def _without_overlap(subsets: list[Subset], alignment: Alignment) -> list[Subset]:
    """Set aside what is plainly not a gene, one kind at a time, until no sets overlap."""
    length, file = alignment.sites, alignment.file
    _check_steps(subsets, length, file)
    first_names = {subset.sites: subset for subset in reversed(subsets)}
    kept = [subset for subset in subsets if first_names[subset.sites] is subset]
    kept = [subset for subset in kept if subset.sites != {range(length)}] or kept
    if _overlap(kept, length):
        kept = [subset for subset in kept if not _REMARK.search(subset.name)] or kept
    if _overlap(kept, length):
        in_genes = site_mask((subset.sites for subset in kept if not subset.by_codon), length)
        kept = [
            subset
            for subset in kept
            if not (subset.by_codon and in_genes.any())
            or not (_within(subset.sites, in_genes) or all(len(p) >= length // 3 - 1 for p in subset.sites))
        ]
    if _overlap(kept, length):
        in_simple = site_mask((subset.sites for subset in kept if not subset.made_of_sets), length)
        kept = [subset for subset in kept if not (subset.made_of_sets and _within(subset.sites, in_simple))]
    check_disjoint(kept, length, file, f"Correct their ranges if that is a slip. Otherwise: {_ASK}")
    return kept


def _check_steps(subsets: list[Subset], length: int, file: str) -> None:
    r"""A plain range that stands where the last of three codon sets should be has lost its \3."""
    stepped = {piece.start: (piece, each) for each in subsets for piece in each.sites if piece.step == 3}
    for subset in subsets:
        for piece in subset.sites:
            near = [stepped[at] for at in range(piece.start - 2, piece.start + 4) if at in stepped]
            near = [(other, owner) for other, owner in near if abs(other.stop - piece.stop) < 4]
            if piece.step == 1 and {(other.start - piece.start) % 3 for other, _ in near} == {1, 2}:
                cure = f"Does {shown(subset.name)} lack a \\3 after {piece.start + 1}-{piece.stop}?"
                owners = dict.fromkeys(owner for _, owner in near if owner is not subset)
                check_disjoint([*owners, subset], length, file, cure)


def _within(sites: Sites, mask: NDArray[np.bool_]) -> bool:
    return all(mask[as_slice(piece)].all() for piece in sites)


def _overlap(subsets: Sequence[Subset], length: int) -> tuple[Subset, Subset, int] | None:
    """Two subsets that share a site, and that site."""
    taken = np.zeros(length, bool)
    for subset in subsets:
        shared = ((piece, taken[as_slice(piece)]) for piece in subset.sites)
        site = min((piece[int(mask.argmax())] for piece, mask in shared if mask.any()), default=None)
        if site is not None:
            return next(other for other in subsets if any(site in part for part in other.sites)), subset, site
        for piece in subset.sites:
            taken[as_slice(piece)] = True
    return None


def check_disjoint(subsets: Sequence[Subset], length: int, file: str, cure: str) -> None:
    if overlap := _overlap(subsets, length):
        first, second, site = overlap
        raise InputError(
            f"{file}: the sets {shown(first.name)} and {shown(second.name)} overlap at site {site + 1}, "
            f"and a site can count only once. {cure}"
        )
