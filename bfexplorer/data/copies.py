"""Alignments that repeat others in the same input, and would make a gene count twice."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from bfexplorer.data.alignment import Alignment
from bfexplorer.data.names import folded_key, listing
from bfexplorer.data.shared_sites import repeated_in
from bfexplorer.data.symbols import RESPELLED, UNKNOWN, looks_like_protein, state_table
from bfexplorer.data.text import file_path
from bfexplorer.data.translation import amino_acids, in_frame
from bfexplorer.errors import InputError
from bfexplorer.models.alphabets import Alphabet
from bfexplorer.progress import checkpoint

# What RAxML, RAxML-NG, IQ-TREE and editors add to the name of the file that they copy.
_COPY = re.compile(
    r"(?i)(\.raxml)?\.(reduced(\.phy|\.partition)?|(uniqueseq|varsites)(\.phy)?|bak|orig"
    r"|best_(scheme|model)(\.nex)?)$"
)
_KIND = re.compile(r"(?i)(?<![^\W_])(nt|aa|nuc\w*|pep\w*|prot\w*|cds|dna|codons?)(?![^\W_])")
_LONGEST = 10  # alignments that are tried as concatenations
_TELLING = 20  # sites, below which a match may be chance
_SEARCH = 2 * 10**9  # symbols searched in vain before an alignment is taken to be no concatenation


def is_program_copy(file: str) -> bool:
    return bool(_COPY.search(file_path(file).name))


def without_program_copies(alignments: list[Alignment]) -> tuple[list[Alignment], list[str]]:
    """Leave out each `.reduced` and the like whose original is here, by its name or by its sequences."""
    originals = [each for each in alignments if not is_program_copy(each.file)]
    names = {name for each in originals for name in (file_path(each.file).name, file_path(each.file).stem)}
    copies = []
    for each in (each for each in alignments if is_program_copy(each.file)):
        name = file_path(each.file).name
        original = _COPY.sub("", name)
        # IQ-TREE names its copies after the run, and regroups their sites.
        from_iqtree = originals and re.search(r"\.(uniqueseq|varsites)", name)
        if from_iqtree or original in names or any(_is_part(each, other) for other in originals[:200]):
            copies.append(each)
        names.add(original)
    return _without(alignments, copies, "Left out, as copies that another program made: {}.")


def without_second_copies(alignments: list[Alignment], *, chosen: bool) -> tuple[list[Alignment], list[str]]:
    """Leave out a gene saved again under a related name, as in another format.

    A trimmed copy is an error, unless the genes were `chosen` by name.
    """
    by_stem: dict[str, list[Alignment]] = {}
    copies, notes = set(), []
    for each in sorted(alignments, key=lambda each: (len(each.name), not each.sets, -len(each.taxa))):
        checkpoint()
        starts = [each.name[: cut.start()] for cut in re.finditer(r"[\W_]|$", each.name)]
        for other in (other for start in starts for other in by_stem.get(start.casefold(), [])[:10]):
            if other.file == each.file or other in copies:
                continue
            small, large = sorted((each, other), key=lambda one: one.symbols.size)
            # A copy that the user both renamed and named as an input is meant.
            meant = not each.found and each.name.split(".")[0] != other.name.split(".")[0]
            if meant or not _is_part(small, large):
                continue
            if small.sites == large.sites:
                copies.add(small)
                notes.append(f"Left out {small.file}, which repeats {large.file}.")
                break
            if not chosen and small.sites >= _TELLING and 2 * small.sites > large.sites:
                raise InputError(
                    f"{small.file} is {large.file} with some sites removed, so the gene would count twice. "
                    "Give only one of them."
                )
        by_stem.setdefault(each.name.casefold(), []).append(each)
    kept = [each for each in alignments if each not in copies]
    twins: dict[int, list[str]] = {}
    for each in kept:
        twins.setdefault(hash((*each.taxa, each.symbols.tobytes())), []).append(each.name)
    if same := [" = ".join(names) for names in twins.values() if names[1:]]:
        notes.append(f"These genes are identical, and each is counted: {listing(same)}.")
    return kept, notes


def without_concatenations(
    alignments: list[Alignment], *, partitioned: bool
) -> tuple[list[Alignment], list[str]]:
    """Leave out an alignment that only joins others, or those others if it is to be `partitioned`."""
    notes = []
    for long in sorted(alignments, key=lambda each: -each.sites)[:_LONGEST]:
        if long not in alignments:
            continue
        shorter = [each for each in alignments if each.sites < long.sites and each.file != long.file]
        covered, parts = np.zeros(long.sites, bool), []
        for part, start in _parts_of(long, shorter):
            covered[start : start + part.sites] = True
            parts.append(part)
        whole = len(parts) > 1 and bool(np.all(RESPELLED[long.symbols[:, ~covered]] == ord("-")))
        if whole and partitioned:
            alignments = [each for each in alignments if each not in parts]
            notes.append(f"Left out, as they are in {long.file} too: {_files(parts)}.")
        elif whole:
            alignments = [each for each in alignments if each is not long]
            notes.append(f"Left out {long.file}, which is a concatenation of {_files(parts)}.")
        elif telling := [
            part for part in parts if part.sites >= _TELLING and np.ptp(part.symbols, axis=0).any()
        ]:
            raise InputError(
                f"{long.file} holds {_files(telling)} as well as other sites, so some would count twice. "
                "Give the concatenation or the separate genes, not both."
            )
    return alignments, notes


def check_no_trimmed_concatenation(alignments: list[Alignment]) -> None:
    """Refuse a long alignment that is mostly sites of the others, or that holds most of one of them."""
    # Each try is a pass over every gene, and a concatenation of many is the longest however it was trimmed.
    for long in sorted(alignments, key=lambda each: -each.sites)[: 1 if len(alignments) > 50 else _LONGEST]:
        others = [each for each in alignments if each.sites != long.sites and each.file != long.file]
        if parts := repeated_in(long, others):
            raise InputError(
                f"{long.file} repeats sites of {_files(parts)}, as a trimmed concatenation or copy "
                "does, so they would count twice. Give it or the separate genes, not both."
            )


def without_translations(alignments: list[Alignment]) -> tuple[list[Alignment], list[str]]:
    """Leave out a protein alignment whose DNA is here under a like name, as MACSE and HybPiper leave them."""
    by_gene: dict[tuple[str, bool], list[Alignment]] = {}
    for each in alignments:
        gene = re.sub(r"[\W_]", "", _KIND.sub("", each.name.split(".")[0])).casefold()
        by_gene.setdefault((gene, looks_like_protein(each.symbols[:9, :9999].tobytes())), []).append(each)
    copies = [
        each
        for (gene, is_protein), proteins in by_gene.items()
        for each in proteins
        if is_protein and any(_encodes(dna, each) for dna in by_gene.get((gene, False), [])[:10])
    ]
    note = "Left out, as translations of genes that are here as DNA: {}. To use them, give them alone."
    return _without(alignments, copies, note)


def _without(
    alignments: list[Alignment], copies: list[Alignment], note: str
) -> tuple[list[Alignment], list[str]]:
    """The other alignments, and the `note` with the copies' files in it, if there are any."""
    left_out = set(copies)
    return [each for each in alignments if each not in left_out], [note.format(_files(copies))] * bool(copies)


