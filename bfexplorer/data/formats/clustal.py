"""Reading Clustal, as ClustalW, MUSCLE, MAFFT and T-Coffee write it."""

import re

from bfexplorer.data.alignment import Alignment
from bfexplorer.data.formats.biopython import read_with_biopython
from bfexplorer.data.text import Source
from bfexplorer.errors import InputError

_HEADER = re.compile(r"(?i)\s*+(CLUSTAL|(MUSCLE|PROBCONS|MSAPROBS|Kalign|Biopython)\b[^\n]*alignment)[^\n]*+")


def is_clustal(text: str) -> bool:
    return bool(_HEADER.match(text[:1000]))


def read_clustal(source: Source) -> list[Alignment]:
    return read_with_biopython(source, _tidy, "Clustal")


def _tidy(source: Source) -> str:
    # Biopython insists on the columns of the marks of conservation, which editors trim, so they go.
    rows = [text.split()[:2] for _, text in source.lines() if text.strip(" \t*:.")][1:]
    if not rows:
        raise InputError(f"{source.name} has no sequence data.")
    width = min(max(len(row[0]) for row in rows), 250)
    lines = ("\n" * (row[0] == rows[0][0]) + f"{row[0]:{width}} {''.join(row[1:])}\n" for row in rows)
    return "CLUSTAL\n" + "".join(lines)
