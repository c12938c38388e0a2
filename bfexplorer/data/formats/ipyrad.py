"""Reading the .loci files of ipyrad and pyRAD: each locus is a few rows, and then a line that begins //."""

import re

from bfexplorer.data.alignment import Alignment, Row, build_alignment
from bfexplorer.data.limits import MAX_GENES, MAX_TAXA, check_limit
from bfexplorer.data.symbols import squeeze
from bfexplorer.data.text import Source
from bfexplorer.errors import InputError

_FIRST_LOCUS = re.compile(r"\s*+(?:(?!//)\S++[^\S\n]++[-A-Za-z?]++\s*+)++//")


def is_loci(text: str) -> bool:
    return bool(_FIRST_LOCUS.match(text))


def read_loci(source: Source) -> list[Alignment]:
    check_limit(source.text.count("\n//"), MAX_GENES, "genes", source.name, "Keep fewer loci.")
    loci: list[Alignment] = []
    rows: list[Row] = []
    for line, text in source.lines():
        name, *sequence = text.split(None, 1)
        if not name.startswith("//"):
            rows.append(Row(name.removeprefix(">"), line, bytearray(squeeze("".join(sequence)))))
            check_limit(len(rows), MAX_TAXA, "taxa", source.name)
        elif rows:
            number = re.search(r"\|(\d+)", text)
            loci.append(build_alignment(f"locus{number[1] if number else len(loci) + 1}", rows, source))
            rows = []
    if rows:
        raise InputError(
            f"{source.at(rows[0].line)}: the last locus lacks its // line. Was the file cut off?"
        )
    return loci
