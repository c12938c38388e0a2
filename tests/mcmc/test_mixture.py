"""The mixture of rate matrices, against its prior and against the truth."""

import numpy as np
import pytest

import bfexplorer as bf
from bfexplorer.inference.mcmc.mixture import MixtureSampler
from bfexplorer.models.alphabets import MISSING


def test_without_data_it_samples_the_prior():
    """Tree length is Gamma(4, rate 2) whatever the weights are, and each of two weights is uniform."""
    nothing = bf.Gene("none", np.full((5, 1), MISSING, np.uint8))
    priors = bf.Priors(tree_length_shape=4, tree_length_rate=2)
    sampler = MixtureSampler(nothing, bf.SubstitutionModel.parse("JC"), priors, (), matrices=2, seed=(1,))
    found = sampler.converge(400)
    lengths = np.exp([chain.log_tree_lengths for chain in sampler.kept()])
    assert lengths.mean() == pytest.approx(2, abs=3 / np.sqrt(found.ess))
    assert lengths.std() == pytest.approx(1, abs=0.15)
    # The log odds of a uniform weight are logistic.
    variances = [state.covariance[-1, -1] for state in sampler.started().states]
    assert np.mean(variances) == pytest.approx(np.pi**2 / 3, rel=0.35)


def test_it_finds_the_length_that_one_rate_misses():
    """Without gamma rates, one matrix cannot see the multiple hits at fast sites."""
    partitions = bf.simulate_partitions("5:1:25", seed=1)
    found = bf.tree_lengths(
        partitions, treatments="unpartitioned,mixture", model="HKY", ess=100, seed=1, jobs=1
    )
    single, mixed = (each.tree_length for each in found.treatments.values())
    assert single.high < 0.64 and mixed.low < 0.64 < mixed.high
    assert not found.log_bf and "under mixture" in found.summary()
    assert bf.tree_length_plot(found) and bf.treatment_trees(found)


def test_a_matrix_that_the_data_hardly_need_does_not_stretch_the_tree():
    """Gamma rates alone nearly fit these partitions. Under multipliers the length has an sd of 0.03."""
    partitions, priors = bf.simulate_partitions("3:1:9", seed=1), bf.Priors(edge_rate=5.247)
    found = bf.tree_lengths(partitions, treatments="mixture", model="HKY+G", priors=priors, seed=1, jobs=1)
    length = found.treatments["mixture"].tree_length
    assert length.low < 0.64 < length.high < 0.8


def test_protein_is_refused():
    protein = bf.simulate_from_prior("hetero", taxa=4, sites=[20], model="LG", seed=1).gene_set
    with pytest.raises(bf.InputError, match="for DNA"):
        bf.tree_lengths(protein, treatments="mixture")
