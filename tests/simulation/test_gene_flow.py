import hashlib
import json
import math
from collections import Counter

import numpy as np
import pytest
from scipy import stats

import bfexplorer as bf
from bfexplorer.cli.main import main
from bfexplorer.simulation.coalescent import ClockTree, Introgression, draw_introgression, yule_tree
from bfexplorer.simulation.genes import genes_within

A, B, C, D = 1, 2, 4, 8


def test_gene_trees_follow_the_network_coalescent():
    """Two weighted trees, in each of which a pair fails to coalesce with chance exp(-2 t / theta)."""
    species, share, theta = ClockTree({A | B: 0.5, A | B | C: 0.7, A | B | C | D: 1.0}), 0.3, 0.5
    found = genes_within(
        species,
        bf.SimulationSettings(taxa=4, genes=4000, sites=1, simulating_model="JC", gene_flow=share),
        theta_ratio=theta,
        introgression=Introgression(donor=C, recipient=B, height=0.2),
        rng=np.random.default_rng(1),
    )
    stayed, crossed = (math.exp(-2 * length / theta) / 3 for length in (0.7 - 0.5, 0.7 - 0.2))
    expected = {
        (C | D,): (1 - share) * (1 - 2 * stayed) + share * crossed,
        (B | C,): (1 - share) * stayed + share * (1 - 2 * crossed),
        (B | D,): (1 - share) * stayed + share * crossed,
    }
    counts = Counter(tree.topology for tree in found.gene_trees)
    assert (
        stats.chisquare([counts[each] for each in expected], 4000 * np.array([*expected.values()])).pvalue
        > 0.001
    )
    assert stats.binomtest(sum(found.introgressed), 4000, share).pvalue > 0.001

    times = np.array(
        [
            min(time for clade, time in tree.heights.items() if clade & B and clade & C)
            for tree in found.gene_trees
        ]
    )
    for chosen, start in ((np.array(found.introgressed), 0.2), (~np.array(found.introgressed), 0.7)):
        assert stats.kstest(times[chosen], stats.expon(start, theta / 2).cdf).pvalue > 0.001


@pytest.mark.parametrize("taxa", [4, 5, 9])
def test_genes_cross_between_living_species_that_are_not_sisters(taxa):
    rng = np.random.default_rng(taxa)
    for _ in range(100):
        species = yule_tree(taxa, 1.0, rng)
        pulse, parents = draw_introgression(species, rng), species.parents()
        assert parents[pulse.donor] != parents[pulse.recipient]
        assert 0 < pulse.height < min(species.heights[parents[tip]] for tip in (pulse.donor, pulse.recipient))
        followed = pulse.tree_within(species)
        assert len(followed.heights) == taxa - 1 and min(followed.edge_lengths().values()) > 0


def test_without_deep_coalescence_exactly_the_genes_that_crossed_differ():
    found = bf.simulate_genes(bf.SimulationSettings(genes=40, sites=1, theta_ratio=0, gene_flow=0.5), seed=1)
    assert (
        tuple(tree.topology != found.species_tree.topology for tree in found.gene_trees) == found.introgressed
    )
    assert 10 < sum(found.introgressed) < 30 and found.deep_coalescences == 0


def test_with_none_seeds_give_the_genes_of_version_0_2():
    digest = hashlib.sha256()
    for seed, model in enumerate(["GTR+G", "HKY+I+G", "JC"]):
        settings = bf.SimulationSettings(
            sites=100, simulating_model=model, heterotachy=True, transferred_gene=True
        )
        for gene in bf.simulate_genes(settings, seed=seed).gene_set.genes:
            digest.update(gene.states.tobytes())
    assert digest.hexdigest()[:16] == "e818bddb69b56c85"


def test_commands_and_sweeps_take_it(capsys):
    quick = {
        "taxa": 4,
        "genes": 6,
        "sites": 400,
        "height": 0.2,
        "theta_ratio": 0,
        "model": "JC",
        "seed": 1,
        "jobs": 1,
    }
    table = bf.sweep({"gene_flow": [0, 0.5]}, replicates=5, simulating_model="JC", **quick)
    assert bf.sweep_cells(table).separate_wins.round().tolist() == [0, 1]
    options = [f"--{name.replace('_', '-')}={value}" for name, value in quick.items()]
    assert main(["simulate", "--replicates=1", "--gene-flow", "--json", *options]) == 0
    assert json.loads(capsys.readouterr().out)["settings"]["gene_flow"] == 0.3
    assert main(["simulate", "--gene-flow", "30"]) == 2
    assert "from 0 to 1" in capsys.readouterr().err
