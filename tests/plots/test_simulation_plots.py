import holoviews as hv
import numpy as np
import pytest

import bfexplorer as bf
from bfexplorer.plots.export import figure_bytes


@pytest.fixture(scope="module")
def result():
    return bf.simulate(replicates=6, taxa=4, genes=3, sites=300, model="JC", seed=2, jobs=1)


@pytest.mark.parametrize("count", ["deep_coalescences", "extra_lineages"])
def test_each_replicate_is_drawn_once_in_its_winners_layer(result, count):
    drawn = {
        int(row.replicate): (layer.label, row.count, row.dissonance)
        for layer in bf.dissonance_scatter(result, count=count)
        for row in layer.dframe().itertuples()
    }
    assert drawn == {
        each.replicate: (
            each.winner.upper() + ("" if each.information > 90 else ", information ≤ 90%"),
            getattr(each, count) / 3,
            each.dissonance,
        )
        for each in result.replicates
    }


def test_the_drill_downs_bars_are_the_posteriors(result):
    detail = result.detail(0)
    genes = detail.comparison.evidence.genes
    plot = bf.topology_posteriors(genes)
    widths = np.array([bars["x1"] - bars["x0"] for bars in plot if isinstance(bars, hv.Rectangles)])
    assert widths.sum(axis=0) == pytest.approx(1)
    assert widths.max(axis=0) == pytest.approx([max(gene.posterior.probabilities.values()) for gene in genes])
    assert b"gene1" in figure_bytes(plot + bf.topology_key(genes, detail.simulated))


@pytest.mark.parametrize("changes", [{"theta_ratio": 0}, {"theta_ratio": 5, "transferred_gene": True}])
def test_a_dot_marks_every_coalescence(changes):
    simulated = bf.simulate_genes(bf.SimulationSettings(sites=1, **changes), seed=1)
    dots = [
        y for layer in bf.genes_in_species_tree(simulated) if type(layer) is hv.Points for y in layer["y"]
    ]
    assert set(dots) == {height for tree in simulated.gene_trees for height in tree.heights.values()}
