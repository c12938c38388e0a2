"""Reading FASTA."""

import re
from collections.abc import Iterator
from itertools import chain, pairwise

from bfexplorer.data.alignment import Alignment, Alphabet, Row, build_alignment, limited, squeeze
from bfexplorer.data.formats.nexus_syntax import QUOTED, unquote
from bfexplorer.data.names import shown
from bfexplorer.data.sources import Source

_ALPHABET = Alphabet()
_HEADER = re.compile(r">([^\n]*+)")
_NAME = re.compile(rf"{QUOTED}|\S*+")
_SPECIES = re.compile(r"[A-Z][a-z]*\.?( [a-z][-a-z]+\.?){1,2}")


def is_fasta(text: str) -> bool:
    return bool(re.match(r"(?:\s++|[;#][^\n]*+)*+>", text)) and not re.match(r"(?i)\s*+#nexus", text)


def read_fasta(source: Source) -> Alignment:
    """A name ends at its first space, unless every header is a species name such as `Homo sapiens`."""
    rows = list(limited(_rows(source.text), source))
    whole = all(_SPECIES.fullmatch(row.name) for row in rows)
    # In `Human cytb`, `Mouse cytb` the second word is a description.
    whole = whole and 2 * len({row.name.split()[1] for row in rows}) > len(rows)
    if not whole:
        for row in rows:
            row.name = unquote(next(_NAME.finditer(row.name))[0])
    alignment = build_alignment(source.path.stem, rows, source, _ALPHABET)
    if whole:
        alignment.notes.append(
            f"FASTA headers such as '{shown(min(alignment.taxa))}' are read as species names."
        )
    return alignment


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
