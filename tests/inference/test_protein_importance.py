"""The importance engine and `Fits` on protein, on both alphabets at once, and on many taxa."""

import math

import numpy as np
import pytest
from threadpoolctl import threadpool_limits
from twin import log_site_likelihoods, prior_mean_likelihoods

from bfexplorer.compiled.lanes import WIDTH
from bfexplorer.data.genes import Gene, GeneSet
from bfexplorer.inference.estimates import Precision
from bfexplorer.inference.importance.density import log_posterior
from bfexplorer.inference.importance.engine import ImportanceEngine
from bfexplorer.inference.importance.fits import Fits
from bfexplorer.inference.importance.target import Integrand, Patterns
from bfexplorer.models.alphabets import Alphabet
from bfexplorer.models.priors import Priors
from bfexplorer.models.sharing import MODELS
from bfexplorer.models.substitution import models_for
from bfexplorer.simulation.prior import simulate_from_prior
from bfexplorer.trees.splits import unrooted
from bfexplorer.trees.topologies import tree_space

DNA, PROTEIN = Alphabet


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(limits=1):
        yield


def gene_of(alphabet, rows):
    states = [[alphabet.states[symbol] for symbol in row] for row in rows.split()]
    return Gene(rows, np.array(states, np.uint8), alphabet=alphabet)


@pytest.mark.parametrize(
    ("model", "other"),
    [
        ("LG+F+I+G2", gene_of(PROTEIN, "W W F -")),
        ("HKY+I,WAG+G2", gene_of(DNA, "GT GT GC GT")),
    ],
)
def test_a_few_sites_match_the_mean_likelihood_over_prior_draws(model, other):
    genes = GeneSet(tuple("abcd"), (gene_of(PROTEIN, "IK IK VK JK"), other))
    model, priors = models_for(model), Priors(edge_rate=3)
    expected = prior_mean_likelihoods(genes, tree_space(4).topologies, model, priors, 5000, 1)
    found = (
        ImportanceEngine(genes, model=model, priors=priors, seed=1).evidence(MODELS, Precision(0.02)).models
    )
    for name, (log_ml, se) in expected.items():
        assert se < 0.05
        assert abs(found[name].log_ml - log_ml) < 3 * math.hypot(se, found[name].se), name


def simulated(model, taxa, sites):
    genes = simulate_from_prior(
        "hetero", taxa=taxa, sites=[sites], model=model, priors=Priors(edge_rate=8), seed=1
    )
    return genes.gene_set.genes[0], genes.truth[0], unrooted(genes.truth[0].edges, taxa)


def test_the_density_has_the_site_likelihoods_of_its_parameters():
    (gene, _, topology), model = simulated("LG+C10+I+G", 6, 30), models_for("LG+C10+I+G")
    target = Integrand([Patterns.of(gene)], model, Priors())
    start = target.first_guess(topology).T
    points = (start * np.random.default_rng(1).uniform(0.95, 1.02, (len(start), WIDTH))).astype(start.dtype)
    by_pattern = np.empty((len(target.genes[0].counts), WIDTH), points.dtype)
    _, parameters = log_posterior(target.density(topology), 0, 0.0, points, by_pattern)
    tree, values = target.edge_lengths(topology, points[:, -1]), target.parameters(0, parameters[:, -1])
    expected = log_site_likelihoods(gene.states, tree, values, model.categories)
    np.testing.assert_allclose(by_pattern[gene.patterns()[2], -1], expected, atol=1e-4)


def test_a_maximum_likelihood_fit_is_at_a_peak():
    gene, truth, topology = simulated("JTT", 7, 200)
    fits = Fits(Patterns.of(gene), models_for("JTT"), None)
    tree, best = fits.tree(topology), fits.log_likelihood(topology)

    def twin(edges):
        return log_site_likelihoods(gene.states, edges, truth.parameters, 1).sum()

    assert best == pytest.approx(twin(tree), abs=0.01)
    assert all(
        twin(tree | {clade: tree[clade] * factor}) < best + 0.01 for clade in tree for factor in (0.9, 1.1)
    )


def test_a_fit_on_many_taxa_climbs_all_the_way():
    gene, truth, topology = simulated("JC+G", 64, 150)
    at_truth = log_site_likelihoods(gene.states, truth.edges, truth.parameters, 4).sum()
    assert Fits(Patterns.of(gene), models_for("JC+G"), Priors()).log_likelihood(topology) > at_truth
