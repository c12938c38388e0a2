"""The options with which PAML extends PHYLIP."""

import re
from itertools import accumulate, pairwise

from bfexplorer.data.limits import MAX_GENES, MAX_RANGES, check_limit
from bfexplorer.data.site_sets import Definition, SiteSets
from bfexplorer.errors import InputError

_GENES = re.compile(r"\s*+[Gg][^\S\n]*+(\d{1,9})((?:[^\S\n]++\d{1,15})*+)[^\S\n]*+(?=\n)")
_MARKS = re.compile(r"(?:\s++\d[\d \t]*+(?=\n))++")


def read_options(options: str, text: str, start: int, sites: int, where: str) -> tuple[SiteSets, int]:
    """The genes that option G gives, by lengths or by a mark for each site, and where the rows begin."""
    sets, options = SiteSets(), options.upper()
    if "P" in options:
        raise InputError(f"{where}: this is PAML's table of site patterns (option P). Give the alignment.")
    if "G" not in options or not (line := _GENES.match(text, start)):
        if "G" in options and "C" not in options:
            raise InputError(f"{where}: PAML's option G needs a line such as 'G 2 300 450' after this one.")
        return sets, start
    count, end = int(line[1]), line.end()
    check_limit(count, MAX_GENES, "genes", where)
    numbers = line[2].split()
    if not numbers and (more := _MARKS.match(text, end)):
        numbers, end = more[0].split(), more.end()
    check_limit(sum(map(len, numbers)), MAX_RANGES, "marks of sites", where)
    # For codeml, lengths and marks count codons.
    marks = numbers if count > 9 else list("".join(numbers))
    lengths = [int(number[:16]) for number in numbers] if len(numbers) == count else []
    ranges: dict[int, list[str]] = {}
    if sites and sites in (sum(lengths), 3 * sum(lengths)):
        ends = accumulate((length * sites // sum(lengths) for length in lengths), initial=0)
        ranges = {gene: [f"{first + 1}-{last}"] for gene, (first, last) in enumerate(pairwise(ends), start=1)}
    elif sites in (len(marks), 3 * len(marks)):
        for index, mark in enumerate(marks):
            width = sites // len(marks)
            ranges.setdefault(int(mark[:16]), []).append(f"{index * width + 1}-{(index + 1) * width}")
    if len(ranges) != count:
        raise InputError(f"{where}: option G does not divide the {sites} sites among {count} genes.")
    for gene in sorted(ranges):
        sets.add_charset(Definition(f"gene{gene}", tuple(ranges[gene]), where))
    return sets, end
