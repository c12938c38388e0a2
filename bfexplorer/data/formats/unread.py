"""Formats that are recognised, so that a message can name them, but not read."""

import re

from bfexplorer.data.formats.tree_files import unread_tree_format
from bfexplorer.data.names import shown
from bfexplorer.data.text import Source

TREE_FILE = "a tree file (for dissonance, give only tree samples)"

_ALIGNMENTS = {
    r">(P1|F1|DL|DC|RL|RC|N1|N3|D1|XX);": "a PIR (NBRF) alignment",
    r"!![AN]A_MULTIPLE_ALIGNMENT|PileUp\b|([^\n]*+\n){0,9}[^\n]*\bMSF: *+\d+ +Type:": "an MSF alignment",
    r"(?i:((mxram|nstates|taxname)[^;]*+;\s*+)*+xread\b)": "a TNT (Hennig86) matrix",
    r"##maf\b": "a MAF genome alignment",
    r"#FormatVersion Mauve": "an XMFA genome alignment",
    r"(<\?xml[^>]*+>\s*+)?<(nex:)?nexml(?s:.*)<(nex:)?characters": "a NeXML matrix",
}
_OTHERS = {
    r"LOCUS\s": "a GenBank record",
    r"ID   \S": "an EMBL record",
    r"##fileformat=VCF": "a VCF file of variants",
    r"@": "a FASTQ file of reads",
    r"<": "a web page or XML file",
    r"(\[[^\]]*+\]\s*+)?\(": TREE_FILE,
}


def unread_alignment(text: str) -> str:
    """What the file is, if it is an alignment that is not read."""
    start = text[:20_000].lstrip()
    return next((kind for pattern, kind in _ALIGNMENTS.items() if re.match(pattern, start)), "")


def what_text_is(source: Source) -> str:
    if kind := unread_tree_format(source.text):
        return kind
    line, text = next(source.lines(), (1, ""))
    for pattern, kind in _OTHERS.items():
        if re.match(pattern, text.lstrip(), re.IGNORECASE):
            return kind
    expected = "'>name', '#NEXUS' or the numbers of taxa and sites"
    return f"in no known format: line {line} is '{shown(text)}', not {expected}"
