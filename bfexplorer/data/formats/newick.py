"""Newick as topologies, fast enough for samples of millions of trees."""

import re
from collections import Counter

from bfexplorer.data.formats.nexus_syntax import QUOTED, unquote
from bfexplorer.data.formats.tree_files import TreeFile, TreeText
from bfexplorer.data.limits import MAX_TREE_TAXA, check_limit
from bfexplorer.data.names import listing, name_key, shown
from bfexplorer.errors import InputError
from bfexplorer.trees.splits import Topology, unrooted

# What lies between two commas of a tree: clades that open, a tip, and clades that close, with any labels.
_PIECE = re.compile(rf"""(?:{QUOTED}|[^,'"]++|['"])*+(?:,|\Z)""")
_TIP = re.compile(rf"([\s(]*+)({QUOTED}|[^()\n]*+)\s*+((?:\)\s*+(?:{QUOTED}|[^()]*+)\s*+)*+)")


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


def taxa_of(file: TreeFile) -> tuple[str, ...]:
    """The tips of the first tree, in the order of the file's own table if it has one."""
    tree = next(iter(file.runs.values()))[0]
    order = {name_key(name): index for index, name in enumerate(tree.names.values())}
    tips = {
        name_key(name): name
        for _, name, _ in (_tip(piece, tree, file.file) for piece in _pieces(tree, file.file))
    }
    return tuple(tips[key] for key in sorted(tips, key=lambda key: order.get(key, len(order))))


class TopologyParser:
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
