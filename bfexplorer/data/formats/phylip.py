"""Reading PHYLIP, with one locus or (as in BPP and PAML) several."""

import re
from itertools import chain, islice, pairwise

from bfexplorer.data.alignment import Alignment, Row, build_alignment
from bfexplorer.data.formats.paml import read_options
from bfexplorer.data.formats.phylip_layouts import holds_sequence, read_rows
from bfexplorer.data.limits import MAX_GENES, MAX_TAXA, check_limit
from bfexplorer.data.names import shown
from bfexplorer.data.text import Source, numbered_lines

_SITES_AND_OPTIONS = r"[^\S\n]++([0-9]{1,15})((?:[^\S\n]++(?i:[ISGCP]{1,3})){0,3})[^\S\n]*+(?=\n|\Z)"
_FIRST_HEADER = re.compile(rf"\s*+([0-9]{{1,15}}){_SITES_AND_OPTIONS}")
_LATER_HEADER = re.compile(rf"\n[^\S\n]*+([1-9][0-9]{{0,4}}){_SITES_AND_OPTIONS}")


def is_phylip(text: str) -> bool:
    return bool(_FIRST_HEADER.match(text))


def read_phylip(source: Source) -> list[Alignment]:
    text = source.text
    first = _FIRST_HEADER.match(text)
    assert first is not None
    start = read_options(first[3], text, first.end(), int(first[2]), source.name)[1]
    later = list(islice(_LATER_HEADER.finditer(text, start), MAX_GENES))
    check_limit(len(later) + 1, MAX_GENES, "genes", source.name)
    ends = [*(header.start() for header in later[1:]), len(text)]
    headers = [
        first,
        *(header for header, end in zip(later, ends, strict=False) if _begins_locus(header, end)),
    ]
    alignments: list[Alignment] = []
    line, position = 1, 0
    for header, following in pairwise(chain(headers, [None])):
        assert header is not None
        taxa, sites = int(header[1]), int(header[2])
        check_limit(taxa, MAX_TAXA, "taxa", source.name)
        sets, start = read_options(header[3], text, header.end(), sites, source.name)
        line += text.count("\n", position, start)
        position = start
        rows, rest = read_rows(
            source, (line, start, following.start() if following else len(text)), taxa, sites
        )
        _use_bpp_tags(rows)
        name = f"locus{len(alignments) + 1}" if len(headers) > 1 else source.path.stem
        alignment = build_alignment(name, rows, source, declared=(taxa, sites), match=".")
        alignment.sets = sets
        if rest:
            alignment.notes.append(
                f"{source.at(rest[0])}: left out the text after the matrix: '{shown(rest[1].strip())}'."
            )
        alignments.append(alignment)
    return alignments


def _begins_locus(header: re.Match[str], end: int) -> bool:
    """Two numbers may also stand before a tree, or in the notes after the matrix."""
    lines = list(islice(numbered_lines(header.string, 1, header.end(), end), int(header[1]) + 3))
    return not lines or bool(header[3]) or any(holds_sequence(text, int(header[2])) for _, text in lines)


def _use_bpp_tags(rows: list[Row]) -> None:
    """In BPP's `sequence^individual`, it is the individual that recurs from locus to locus."""
    tags = [row.name.partition("^")[2] for row in rows]
    if all(tags) and len(set(tags)) == len(tags):
        for row, tag in zip(rows, tags, strict=True):
            row.name = tag