def _encodes(dna: Alignment, protein: Alignment) -> bool:
    """Whether some taxon's DNA, in any frame, gives many of its protein's runs of five amino acids."""

    def states(alignment: Alignment, row: int, alphabet: Alphabet) -> NDArray[np.uint8]:
        return np.frombuffer(
            alignment.symbols[row, :9999].tobytes().translate(state_table(alphabet), UNKNOWN), np.uint8
        )

    def runs(sequence: NDArray[np.uint8]) -> set[bytes]:
        return {sequence[start : start + 5].tobytes() for start in range(len(sequence) - 4)}

    rows, own = dna.rows(), protein.rows()
    for key in [key for key in own if key in rows][:5]:
        bases = states(dna, rows[key], Alphabet.DNA)[None]
        given = runs(states(protein, own[key], Alphabet.PROTEIN)[:3333])
        found = set().union(*(runs(amino_acids(in_frame(bases, frame), 1)[0]) for frame in (1, 2, 3)))
        if 3 * len(given & found) > len(given):
            return True
    return False


def _files(alignments: Sequence[Alignment]) -> str:
    return listing(dict.fromkeys(file_path(each.file).name for each in alignments), 20)


def _is_part(small: Alignment, large: Alignment) -> bool:
    """Whether one alignment is another with some taxa or sites removed."""
    own, others = small.rows(), large.rows()
    if small.sites > large.sites or not own.keys() <= others.keys():
        return False
    part, whole = (
        RESPELLED[small.symbols[list(own.values())]],
        RESPELLED[large.symbols[[others[key] for key in own]]],
    )
    if small.sites == large.sites:
        return np.array_equal(part, whole)
    remaining = _columns(whole)
    return all(column in remaining for column in _columns(part))


def _columns(symbols: NDArray[np.uint8]) -> Iterator[bytes]:
    return (column.tobytes() for column in symbols.T)


def _parts_of(long: Alignment, others: Sequence[Alignment]) -> Iterator[tuple[Alignment, int]]:
    """The alignments that stand whole in a longer one, each with its first site there."""
    rows = long.rows()
    keys = {name: folded_key(name) for name in {name for each in others for name in each.taxa}}
    texts: dict[int, bytes] = {}
    position = misses = 0
    for other in others:
        checkpoint()
        shared = [(row, rows[keys[name]]) for row, name in enumerate(other.taxa) if keys[name] in rows]
        if 2 * len(shared) <= len(other.taxa):
            continue
        own, theirs = map(list, zip(*shared, strict=True))
        probes = [RESPELLED[other.symbols[row]].tobytes() for row in own[:3]]
        best = min(range(len(probes)), key=lambda index: probes[index].count(b"-"))
        if theirs[best] not in texts:
            texts[theirs[best]] = RESPELLED[long.symbols[theirs[best]]].tobytes()
        # Genes are most often joined in the order of their files.
        for origin in (position, 0):
            start = texts[theirs[best]].find(probes[best], origin)
            end = start + other.sites
            if start >= 0 and np.array_equal(
                RESPELLED[long.symbols[theirs, start:end]], RESPELLED[other.symbols[own]]
            ):
                position = end
                yield other, start
                break
        else:
            misses += 1
            if not position and misses * long.sites > _SEARCH:
                return
