"""Whether each gene is DNA or protein, and its symbols as states."""

import re
from collections.abc import Sequence

import numpy as np

from bfexplorer.data.genes import Gene
from bfexplorer.data.names import listing, shown
from bfexplorer.data.partitioning import Cut
from bfexplorer.data.symbols import INVALID, UNKNOWN, looks_like_protein, share_of_bases, state_table
from bfexplorer.data.text import file_path
from bfexplorer.errors import InputError
from bfexplorer.models.alphabets import Alphabet

# A peptide up to this long may have little but A, C, G and T, as in silk, so its label is believed.
SHORT = 60
_FEWEST_SITES = 10  # a peptide this long has only A, C, G, T and N about once in a million
_BY_SUFFIX = dict.fromkeys((".faa", ".pep", ".aa", ".prot"), Alphabet.PROTEIN)
_BY_SUFFIX |= dict.fromkeys((".fna", ".ffn", ".nuc", ".nt", ".cds"), Alphabet.DNA)
_SAMPLE = 200_000


def stated_alphabet(kind: str | None) -> Alphabet | None:
    for alphabet in Alphabet:
        if str(kind).lower() == alphabet.lower():
            return alphabet
    if kind is not None:
        raise InputError(f"The kind of sequence is dna or protein, not {shown(str(kind))}.")
    return None


def choose_alphabets(cuts: Sequence[Cut], stated: Alphabet | None) -> tuple[list[Alphabet], list[str]]:
    """Each gene's alphabet, and notes. A gene that could be either is DNA, unless some other is protein."""
    certain = [_certain_alphabet(cut, stated) for cut in cuts]
    doubtful = _beside_proteins if Alphabet.PROTEIN in certain else lambda _: Alphabet.DNA
    notes = []
    if stated is Alphabet.PROTEIN and (odd := [cut.name for cut in cuts if _is_plainly_dna(cut, 0.95)]):
        notes.append(f"Read as protein, as asked, though they look like DNA: {listing(odd)}.")
    return [each or doubtful(cut) for cut, each in zip(cuts, certain, strict=True)], notes


def encode(cut: Cut, alphabet: Alphabet) -> tuple[Gene, list[str]]:
    """The gene, and what its unusual symbols were taken for."""
    symbols = cut.symbols.tobytes()
    encoded = bytearray(symbols.translate(state_table(alphabet)))
    if (stray := encoded.find(INVALID)) >= 0:
        row, column = divmod(stray, cut.symbols.shape[1])
        raise _stray_symbol(cut, row, column, alphabet)
    remarks = {
        b"!": "MACSE's frameshift mark, !, is read as missing data",
        b"*": "The mark of a stop codon, *, is read as missing data",
    }
    if alphabet is Alphabet.PROTEIN:
        remarks |= dict.fromkeys((b"U", b"O"), "The rare amino acids U and O are read as missing data")
    states = np.frombuffer(encoded, np.uint8).reshape(cut.symbols.shape)
    gene = Gene(cut.name, states, cut.codon_positions if alphabet is Alphabet.DNA else None, alphabet)
    return gene, list(dict.fromkeys(remark for symbol, remark in remarks.items() if symbol in symbols))


def _sample(cut: Cut) -> bytes:
    step = cut.symbols.size // _SAMPLE + 1
    return cut.symbols[:, :: step + (step % 3 == 0)].tobytes()


def _is_plainly_dna(cut: Cut, least_share: float) -> bool:
    sample = _sample(cut)
    return (
        cut.symbols.shape[1] > SHORT and bool(sample.strip(UNKNOWN)) and share_of_bases(sample) >= least_share
    )


