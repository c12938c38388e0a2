"""Cutting an alignment into genes: which of a file's site sets to use, and what that leaves out."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bfexplorer.data.alignment import Alignment
from bfexplorer.data.genes import ALREADY_SPLIT, NONCODING, UNASSIGNED, Gene
from bfexplorer.data.limits import MAX_GENES, check_limit
from bfexplorer.data.names import counted, listing, shown
from bfexplorer.data.site_sets import Partition, Resolver, Sites, set_key
from bfexplorer.errors import InputError
from bfexplorer.progress import checkpoint

_CODON_LABELS = {"1": 1, "2": 2, "3": 3, "n": NONCODING, "?": UNASSIGNED}
_ASK = "Name the sets to use (--genes), or add a partition file that lists only the genes."


@dataclass(frozen=True)
class Subset:
    name: str
    sites: Sites
    made_of_sets: bool = False

    @property
    def by_codon(self) -> bool:
        """Whether it takes every third site, written with a step or one site at a time."""
        steps = any(piece.step == 3 for piece in self.sites)
        short = all(piece.step == 3 or len(piece) <= 2 for piece in self.sites)
        return short and (
            steps or len({site % 3 for piece in self.sites for site in piece}) < 3 < len(self.sites)
        )


def cut_into_genes(
    alignment: Alignment, wanted: Sequence[str], *, alone: bool
) -> tuple[list[Gene], list[str]]:
    """The genes of an alignment, and notes on how they were chosen. `wanted` may name any of its sets.

    An alignment that is not `alone`, and is divided only by codon position, is one gene.
    """
    length = alignment.states.shape[1]
    resolver = Resolver(alignment.sets, length)
    subsets, notes = _choose(alignment, resolver, wanted)
    if not alone and len(subsets) <= 3 and all(subset.by_codon for subset in subsets):
        subsets = [Subset(alignment.name, frozenset([range(length)]))]
        notes = ["its sets are codon positions, so it is read as one gene."]
    check_limit(len(subsets), MAX_GENES, "genes", alignment.file)
    codons = _codon_positions(alignment.sets.codons, resolver, alignment.file)
    is_dna = ~_mask([frozenset(alignment.other_data)], length)
    genes, not_dna = [], []
    for subset in subsets:
        checkpoint()
        span, keep = _columns(subset.sites, is_dna)
        states = _take(alignment.states, span, keep)
        if not states.size:
            not_dna.append(subset.name)
        elif codons is not None:
            genes.append(Gene(subset.name, states, _take(codons, span, keep)))
        else:
            split = np.full(states.shape[1], ALREADY_SPLIT, np.uint8) if subset.by_codon else None
            genes.append(Gene(subset.name, states, split))
    if not genes:
        raise InputError(
            f"{alignment.file}: no DNA is in the sets {listing(not_dna)}. bfexplorer analyses DNA only."
        )
    if not_dna:
        notes.append(f"left out the sets that hold no DNA: {listing(not_dna)}.")
    unused = is_dna & ~_mask((subset.sites for subset in subsets), length)
    if unused.any() and not wanted:
        notes.append(f"left out {counted(int(unused.sum()), 'site')} in no set: {_describe(unused)}.")
    return genes, [f"{alignment.file}: {note}" for note in notes]


def _choose(
    alignment: Alignment, resolver: Resolver, wanted: Sequence[str]
) -> tuple[list[Subset], list[str]]:
    sets, length = alignment.sets, resolver.length
    charsets = {
        key: Subset(definition.name, resolver.charset(definition), bool(resolver.named_sets(definition)))
        for key, definition in sets.charsets.items()
    }
    partitions = {
        key: [Subset(subset.name, resolver.sites(subset)) for subset in partition.subsets]
        for key, partition in sets.partitions.items()
    }
    active = partitions.get(sets.active_partition, [])
    known = {set_key(subset.name): subset for subsets in partitions.values() for subset in subsets}
    known |= charsets | {set_key(subset.name): subset for subset in active}
    keys = dict.fromkeys(map(set_key, wanted))
    named = [known[key] for key in keys if key in known]
    if not named or len(named) < len(keys):
        try:
            return _default_choice(alignment, charsets, partitions)
        except InputError:
            if not named:  # otherwise the user has answered, and the other names are for other files
                raise
    _check_disjoint(named, length, alignment.file, "Choose sets that share no sites.")
    return named, []


def _default_choice(
    alignment: Alignment, charsets: dict[str, Subset], partitions: dict[str, list[Subset]]
) -> tuple[list[Subset], list[str]]:
    sets, length = alignment.sets, alignment.states.shape[1]
    if partitions:
        key = sets.active_partition
        if key not in partitions:
            key = _natural_partition(partitions, alignment)
        name = shown(sets.partitions[key].name)
        _check_disjoint(partitions[key], length, alignment.file, f"Correct the partition {name}.")
        used = {subset.sites for subset in partitions[key]}
        others = [subset.name for subset in charsets.values() if subset.sites not in used]
        if others or len(partitions) > 1:
            unused = f" Sets not used as genes: {listing(others)}." if others else ""
            return partitions[key], [f"the genes are the subsets of its partition {name}.{unused}"]
        return partitions[key], []
    if charsets:
        return _natural_sets(list(charsets.values()), length, alignment.file)
    return [Subset(alignment.name, frozenset([range(length)]))], []


def _natural_partition(partitions: dict[str, list[Subset]], alignment: Alignment) -> str:
    """The only partition, or the only one that is neither by codon nor the whole alignment."""
    by_gene = {
        frozenset(subset.sites for subset in subsets): key
        for key, subsets in reversed(partitions.items())
        if len(subsets) > 1 and not any(subset.by_codon for subset in subsets)
    }
    candidates = list(by_gene.values()) or list(partitions)
    if len(candidates) > 1:
        names = listing(partition.name for partition in alignment.sets.partitions.values())
        raise InputError(
            f"{alignment.file} declares several partitions ({names}) and does not say which to use. "
            f"{_ASK} Or choose one in the file: begin mrbayes; set partition = NAME; end;"
        )
    return candidates[0]


def _natural_sets(subsets: list[Subset], length: int, file: str) -> tuple[list[Subset], list[str]]:
    """Set aside what is plainly not a gene, one kind at a time, until no sets overlap."""
    if not _overlap(subsets, length):
        return subsets, []
    first_names = {subset.sites: subset for subset in reversed(subsets)}
    kept = [subset for subset in subsets if first_names[subset.sites] is subset]
    kept = [subset for subset in kept if subset.sites != {range(length)}] or kept
    if _overlap(kept, length):
        in_genes = _mask((subset.sites for subset in kept if not subset.by_codon), length)
        kept = [subset for subset in kept if not (subset.by_codon and _touches(subset.sites, in_genes))]
    if _overlap(kept, length):
        simple = [subset for subset in kept if not subset.made_of_sets]
        in_simple = _mask((subset.sites for subset in simple), length)
        kept = [
            subset for subset in kept if not subset.made_of_sets or _touches(subset.sites, in_simple, False)
        ]
    _check_disjoint(kept, length, file, f"The file declares no partition. {_ASK}")
    names = [subset.name for subset in kept]
    dropped = sorted({subset.name for subset in subsets} - set(names))
    return kept, [
        f"the genes are {listing(names)}. Sets that overlap them were not used: {listing(dropped)}."
    ]


def _slice(piece: range) -> slice:
    return slice(piece.start, piece.stop, piece.step)


def _mask(site_sets: Iterable[Sites], length: int) -> NDArray[np.bool_]:
    mask = np.zeros(length, bool)
    for sites in site_sets:
        checkpoint()
        for piece in sites:
            mask[_slice(piece)] = True
    return mask


def _touches(sites: Sites, mask: NDArray[np.bool_], value: bool = True) -> bool:
    """Whether the mask has this value at any of the sites."""
    parts = (mask[_slice(piece)] for piece in sites)
    return any(part.any() if value else not part.all() for part in parts)


def _overlap(subsets: Sequence[Subset], length: int) -> tuple[Subset, Subset, int] | None:
    """Two subsets that share a site, and that site."""
    taken = np.zeros(length, bool)
    for subset in subsets:
        for piece in subset.sites:
            if (shared := taken[_slice(piece)]).any():
                site = piece[int(shared.argmax())]
                return (
                    next(other for other in subsets if any(site in part for part in other.sites)),
                    subset,
                    site,
                )
        for piece in subset.sites:
            taken[_slice(piece)] = True
    return None


def _check_disjoint(subsets: Sequence[Subset], length: int, file: str, cure: str) -> None:
    if overlap := _overlap(subsets, length):
        first, second, site = overlap
        raise InputError(
            f"{file}: the sets {shown(first.name)} and {shown(second.name)} overlap at site {site + 1}, "
            f"and a site can count only once. {cure}"
        )


def _columns(sites: Sites, is_dna: NDArray[np.bool_]) -> tuple[slice, NDArray[np.bool_]]:
    """A set's DNA sites, as a stretch of the alignment and which of its sites to keep."""
    if len(sites) == 1:
        span = _slice(*sites)
        return span, is_dna[span]
    start, stop = min(piece.start for piece in sites), max(piece.stop for piece in sites)
    shifted = frozenset(range(piece.start - start, piece.stop - start, piece.step) for piece in sites)
    return slice(start, stop), _mask([shifted], stop - start) & is_dna[start:stop]


