import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats
from twin import site_likelihoods

from bfexplorer import Gene, Priors, SubstitutionModel
from bfexplorer.compiled.lanes import WIDTH
from bfexplorer.likelihood.pruning import EDGES, log_likelihoods
from bfexplorer.likelihood.subtrees import join_order
from bfexplorer.models.substitution import gamma_rate_table, gamma_rates
from bfexplorer.simulation.prior import draw_edges, draw_parameters, draw_topology
from bfexplorer.simulation.sequences import evolve
from bfexplorer.trees.splits import edge_clades

MODELS = ["JC", "JC+I", "HKY+G", "GTR", "GTR+G", "GTR+I+G8", "HKY+I+G3"]


def kernel_and_twin(seed, taxa, model, dtype):
    """Each site's log likelihood both ways, for a different parameter draw in every lane."""
    rng, model = np.random.default_rng(seed), SubstitutionModel.parse(model)
    priors = Priors(tree_length_rate=float(rng.choice([0.1, 1, 100])), exchangeabilities=(2,) * 6)
    topology = draw_topology(taxa, rng)
    draws = [
        (draw_edges(topology, taxa, priors, rng), draw_parameters(model, priors, rng)) for _ in range(WIDTH)
    ]
    states = evolve(draws[0][0], parameters=draws[0][1], categories=model.categories, sites=40, rng=rng)
    states = np.where(rng.random(states.shape) < 0.2, states | rng.integers(16, size=states.shape), states)
    patterns, counts, of_site = Gene("gene", states.astype(np.uint8)).patterns()

    clades = edge_clades(topology, taxa)
    columns = [
        [p.shape, p.invariant, 1 - p.invariant, *p.exchangeabilities, *p.frequencies, 2.0]
        + [edges[clade] / 2 for clade in clades]
        for edges, p in draws
    ]
    by_pattern = np.empty((len(counts), WIDTH), dtype)
    totals = log_likelihoods(
        np.ascontiguousarray(np.transpose(columns), dtype),
        np.arange(EDGES, EDGES + len(clades), dtype=np.int32),
        join_order(topology, taxa),
        patterns,
        counts.astype(float),
        gamma_rate_table(model.categories),
        by_pattern,
    )
    np.testing.assert_allclose(totals, counts @ by_pattern.astype(float), rtol=1e-12)
    return by_pattern[of_site].T, np.log(
        [site_likelihoods(states, *draw, model.categories) for draw in draws]
    )


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(4, 8), st.sampled_from(MODELS))
def test_single_precision_matches_the_twin(seed, taxa, model):
    np.testing.assert_allclose(*kernel_and_twin(seed, taxa, model, np.float32), atol=5e-4)


@pytest.mark.parametrize(("taxa", "model"), [(4, "JC"), (7, "GTR+I"), (8, "HKY"), (40, "GTR")])
def test_double_precision_matches_the_twin(taxa, model):
    np.testing.assert_allclose(*kernel_and_twin(taxa, taxa, model, np.float64), atol=1e-7)


@pytest.mark.parametrize("shape", [0.2, 1.0, 7.0])
def test_each_category_has_its_mean_rate(shape):
    gamma = stats.gamma(shape, scale=1 / shape)
    cuts = gamma.ppf(np.linspace(0, 1, 5))
    means = [4 * integrate.quad(lambda x: x * gamma.pdf(x), *cuts[k : k + 2])[0] for k in range(4)]
    np.testing.assert_allclose(gamma_rates(shape, 4), means, rtol=1e-5)
