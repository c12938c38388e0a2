from itertools import product

import holoviews as hv
import numpy as np
import pandas as pd
import pytest
from drawn import exported_words, marks, words

import bfexplorer as bf
from bfexplorer.models.sharing import MODELS
from bfexplorer.plots.sweep import QUANTITIES, cells_curves, cells_heat_map

LEVELS = {"theta_ratio": [0, 0.01, 0.1, 1, 10], "genes": [2, 4, 8]}


@pytest.fixture(scope="module")
def table():
    """Made up: SEPARATE wins from a theta ratio of 1, and dissonance is the number of genes."""
    rows = [
        {"theta_ratio": theta, "genes": genes, "replicate": number, "tie": False, "error": None}
        | {"winner": "separate" if theta >= 1 else "concatenated"}
        | {"dissonance": genes, "information": 50 + number, "deep_coalescences": 0}
        | {f"{model}_log_ml": 0 for model in MODELS}
        for number, (_, theta, genes) in enumerate(product(range(3), *LEVELS.values()))
    ]
    return pd.DataFrame(rows)


def test_each_curve_has_its_cells_and_an_entry_in_the_key(table):
    plot = bf.sweep_plot(table, quantity="dissonance")
    curves = marks(plot, hv.Points).groupby("marker", sort=False)
    assert curves.y.agg(list).tolist() == [[genes] * 5 for genes in LEVELS["genes"]]
    places = curves.x.agg(list).iloc[0]
    assert min(np.diff(places)) > 0.15 * np.ptp(places)  # zero does not crowd the small values
    assert {"theta ratio", "genes 2", "genes 8"} <= exported_words(plot)


def test_a_heat_map_names_each_cell_s_leader(table):
    plot = bf.sweep_plot(table, heat_map=True)
    assert [text.split()[:2] for text in words(plot)] == [["CONCATENATED", "100%"]] * 9 + [
        ["SEPARATE", "100%"]
    ] * 6
    assert {"theta ratio", "SEPARATE"} <= exported_words(plot)
    assert "mean dissonance" in exported_words(bf.sweep_plot(table, quantity="dissonance", heat_map=True))


@pytest.mark.parametrize("draw", [cells_curves, cells_heat_map])
def test_a_plot_keeps_its_two_layers_and_its_key_as_it_fills(table, draw):
    def plot(data, quantity="wins"):
        return draw(bf.sweep_cells(table[:data]), LEVELS, MODELS, quantity)

    assert {len(plot(rows, quantity)) for rows in (0, 1) for quantity in QUANTITIES} == {2}
    rows = hv.streams.Pipe(data=0)
    live = hv.Store.renderers["bokeh"].get_plot(hv.DynamicMap(plot, streams=[rows]))
    for count in (1, 4, len(table)):
        rows.send(count)
    whole = hv.render(plot(len(table)))
    for now, then in zip(live.state.renderers, whole.renderers, strict=True):
        for name, column in then.data_source.data.items():
            np.testing.assert_array_equal(now.data_source.data[name], column)
    assert [len(each.items) for each in live.state.legend] == [9] * (draw is cells_curves)


def test_an_unknown_quantity_is_refused(table):
    with pytest.raises(bf.InputError, match="Did you mean 'dissonance'"):
        bf.sweep_plot(table, quantity="disonance")
