"""Reading Stockholm, as HMMER, Infernal, Pfam and Rfam write it."""

import re

from bfexplorer.data.alignment import Alignment
from bfexplorer.data.formats.biopython import read_with_biopython
from bfexplorer.data.text import Source


def is_stockholm(text: str) -> bool:
    return bool(re.match(r"\s*+#\s*+STOCKHOLM", text))


def read_stockholm(source: Source) -> list[Alignment]:
    return read_with_biopython(source, _tidy, "Stockholm")


def _tidy(source: Source) -> str:
    # Annotation is of no use here, and Biopython refuses some that other programs write.
    lines = (text for _, text in source.lines() if is_stockholm(text) or not text.lstrip().startswith("#"))
    tidy = ("# STOCKHOLM 1.0" if is_stockholm(text) else " ".join(text.split()) for text in lines)
    return "\n".join(tidy)
