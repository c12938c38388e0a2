"""From the names in each file to the names of taxa, by one rule for the whole data set.

A way of reading names is adopted only if it leaves fewer taxa, and repeats no name within a gene.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from bfexplorer.data import headers
from bfexplorer.data.alignment import Alignment
from bfexplorer.data.names import counted, folded_key, listing, name_key, shown
from bfexplorer.data.text import file_path
from bfexplorer.errors import InputError
from bfexplorer.progress import checkpoint

Names = list[list[str]]  # for each alignment, for each row


@dataclass(frozen=True)
class _Reading:
    names: Names
    notes: tuple[str, ...] = ()

    def cost(self) -> tuple[int, int]:
        """How many names repeat within an alignment, and how many taxa there are."""
        checkpoint()
        key_of = {name: name_key(name) for name in set(chain(*self.names))}
        repeats = sum(len(names) - len({key_of[name] for name in names}) for names in self.names)
        return repeats, len({key.casefold() for key in key_of.values()})


def settle_names(alignments: Sequence[Alignment], table: Mapping[str, str]) -> list[str]:
    """Give each alignment its taxa's names, and return notes. The user's `table` overrules every rule."""
    given = [alignment.taxa for alignment in alignments]
    described = [alignment.described for alignment in alignments]
    plain = [[re.sub(r"^(_R_)+(?=.*[^\W_])", "", name) for name in names] for names in given]
    notes = []
    if turned := {name for old, new in zip(given, plain, strict=True) for name in set(old) - set(new)}:
        notes.append(
            f"Dropped the _R_ with which MAFFT marks a reversed sequence: {listing(sorted(turned))}."
        )
    readings = [_read(plain, described)]
    for names in _without_gene_names(plain, alignments):
        reading = _read(names, described)
        note = (
            f"Dropped the name of the gene or locus from the names, {_example(plain, reading.names, names)}."
        )
        readings.append(_Reading(reading.names, (note, *reading.notes)))
    best = _best(readings)
    names, table_notes = _with_table(given, best.names, table)
    for alignment, own in zip(alignments, names, strict=True):
        alignment.taxa = own
    return [*notes, *best.notes, *table_notes]


def _best(readings: list[_Reading]) -> _Reading:
    usable = [each for each in readings if each is readings[0] or all(map(name_key, set(chain(*each.names))))]
    return min(usable, key=_Reading.cost) if usable[1:] else usable[0]


def _example(old: Names, new: Names, changed: Names) -> str:
    rows = zip(chain(*old), chain(*new), chain(*changed), strict=True)
    before, after = next(((a, b) for a, b, c in rows if a != c), (old[0][0], new[0][0]))
    return f"so that '{shown(before)}' is {shown(after)}"


def _without_gene_names(names: Names, alignments: Sequence[Alignment]) -> list[Names]:
    """The names without their gene's at the end, at the start, and at both."""
    if len(alignments) < 2:
        return []
    # phyluce repeats the locus after a bar, whatever the file is called.
    genes = [
        f"{each.name} {file_path(each.file).stem} {each.taxa[0].partition(' |')[2]}" for each in alignments
    ]
    end = list(map(headers.without_gene_at_end, names, genes))
    start = list(map(headers.without_gene_at_start, names, genes))
    both = [list(map(headers.without_gene_at_start, end, genes))] if names not in (start, end) else []
    return [each for each in (end, start, *both) if each != names]


