from dataclasses import replace

import holoviews as hv
import numpy as np
import pandas as pd
import pytest
from awkward_genes import AWKWARD, NAMES, conflicting_genes
from drawn import exported_words, marks, words

import bfexplorer as bf
from bfexplorer.inference.estimates import BayesFactor, Bound, TopologyTests
from bfexplorer.models.alphabets import MISSING
from bfexplorer.plots.congruence import MAX_LINES, CongruenceGraph
from bfexplorer.plots.congruence_map import MAX_CELLS, CongruenceMap
from bfexplorer.plots.theme import BLUE


@pytest.fixture(scope="module")
def result():
    return bf.compare_pairs(conflicting_genes(), model="JC", models="hetero,separate", seed=1, jobs=1)


def lines(plot):
    return [*marks(plot, hv.Segments).get("Genes", pd.Series()).dropna()]


def test_lines_join_the_genes_that_conflict_at_the_threshold(result):
    assert sorted(lines(bf.congruence_graph(result))) == sorted(f"{AWKWARD} and {name}" for name in NAMES[1:])
    assert len(lines(bf.congruence_graph(result, threshold=5))) == 6  # four taxa cannot pass ln 3
    assert not lines(bf.congruence_graph(result, model="concatenated", over="hetero"))  # not computed


def test_a_click_finds_a_gene_a_line_or_nothing(result):
    graph = CongruenceGraph(result)
    assert [graph.at(*point) for point in graph.points] == [(name,) for name in NAMES]
    assert graph.at(*1.3 * graph.points[2]) == (NAMES[2],)
    assert graph.at(*(0.3 * graph.points[0] + 0.7 * graph.points[3])) == (AWKWARD, NAMES[3])
    neighbours = min([(1, 2), (1, 3)], key=lambda pair: np.ptp(graph.points[list(pair)], axis=0).sum())
    assert graph.at(*graph.points[list(neighbours)].mean(axis=0)) == ()


def test_choosing_genes_marks_their_lines(result):
    for chosen, count in [([AWKWARD], 3), ([NAMES[1]], 1), ([NAMES[1], AWKWARD], 1), (NAMES[1:3], 0)]:
        drawn = marks(CongruenceGraph(result).plot(chosen), hv.Segments)
        chords = drawn[np.hypot(drawn.x1 - drawn.x0, drawn.y1 - drawn.y0) > 0.5]  # and not the arcs
        assert (chords.line_color == BLUE).sum() == count


def test_each_cell_holds_the_value_of_the_pair_that_a_click_on_it_gives(result):
    heat_map = CongruenceMap(result)
    image = heat_map.plot().get(0)
    for x, y in [(0.5, -3.5), (1.5, -0.5), (2.5, -1.5), (3.5, -2.5)]:
        assert image[x, y] == pytest.approx(result.pair(*heat_map.at(x, y))["hetero_over_separate"]["log_bf"])
    assert heat_map.at(3.5, -3.5) == heat_map.at(-0.5, -3.5) == (AWKWARD,)  # the smaller group comes last


def test_bounds_are_shown_as_bounds(result):
    bounded = replace(result, topology=result.topology.copy())
    bounded.topology[0] = BayesFactor(-7.0, 0.5, Bound.UPPER)
    graph, heat_map = bf.congruence_graph(bounded), bf.congruence_heat_map(bounded)
    assert marks(graph, hv.Segments)["Log Bayes factor"].str.startswith("at most -7.00").sum() == 1
    assert np.count_nonzero(heat_map.get(0)["bound"]) == 2
    assert set(NAMES) <= exported_words(heat_map)


def test_a_group_s_tree_has_only_its_own_taxa_and_is_rooted():
    genes = bf.load_example("paralogs").select(genes=["gene1", "gene21"], taxa=list("ABCDF"))
    states = genes.genes[1].states.copy()
    states[3] = MISSING
    genes = replace(genes, genes=(genes.genes[0], replace(genes.genes[1], states=states)))
    found = bf.compare_pairs(genes, model="JC", models="hetero,separate", outgroup="F", seed=1, jobs=1)
    assert [word for word in words(bf.group_trees(found)) if word.isalpha()] == [*"FDCAB", *"FABC"]


def test_a_thousand_genes_stay_small(result):
    genes = tuple(replace(result.genes[n % 4], name=f"g{n}") for n in range(1000))
    log_bf = np.random.default_rng(1).normal(0, 3, 499_500)
    errors = np.full_like(log_bf, 0.1)
    tests = TopologyTests(log_bf, errors, np.full(len(log_bf), None), errors)
    many = replace(
        result,
        overall=replace(result.overall, evidence=replace(result.overall.evidence, genes=genes)),
        topology=tests,
        whole=tests,
        clashes=np.zeros(len(log_bf), bool),
        groups=tuple(replace(result.groups[0], genes=(gene.name,)) for gene in genes),
        left_out=(),
    )
    assert len(lines(bf.congruence_graph(many))) == MAX_LINES
    image = bf.congruence_heat_map(many).get(0)
    assert isinstance(image, hv.Image) and image.data.shape == (MAX_CELLS, MAX_CELLS)
    assert image.data.mean() == pytest.approx(log_bf.mean(), abs=0.01)


def test_excluded_sites_leave_the_others_their_numbers(result):
    genes = conflicting_genes()
    whole = bf.examine_conflict(genes, result=result, genes=[AWKWARD])
    assert [rival.topology for rival in whole.rivals] == [(0b0110,), (0b1100,)]
    gone = list(whole.sites[0].decisive_sites[:3])
    (kept,) = bf.examine_conflict(genes, result=result, genes=[AWKWARD], excluded={AWKWARD: gone}).sites
    before = whole.sites[0].to_frame().set_index("site").drop(gone)
    assert kept.to_frame().set_index("site").bases.equals(before.bases)
    assert kept.total < whole.sites[0].total
    assert marks(bf.site_plot(kept), hv.Segments).x0.tolist() == before.index.tolist()
