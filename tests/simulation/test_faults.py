from dataclasses import replace

import numpy as np
import pytest

import bfexplorer as bf
from bfexplorer.simulation.faults import blank_sequences, contaminate


def simulated(model="JC"):
    settings = bf.SimulationSettings(taxa=8, genes=5, sites=2000, height=0.2, simulating_model=model)
    return replace(bf.simulate_genes(settings, seed=1).gene_set, simulated=False)


def states(gene_set):
    return np.array([gene.states for gene in gene_set.genes])


@pytest.mark.parametrize("model", ["JC", "LG"])
def test_contamination_copies_the_most_distant_sequence_and_nothing_else(model):
    clean = simulated(model)
    spoiled = contaminate(clean, gene="gene2", taxon="C", divergence=0.05, seed=1)
    before, after = states(clean), states(spoiled)
    assert np.argwhere((before != after).any(axis=2)).tolist() == [[1, 2]]
    source = (before[1] != before[1, 2]).mean(axis=1).argmax()
    assert (after[1, 2] != before[1, source]).mean() == pytest.approx(0.05, abs=3 * np.sqrt(0.05 / 2000))
    assert set(after[1, 2]) == set(before[1, 2])
    assert spoiled.simulated and f"copy of {clean.taxa[source]}'s" in spoiled.notes[-1]


def test_blanking_removes_whole_sequences_and_leaves_each_gene_a_tree():
    clean = simulated()
    for seed in range(10):
        blanked = blank_sequences(clean, share=0.4, seed=seed)
        present = np.array([gene.present for gene in blanked.genes])
        assert present.sum() == 24 and present.sum(axis=1).min() >= 4 and present.any(axis=0).all()
        assert np.array_equal(states(blanked)[present], states(clean)[present])
    assert blanked.simulated and all(gene.present.all() for gene in clean.genes)


def test_what_cannot_be_done_is_refused():
    with pytest.raises(bf.InputError, match="smaller share"):
        blank_sequences(simulated(), share=0.6)
    with pytest.raises(bf.InputError, match="other than A"):
        contaminate(simulated(), gene="gene1", taxon="A", source="A")
