import numpy as np
import pytest
from threadpoolctl import threadpool_limits
from twin import blurred, log_site_likelihoods

from bfexplorer.data.genes import Gene
from bfexplorer.inference.mcmc.chain import new_state
from bfexplorer.inference.mcmc.fitting import vague_reference
from bfexplorer.inference.mcmc.runner import Runner
from bfexplorer.inference.mcmc.summaries import as_trees, gene_coordinates, gene_edges
from bfexplorer.inference.mcmc.sweep import empty_draws
from bfexplorer.inference.mcmc.target import Target
from bfexplorer.likelihood.partials_model import to_parameters
from bfexplorer.models.priors import Priors
from bfexplorer.models.substitution import SubstitutionModel, models_for
from bfexplorer.simulation.prior import draw_topology, simulate_from_prior


@threadpool_limits.wrap(limits=1)
def assert_likelihoods_match_the_twin(target, rng, sweeps=2):
    """After many accepted and rejected moves, so that any stale partials would show."""
    state, draws = new_state(target, draw_topology(target.taxa, rng), rng), empty_draws(target, sweeps)
    state.values[:] = rng.normal(size=state.values.shape) * target.prior.free
    Runner(target).run(state, vague_reference(target), np.full(sweeps, 0.5), rng, draws=draws)
    expected = np.zeros(sweeps)
    for index, (gene, model) in enumerate(zip(target.genes, target.models, strict=True)):
        trees, coordinates = as_trees(draws, gene_edges(draws, index)), gene_coordinates(draws, index)
        for draw in range(sweeps):
            parameters = to_parameters(coordinates[draw], model, gene.states)
            expected[draw] += log_site_likelihoods(
                gene.states, trees[draw], parameters, model.categories
            ).sum()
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
    genes = tuple(blurred(gene, rng) for gene in genes)
    genes[0].states[2] = 15
    assert_likelihoods_match_the_twin(Target(genes, model, Priors(), treatment, link), rng)


@pytest.mark.parametrize(
    ("model", "alphabets", "treatment", "link"),
    [
        ("LG+G", ["protein", "protein"], "multipliers", ()),
        ("mtREV", ["protein"], "fixed", ()),
        ("HKY+G3,WAG+F+I+G", ["protein", "DNA", "protein"], "unlinked", ("shape",)),
        ("GTR+I,LG+C10", ["DNA", "protein"], "multipliers", ()),
    ],
)
def test_protein_and_mixed_likelihoods_equal_plain_pruning(model, alphabets, treatment, link):
    rng, sites = np.random.default_rng(len(model)), [41] * len(alphabets)
    genes = simulate_from_prior(
        "hetero", taxa=7, sites=sites, model=model, alphabets=alphabets, seed=rng
    ).gene_set.genes
    target = Target(tuple(blurred(gene, rng) for gene in genes), models_for(model), Priors(), treatment, link)
    assert_likelihoods_match_the_twin(target, rng)


def test_random_sequences_of_64_taxa_do_not_underflow():
    rng = np.random.default_rng(1)
    gene = Gene("noise", (1 << rng.integers(4, size=(64, 40))).astype(np.uint8))
    target = Target((gene,), SubstitutionModel.parse("GTR+G"), Priors(edge_rate=1000))
    assert_likelihoods_match_the_twin(target, rng, sweeps=1)
