"""Reading the matrices of a NEXUS file, with the site sets that belong to each."""

import re
from dataclasses import dataclass, field

from bfexplorer.data.alignment import Alignment
from bfexplorer.data.exclusions import delete_taxa
from bfexplorer.data.formats.data_types import alphabet_of
from bfexplorer.data.formats.nexus_matrix import Block, read_matrix
from bfexplorer.data.formats.nexus_sets import SET_COMMANDS, linked_matrix, read_set_command
from bfexplorer.data.formats.nexus_syntax import QUOTED, Command, commands, settings, unquote, words
from bfexplorer.data.limits import MAX_GENES, check_limit
from bfexplorer.data.names import listing, shown
from bfexplorer.data.site_sets import SiteSets, set_key
from bfexplorer.data.text import Source, file_path
from bfexplorer.errors import InputError

_MATRIX_BLOCKS = ("data", "characters", "taxa", "")  # the last two are slips whose meaning is plain
_SET_BLOCKS = ("sets", "assumptions", "mrbayes", "codons", "paup", *_MATRIX_BLOCKS)
_NEXT_COMMAND = re.compile(
    r"(?i)\s(begin\s++\w++\s*+$|(matrix|format|charset|charpartition|codonposset)\s++[^=\s])"
)
_NEXT_SET = re.compile(r"(?i)\n[^\S\n]*+((charset|charpartition|exset)\s[^=\n]*+=|exclude\s++\d)")


@dataclass
class NexusContent:
    """`sets` holds the site sets of a file that has no matrix."""

    alignments: list[Alignment] = field(default_factory=list)
    sets: SiteSets = field(default_factory=SiteSets)
    notes: list[str] = field(default_factory=list)


def read_nexus(source: Source) -> NexusContent:
    content, block = NexusContent(), Block()
    labels: list[str] = []
    taxon_counts: dict[str, dict[str, str]] = {}  # by the title of the taxa block; '' is the latest
    sets_of: dict[str, SiteSets] = {}
    sets, other_types = content.sets, []
    for command in commands(source):
        where, keyword = source.at(command.line), command.keyword
        is_matrix = keyword == "matrix" and command.block in _MATRIX_BLOCKS
        is_set = keyword in SET_COMMANDS and command.block in _SET_BLOCKS
        if not (command.block or command.complete or "=" in command.text):
            break  # a remark after the last block
        if not command.complete and (is_matrix or is_set):
            raise InputError(
                f"{where}: the file ends before the ';' that closes this {keyword}. Was it cut off?"
            )
        if _runs_on(command):
            raise InputError(
                f"{where}: '{shown(keyword)}' lacks its closing ';'. Put a remark in [brackets]."
            )
        if keyword == "begin":
            block = Block()
        elif keyword == "title":
            block.title = unquote(command.text.strip())
        elif keyword == "link":
            links = settings(command.text, where)
            block.link = links.get("taxa" if command.block in _MATRIX_BLOCKS else "characters", "")
        elif keyword in ("dimensions", "format"):
            block.options |= settings(command.text, where)
            block.format = command.text if keyword == "format" else block.format
            if command.block == "taxa" and "ntax" in block.options:
                taxon_counts[""] = taxon_counts[set_key(block.title)] = {"ntax": block.options["ntax"]}
        elif keyword == "taxlabels":
            labels = labels or words(command.text, where)
        elif is_matrix:
            if sets_of:
                sets = SiteSets(taxsets=sets.taxsets, deletions=sets.deletions)  # these are for every matrix
            sets_of[set_key(block.title)] = sets
            datatype = block.options.get("datatype", "dna").lower()
            if datatype != "mixed" and not alphabet_of(datatype):
                other_types.append(datatype)
                content.notes.append(f"{where}: left out a matrix of {shown(datatype)} data.")
                continue
            all_taxa = taxon_counts.get(set_key(block.link), {})
            content.alignments.append(read_matrix(command, block, source, all_taxa))
            content.alignments[-1].sets = sets
            check_limit(len(content.alignments), MAX_GENES, "genes", source.name)
        elif is_set:
            title = set_key(linked_matrix(command, source) or block.link)
            if title and len(sets_of) > 1 and title not in sets_of:
                raise InputError(
                    f"{where}: no matrix has the title {shown(title)}. Use one of {listing(sets_of)}."
                )
            read_set_command(command, source, sets_of.get(title, sets) if title else sets)
        elif keyword == "matrix" and "nchar" in block.options and command.block != "distances":
            raise InputError(
                f"{where}: this matrix is in a {shown(command.block)} block. Write 'begin data;'."
            )
    if other_types and not content.alignments:
        raise InputError(f"{source.name} holds {shown(other_types[0])} data, which is not DNA or protein.")
    for definition in (each for own in content.alignments for each in own.sets.charsets.values()):
        if definition.file and file_path(definition.file).name != source.path.name:
            raise InputError(
                f"{definition.where}: the set {shown(definition.name)} takes its sites from another file, "
                f"{shown(definition.file)}. Put such sets in a partition file of their own."
            )
    if content.alignments:
        delete_taxa(content.alignments, sets, source.name, labels)
    if len(content.alignments) == 1:
        content.alignments[0].name = source.path.stem
    return content


def _runs_on(command: Command) -> bool:
    """Whether the command has swallowed the next, which would then be lost in silence."""
    if command.keyword in ("begin", "end", "endblock", "dimensions", "format", "set", "outgroup"):
        return bool(_NEXT_COMMAND.search(re.sub(QUOTED, "", command.text)))
    ignored = command.block in _SET_BLOCKS and command.keyword not in ("matrix", "charset", "taxlabels")
    return ignored and bool(_NEXT_SET.search(re.sub(QUOTED, "", command.text)))
