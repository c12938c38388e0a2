"""The rescaling kernel against the twin: protein, mixtures, and trees of any size."""

import numba
import numpy as np
import pytest
from scipy.special import log_softmax, logsumexp
from threadpoolctl import threadpool_limits
from twin import blurred, log_site_likelihoods

from bfexplorer.compiled.references import by_reference
from bfexplorer.data.genes import Gene
from bfexplorer.likelihood.partials import log_likelihood, new_partials
from bfexplorer.likelihood.partials_model import LOG_RATE, LOG_WEIGHT, SHAPE, to_parameters
from bfexplorer.models.alphabets import Alphabet
from bfexplorer.models.amino_acids import MATRICES
from bfexplorer.models.priors import Priors
from bfexplorer.models.substitution import SubstitutionModel
from bfexplorer.simulation.prior import draw_edges, draw_topology, simulate_from_prior
from bfexplorer.trees.splits import children, root_clade


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(limits=1):
        yield


@numba.njit
def evaluate(partials, plan, lengths, coordinates):
    return log_likelihood(by_reference(partials), 0, plan, lengths, coordinates)


def by_site(gene, model, edges, coordinates):
    """Log likelihoods, with a row of `coordinates` for each matrix. Edges take nodes' numbers."""
    taxa = len(gene.states)
    forks = children(edges, root_clade(taxa))
    number = {1 << taxon: taxon for taxon in range(taxa)} | {clade: n for n, clade in enumerate(forks, taxa)}
    plan = [[number[clade], *[number[child] for child in below] * 2] for clade, below in forks.items()]
    plan.append([0, 0, 2 * taxa - 3, 2 * taxa - 3, 0])
    lengths = np.array([edges.get(clade, 0.0) for clade in number])
    partials = new_partials([gene], model, matrices=len(coordinates))
    total = evaluate(partials, np.array(plan), lengths, coordinates.ravel())
    sites = partials.by_pattern[gene.patterns()[2]]
    assert total == pytest.approx(sites.sum(), rel=1e-12)
    return sites


def twin(gene, model, edges, coordinates):
    scaled = {clade: length * np.exp(coordinates[LOG_RATE]) for clade, length in edges.items()}
    parameters = to_parameters(coordinates, model, gene.states)
    return log_site_likelihoods(gene.states, scaled, parameters, model.categories)


def draw(name, taxa, rate, matrices=1):
    rng, model = np.random.default_rng([taxa, *name.encode()]), SubstitutionModel.parse(name)
    simulated = simulate_from_prior(
        "hetero", taxa=taxa, sites=[40], model=model, priors=Priors(edge_rate=rate), seed=rng
    )
    coordinates = rng.normal(size=(matrices, LOG_WEIGHT + 1))
    coordinates[:, 5] = 0  # these models have no kappa
    return blurred(simulated.gene_set.genes[0], rng), model, simulated.truth[0].edges, coordinates


@pytest.mark.parametrize("rate", [0.3, 10, 1000])
@pytest.mark.parametrize("name", [*(f"{matrix}+G" for matrix in MATRICES), "LG", "JTT+F+I", "LG+C20+I+G"])
def test_protein_matches_the_twin(name, rate):
    *case, coordinates = draw(name, 6, rate)
    np.testing.assert_allclose(by_site(*case, coordinates), twin(*case, coordinates[0]), atol=1e-4)


@pytest.mark.parametrize(("name", "matrices"), [("GTR", 2), ("GTR+G", 3), ("GTR+I+G8", 2)])
def test_a_mixture_of_matrices_is_their_weighted_sum_at_each_site(name, matrices):
    *case, coordinates = draw(name, 12, 10, matrices)
    each = np.array([twin(*case, own) for own in coordinates])
    expected = logsumexp(each + log_softmax(coordinates[:, LOG_WEIGHT])[:, None], axis=0)
    np.testing.assert_allclose(by_site(*case, coordinates), expected, atol=1e-4)


@pytest.mark.parametrize("name", ["GTR+I+G", "LG+G"])
def test_random_sequences_of_256_taxa_do_not_underflow(name):
    rng, model = np.random.default_rng(1), SubstitutionModel.parse(name)
    gene = Gene("noise", rng.choice(model.alphabet.letter_states, (256, 10)), alphabet=model.alphabet)
    case = gene, model, draw_edges(draw_topology(256, rng), 256, Priors(edge_rate=1000), rng)
    found = by_site(*case, np.zeros((1, LOG_RATE + 1)))
    assert found.max() < np.log(1e-300)
    np.testing.assert_allclose(found, twin(*case, np.zeros(LOG_RATE + 1)), rtol=1e-6)


def test_a_slow_category_can_win_though_it_is_hopeless_in_half_the_tree():
    # Two ladders of 128 taxa. The site is constant on one's long edges, and changes on the other's short.
    ladders = [((1 << size) - 1) << first for first in (1, 128) for size in range(2, 128 + (first > 1))]
    clades = [root_clade(256), *(1 << taxon for taxon in range(1, 256)), *ladders]
    edges = {clade: 1.0 if clade < 1 << 128 else 0.001 for clade in clades}
    states = np.full((256, 1), Alphabet.DNA.states["A"], np.uint8)
    states[130::6] = Alphabet.DNA.states["C"]
    case, coordinates = (Gene("site", states), SubstitutionModel("JC", 2), edges), np.zeros(LOG_RATE + 1)
    coordinates[SHAPE] = np.log(0.2)
    np.testing.assert_allclose(by_site(*case, coordinates[None]), twin(*case, coordinates), rtol=1e-6)
