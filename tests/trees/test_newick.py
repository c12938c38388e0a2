import dendropy
import numpy as np
import pytest

from bfexplorer.models.priors import Priors
from bfexplorer.simulation.prior import draw_edges, draw_topology
from bfexplorer.trees.newick import to_newick

NAMES = ("Homo sapiens", "O'Neil", "<b>=1+1</b>", "a,b:(c);", "Müller", "[x]", "plain_1")


def test_topologies():
    assert to_newick((0b0110,), "ABCD", support={0b0110: 0.95, 0b1110: 1.0}) == "(A,(B,C)0.95,D);"
    assert to_newick((), "ABCD") == "(A,B,C,D);"
    assert to_newick((0b0011, 0b0111), "ABCD", rooted=True) == "(((A,B),C),D);"


@pytest.mark.parametrize("seed", range(5))
def test_dendropy_reads_the_same_tree(seed):
    rng = np.random.default_rng(seed)
    edges = draw_edges(draw_topology(len(NAMES), rng), len(NAMES), Priors(), rng)
    tree = dendropy.Tree.get(data=to_newick(edges, NAMES), schema="newick", preserve_underscores=True)
    found = {}
    for node in tree.preorder_node_iter(lambda node: node.parent_node):
        clade = sum(1 << NAMES.index(leaf.taxon.label) for leaf in node.leaf_iter())
        found[clade ^ 0b1111111 if clade & 1 else clade] = node.edge_length
    assert found == pytest.approx(edges)
