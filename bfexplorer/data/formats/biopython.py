"""Reading a format with Biopython's parser."""

import io
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from bfexplorer.data.alignment import Alignment, Row, build_alignment
from bfexplorer.data.limits import MAX_BLOCK_FORMAT_BYTES, MAX_GENES, MAX_TAXA, check_limit
from bfexplorer.data.names import shown
from bfexplorer.data.symbols import squeeze
from bfexplorer.data.text import Source
from bfexplorer.errors import InputError


def read_with_biopython(source: Source, tidy: Callable[[Source], str], format_name: str) -> list[Alignment]:
    """The alignments in a file, whose text `tidy` puts in the form that Biopython expects."""
    size, most = -(-len(source.text) // 2**20), MAX_BLOCK_FORMAT_BYTES // 2**20
    check_limit(size, most, f"MB of {format_name}", source.name, "Save it as FASTA.")
    first_line: dict[str, int] = {}
    for line, content in source.lines():
        if not content[0].isspace():
            first_line.setdefault(content.split(None, 1)[0], line)
    check_limit(len(first_line) - 10, MAX_TAXA, "taxa", source.name)
    parsed = list(islice(_parse(source, tidy(source), format_name), MAX_GENES + 1))
    check_limit(len(parsed), MAX_GENES, "genes", source.name)
    if not parsed:
        raise InputError(f"{source.name} has no sequence data.")
    alignments = []
    for number, records in enumerate(parsed, start=1):
        # In Stockholm, `name` is the identifier without its /start-end, which differs from gene to gene.
        short = len({record.name for record in records} - {"<unknown name>"}) == len(records)
        rows = [
            Row(
                each.name if short else each.id, first_line.get(each.id, 1), bytearray(squeeze(str(each.seq)))
            )
            for each in records
        ]
        alignments.append(build_alignment(f"locus{number}" if parsed[1:] else source.path.stem, rows, source))
    return alignments


def _parse(source: Source, text: str, format_name: str) -> Iterator[Any]:
    from Bio import AlignIO

    try:
        yield from AlignIO.parse(io.StringIO(text), format_name.lower())
    except (ValueError, AssertionError, LookupError, TypeError) as error:
        raise InputError(
            f"{source.name} is not aligned, or is a damaged {format_name} file "
            f"({shown(str(error)) or 'its rows differ in length'}). Save it again, or as FASTA."
        ) from None