def _certain_alphabet(cut: Cut, stated: Alphabet | None) -> Alphabet | None:
    protein = looks_like_protein(_sample(cut))
    gene = f"{cut.file}: {shown(cut.name)}"
    if (stated or cut.label) is Alphabet.DNA and protein:
        cure = "Leave the kind to be detected" if stated else "Correct the label, or give the kind as protein"
        raise InputError(f"{gene} is labelled DNA, but its sequences are protein. {cure} (--kind).")
    if not stated and cut.label is Alphabet.PROTEIN and _is_plainly_dna(cut, 0.95):
        raise InputError(
            f"{gene} is labelled protein, but its sequences are DNA. Correct the data type or model in the "
            "file, or give the kind (--kind)."
        )
    if stated or cut.label:
        return stated or cut.label
    if protein:
        _check_only_protein(cut)
        return Alphabet.PROTEIN
    return Alphabet.DNA if _is_plainly_dna(cut, 0.75) else _BY_SUFFIX.get(file_path(cut.file).suffix.lower())


def _beside_proteins(cut: Cut) -> Alphabet:
    """The alphabet of a gene that is too short, or has too few bases, to be plainly DNA."""
    sample = _sample(cut)
    share = share_of_bases(sample)
    sites = max(len(row.tobytes().translate(None, UNKNOWN + b"N")) for row in cut.symbols)
    if share >= 0.9 and sites >= _FEWEST_SITES and set(b"ACGT") <= set(sample.replace(b"U", b"T")):
        return Alphabet.DNA
    if share < 0.75 or not sites or INVALID in sample.translate(state_table(Alphabet.DNA)):
        return Alphabet.PROTEIN
    raise InputError(
        f"{cut.file}: {shown(cut.name)} could be DNA or protein: it is short, its letters fit both, and "
        "other genes are protein. Label it in a partition file, end its file's name in .fna (DNA) or .faa "
        "(protein), or give the kind of every gene (--kind)."
    )


def _check_only_protein(cut: Cut) -> None:
    """Bases are also amino acids, so DNA inside a protein alignment would be misread in silence."""
    is_base, is_known = np.zeros(256, bool), np.ones(256, bool)
    is_base[list(b"ACGTU")], is_known[list(UNKNOWN + b"N")] = True, False
    known, bases = np.zeros((2, cut.symbols.shape[1]), np.int32)
    for taxon, row in zip(cut.taxa, cut.symbols, strict=True):
        row_known, row_bases = is_known[row], is_base[row]
        if np.count_nonzero(row_bases) > max(SHORT, 0.95 * np.count_nonzero(row_known)):
            raise InputError(
                f"{cut.file}: {shown(cut.name)} is protein, but the sequence of {shown(taxon)} is DNA. "
                "Translate or remove it."
            )
        known += row_known
        bases += row_bases
    columns = np.flatnonzero(known)
    if run := re.search(b"\x01{%d,}" % (SHORT + 1), (bases >= 0.7 * known)[columns].tobytes()):
        first, last = (cut.site_number(columns[index]) for index in (run.start(), run.end() - 1))
        raise InputError(
            f"{cut.file}: {shown(cut.name)} is protein, but sites {first} to {last} or so are DNA. Add a "
            "partition file that says where each gene is, or give the kind as protein (--kind)."
        )


def _stray_symbol(cut: Cut, row: int, column: int, alphabet: Alphabet) -> InputError:
    code = cut.symbols[row, column]
    symbol = repr(chr(code)) if code < 128 else "a choice of states in brackets"
    cure = "Use A, C, G, T, U, IUPAC codes, '-' or '?'."
    if alphabet is Alphabet.PROTEIN:
        cure = "Use the one-letter codes, '-' or '?'."
    if chr(code) == ".":
        cure = "It could be a gap or a match: write '-' or the letter, or declare a NEXUS matchchar."
    elif chr(code) in "01":
        cure = "If these sites are not sequence, label them BIN in a partition file."
    elif looks_like_protein(cut.symbols[row].tobytes()) and alphabet is Alphabet.DNA:
        cure = "This sequence looks like protein, and the others like DNA."
    where = f"{cut.file}, line {cut.lines[row]}" if cut.lines[row] else cut.file
    return InputError(
        f"{where}: {shown(cut.taxa[row])} has {symbol} at site {cut.site_number(column)}, "
        f"which is not {alphabet}. {cure}"
    )
