"""Finding the trees in the files that MrBayes, BEAST and RevBayes write, and in plain Newick."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field

from bfexplorer.data.formats.nexus_syntax import (
    QUOTED,
    commands,
    is_nexus,
    statements,
    unquote,
    without_comments,
    words,
)
from bfexplorer.data.limits import MAX_TREES, check_limit
from bfexplorer.data.text import Source
from bfexplorer.errors import InputError

_LENGTH = re.compile(r":[^,()]*")
_QUOTED_OR_LENGTH = re.compile(rf"({QUOTED})|:[^,()]*")
_TREE_NAME = re.compile(rf"(?:{QUOTED}|[^='\"]++|['\"])*+=")
_WEIGHT = re.compile(r"\[&[Ww] ++(?!1(?:\.0*+)? *+\])")
_UNREAD = {
    r"(?i)\s*+(translate\s[^;]*+;\s*+)?\([^;]*+;?[^\S\n]++\d++[^\S\n]*+(\n|\Z)|\s*+translate\s++1\s": (
        "a summary from BUCKy's mbsum"
    ),
    r"\s*+\([^;'#\[]*+#\s*+\d*+\.\d": "a sample of species trees from BPP, with population sizes",
}


@dataclass(frozen=True, slots=True)
class TreeText:
    """A tree without its notes and edge lengths. `names` translates the labels of its tips."""

    line: int
    newick: str
    names: dict[str, str]


@dataclass
class TreeFile:
    """One sample. Replicates that RevBayes logged together are `runs`, each with its own burn-in."""

    name: str
    file: str
    runs: dict[str, list[TreeText]] = field(default_factory=dict)
    cut_off: bool = False
    count: int = 0

    def add(self, line: int, newick: str, names: dict[str, str], *, closed: bool, run: str = "") -> None:
        """A tree that is not `closed` ends the file, and is kept only if it is whole."""
        if self.cut_off:
            raise InputError(f"{self.file}, line {line}: the tree before this one is incomplete. Remove it.")
        quoted = "'" in newick or '"' in newick
        shape = (_QUOTED_OR_LENGTH.sub(r"\1", newick) if quoted else _LENGTH.sub("", newick)).strip()
        if not closed and not 0 < shape.count("(") == shape.count(")"):
            self.cut_off = True
            return
        self.runs.setdefault(run, []).append(TreeText(line, sys.intern(shape), names))
        self.count += 1
        check_limit(self.count, MAX_TREES, "trees", self.file, "Thin the sample.")


def unread_tree_format(text: str) -> str:
    """What the file is, if it holds trees in a form that is known but not read."""
    return next((kind for pattern, kind in _UNREAD.items() if re.match(pattern, text[:1_000_000])), "")


def has_weights(source: Source) -> bool:
    return bool(_WEIGHT.search(source.text))


def is_tree_file(source: Source) -> bool:
    text = source.text
    if unread_tree_format(text):
        return True
    if is_nexus(text):
        return bool(re.search(r"(?i)begin\s++trees", text)) and not re.search(
            r"(?i)begin\s++(data|characters)", text
        )
    return bool(re.match(r"\s*+(\[[^\]]*+\]\s*+)*+\(", text)) or _is_log(source)


def read_tree_file(source: Source) -> list[TreeFile]:
    """The samples in a file: none if it has no trees, and several if a log has several columns of them."""
    if kind := unread_tree_format(source.text):
        raise InputError(
            f"{source.name} is {kind}, which is not read. Give the trees themselves in Newick or NEXUS, "
            "such as MrBayes's .t file."
        )
    if _is_log(source):
        return _read_log(source)
    sample = TreeFile(source.path.name, source.name)
    if is_nexus(source.text):
        _read_nexus(source, sample)
    elif is_tree_file(source):
        no_names: dict[str, str] = {}
        for line, newick, closed in _newick_trees(source):
            sample.add(line, newick, no_names, closed=closed)
    return [sample] if sample.runs else []


def _newick_trees(source: Source) -> Iterator[tuple[int, str, bool]]:
    if ";" in source.text:
        return statements(source)
    return ((line, without_comments(text), False) for line, text in source.lines())


def _read_nexus(source: Source, sample: TreeFile) -> None:
    numbered: dict[str, str] = {}
    names = numbered
    for command in commands(source):
        if command.keyword in ("tree", "utree") and command.block in ("trees", ""):
            name = _TREE_NAME.match(command.text)
            sample.add(
                command.line, command.text[name.end() if name else 0 :], names, closed=command.complete
            )
        elif command.keyword == "taxlabels":
            labels = words(command.text, source.at(command.line))
            names = numbered = {str(number): unquote(label) for number, label in enumerate(labels, start=1)}
            if numbered.keys() & set(numbered.values()):  # the taxa are themselves named by numbers
                names = numbered = {name: name for name in numbered.values()}
        elif command.keyword == "begin" and command.block == "trees":
            names = numbered
        elif command.keyword == "translate" and command.complete:
            names = _translation(command.text, source.at(command.line))


def _translation(text: str, where: str) -> dict[str, str]:
    tokens = words(text.rstrip().removesuffix(","), where)
    keys, names = tokens[::3], tokens[1::3]
    if set(tokens[2::3]) - {","} or not len(set(keys)) == len(keys) == len(names):
        raise InputError(f"{where}: write the translate table as 1 NAME, 2 NAME, with each number once.")
    return dict(zip(map(unquote, keys), map(unquote, names), strict=True))


def _is_log(source: Source) -> bool:
    start = re.match(r"(?:\s++|#[^\n]*+)*+([^\n(]*+)\n[^(]*+\(", source.text)
    return start is not None and "iteration" in _cells(start[1][:100_000].lower())


def _cells(row: str) -> list[str]:
    return [cell.strip(' "') for cell in row.rstrip().split("\t")]


def _read_log(source: Source) -> list[TreeFile]:
    """RevBayes's table, with a row for each iteration."""
    rows = ((line, _cells(text)) for line, text in source.lines() if not text.startswith("#"))
    header = next(rows)[1]
    replicate = header.index("Replicate_ID") if "Replicate_ID" in header else None
    samples: dict[int, TreeFile] = {}
    no_names: dict[str, str] = {}
    for line, cells in rows:
        if not samples:
            columns = [
                column
                for column, cell in enumerate(cells[: len(header)])
                if re.match(r"(\[&[RU]\])?\s*\([^,]*+,", cell)
            ]
            for column in columns:
                suffix = f":{header[column]}" * (len(columns) > 1)
                samples[column] = TreeFile(source.path.name + suffix, source.name)
        if cells != header:  # a resumed run repeats it
            cells += [""] * (len(header) - len(cells))
            run = "" if replicate is None else cells[replicate]
            for column, sample in samples.items():
                newick = without_comments(cells[column])
                sample.add(line, newick.removesuffix(";"), no_names, closed=newick.endswith(";"), run=run)
    return [sample for sample in samples.values() if sample.runs]
