"""Reading site sets: NEXUS's set commands, and RAxML's partition lines."""

import re
from collections.abc import Iterator
from itertools import pairwise

from bfexplorer.data.formats.nexus_syntax import QUOTED, Command, settings, unquote, words
from bfexplorer.data.limits import MAX_GENES, check_limit
from bfexplorer.data.names import shown
from bfexplorer.data.site_sets import Definition, Partition, SiteSets, set_key
from bfexplorer.data.sources import Source
from bfexplorer.errors import InputError

SET_COMMANDS = ("charset", "partition", "charpartition", "codonposset", "set")

# The model before the comma is optional, and may hold commas in braces.
_RAXML_LINE = re.compile(r"(?:(?i:charset)\s|(?:[^,;\t={]|\{[^{}]*+\})*+[,;\t](?!\s*+=))?([^=,]++)=([^=]*+)")
_MODEL = re.compile(r"(?i)(JC|F81|K80|K2P|HKY|TN|TrN|K81|K3P|TPM|TIM|TVM|SYM|GTR|MFP)\w{0,3}([+*].*)?")


def linked_matrix(command: Command, source: Source) -> str:
    """The title in `(CHARACTERS = title)`, if the command has one."""
    return settings(command.text, source.at(command.line)).get("characters", "")


def read_set_command(command: Command, source: Source, sets: SiteSets) -> None:
    where = source.at(command.line)
    if command.keyword == "set":
        sets.active_partition = set_key(settings(command.text, where).get("partition", sets.active_partition))
        return
    name, starred, body = _split_definition(command, where)
    if command.keyword == "charset":
        sets.add_charset(Definition(name, _without_file(body, name, where, source), where))
    elif command.keyword == "codonposset":
        if starred or sets.codons is None:
            sets.codons = Partition(name, tuple(_labelled_subsets(body, name, where)))
    else:
        subsets = (
            _counted_subsets(body, name, where)
            if command.keyword == "partition"
            else _labelled_subsets(body, name, where)
        )
        check_limit(len(subsets), MAX_GENES, "genes", where)
        by_set = all(len(subset.words) == 1 and not subset.words[0][0].isdigit() for subset in subsets)
        named = (_named(subset, number, by_set) for number, subset in enumerate(subsets, start=1))
        sets.partitions[set_key(name)] = Partition(name, tuple(named))
        if starred:
            sets.active_partition = set_key(name)


def is_raxml_partitions(source: Source) -> bool:
    match = _RAXML_LINE.fullmatch(next(_raxml_lines(source), (0, ""))[1][:1000])
    return bool(match and re.match(r"\s*\d+\s*[-\u2013,]", match[2]))


def read_raxml_partitions(source: Source) -> SiteSets:
    """Lines such as `DNA, gene1 = 1-300`, `gene1 = 1-300` or `charset gene1 = 1-300;`."""
    sets = SiteSets()
    for line, text in _raxml_lines(source):
        where = source.at(line)
        match = _RAXML_LINE.fullmatch(text)
        name = unquote(match[1].strip()) if match else ""
        if not match or not name.strip():
            raise InputError(f"{where}: expected a line such as 'DNA, gene1 = 1-300', not '{shown(text)}'.")
        sets.add_charset(Definition(name, tuple(words(match[2], where)), where))
    return sets


def _raxml_lines(source: Source) -> Iterator[tuple[int, str]]:
    """The lines that say something, without the quotes and empty cells that a spreadsheet adds."""
    lines = ((line, text.replace('"', "").strip(",; \t")) for line, text in source.lines())
    return ((line, text) for line, text in lines if text and not text.startswith("#"))


def _split_definition(command: Command, where: str) -> tuple[str, bool, list[str]]:
    """The parts of `* name (options) = body`."""
    text = command.text.lstrip()
    starred = text.startswith("*")
    # IQ-TREE writes parameter values and rates in braces.
    unbraced = re.sub(rf"({QUOTED})|\{{[^{{}}']*+\}}", lambda match: match[1] or "", text.removeprefix("*"))
    tokens = words(unbraced, where)
    options: list[str] = []
    if tokens[1:2] == ["("] and ")" in tokens:
        close = tokens.index(")")
        options, tokens = tokens[2:close], tokens[:1] + tokens[close + 1 :]
    if tokens[1:2] != ["="] or not unquote(tokens[0]).strip():
        raise InputError(
            f"{where}: write this as {command.keyword} NAME = SITES; and quote a name with spaces."
        )
    if "vector" in map(str.lower, options):
        raise InputError(f"{where}: {shown(tokens[0])} is in vector form. Write it as ranges, such as 1-300.")
    return unquote(tokens[0]), starred, tokens[2:]


def _without_file(body: list[str], name: str, where: str, source: Source) -> tuple[str, ...]:
    """IQ-TREE may put a data type before the sites, or the file that they are in."""
    if body[1:2] == [":"]:
        raise InputError(
            f"{where}: the set {shown(name)} takes its sites from another file, {shown(body[0])}. Give the "
            f"alignments without {source.path.name}, or remove the file names from it."
        )
    return tuple(body[2:] if body[1:2] == [","] and body[0].upper() in ("DNA", "CODON") else body)


def _labelled_subsets(body: list[str], name: str, where: str) -> list[Definition]:
    """`label: sites, label: sites`, where the sites may have commas too."""
    starts = [index - 1 for index, word in enumerate(body) if word == ":"]
    if starts[:1] != [0]:
        raise InputError(f"{where}: write {shown(name)} as LABEL: SITES, LABEL: SITES.")
    return [
        Definition(unquote(body[start]), tuple(word for word in body[start + 2 : end] if word != ","), where)
        for start, end in pairwise([*starts, len(body)])
    ]


def _counted_subsets(body: list[str], name: str, where: str) -> list[Definition]:
    """MrBayes's `2: sites, sites`."""
    if body[1:2] != [":"]:
        raise InputError(f"{where}: write {shown(name)} as COUNT: SET, SET.")
    commas = [1, *(index for index, word in enumerate(body) if word == ","), len(body)]
    subsets = [Definition("", tuple(body[start + 1 : end]), where) for start, end in pairwise(commas)]
    if body[0].lstrip("0") != str(len(subsets)):
        raise InputError(
            f"{where}: {shown(name)} declares {shown(body[0])} subsets but lists {len(subsets)}."
        )
    return subsets


def _named(subset: Definition, number: int, by_set: bool) -> Definition:
    """A subset goes by its sets' names where its label is absent, a number, or (in IQ-TREE) a model."""
    name = subset.name
    if by_set or not name.strip() or name.isdigit() or _MODEL.fullmatch(name):
        only_sets = subset.words and not any(re.fullmatch(r"[-\d.\\/]+", word) for word in subset.words)
        name = "+".join(map(unquote, subset.words)) if only_sets else f"subset{number}"
    return Definition(name, subset.words, subset.where)
