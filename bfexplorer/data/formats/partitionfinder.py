"""Reading the data blocks of PartitionFinder's partition_finder.cfg."""

import re
from itertools import dropwhile, islice, takewhile

from bfexplorer.data.formats.raxml import read_partitions
from bfexplorer.data.site_sets import SiteSets
from bfexplorer.data.text import Source

_SECTION = re.compile(r"(?im)^[^\S\n]*+\[data_blocks\]")


def is_configuration(text: str) -> bool:
    return bool(_SECTION.search(text))


def read_data_blocks(source: Source) -> SiteSets:
    lines = islice(dropwhile(lambda line: not _SECTION.match(line[1]), source.lines()), 1, None)
    section = takewhile(lambda line: not line[1].lstrip().startswith("["), lines)
    blocks = ((line, block) for line, text in section for block in text.partition("#")[0].split(";"))
    return read_partitions(source, blocks)
