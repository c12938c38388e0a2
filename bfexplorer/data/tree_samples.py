"""Posterior tree samples, as counts of topologies over one list of taxa."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from bfexplorer.data.contents import is_alignment
from bfexplorer.data.formats.nexus_syntax import QUOTED, unquote
from bfexplorer.data.formats.tree_files import TreeFile, TreeText, has_weights, is_tree_file, read_tree_file
from bfexplorer.data.genes import check_enough_taxa
from bfexplorer.data.limits import MAX_GENES, MAX_TREE_TAXA, MAX_TREES, check_limit
from bfexplorer.data.names import counted, find_names, listing, name_key, shown, told_apart
from bfexplorer.data.sources import Paths, Upload, from_paths, from_uploads
from bfexplorer.data.text import Source
from bfexplorer.errors import InputError
from bfexplorer.progress import checkpoint
from bfexplorer.trees.splits import Topology, unrooted

BURN_IN = 0.25

# What lies between two commas of a tree: clades that open, a tip, and clades that close, with any labels.
_PIECE = re.compile(rf"""(?:{QUOTED}|[^,'"]++|['"])*+(?:,|\Z)""")
_TIP = re.compile(rf"([\s(]*+)({QUOTED}|[^()\n]*+)\s*+((?:\)\s*+(?:{QUOTED}|[^()]*+)\s*+)*+)")


@dataclass(frozen=True, eq=False)
class TreeSample:
    name: str
    counts: Counter[Topology]
    skipped: int


@dataclass(frozen=True, eq=False)
class TreeSamples:
    """Unless `rooted`, the trees are rooted at the first taxon. `notes` says what was chosen or left out."""

    taxa: tuple[str, ...]
    samples: tuple[TreeSample, ...]
    rooted: bool
    notes: tuple[str, ...] = ()


def read_tree_samples(
    inputs: Paths, *, skip: int | None = None, rooted: bool = False, taxa: str | Iterable[str] | None = None
) -> TreeSamples:
    """Read trees from MrBayes, BEAST or RevBayes, or in Newick: one sample a file.

    Args:
        inputs: A file, folder or zip, or several.
        skip: How many trees to drop from the start of each sample; the first 25% by default.
        rooted: Whether the position of the root is part of a topology.
        taxa: Prune every tree to these taxa, in this order.

    Returns:
        How often each sample has each topology, over one list of taxa, with `notes`.
    """
    return _read(from_paths(inputs), skip, rooted, taxa)


def read_uploaded_tree_samples(
    files: Iterable[Upload],
    *,
    skip: int | None = None,
    rooted: bool = False,
    taxa: str | Iterable[str] | None = None,
) -> TreeSamples:
    """As `read_tree_samples`, for (name, content) pairs. Nothing on disk is read or written."""
    return _read(from_uploads(files), skip, rooted, taxa)


def holds_tree_samples(files: Iterable[Upload]) -> bool:
    """Whether these uploads are for `read_uploaded_tree_samples`: there are trees, and no alignment."""
    trees = False
    for source in from_uploads(files):
        if is_tree_file(source):
            trees = True
        elif is_alignment(source.text):
            return False
    return trees


def _read(
    sources: Iterable[Source], skip: int | None, rooted: bool, wanted: str | Iterable[str] | None
) -> TreeSamples:
    if skip is not None and skip < 0:
        raise InputError(f"The number of trees to skip cannot be negative, as {skip} is.")
    files, notes = _tree_files(sources)
    own_taxa = [_taxa_of(file) for file in files]
    taxa = own_taxa[0]
    if wanted is not None:
        taxa = tuple(taxa[index] for index in find_names(wanted, taxa, "taxon"))
    check_enough_taxa(taxa, files[0].file if wanted is None else "The choice of taxa")
    repeated = len({file.name for file in files}) < len(files)
    names = told_apart(file.file if repeated else file.name for file in files)
    samples = []
    for index, (file, own) in enumerate(zip(files, own_taxa, strict=True)):
        _check_same_taxa(own, taxa, file.file, files[0].file, pruning=wanted is not None)
        kept = [
            tree
            for run in file.runs.values()
            for tree in run[int(BURN_IN * len(run)) if skip is None else skip :]
        ]
        if not kept:
            raise InputError(
                f"Skipping {skip} leaves none of the {counted(file.count, 'tree')} in {file.file}."
            )
        parser = _Parser(file.file, own, taxa, rooted)
        counts: Counter[Topology] = Counter()
        for number, tree in enumerate(kept):
            counts[parser.topology(tree)] += 1
            if number % 500 == 0:
                checkpoint((index + number / len(kept)) / len(files), "Reading trees")
        samples.append(TreeSample(names[index], counts, file.count - len(kept)))
    if skip is None:
        notes.insert(
            0, f"The first {BURN_IN:.0%} of each sample is dropped as burn-in (--skip changes this)."
        )
    if cut_off := [file.name for file in files if file.cut_off]:
        notes.append(f"Left out the last tree, which is cut off, of {listing(cut_off)}.")
    return TreeSamples(taxa, tuple(samples), rooted, tuple(notes))


def _tree_files(sources: Iterable[Source]) -> tuple[list[TreeFile], list[str]]:
    files: list[TreeFile] = []
    passed_over, trees = [], 0
    for source in sources:
        # MrBayes leaves its summaries and checkpoints beside the samples.
        summary = source.name.endswith((".con.tre", ".trprobs", ".ckp"))
        wanted = not source.found or (is_tree_file(source) and not summary)
        if wanted and has_weights(source):
            raise InputError(
                f"{source.name} is a summary that gives each tree a weight. Give the sample itself, such as "
                "MrBayes's .t file."
            )
        found = read_tree_file(source) if wanted else []
        if not found and not source.found:
            problem = f"is {source.foreign}" if source.foreign else "holds no trees"
            raise InputError(
                f"{source.name} {problem}. Give tree samples from MrBayes (.t), BEAST or RevBayes (.trees), "
                "or Newick trees, one a line."
            )
        files += found
        passed_over += [] if found else [source.path.name]
        trees += sum(file.count for file in found)
        check_limit(trees, MAX_TREES, "trees", "The input", "Thin the samples.")
        check_limit(len(files), MAX_GENES, "samples", "The input")
    if not files:
        raise InputError(f"No tree sample was given{', only ' * bool(passed_over)}{listing(passed_over)}.")
    return files, [f"Left out, as they hold no tree sample: {listing(passed_over)}."] * bool(passed_over)


def _pieces(tree: TreeText, file: str) -> list[str]:
    if tree.newick.count(",") >= MAX_TREE_TAXA:
        check_limit(tree.newick.count(",") + 1, MAX_TREE_TAXA, "taxa in a tree", f"{file}, line {tree.line},")
    if "'" not in tree.newick and '"' not in tree.newick:
        return tree.newick.split(",")
    return [piece.removesuffix(",") for piece in _PIECE.findall(tree.newick) if piece]


def _tip(piece: str, tree: TreeText, file: str) -> tuple[int, str, int]:
    """How many clades open before a tip, its taxon, and how many close after it."""
    match = _TIP.fullmatch(piece)
    label = unquote(match[2].strip()) if match else ""
    if not match or not name_key(label):
        raise InputError(f"{file}, line {tree.line}: this is not a Newick tree, near '{shown(piece)}'.")
    return match[1].count("("), tree.names.get(label, label), re.sub(QUOTED, "", match[3]).count(")")


def _taxa_of(file: TreeFile) -> tuple[str, ...]:
    """The tips of the first tree, in the order of the file's own table if it has one."""
    tree = next(iter(file.runs.values()))[0]
    order = {name_key(name): index for index, name in enumerate(tree.names.values())}
    tips = {
        name_key(name): name
        for _, name, _ in (_tip(piece, tree, file.file) for piece in _pieces(tree, file.file))
    }
    return tuple(tips[key] for key in sorted(tips, key=lambda key: order.get(key, len(order))))


def _check_same_taxa(
    own: tuple[str, ...], taxa: tuple[str, ...], file: str, first: str, *, pruning: bool
) -> None:
    own_keys, keys = set(map(name_key, own)), set(map(name_key, taxa))
    lacking = [name for name in taxa if name_key(name) not in own_keys]
    extra = [] if pruning else [name for name in own if name_key(name) not in keys]
    if lacking or extra:
        differences = [
            f"{verb} {listing(names)}" for verb, names in (("lacks", lacking), ("adds", extra)) if names
        ]
        raise InputError(
            f"{file} does not have the taxa of {first}: it {' and '.join(differences)}. "
            "Use the same names, or choose the taxa that all samples share (--taxa)."
        )


class _Parser:
    """Turns one file's trees into topologies, remembering the trees and the pieces that it has seen."""

    def __init__(self, file: str, own: tuple[str, ...], taxa: tuple[str, ...], rooted: bool) -> None:
        self.file, self.rooted, self.count = file, rooted, len(taxa)
        # Taxa to be pruned take the bits above the chosen ones.
        self.taxa = list(dict.fromkeys(map(name_key, (*taxa, *own))))
        self.bits = {key: 1 << index for index, key in enumerate(self.taxa)}
        self.names: dict[str, str] | None = None
        self.tips: dict[str, tuple[int, int, int]] = {}
        self.topologies: dict[str, Topology] = {}
        self.clades: dict[int, int] = {}

    def topology(self, tree: TreeText) -> Topology:
        if tree.names is not self.names or len(self.tips) > 1_000_000:
            self.names, self.tips, self.topologies = tree.names, {}, {}
        if tree.newick not in self.topologies:
            self.topologies[tree.newick] = self._binary(self._clades(tree), tree)
        return self.topologies[tree.newick]

    def _clades(self, tree: TreeText) -> list[int]:
        pieces, tips = _pieces(tree, self.file), self.tips
        clades: list[int] = []
        open_clades: list[int] = []
        clade = 0
        for piece in pieces:
            opens, bit, closes = tips.get(piece) or self._new_tip(piece, tree)
            for _ in range(opens):
                open_clades.append(clade)
                clade = 0
            clade |= bit
            if closes > len(open_clades):
                raise self._error(tree, "has unbalanced parentheses")
            for _ in range(closes):
                clades.append(clade)
                clade |= open_clades.pop()
        if open_clades or clades[-1:] != [clade]:
            raise self._error(tree, "has unbalanced parentheses")
        if lacking := clade ^ ((1 << len(self.taxa)) - 1):
            raise self._error(
                tree, f"lacks {listing(key for key, bit in self.bits.items() if bit & lacking)}"
            )
        if len(pieces) > len(self.taxa):
            uses = Counter(name_key(_tip(piece, tree, self.file)[1]) for piece in pieces)
            raise self._error(tree, f"has {shown(uses.most_common(1)[0][0])} twice")
        return clades

    def _new_tip(self, piece: str, tree: TreeText) -> tuple[int, int, int]:
        opens, name, closes = _tip(piece, tree, self.file)
        if name_key(name) not in self.bits:
            raise self._error(tree, f"has {shown(name)}, which the first tree lacks")
        check_limit(opens, MAX_TREE_TAXA, "nested clades", f"{self.file}, line {tree.line},")
        self.tips[piece] = opens, self.bits[name_key(name)], closes
        return self.tips[piece]

    def _binary(self, clades: list[int], tree: TreeText) -> Topology:
        everyone = (1 << self.count) - 1
        if self.count < len(self.taxa):
            clades = [clade & everyone for clade in clades]
        topology = unrooted(clades, self.count)
        if len(topology) < self.count - 3:
            raise self._error(tree, "has a polytomy, as a consensus does. Give the sampled trees")
        if self.rooted:
            topology = tuple(sorted({clade for clade in clades if 1 < clade.bit_count() < self.count}))
            if len(topology) < self.count - 2:
                raise self._error(tree, "is unrooted, with three branches at its base. Leave out --rooted")
        return tuple(map(self.clades.setdefault, topology, topology))  # one copy of each clade

    def _error(self, tree: TreeText, problem: str) -> InputError:
        return InputError(f"{self.file}, line {tree.line}: this tree {problem}.")
