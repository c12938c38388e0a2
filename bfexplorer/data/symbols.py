"""The symbols that files spell sequences with, and the states that they stand for."""

import re
from functools import cache, reduce
from string import ascii_letters, ascii_uppercase, digits

import numpy as np

from bfexplorer.models.alphabets import AMBIGUOUS_AMINO_ACIDS, MISSING, Alphabet

INVALID = 0
UNKNOWN = b"-?~X!*"  # MACSE marks a frameshift with ! and a stop codon with *
# By symbol: the one spelling of those that programs change as they copy an alignment.
RESPELLED = np.frombuffer(bytes.maketrans(b"U?NX~", b"T----"), np.uint8)

# NEXUS's {AG} is kept as this plus its DNA state, and {IL} as one of _PAIRS, until the alphabet is known.
_CHOICE = 0x80
_PAIRS = {_CHOICE + MISSING + 1 + index: code for index, code in enumerate(AMBIGUOUS_AMINO_ACIDS)}
_PAIR_SYMBOLS = {frozenset(AMBIGUOUS_AMINO_ACIDS[code].encode()): symbol for symbol, code in _PAIRS.items()}
_CHOICES = bytes([*range(_CHOICE, _CHOICE + MISSING + 1), *_PAIRS])
_SEVERAL_STATES = re.compile(rb"[{(][^{}()]*+[})]")
_WIDE_SPACES = dict.fromkeys(map(ord, "\xa0\u2007\u2009\u200b\u202f\u3000"))

# What a row may be spelled with, which is how a name is told from more of a sequence.
DNA_SYMBOLS = b"ACGTURYSWKMBDHVNacgturyswkmbdhvnx" + UNKNOWN + _CHOICES
PROTEIN_SYMBOLS = ascii_uppercase.encode() + UNKNOWN + _CHOICES
ANY_SYMBOLS = (ascii_letters + digits).encode() + UNKNOWN + _CHOICES


@cache
def state_table(alphabet: Alphabet) -> bytes:
    """The state of each upper-case symbol, for `bytes.translate`."""
    states = {ord(symbol): state for symbol, state in alphabet.states.items()}
    if alphabet is Alphabet.DNA:
        states |= {ord("U"): states[ord("T")], ord("N"): MISSING}
        states |= {symbol: symbol - _CHOICE for symbol in _CHOICES if symbol not in _PAIRS}
        states[_PAIR_SYMBOLS[frozenset(b"ND")]] = MISSING
    else:  # no matrix has selenocysteine or pyrrolysine
        states |= dict.fromkeys(b"UO" + _CHOICES, MISSING)
        states |= {symbol: alphabet.states[code] for symbol, code in _PAIRS.items()}
    states |= dict.fromkeys(UNKNOWN, MISSING)
    return bytes(states.get(symbol, INVALID) for symbol in range(256))


def squeeze(text: str) -> bytes:
    """The symbols in a piece of sequence."""
    if not text.isascii():
        text = text.translate(_WIDE_SPACES)
    return text.encode().translate(None, b" \t\n\r\v\f\x1a")


def with_choices(text: str) -> bytes:
    """The symbols in a piece of sequence, with each `{AG}` or `(AG)` as one."""
    symbols = squeeze(text)
    return _SEVERAL_STATES.sub(_one_symbol, symbols) if b"{" in symbols or b"(" in symbols else symbols


def _one_symbol(match: re.Match[bytes]) -> bytes:
    letters = match[0][1:-1].upper().translate(None, b",/")
    if len(letters) == 1:
        return letters
    if frozenset(letters) in _PAIR_SYMBOLS:
        return bytes([_PAIR_SYMBOLS[frozenset(letters)]])
    states = set(letters.translate(state_table(Alphabet.DNA))) or {INVALID}
    return bytes([_CHOICE + (INVALID if INVALID in states else reduce(int.__or__, states))])


def spells(symbols: bytes | bytearray, allowed: bytes) -> bool:
    return not symbols.translate(None, allowed)


def share_of_bases(symbols: bytes) -> float:
    """How much of the known upper-case symbols is A, C, G, T, U or N: about 0.3 in protein."""
    known = symbols.translate(None, UNKNOWN + _CHOICES + digits.encode() + b".")
    return 1 - len(known.translate(None, b"ACGTUN")) / len(known) if known else 1.0


def looks_like_protein(symbols: bytes) -> bool:
    """Whether upper-case symbols have letters of protein alone, and too few bases for those to be slips."""
    return any(letter in symbols for letter in b"EFIJLPQZ") and share_of_bases(symbols) < 0.75
