"""Coding DNA as protein, under NCBI's genetic codes."""

from functools import cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

from bfexplorer.data.names import counted, folded_key, shown
from bfexplorer.errors import InputError
from bfexplorer.models.alphabets import MISSING, Alphabet

States = NDArray[np.uint8]
STOP = 0  # no state has this number
_COMMON_CODES = (1, 2, 5, 4, 6, 9, 3, 13)


def genetic_codes() -> dict[int, str]:
    """The name of each genetic code, by NCBI's number."""
    from Bio.Data.CodonTable import unambiguous_dna_by_id

    return {number: table.names[0] for number, table in unambiguous_dna_by_id.items()}


def code_number(code: int | str) -> int:
    """NCBI's number for a code that is given by number or by name."""
    codes = genetic_codes()
    for number, name in codes.items():
        if folded_key(str(code).replace("-", " ")) in (str(number), name.casefold()):
            return number
    common = ", ".join(f"{number} ({codes[number]})" for number in sorted(_COMMON_CODES))
    raise InputError(f"There is no genetic code {shown(str(code))}. Give NCBI's number, such as {common}.")


def translate_gene(
    name: str,
    states: States,
    positions: States | None,
    taxa: tuple[str, ...],
    code: int,
    frame: int | None,
    mask_stops: bool,
) -> tuple[States, list[str]]:
    """A gene's amino acids, and remarks on what was done. `GeneSet.translate` describes the settings."""
    problem = f"{shown(name)} cannot be translated"
    if frame not in (None, 1, 2, 3):
        raise InputError(f"{problem} in frame {frame}. A frame is 1, 2 or 3.")
    frames: tuple[int, ...] = (1, 2, 3)
    if frame is None and positions is not None:
        codons, frames = whole_codons(states, positions), (1,)
    elif frame is None and states.shape[1] % 3:
        raise InputError(
            f"{problem}: its {states.shape[1]} sites are no multiple of three. "
            f"{_advice(name, states, code, frames)}"
        )
    else:
        codons = in_frame(states, frame or 1)
    if not codons.size:
        raise InputError(f"{problem}: it has no whole codon. If it is one codon position, read whole genes.")
    protein = amino_acids(codons, code)
    remarks = [f"Translated with genetic code {code} ({genetic_codes()[code]}), so that sites are codons"]
    if codons.shape != states.shape:
        remarks.append("Sites that are in no whole codon were left out of")
    if np.any(protein == STOP):
        if not mask_stops:
            advice = _advice(name, states if frames[1:] else codons, code, frames)
            raise InputError(f"{problem} with genetic code {code}: it has {_stops(protein, taxa)}. {advice}")
        protein[protein == STOP] = MISSING
        remarks.append("Stop codons are read as missing data in")
    if protein.shape[1] > 1 and np.all(protein[:, -1] == MISSING):  # the final stop
        protein = protein[:, :-1]
    return np.ascontiguousarray(protein), remarks


