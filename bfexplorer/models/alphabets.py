"""The letters that sequences are written in, and the one-byte states that stand for them."""

from enum import StrEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

MISSING = 15  # a gap or an unknown letter, in either alphabet

_BASES, _IUPAC = "ACGT", "ACMGRSVTWYHKDB"  # in this order, a DNA state is the bits of the bases it allows
_AMINO_ACIDS = "ARNDCQEGHILKMFPSTWYV"
AMBIGUOUS_AMINO_ACIDS = {"B": "ND", "Z": "QE", "J": "IL"}
_FIRST_AMINO_ACID = 16


class Alphabet(StrEnum):
    """A state is a set of letters: one letter, an ambiguity code, or MISSING."""

    DNA = "DNA"
    PROTEIN = "protein"

    @property
    def letters(self) -> str:
        """In the order of a model's frequencies."""
        return _BASES if self is Alphabet.DNA else _AMINO_ACIDS

    @cached_property
    def states(self) -> dict[str, int]:
        """The state of each symbol that we write."""
        if self is Alphabet.DNA:
            return {symbol: state for state, symbol in enumerate(_IUPAC, 1)} | {"-": MISSING}
        symbols = [*_AMINO_ACIDS, *AMBIGUOUS_AMINO_ACIDS]
        return {symbol: state for state, symbol in enumerate(symbols, _FIRST_AMINO_ACID)} | {"-": MISSING}

    @cached_property
    def letter_states(self) -> NDArray[np.uint8]:
        """The state of each letter."""
        return np.array([self.states[letter] for letter in self.letters], np.uint8)

    @cached_property
    def allowed(self) -> NDArray[np.uint32]:
        """By state: a bit for each letter that it allows."""
        if self is Alphabet.DNA:
            return np.arange(MISSING + 1, dtype=np.uint32)
        table = np.zeros(max(self.states.values()) + 1, np.uint32)
        meanings = AMBIGUOUS_AMINO_ACIDS | {"-": _AMINO_ACIDS}
        for symbol, state in self.states.items():
            table[state] = sum(1 << _AMINO_ACIDS.index(letter) for letter in meanings.get(symbol, symbol))
        return table

    @cached_property
    def indicators(self) -> NDArray[np.float64]:
        """By state and letter: 1 if the state allows the letter, else 0."""
        return (self.allowed[:, None] >> np.arange(len(self.letters)) & 1).astype(float)

    def shared_letters(self, states: NDArray[np.uint8]) -> NDArray[np.uint32]:
        """For each column of taxa by sites: a bit for each letter that every taxon allows."""
        if self is Alphabet.DNA:
            return np.bitwise_and.reduce(states, axis=0).astype(np.uint32)
        shared = self.allowed[states[0]]
        for row in states[1:]:
            shared &= self.allowed[row]
        return shared
