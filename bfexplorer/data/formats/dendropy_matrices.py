"""Reading DendroPy's character matrices, without importing DendroPy."""

from typing import Any

from bfexplorer.data.alignment import Alignment, Row, build_alignment, limited
from bfexplorer.data.formats.data_types import alphabet_of
from bfexplorer.data.site_sets import Definition
from bfexplorer.data.symbols import with_choices
from bfexplorer.data.text import Source
from bfexplorer.errors import InputError


def is_matrix(value: object) -> bool:
    return hasattr(value, "taxon_namespace") and hasattr(value, "character_subsets")


def read_matrix(matrix: Any, name: str, number: int) -> Alignment:
    """A matrix with no `name` or label is called after its `number`. Its character subsets are site sets."""
    name = name or matrix.label or f"gene{number}"
    source = Source(f"The matrix {name}")
    if not alphabet_of(str(matrix.data_type)):
        raise InputError(f"{source.name} holds {matrix.data_type} data. Give DNA, RNA or protein.")
    # DendroPy writes a state that has no symbol as {A,G}.
    rows = (
        Row(taxon.label or "", line, bytearray(with_choices("".join(map(str, sequence)))))
        for line, (taxon, sequence) in enumerate(matrix.items(), start=1)
    )
    alignment = build_alignment(name, list(limited(rows, source)), source)
    alignment.label(matrix.data_type)
    for label, subset in matrix.character_subsets.items():
        sites = tuple(f"{index + 1}-{index + 1}" for index in subset.character_indices)
        alignment.sets.add_charset(Definition(label, sites, source.name))
    return alignment
