from dataclasses import replace

import holoviews as hv
import pytest
from drawn import exported_words, marks

import bfexplorer as bf
from bfexplorer.plots.export import figure_bytes
from bfexplorer.plots.live_scatter import GrowingScatter
from bfexplorer.plots.theme import CLEAR, MODEL_COLOURS, MODEL_MARKERS


@pytest.fixture(scope="module")
def result():
    return bf.simulate(replicates=6, taxa=4, genes=3, sites=300, model="JC", seed=2, jobs=1)


@pytest.mark.parametrize("count", ["deep_coalescences", "extra_lineages"])
def test_each_replicate_is_drawn_once_as_its_winner_whether_finished_or_live(result, count):
    live = GrowingScatter(replace(result, replicates=result.replicates[:2]), count)
    live.add(result, result.replicates[2:])
    plot = bf.dissonance_scatter(result, count=count)
    expected = {
        "count": [getattr(each, count) / 3 for each in result.replicates],
        "dissonance": [each.dissonance for each in result.replicates],
        "marker": [MODEL_MARKERS[each.winner] for each in result.replicates],
        "fill_color": [MODEL_COLOURS[e.winner] if e.information > 90 else CLEAR for e in result.replicates],
    }
    assert CLEAR in expected["fill_color"] and len(set(expected["fill_color"])) > 1
    for drawn in (plot.get(0), live.figure.renderers[0].data_source.data):
        assert {name: list(drawn[name]) for name in expected} == expected
    assert live.at(expected["count"][4], expected["dissonance"][4]) == 4 and live.at(-1, -1) is None
    assert {item.label.value for item in live.figure.legend[0].items} < exported_words(plot)


def test_the_drill_downs_bars_are_the_posteriors(result):
    detail = result.detail(0)
    genes = detail.comparison.evidence.genes
    plot = bf.topology_posteriors(genes)
    widths = marks(plot, hv.Rectangles).eval("x1 - x0").to_numpy().reshape(len(genes), -1).T
    assert widths.sum(axis=0) == pytest.approx(1)
    assert widths.max(axis=0) == pytest.approx([max(gene.posterior.probabilities.values()) for gene in genes])
    assert b"gene1" in figure_bytes(plot + bf.topology_key(genes, detail.simulated))


@pytest.mark.parametrize("changes", [{"theta_ratio": 0}, {"theta_ratio": 5, "transferred_gene": True}])
def test_a_dot_marks_every_coalescence(changes):
    simulated = bf.simulate_genes(bf.SimulationSettings(sites=1, **changes), seed=1)
    dots = marks(bf.genes_in_species_tree(simulated), hv.Points).y
    assert set(dots) == {height for tree in simulated.gene_trees for height in tree.heights.values()}
