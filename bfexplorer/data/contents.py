"""Sorting files by format into alignments, partition files and the rest."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from bfexplorer.data.alignment import Alignment
from bfexplorer.data.exports.writing import SIMULATED_LABEL
from bfexplorer.data.formats import clustal, fasta, ipyrad, mega, partitionfinder, phylip, raxml, stockholm
from bfexplorer.data.formats.nexus import read_nexus
from bfexplorer.data.formats.nexus_syntax import is_nexus
from bfexplorer.data.formats.unread import TREE_FILE, unread_alignment, what_text_is
from bfexplorer.data.limits import MAX_GENES, check_limit
from bfexplorer.data.site_sets import SiteSets
from bfexplorer.data.text import Source
from bfexplorer.errors import InputError

FORMATS = "FASTA, PHYLIP, NEXUS, Clustal, Stockholm or MEGA"

_READERS: dict[Callable[[str], bool], Callable[[Source], list[Alignment]]] = {
    mega.is_mega: mega.read_mega,
    stockholm.is_stockholm: stockholm.read_stockholm,
    clustal.is_clustal: clustal.read_clustal,
    phylip.is_phylip: phylip.read_phylip,
    ipyrad.is_loci: ipyrad.read_loci,
    fasta.is_fasta: fasta.read_fasta,
}
_ALIGNMENT_SUFFIX = re.compile(
    r"(?i)\.(fa|fas|fasta|fna|faa|ffn|fsa|fst|afa|mfa|aln|clw|phy|phylip|nex|nexus|nxs|meg|sto|stk|loci)"
)
# These may begin as an alignment does.
_NOTES_OR_RESULTS = re.compile(
    r"(?i)readme(\.txt)?|.*\.(md|rst|log|sitelh|splits\.nex)|RAxML_(info|perSite).*"
)


@dataclass
class Contents:
    alignments: list[Alignment] = field(default_factory=list)
    partition_files: dict[str, SiteSets] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)
    simulated: bool = False


def read_contents(sources: Iterable[Source]) -> Contents:
    contents = Contents()
    for source in sources:
        if source.found and _NOTES_OR_RESULTS.fullmatch(source.path.name):
            contents.passed_over.append(source.path.name)
        elif kind := unread_alignment(source.text):
            raise InputError(f"{source.name} is {kind}, a format that is not read. Save it as FASTA.")
        elif reader := next((read for fits, read in _READERS.items() if fits(source.text)), None):
            contents.alignments += reader(source)
        elif is_nexus(source.text):
            _add_nexus(source, contents)
        elif partitionfinder.is_configuration(source.text) or raxml.is_partitions(source):
            contents.partition_files[source.name] = read_partition_file(source)
        else:
            _pass_over(source, source.foreign or what_text_is(source), contents)
        # Copies are left out later.
        check_limit(-(-len(contents.alignments) // 3), MAX_GENES, "genes", "The input")
    return contents


def is_alignment(text: str) -> bool:
    return any(fits(text) for fits in _READERS) or bool(re.search(r"(?i)\snchar\s*+=", text))


def read_partition_file(source: Source) -> SiteSets:
    if source.foreign:
        raise InputError(f"{source.name} is {source.foreign}. Give the partitions as plain text.")
    if is_nexus(source.text):
        nexus = read_nexus(source)
        sets = nexus.alignments[0].sets if nexus.alignments else nexus.sets
    elif partitionfinder.is_configuration(source.text):
        sets = partitionfinder.read_data_blocks(source)
    else:
        sets = raxml.read_partitions(source)
    if not sets:
        raise InputError(f"{source.name} defines no site sets. Write lines such as 'DNA, gene1 = 1-300'.")
    return sets


def _add_nexus(source: Source, contents: Contents) -> None:
    nexus = read_nexus(source)
    contents.alignments += nexus.alignments
    contents.notes += nexus.notes
    contents.simulated |= SIMULATED_LABEL in source.text
    if nexus.alignments:
        return
    if nexus.sets:
        contents.partition_files[source.name] = nexus.sets
    elif re.search(r"(?i)begin\s++trees", source.text):
        _pass_over(source, TREE_FILE, contents, harmless=True)
    else:
        commands = bool(re.search(r"(?i)begin\s++(mrbayes|paup)", source.text))
        _pass_over(source, "a NEXUS file with no matrix", contents, harmless=commands)


def _pass_over(source: Source, kind: str, contents: Contents, *, harmless: bool = False) -> None:
    """A folder may hold notes and logs, but a file that was named, or may hold genes, must be read."""
    archive = kind.endswith("archive")
    if archive or not source.found or (_ALIGNMENT_SUFFIX.fullmatch(source.path.suffix) and not harmless):
        cure = "Unpack it, or use zip." if archive else f"Give aligned sequences as plain text: {FORMATS}."
        raise InputError(f"{source.name} is {kind}. {cure}")
    known = kind.startswith(("a ", "an "))
    contents.passed_over.append(source.path.name + f" ({re.split('[,(]', kind)[0].strip()})" * known)
