from dataclasses import replace

import holoviews as hv
import numpy as np
import pytest
from drawn import exported_words, marks, words
from made_up_branches import made_up_branches

import bfexplorer as bf
from bfexplorer.inference.estimates import Bound, Estimate
from bfexplorer.plots.branch_genes import BranchGenes, GeneMap
from bfexplorer.plots.branch_tree import BranchTree
from bfexplorer.plots.hypotheses import RankedGenes
from bfexplorer.plots.trees import place_nodes
from bfexplorer.reports.branch_findings import branches_table
from bfexplorer.studies.genes.consequence import Consequence, Removal


@pytest.fixture(scope="module")
def result():
    return made_up_branches(14, 40, outgroup=1 << 5, undecidable=[2])


def test_each_decided_branch_has_its_shares_once_wherever_the_root_is(result):
    everyone = result.survey.present
    for outgroup in (0, 1, 1 << 5, 0b1001001, *result.survey.decided, everyone ^ result.survey.decided[0]):
        tree = BranchTree(replace(result, names=replace(result.names, outgroup=outgroup)))
        assert sorted(tree.points) == [1, *range(3, 12)]
        assert [tree.at(0.9, y + 0.3) for _, y in tree.points.values()] == list(tree.points)
    tree = BranchTree(result)
    bars = marks(tree.plot(), hv.Rectangles).dropna(subset="Shares")
    widths = (bars["x1"] - bars["x0"]).to_numpy().reshape(-1, 3)
    shares = [result.survey.branches[number - 1].concordance.shares for number in tree.points]
    assert widths / widths.sum(axis=1, keepdims=True) == pytest.approx(np.array(shares))
    assert "#2" not in words(tree.plot()) and branches_table(result).share.isna().tolist()[:3] == [0, 1, 0]


def test_the_outgroup_is_on_one_side_of_the_root_and_absent_taxa_are_not_drawn():
    nodes = place_nodes((0b001100, 0b011100, 0b000110), 0b111101, outgroup=0b001100)
    assert {clade for clade, node in nodes.items() if node.parent == 0b111101} == {
        0b001100,
        0b110001,
        0b111101,
    }
    assert 0b10 not in nodes and 0b100001 in nodes
    halved = place_nodes({0b1110: 0.3, 0b10: 0.1, 0b100: 0.5, 0b1000: 0.05, 0b1100: 0.2}, 0b1111, 0b100)
    assert (halved[0b100].depth, halved[1].depth) == pytest.approx((0.25, 0.25 + 0.2 + 0.3))


def test_long_names_keep_what_differs_in_an_svg(result):
    assert {f"…{number}" for number in range(14)} <= exported_words(bf.branch_tree(result))


def test_genes_are_ranked_and_a_click_finds_them(result):
    genes = BranchGenes(result, 3)
    own = [result.support[result.names.genes.index(name), 2, 0] for name in genes.names]
    assert len(own) == result.survey.branches[2].concordance.genes and np.diff(own).max() < 0.011
    assert (genes.gene_at(0.5), genes.gene_at(len(own) + 0.5)) == (genes.names[0], None)
    bars = marks(genes.plot(), hv.Rectangles)
    assert bars.Gene[::3].tolist() == genes.names and bars.y1[::3].tolist() == pytest.approx(own)
    with pytest.raises(bf.InputError, match="1 to 11"):
        bf.branch_genes(result, branch=12)


def test_each_cell_of_the_map_shows_the_gene_and_branch_that_a_click_gives(result):
    genes = GeneMap(result)
    image = genes.plot().get(0)
    for x, y in np.random.default_rng(1).random((60, 2)) * (40, -10):
        gene, branch = genes.at(x, y)
        support = result.support[result.names.genes.index(gene), branch - 1]
        if np.isnan(support[0]):
            assert np.isnan(image[x, y])
        else:
            assert (image[x, y] - 1) // 3 == (support.argmax() if support.max() >= 0.5 else -1)


def test_only_the_branches_that_change_are_thick(result):
    changed = Consequence((Removal("g"),), (0b00110, 0b11000), (0b01100, 0b01110), 0b11111)
    lines = marks(bf.consequence_trees(replace(result, consequence=changed)), hv.Segments)
    assert (lines.line_width == 4).sum() == 4
    with pytest.raises(bf.InputError, match="no suspects"):
        bf.consequence_trees(result)


def test_hypotheses_rank_genes_and_show_bounds_as_bounds(result):
    values = {"small": 1.0, "large": 30.0, "against": -8.0}
    estimates = {name: (Estimate(value, 0.1), Estimate(0.0, 0.1)) for name, value in values.items()}
    estimates |= {"bounded": (Estimate(5.0, 0.1, Bound.LOWER), Estimate(0.0, 0.1)), "silent": None}
    found = bf.Hypotheses(tuple("abcd"), {"one": (6,), "two": (12,)}, estimates, result.analysis, 1)
    genes = RankedGenes(found)
    assert genes.names == ["large", "bounded", "small", "against"] and genes.at(4, -7) == "against"
    markers = marks(genes.plot(), hv.Points).groupby("marker").Gene.agg(list).to_dict()
    assert markers == {"circle": ["large", "small", "against"], "triangle": ["bounded"]}
    assert RankedGenes(found, first="two").names == genes.names[::-1]
    assert " large " in exported_words(bf.hypotheses_plot(found))
