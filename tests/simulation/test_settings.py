import json

import numpy as np
import pytest
from scipy import stats

from bfexplorer.errors import InputError
from bfexplorer.simulation.genes import simulate_genes
from bfexplorer.simulation.settings import PRESETS, SimulationSettings, draw


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"genes": 0}, "number of genes"),
        ({"taxa": 3}, "from 4 to 64"),
        ({"sites": 2.5}, "whole number"),
        ({"theta_ratio": -1}, "theta ratio"),
        ({"height": float("nan")}, "tree height"),
        ({"height": {"mean": 1, "sd": -1}}, "standard deviation"),
        ({"height": {"mu": 1}}, "`mean` and `sd`"),
        ({"simulating_model": "K80"}, "substitution model"),
        ({"heterotachy": "no"}, "true or false"),
        ({"genes": 5000, "sites": 10**6}, "limit"),
        ({"hieght": 1}, "Did you mean 'height'"),
    ],
)
def test_impossible_settings_name_their_cause(changes, words):
    with pytest.raises(InputError, match=words):
        SimulationSettings().changed(**changes)


@pytest.mark.parametrize("settings", [*PRESETS.values(), SimulationSettings(height=1, taxa=np.int64(5))])
def test_settings_survive_json(settings):
    assert SimulationSettings().changed(**json.loads(json.dumps(settings.to_dict()))) == settings


def test_the_presets_read_the_papers_numbers_in_two_ways():
    rng = np.random.default_rng(1)
    printed = np.log([draw(PRESETS["as-printed"].height, rng) for _ in range(3000)])
    assert stats.kstest(printed, stats.norm(0.05, 0.22).cdf).pvalue > 0.001
    ratios = [draw(PRESETS["figure1"].theta_ratio, rng) for _ in range(100_000)]
    assert (np.mean(ratios), np.std(ratios)) == pytest.approx((0.60, 0.77), rel=0.04)


def test_a_seed_fixes_a_replicate():
    first, again, other = (simulate_genes(seed=seed).gene_set for seed in (1, 1, 2))
    assert first.simulated
    assert [gene.states.shape for gene in first.genes] == [(6, 2000)] * 10
    assert np.array_equal(first.genes[9].states, again.genes[9].states)
    assert not np.array_equal(first.genes[9].states, other.genes[9].states)


def test_the_switches_change_edges_or_one_topology():
    calm = SimulationSettings(theta_ratio=0, height=0.1, sites=1)
    plain = simulate_genes(calm, seed=1).truth
    assert all(gene.edges == plain[0].edges for gene in plain)

    varied = simulate_genes(calm.changed(heterotachy=True), seed=1).truth
    assert all(gene.edges.keys() == plain[0].edges.keys() for gene in varied)
    assert len({gene.edges[0b10] / gene.edges[0b100] for gene in varied}) == 10

    moved = simulate_genes(calm.changed(transferred_gene=True), seed=1).truth
    assert [gene.edges.keys() == plain[0].edges.keys() for gene in moved] == [True] * 9 + [False]
