from dataclasses import replace

import numpy as np
import pytest
from threadpoolctl import threadpool_limits
from twin import site_likelihoods

from bfexplorer.data.genes import Gene
from bfexplorer.inference.mcmc.chain import new_state
from bfexplorer.inference.mcmc.fitting import vague_reference
from bfexplorer.inference.mcmc.runner import Runner
from bfexplorer.inference.mcmc.summaries import as_trees, gene_coordinates, gene_edges
from bfexplorer.inference.mcmc.sweep import empty_draws
from bfexplorer.inference.mcmc.target import Target
from bfexplorer.likelihood.partials_model import to_parameters
from bfexplorer.models.priors import Priors
from bfexplorer.models.substitution import SubstitutionModel
from bfexplorer.simulation.prior import draw_topology, simulate_from_prior


@threadpool_limits.wrap(limits=1)
def assert_likelihoods_match_the_twin(target, rng, sweeps=2):
    """After many accepted and rejected moves, so that any stale partials would show."""
    state, draws = new_state(target, draw_topology(target.taxa, rng), rng), empty_draws(target, sweeps)
    state.values[:] = rng.normal(size=state.values.shape) * target.prior.free
    Runner(target).run(state, vague_reference(target), np.full(sweeps, 0.5), rng, draws=draws)
    expected = np.zeros(sweeps)
    for index, gene in enumerate(target.genes):
        trees, coordinates = as_trees(draws, gene_edges(draws, index)), gene_coordinates(draws, index)
        for draw in range(sweeps):
            parameters = to_parameters(coordinates[draw], target.model)
            sites = site_likelihoods(gene.states, trees[draw], parameters, target.model.categories)
            expected[draw] += np.log(sites).sum()
    np.testing.assert_allclose(draws.log_likelihoods, expected, rtol=2e-6)


@pytest.mark.parametrize(
    ("taxa", "model", "treatment", "link"),
    [
        (4, "JC", "fixed", ()),
        (7, "HKY+G", "multipliers", ("frequencies",)),
        (9, "GTR+I", "unlinked", ("invariant", "exchangeabilities")),
        (12, "GTR+I+G7", "multipliers", ()),
        (64, "HKY+I+G", "unlinked", ()),
    ],
)
def test_likelihood_equals_plain_pruning(taxa, model, treatment, link):
    rng, model = np.random.default_rng(taxa), SubstitutionModel.parse(model)
    genes = simulate_from_prior("hetero", taxa=taxa, sites=[37, 60], model=model, seed=rng).gene_set.genes
    blurred = [
        gene.states
        | rng.integers(16, size=gene.states.shape, dtype=np.uint8) * (rng.random(gene.states.shape) < 0.1)
        for gene in genes
    ]
    blurred[0][2] = 15
    genes = tuple(replace(gene, states=states) for gene, states in zip(genes, blurred, strict=True))
    assert_likelihoods_match_the_twin(Target(genes, model, Priors(), treatment, link), rng)


def test_random_sequences_of_64_taxa_do_not_underflow():
    rng = np.random.default_rng(1)
    gene = Gene("noise", (1 << rng.integers(4, size=(64, 40))).astype(np.uint8))
    target = Target((gene,), SubstitutionModel.parse("GTR+G"), Priors(edge_rate=1000))
    assert_likelihoods_match_the_twin(target, rng, sweeps=1)
