"""Named sets of sites as a file defines them, and the sites that they come to."""

import re
from dataclasses import dataclass, field

from bfexplorer.data.formats.nexus_syntax import unquote
from bfexplorer.data.limits import MAX_NESTING, MAX_RANGES, MAX_SITE_SETS, check_limit
from bfexplorer.data.names import name_key, shown
from bfexplorer.errors import InputError

Sites = frozenset[range]  # counted from zero; ranges, so that a set costs the same however long it is

_RANGE = re.compile(r"([0-9]{1,15}|\.)(?:[-\u2013]([0-9]{1,15}|\.)(?:[\\/]([0-9]{1,15}))?)?")
_JOINERS = "-\u2013\\/"


@dataclass(frozen=True)
class Definition:
    """A name, and the words after its equals sign: ranges, and the names of other sets."""

    name: str
    words: tuple[str, ...]
    where: str


@dataclass(frozen=True)
class Partition:
    name: str
    subsets: tuple[Definition, ...]


def set_key(name: str) -> str:
    return name_key(unquote(name)).casefold()


@dataclass
class SiteSets:
    """Everything that a file says about the sites of one matrix."""

    charsets: dict[str, Definition] = field(default_factory=dict)
    partitions: dict[str, Partition] = field(default_factory=dict)
    active_partition: str = ""
    codons: Partition | None = None

    def __bool__(self) -> bool:
        return bool(self.charsets or self.partitions or self.codons)

    def add_charset(self, definition: Definition) -> None:
        earlier = self.charsets.setdefault(set_key(definition.name), definition)
        if _terms(earlier.words) != _terms(definition.words):
            raise InputError(
                f"{definition.where}: the set {shown(definition.name)} was defined otherwise at "
                f"{earlier.where}. Rename or remove one."
            )
        check_limit(len(self.charsets), MAX_SITE_SETS, "site sets", definition.where)


class Resolver:
    """Works out each set once, for a matrix of `length` sites."""

    def __init__(self, sets: SiteSets, length: int) -> None:
        self.charsets, self.length = sets.charsets, length
        self._known: dict[str, Sites] = {}
        self._ranges = 0

    def named_sets(self, definition: Definition) -> list[Definition]:
        """The other sets that a definition is made of."""
        keys = (set_key(term) for term in _terms(definition.words) if not _RANGE.fullmatch(term))
        return [self.charsets[key] for key in keys if key in self.charsets]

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
        for term in _terms(definition.words):
            key = set_key(term)
            if match := _RANGE.fullmatch(term):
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
        return frozenset(_merged(found))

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


def _merged(pieces: set[range]) -> list[range]:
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
