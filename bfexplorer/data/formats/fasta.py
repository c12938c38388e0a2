"""Reading FASTA."""

import re
from collections.abc import Iterator
from itertools import chain, pairwise

from bfexplorer.data.alignment import Alignment, Row, build_alignment, limited
from bfexplorer.data.symbols import squeeze
from bfexplorer.data.text import Source

_HEADER = re.compile(r">([^\n]*+)")


def is_fasta(text: str) -> bool:
    return bool(re.match(r"(?:\s++|[;#][^\n]*+)*+>", text)) and not re.match(r"(?i)\s*+#nexus", text)


def read_fasta(source: Source) -> list[Alignment]:
    """Headers are kept whole, since only all files together can say where a name ends."""
    alignment = build_alignment(source.path.stem, list(limited(_rows(source.text), source)), source)
    alignment.described = True
    return [alignment]


def _rows(text: str) -> Iterator[Row]:
    first = re.search(r"(?m)^[^\S\n]*+>", text)
    line, position = 1, 0
    for header, following in pairwise(chain(_HEADER.finditer(text, first.start() if first else 0), [None])):
        assert header is not None
        line += text.count("\n", position, header.start())
        position = header.start()
        body = text[header.end() : following.start() if following else len(text)]
        if ";" in body:
            body = re.sub(r"\n;[^\n]*+", "", body)
        yield Row(header[1].strip(), line, bytearray(squeeze(body)))