def in_frame(states: States, frame: int) -> States:
    """The whole codons that begin at site 1, 2 or 3."""
    rest = states[:, frame - 1 :]
    return rest[:, : rest.shape[1] // 3 * 3]


def whole_codons(states: States, positions: States) -> States:
    """The sites that stand in a row at positions 1, 2 and 3."""
    starts = np.flatnonzero((positions[:-2] == 1) & (positions[1:-1] == 2) & (positions[2:] == 3))
    return states[:, (starts[:, None] + np.arange(3)).ravel()]


def stop_codons(code: int) -> NDArray[np.bool_]:
    """By first, second and third base, in the order ACGT: whether that codon is a stop."""
    return _table(code)[np.ix_(*[Alphabet.DNA.letter_states] * 3)] == STOP


def amino_acids(codons: States, code: int) -> States:
    """The translation, with STOP for each stop codon but one that ends its sequence, which is missing."""
    protein = _table(code)[codons[:, 0::3], codons[:, 1::3], codons[:, 2::3]]
    if protein.size:
        rows = np.arange(len(protein))
        last = protein.shape[1] - 1 - np.argmax(protein[:, ::-1] != MISSING, axis=1)
        ends = protein[rows, last] == STOP
        protein[rows[ends], last[ends]] = MISSING
    return protein


def _advice(name: str, states: States, code: int, frames: tuple[int, ...]) -> str:
    """What would let a gene be translated: another frame or code if one gives no stop codon."""
    gene = shown(name)
    trials = list(product(dict.fromkeys((code, *_COMMON_CODES)), frames))
    if states.shape[1] % 3 == 0:  # whole codons more likely want another code than another frame
        trials.sort(key=lambda trial: trial[1] > 1)
    with_data = np.any(states != MISSING, axis=1).sum()
    for other, frame in trials:
        codons = in_frame(states, frame)
        # A few stops in a few sequences are pseudogenes or errors, even if some code reads through them.
        if other != code and 4 * rows_with_stops(codons, code) < with_data:
            continue
        if codons.size and not rows_with_stops(codons, other):
            changes, options = [], []
            if other != code:
                changes.append(f"genetic code {other}, {genetic_codes()[other]}")
                options.append(f"--code {other}")
            if frames[1:] and (codons.shape != states.shape or not changes):
                changes.append(f"frame {frame}, leaving out incomplete codons at the ends")
                options.append(f"--frame {gene}={frame}")
            return f"It has no stop codon with {', and '.join(changes)} ({' '.join(options)})."
    if frames[1:] and not rows_with_stops(in_frame(_reverse_complement(states), 1), code):
        return "Its reverse complement has no stop codon, so turn the alignment round."
    counts = {frame: rows_with_stops(in_frame(states, frame), code) for frame in frames}
    frame = min(counts, key=counts.__getitem__)
    if 2 * counts[frame] > with_data:
        return (
            "Most sequences have stop codons in every frame, so it is not coding, or its frame was broken by "
            "trimming single sites. Align and trim it by codon, or leave it out."
        )
    option = f"--frame {gene}={frame} " * (in_frame(states, frame).shape != states.shape)
    return (
        f"In frame {frame}, {counts[frame]} of its {with_data} sequences have stop codons. If it was "
        f"aligned and trimmed by codon, read those as missing data ({option}--mask-stops). "
        "Otherwise leave it out."
    )


def _stops(protein: States, taxa: tuple[str, ...]) -> str:
    rows, codons = np.nonzero(protein == STOP)
    return (
        f"{counted(len(rows), 'stop codon')} inside {counted(len(set(rows)), 'sequence')}, "
        f"such as codon {codons[0] + 1} of {shown(taxa[rows[0]])}"
    )


def rows_with_stops(codons: States, code: int) -> int:
    return int(np.any(amino_acids(codons, code) == STOP, axis=1).sum())


def _reverse_complement(states: States) -> States:
    # With the bits in the order ACGT, the complement is the bits reversed.
    return np.array([int(f"{state:04b}"[::-1], 2) for state in range(16)], np.uint8)[states[:, ::-1]]


@cache
def _table(code: int) -> States:
    """The state of each triplet of DNA states. An ambiguous codon counts if its readings agree."""
    from Bio.Data.CodonTable import unambiguous_dna_by_id

    meaning = unambiguous_dna_by_id[code].forward_table
    protein = Alphabet.PROTEIN
    bit_of = {letter: 1 << index for index, letter in enumerate(protein.letters)}
    stop = 1 << len(bit_of)
    state_of = {int(protein.allowed[state]): state for state in protein.states.values()} | {stop: STOP}
    bases = [[base for bit, base in enumerate("ACGT") if state >> bit & 1] for state in range(16)]
    table = np.empty((16, 16, 16), np.uint8)
    for triplet in np.ndindex(table.shape):
        readings = map("".join, product(*(bases[state] for state in triplet)))
        allowed = sum({bit_of.get(meaning.get(codon, ""), stop) for codon in readings})
        table[triplet] = state_of.get(allowed, MISSING)
    return table