def _take(values: NDArray[np.uint8], span: slice, keep: NDArray[np.bool_]) -> NDArray[np.uint8]:
    return np.ascontiguousarray(values[..., span] if keep.all() else values[..., span][..., keep])


def _codon_positions(codons: Partition | None, resolver: Resolver, file: str) -> NDArray[np.uint8] | None:
    if codons is None:
        return None
    positions = np.full(resolver.length, UNASSIGNED, np.uint8)
    subsets = []
    for definition in codons.subsets:
        if definition.name.lower() not in _CODON_LABELS:
            raise InputError(
                f"{definition.where}: a codon position is 1, 2, 3 or N, not {shown(definition.name)}."
            )
        if definition.words:
            subsets.append(Subset(definition.name, resolver.sites(definition)))
            for piece in subsets[-1].sites:
                positions[_slice(piece)] = _CODON_LABELS[definition.name.lower()]
    _check_disjoint(subsets, resolver.length, file, f"Correct the codonposset {shown(codons.name)}.")
    return positions


def _describe(mask: NDArray[np.bool_]) -> str:
    """The first runs of sites, counted from 1."""
    runs = [
        f"{run.start() + 1}-{run.end()}" if run.end() - run.start() > 1 else str(run.end())
        for _, run in zip(range(21), re.finditer(b"\x01+", mask.tobytes()), strict=False)
    ]
    return ", ".join(runs[:20]) + " and more" * (len(runs) > 20)
