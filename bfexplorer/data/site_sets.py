"""Named sets of sites as a file defines them, and the sites that they come to."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from bfexplorer.data.formats.nexus_syntax import unquote
from bfexplorer.data.limits import MAX_NESTING, MAX_RANGES, MAX_SITE_SETS, check_limit
from bfexplorer.data.names import folded_key, shown
from bfexplorer.errors import InputError
from bfexplorer.progress import checkpoint

Sites = frozenset[range]  # counted from zero; ranges, so that a set costs the same however long it is

_RANGE = re.compile(r"([0-9]{1,15}|\.)(?:[-\u2013]([0-9]{1,15}|\.)(?:[\\/]([0-9]{1,15}))?)?")
_JOINERS = "-\u2013\\/"


@dataclass(frozen=True)
class Definition:
    """A name, and the words after its equals sign: ranges, and the names of other sets.

    `file` is the alignment that the sites are in, if an IQ-TREE set names one.
    """

    name: str
    words: tuple[str, ...]
    where: str
    file: str = ""


@dataclass(frozen=True)
class Partition:
    name: str
    subsets: tuple[Definition, ...]


def set_key(name: str) -> str:
    return folded_key(unquote(name))


@dataclass
class SiteSets:
    """Everything that a file says about the sites and taxa of one matrix."""

    charsets: dict[str, Definition] = field(default_factory=dict)
    partitions: dict[str, Partition] = field(default_factory=dict)
    active_partition: str = ""
    codons: Partition | None = None
    data_types: list[Definition] = field(default_factory=list)  # each named by its type or model
    exclusions: list[Definition] = field(default_factory=list)  # in order, each named exclude or include
    zero_weights: Definition | None = None
    other_weights: bool = False
    assumptions: dict[tuple[str, str], list[str]] = field(default_factory=dict)  # each exset and wtset
    deletions: list[Definition] = field(default_factory=list)  # in order, each named delete or restore
    taxsets: dict[str, Definition] = field(default_factory=dict)
    separate: bool = False  # whether the charsets come from a partition file
    replaced: dict[str, Definition] = field(default_factory=dict)  # the alignment's own charsets, if so

    def __bool__(self) -> bool:
        left_out = self.exclusions or self.zero_weights or self.deletions
        return bool(self.charsets or self.partitions or self.codons or left_out)

    def add_charset(self, definition: Definition) -> None:
        earlier = self.charsets.setdefault(set_key(definition.name), definition)
        if earlier is not definition and (
            _terms(earlier.words) != _terms(definition.words) or earlier.file != definition.file
        ):
            raise InputError(
                f"{definition.where}: the set {shown(definition.name)} was defined otherwise at "
                f"{earlier.where}. Rename or remove one."
            )
        check_limit(len(self.charsets), MAX_SITE_SETS, "site sets", definition.where)


class Resolver:
    """Works out each set once, for a matrix of `length` sites."""

    def __init__(self, sets: SiteSets, length: int) -> None:
        self.charsets, self.length = sets.replaced | sets.charsets, length
        self._known: dict[str, Sites] = {}
        self._ranges = 0

    def named_sets(self, definition: Definition, *, only: bool = False) -> list[Definition]:
        """The other sets that a definition is made of; with `only`, none unless it has nothing else."""
        terms = _terms(definition.words)
        numbered = self._lists_numbered_sets(definition, terms)
        keys = (set_key(term) for term in terms if numbered or not _RANGE.fullmatch(term))
        found = [self.charsets[key] for key in keys if key in self.charsets]
        return [] if only and len(found) < len(terms) else found

    def _lists_numbered_sets(self, definition: Definition, terms: list[str]) -> bool:
        """A number is a set's name, and not a site, in a list of nothing but other sets' names."""
        others = (self.charsets.get(set_key(term), definition) for term in terms)
        return all(other is not definition for other in others)

    def charset(self, definition: Definition, parents: tuple[str, ...] = ()) -> Sites:
        key = set_key(definition.name)
        if key in parents:
            raise InputError(
                f"{definition.where}: the set {shown(definition.name)} names itself "
                f"({' -> '.join(map(shown, (*parents[parents.index(key) :], key)))}). Use ranges."
            )
        check_limit(len(parents), MAX_NESTING, "levels of sets nested in sets", definition.where)
        if key not in self._known:
            self._known[key] = self.sites(definition, (*parents, key))
        return self._known[key]

    def sites(self, definition: Definition, parents: tuple[str, ...] = ()) -> Sites:
        found: set[range] = set()
        terms = _terms(definition.words)
        numbered = self._lists_numbered_sets(definition, terms)
        for term in terms:
            key = set_key(term)
            if (match := _RANGE.fullmatch(term)) and not (numbered and term.isdigit()):
                pieces = frozenset([self._range(match, definition)])
            elif key in self.charsets and (key != "all" or parents[-1:] != ("all",)):
                pieces = self.charset(self.charsets[key], parents)
            elif key in ("all", "*"):
                pieces = frozenset([range(self.length)])
            else:
                raise InputError(
                    f"{definition.where}: {shown(definition.name)} lists {shown(term)}, which is neither "
                    "a range such as 1-300 nor the name of a set. Is it misspelt, or a semicolon missing?"
                )
            self._ranges += len(pieces)
            check_limit(self._ranges, MAX_RANGES, "ranges of sites", definition.where)
            found |= pieces
        if not found:
            raise InputError(f"{definition.where}: the set {shown(definition.name)} lists no sites.")
        return frozenset(_merged(_whole_codons(_merged(found))))

    def _range(self, match: re.Match[str], definition: Definition) -> range:
        first, last = (self.length if end == "." else int(end) for end in (match[1], match[2] or match[1]))
        step = int(match[3] or 1)
        problem = f"{definition.where}: {shown(definition.name)} has the range {match[0]}"
        if max(first, last) > self.length:
            raise InputError(
                f"{problem}, past the end of the alignment, which has {self.length} sites. "
                "Correct the range, or check that these sets belong to this alignment."
            )
        if not 1 <= first <= last or step < 1:
            raise InputError(f"{problem}. Ranges count up from site 1, as in 1-300 or 2-300\\3.")
        return range(first - 1, last, step)


def _terms(words: tuple[str, ...]) -> list[str]:
    """The ranges and names in a list, with `1 - 300 \\ 3` closed up."""
    terms: list[str] = []
    for word in words:
        if terms and len(terms[-1]) < 50 and (word[0] in _JOINERS or terms[-1][-1] in _JOINERS):
            terms[-1] += word
        elif word != ",":
            terms.append(word)
    return terms


def _whole_codons(pieces: list[range]) -> list[range]:
    """The same sites, with the three codon positions of a stretch as one plain range."""
    stepped = {piece.start: piece for piece in pieces if piece.step == 3}
    joined = [piece for piece in pieces if piece.step != 3]
    for start in sorted(stepped):
        three = [stepped[at] for at in range(start, start + 3) if at in stepped]
        end = max((piece[-1] + 1 for piece in three), default=0)
        if len(three) == 3 and sum(map(len, three)) == end - start:
            joined.append(range(start, end))
            for piece in three:
                del stepped[piece.start]
    return [*joined, *stepped.values()]


def _merged(pieces: Iterable[range]) -> list[range]:
    """The same sites, with ranges that continue one another joined."""
    merged: list[range] = []
    evened = (piece if len(piece) > 1 else range(piece.start, piece.start + 1) for piece in pieces)
    for piece in sorted(evened, key=lambda piece: (piece.step, piece.start % piece.step, piece.start)):
        last = merged[-1] if merged else None
        if (
            last
            and last.step == piece.step
            and piece.start in range(last.start, last[-1] + last.step + 1, last.step)
        ):
            merged[-1] = range(last.start, max(last.stop, piece.stop), last.step)
        else:
            merged.append(piece)
    return merged


def as_slice(piece: range) -> slice:
    return slice(piece.start, piece.stop, piece.step)


def site_mask(site_sets: Iterable[Sites], length: int) -> NDArray[np.bool_]:
    mask = np.zeros(length, bool)
    for sites in site_sets:
        checkpoint()
        for piece in sites:
            mask[as_slice(piece)] = True
    return mask


def describe_sites(mask: NDArray[np.bool_]) -> str:
    """The first runs of sites, counted from 1."""
    runs = [
        f"{run.start() + 1}-{run.end()}" if run.end() - run.start() > 1 else str(run.end())
        for _, run in zip(range(21), re.finditer(b"\x01+", mask.tobytes()), strict=False)
    ]
    return ", ".join(runs[:20]) + " and more" * (len(runs) > 20)
