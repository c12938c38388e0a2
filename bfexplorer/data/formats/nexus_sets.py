"""Reading NEXUS's commands that name, divide, exclude or weigh sites, and that delete taxa."""

import re
from itertools import pairwise

from bfexplorer.data.formats.data_types import is_data_type, is_model
from bfexplorer.data.formats.nexus_syntax import QUOTED, Command, settings, unquote, words
from bfexplorer.data.limits import MAX_GENES, MAX_RANGES, check_limit
from bfexplorer.data.names import shown
from bfexplorer.data.site_sets import Definition, Partition, SiteSets, set_key
from bfexplorer.data.text import Source
from bfexplorer.errors import InputError

_OPPOSITES = {"exclude": "include", "include": "exclude", "delete": "restore", "restore": "delete"}
_SYNONYMS = {"eliminate": "exclude", "undelete": "restore"}
_DEFINITIONS = ("charset", "partition", "charpartition", "codonposset", "exset", "wtset", "taxset")
SET_COMMANDS = (*_DEFINITIONS, *_OPPOSITES, *_SYNONYMS, "set", "assume", "weights")


def linked_matrix(command: Command, source: Source) -> str:
    """The title in `(CHARACTERS = title)`, if the command has one."""
    return settings(command.text, source.at(command.line)).get("characters", "")


def read_set_command(command: Command, source: Source, sets: SiteSets) -> None:
    where, keyword = source.at(command.line), _SYNONYMS.get(command.keyword, command.keyword)
    if keyword == "set":
        sets.active_partition = set_key(settings(command.text, where).get("partition", sets.active_partition))
    elif keyword == "assume":
        for kind, name in settings(command.text, where).items():
            if kind in ("exset", "wtset"):
                _assume(kind, name, where, sets)
    elif keyword == "weights":
        _weigh(words(command.text, where), where, sets)
    elif keyword in _OPPOSITES:
        _exclude(keyword, command.text, where, sets)
    elif keyword != "taxset" or "=" in command.text:
        _define(command, where, sets)


def _define(command: Command, where: str, sets: SiteSets) -> None:
    keyword = command.keyword
    if keyword == "taxset":  # read leniently, since it matters only if it is deleted
        name, _, members = re.sub(r"(?i)\(\s*+taxa\s*+=[^()]*+\)", "", command.text).partition("=")
        sets.taxsets[set_key(name.strip())] = Definition(name.strip(), tuple(words(members, where)), where)
        return
    name, starred, body = _split_definition(command, where)
    if keyword == "charset":
        _add_charset(name, body, where, sets)
    elif keyword in ("exset", "wtset"):
        sets.assumptions[keyword, set_key(name)] = body
        if starred:
            _assume(keyword, name, where, sets)
    elif keyword == "codonposset":
        if starred or sets.codons is None:
            sets.codons = Partition(name, tuple(_labelled_subsets(body, name, where)))
    else:
        subsets = (_counted_subsets if keyword == "partition" else _labelled_subsets)(body, name, where)
        check_limit(len(subsets), MAX_GENES, "genes", where)
        sets.partitions[set_key(name)] = Partition(name, tuple(subsets))
        if all(is_model(subset.name) for subset in subsets):  # as IQ-TREE labels them
            sets.data_types += [subset for subset in subsets if is_data_type(subset.name)]
        if starred:
            sets.active_partition = set_key(name)


def _exclude(keyword: str, text: str, where: str, sets: SiteSets) -> None:
    """PAUP*'s `/only` first undoes the earlier commands."""
    listed, *options = re.split(r"/\s*+(?=(?i:only|prune|cleartrees|condense))", text, maxsplit=1)
    commands = sets.deletions if keyword in ("delete", "restore") else sets.exclusions
    if re.search(r"(?i)\bonly\b(?!\s*=\s*no)", "".join(options)):
        commands.append(Definition(_OPPOSITES[keyword], ("1-.",), where))
    expanded = (
        [word] if set_key(word) in sets.charsets else sets.assumptions.get(("exset", set_key(word)), [word])
        for word in words(listed, where)
    )
    commands.append(Definition(keyword, tuple(word for each in expanded for word in each), where))


def _assume(kind: str, name: str, where: str, sets: SiteSets) -> None:
    body = sets.assumptions.get((kind, set_key(name)), [] if set_key(name) == "none" else None)
    if body is None:
        raise InputError(f"{where}: there is no {kind} named {shown(name)} before this line.")
    if kind == "exset":
        sets.exclusions += [Definition("include", ("1-.",), where), Definition("exclude", tuple(body), where)]
    else:
        sets.zero_weights, sets.other_weights = None, False
        _weigh(body, where, sets)


def _weigh(body: list[str], where: str, sets: SiteSets) -> None:
    for subset in _labelled_subsets(body, "the weights", where) if ":" in body else []:
        if re.fullmatch(r"0+(\.0*)?", subset.name):
            earlier = sets.zero_weights.words if sets.zero_weights else ()
            sets.zero_weights = Definition("weight 0", earlier + subset.words, where)
        elif not re.fullmatch(r"1(\.0*)?", subset.name):
            sets.other_weights = True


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
    elif tokens[2:3] == ["="] and tokens[1].lower() in ("vector", "standard"):
        options = [tokens.pop(1)]
    if tokens[1:2] != ["="] or not unquote(tokens[0]).strip():
        raise InputError(
            f"{where}: write this as {command.keyword} NAME = SITES; and quote a name with spaces."
        )
    name, body = unquote(tokens[0]), tokens[2:]
    return (
        name,
        starred,
        _from_vector(command.keyword, name, body, where) if "vector" in map(str.lower, options) else body,
    )


def _from_vector(keyword: str, name: str, body: list[str], where: str) -> list[str]:
    """A value for each site, as a list of ranges."""
    if keyword == "wtset":
        weights = body[0] if len(body) == 1 else body
        check_limit(len(weights), MAX_RANGES, "weights", where)
        return [word for site, weight in enumerate(weights, 1) for word in (weight, ":", f"{site}-{site}")]
    if keyword not in ("charset", "exset") or set("".join(body)) - set("01"):
        raise InputError(f"{where}: {shown(name)} is in vector form. Write it as ranges, such as 1-300.")
    check_limit("".join(body).count("01"), MAX_RANGES, "ranges of sites", where)
    return [f"{run.start() + 1}-{run.end()}" for run in re.finditer("1+", "".join(body))]


def _add_charset(name: str, body: list[str], where: str, sets: SiteSets) -> None:
    """IQ-TREE may put the file that the sites are in before them, and then a data type."""
    file = data_type = ""
    if ":" in body:
        end = len(body) - body[::-1].index(":")
        file, body = unquote("".join(body[: end - 1])), body[end:]
    if body[1:2] in ([","], []) and body and is_data_type(body[0]) and set_key(body[0]) not in sets.charsets:
        data_type, body = body[0], body[2:] or ["*"]
    sets.add_charset(Definition(name, tuple(body or ["*"] * bool(file)), where, file))
    if data_type:
        sets.data_types.append(Definition(data_type, ("'" + name.replace("'", "''") + "'",), where))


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
