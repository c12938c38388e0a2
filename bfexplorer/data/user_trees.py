"""A user's own trees, such as a species tree or rival hypotheses, to and from DendroPy."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from bfexplorer.data.formats.tree_files import read_tree_file
from bfexplorer.data.limits import MAX_GENES, MAX_TAXA, MAX_USER_TIPS, check_limit
from bfexplorer.data.names import counted, folded_key, listing, name_key, plain_names, shown
from bfexplorer.data.sources import from_file
from bfexplorer.errors import InputError
from bfexplorer.progress import checkpoint
from bfexplorer.trees.splits import Topology, unrooted

_TREE_TEXT = re.compile(r"(?is)\s*+(#nexus|[(\[].*[);]\s*$|\(.*,)")


class UserTrees(list[Topology]):
    """Topologies in the order given. `notes` says which tips were pruned."""

    notes: tuple[str, ...] = ()


def read_trees(source: Any, taxa: Sequence[str], *, names: Mapping[str, str] | None = None) -> UserTrees:
    """Read trees in Newick or NEXUS. Roots, edge lengths, support labels and comments are ignored.

    Args:
        source: A path, an upload as (name, content), bytes, the text of the trees, a `dendropy.Tree` or
            `TreeList`, or a list of these. Text from a visitor must come as an upload, so that it cannot
            name a file.
        taxa: The taxa that every tree must have. Other tips are pruned.
        names: New names for tips, as `read_name_table` gives them.

    Returns:
        A list of unrooted topologies over `taxa`, with any polytomies kept, and with `notes`.
    """
    matcher = _Matcher(taxa, names or {})
    trees, pruned = UserTrees(), {}
    for where, tree, translation in _trees(source):
        clades, extra = _clades(tree, translation, matcher, where)
        trees.append(unrooted(clades, len(taxa)))
        pruned.update(dict.fromkeys(extra))
        check_limit(len(trees), MAX_GENES, "trees", "The input")
        checkpoint()
    if not trees:
        raise InputError("No tree was given.")
    if pruned:
        count = counted(len(pruned), "taxon", "taxa")
        trees.notes = (f"Pruned {count} that the tree has and the genes lack: {listing(pruned, 20)}.",)
    return trees


def to_dendropy(newick: str, taxa: Sequence[str]) -> Any:
    """Turn one of our trees into DendroPy's.

    Args:
        newick: One tree over some or all of the taxa.
        taxa: The names, which keep their underscores, spaces and letter case.

    Returns:
        A `dendropy.Tree` whose namespace has `taxa` in order. Support values are its nodes' labels, and it is
        rooted if its base has two branches.
    """
    import dendropy

    tree = _parse(newick, "The tree")
    tree.taxon_namespace = dendropy.TaxonNamespace(list(taxa), is_case_sensitive=True)
    matcher = _Matcher(taxa, {})
    for tip in tree.leaf_node_iter():
        if (index := matcher.find(tip.label or "")) is None:
            raise InputError(f"The tree has {shown(tip.label or 'a tip with no name')}, which is no taxon.")
        tip.taxon, tip.label = tree.taxon_namespace[index], None
    tree.is_rooted = len(tree.seed_node.child_nodes()) == 2
    return tree


class _Matcher:
    """Finds a tip among the taxa, also under the name that IQ-TREE or one of our exports would give it."""

    def __init__(self, taxa: Sequence[str], names: Mapping[str, str]) -> None:
        self.taxa = taxa
        self.names = {name_key(old): new for old, new in names.items()}
        self.exact = {name_key(name): index for index, name in enumerate(taxa)}
        self.loose: dict[str, set[int]] = {}
        for index, spellings in enumerate(zip(taxa, plain_names(taxa, "taxon"), strict=True)):
            for spelling in spellings:
                self.loose.setdefault(_loose_key(spelling), set()).add(index)

    def find(self, label: str, *, loosely: bool = True) -> int | None:
        label = self.names.get(name_key(label), label)
        if name_key(label) in self.exact:
            return self.exact[name_key(label)]
        matches = self.loose.get(_loose_key(label.removeprefix("_R_")), set())
        return min(matches) if loosely and len(matches) == 1 else None


def _loose_key(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", folded_key(name)))


def _trees(source: Any) -> Iterator[tuple[str, Any, Mapping[str, str]]]:
    """Each tree as DendroPy holds it, after where it is, and before the table that translates its tips."""
    if hasattr(source, "seed_node"):
        yield "The tree", source, {}
    elif isinstance(source, str) and _TREE_TEXT.match(source) and not os.path.isfile(source):  # noqa: PTH113
        yield from _trees_in_file(("The text", source))
    elif isinstance(source, str | bytes | os.PathLike) or _is_upload(source):
        yield from _trees_in_file(source)
    elif isinstance(source, Iterable):
        for number, item in enumerate(source, start=1):
            for where, tree, translation in _trees(item):
                yield f"Tree {number}" if where == "The tree" else where, tree, translation
    else:
        raise InputError(f"Give trees as a file, as Newick or from DendroPy, not as {type(source).__name__}.")


def _is_upload(source: Any) -> bool:
    match source:
        case tuple((str(name), bytes() | str())):
            return not _TREE_TEXT.match(name)
    return False


def _trees_in_file(file: Any) -> Iterator[tuple[str, Any, Mapping[str, str]]]:
    # DendroPy gets one tree at a time, since its NEXUS reader can hang on the blocks around the trees.
    source = from_file(file)
    samples = read_tree_file(source)
    if not samples:
        problem = f"is {source.foreign}" if source.foreign else "holds no complete tree"
        raise InputError(f"{source.name} {problem}. Give Newick, as in ((a,b),(c,d)); or a NEXUS tree file.")
    if any(sample.cut_off for sample in samples):
        raise InputError(f"{source.name}: the last tree is incomplete. Was the file cut off?")
    texts = [text for sample in samples for run in sample.runs.values() for text in run]
    check_limit(len(texts), MAX_GENES, "trees", source.name)
    tips = [text.newick.count(",") + 1 for text in texts]
    check_limit(max(tips), MAX_TAXA, "taxa in a tree", source.name)
    check_limit(sum(tips), MAX_USER_TIPS, "tips in all its trees", source.name)
    for text in texts:
        where = f"{source.at(text.line)}: this tree"
        check_limit(len(text.newick), 200 * MAX_TAXA, "characters", where)
        yield where, _parse(text.newick, where), text.names


def _parse(newick: str, where: str) -> Any:
    """A tree whose tips have labels and no taxa, so that DendroPy neither respells nor joins any names."""
    import dendropy
    from dendropy.utility.error import DataParseError

    try:
        return dendropy.Tree.get(
            data=newick.rstrip().removesuffix(";") + ";",
            schema="newick",
            preserve_underscores=True,
            suppress_leaf_node_taxa=True,
        )
    except RecursionError:
        raise InputError(f"{where} has clades nested too deeply to read. Prune it first.") from None
    except (DataParseError, ValueError) as error:
        problem = str(getattr(error, "message", error))
        raise InputError(
            f"{where} is not Newick ({shown(problem.rpartition(' but ')[2])}). Check its parentheses and "
            "commas, and put names with spaces in 'quotes'."
        ) from None


def _clades(
    tree: Any, translation: Mapping[str, str], matcher: _Matcher, where: str
) -> tuple[list[int], list[str]]:
    """The tree's clades over the taxa, and the names of its other tips."""
    labels = {tip: (tip.taxon.label if tip.taxon else tip.label) or "" for tip in tree.leaf_node_iter()}
    labels = {tip: translation.get(label, label) for tip, label in labels.items()}
    exact = {matcher.find(label, loosely=False) for label in labels.values()}
    below: dict[Any, int] = {}
    seen, extra = 0, []
    for tip, label in labels.items():
        if not label.strip():
            raise InputError(f"{where} has a tip with no name. Look for a stray comma.")
        index = matcher.find(label, loosely=matcher.find(label) not in exact)
        below[tip] = 0 if index is None else 1 << index
        if seen & below[tip]:
            raise InputError(f"{where} has {shown(label)} twice.")
        seen |= below[tip]
        extra += [label] * (index is None)
    if lacking := [name for index, name in enumerate(matcher.taxa) if not seen >> index & 1]:
        others = f" It has {listing(extra, 20)}, which the genes lack." if extra else ""
        raise InputError(
            f"{where} lacks {listing(lacking, 20)}, which the genes have.{others} "
            "Use the same names in both, or choose only the taxa that the tree has."
        )
    for node in tree.postorder_internal_node_iter():
        below[node] = sum(below[child] for child in node.child_node_iter())
    return list(below.values()), extra