def _read(names: Names, described: list[bool]) -> _Reading:
    """The names with or without their accession numbers."""
    kept = _by_spaces(names, described)
    bare_of = {name: headers.without_accession(name) for name in set(chain(*names))}
    bare = [[bare_of[name] for name in own] for own in names]
    if bare == names or len(names) < 2:
        return kept
    uses = Counter(chain(*kept.names))
    tagged = {name for name in uses if headers.without_accession(name) != name or headers.is_accession(name)}
    if not tagged or 3 * sum(uses[name] > 1 for name in tagged) > 2 * len(tagged):
        return kept  # numbers that recur from gene to gene name specimens
    dropped = _by_spaces(bare, described, records=True)
    # Two individuals of a species keep their numbers, and so do species that have no name.
    apart = {key for own in dropped.names for key, n in Counter(map(name_key, own)).items() if n > 1}
    apart |= {key for key in map(name_key, set(chain(*dropped.names))) if re.search(r"\bspp?\.?$", key)}
    joined = [
        [old if name_key(new) in apart else new for old, new in zip(*pair, strict=True)]
        for pair in zip(kept.names, dropped.names, strict=True)
    ]
    notes = [f"Dropped the accession numbers from the names, {_example(kept.names, joined, joined)}."]
    if several := sorted(apart & set(map(name_key, chain(*dropped.names)))):
        notes.append(f"Kept apart by their accession numbers: the sequences of {listing(several)}.")
    return _best([kept, _Reading(joined, tuple(notes))])


def _by_spaces(names: Names, described: list[bool], *, records: bool = False) -> _Reading:
    """FASTA headers up to their first space, or whole, or without the description after the species."""
    spaced = [has and any(len(n.split()) > 1 for n in own) for own, has in zip(names, described, strict=True)]
    first = [
        list(map(headers.first_word, own)) if has else own for own, has in zip(names, described, strict=True)
    ]
    if not any(spaced):
        return _Reading(first)
    pairs = list(zip(names, first, spaced, strict=True))
    whole = [list(map(headers.unquoted, own)) if has else words for own, words, has in pairs]
    trimmed = [
        headers.without_shared_end(own) if has else own for own, has in zip(whole, spaced, strict=True)
    ]
    species = [
        headers.species(own, records) if has else own for own, has in zip(trimmed, spaced, strict=True)
    ]
    example = min((name for name in chain(*whole) if " " in name), default="")
    readings = [
        _Reading(whole, (f"FASTA headers such as '{shown(example)}' are kept whole as species names.",))
    ]
    for each in (trimmed, species):
        note = f"FASTA headers are read as species names and a description, {_example(whole, each, each)}."
        readings.append(_Reading(each, (note,)))
    shortened = [name for own, has in zip(trimmed, spaced, strict=True) if has for name in own]
    if records:
        readings.reverse()  # so that a tie goes to the shortest
    in_fasta = [name for own, has in zip(whole, described, strict=True) if has for name in own]
    if headers.are_species_names(shortened) or headers.first_words_join_names(in_fasta):
        return _best(readings)
    note = f"FASTA names end at their first space, {_example(whole, first, first)}."
    joins = len(set(chain(*first))) < len(set(chain(*trimmed)))
    return _best([_Reading(first, (note,) * joins), *readings])


def _with_table(given: Names, names: Names, table: Mapping[str, str]) -> tuple[Names, list[str]]:
    """A row of the table may give a name as the file has it, or as it was read."""
    if not table:
        return names, []
    new_name = {folded_key(old): new for old, new in table.items()}
    new_name |= {name_key(old): new for old, new in table.items()}
    changes: dict[str, str] = {}
    renamed = {}
    for header, name in dict.fromkeys(zip(chain(*given), chain(*names), strict=True)):
        spellings = [name_key(each) for each in (header, name, headers.first_word(header))]
        keys = (key for each in spellings for key in (each, each.casefold()) if key in new_name)
        renamed[header, name] = name
        if (key := next(keys, None)) is not None:
            renamed[header, name] = changes[key] = new_name[key]
    if not changes:
        raise InputError(
            f"No name in the first column of the table ({listing(table, 4)}) is in the alignments, which "
            f"have {listing(names[0], 4)}."
        )
    used = {key.casefold() for key in changes}
    unused = [old for old in table if folded_key(old) not in used]
    pairs = listing(f"{old} is {new}" for old, new in changes.items())
    notes = [f"The table gives {counted(len(changes), 'name')}: {pairs}."]
    notes += [f"In the table of names, but in no alignment: {listing(unused)}."] * bool(unused)
    return [
        [renamed[pair] for pair in zip(*own, strict=True)] for own in zip(given, names, strict=True)
    ], notes
