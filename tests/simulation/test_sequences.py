from dataclasses import replace

import numpy as np
import pytest
from scipy import linalg, stats

from bfexplorer.models.substitution import SubstitutionModel, SubstitutionParameters, hky_exchangeabilities
from bfexplorer.simulation.sequences import evolve

EDGES = {0b1110: 0.3, 0b0010: 0.1, 0b0100: 0.5, 0b1000: 0.05, 0b1010: 0.2}
FREQUENCIES = (0.1, 0.2, 0.3, 0.4)


def pattern_probabilities(parameters, categories):
    total = np.zeros((4, 4, 4, 4))
    for rate, weight in zip(*parameters.site_rates(categories), strict=True):
        along = [linalg.expm(parameters.rate_matrix() * rate * length) for length in EDGES.values()]
        total += weight * np.einsum("x,xa,yb,xc,yd,xy->abcd", parameters.frequencies, *along)
    return total.ravel()


@pytest.mark.parametrize(
    ("parameters", "categories"),
    [
        (SubstitutionParameters(), 1),
        (SubstitutionParameters(hky_exchangeabilities(4), FREQUENCIES, shape=0.5), 4),
        (SubstitutionParameters((1, 3, 0.5, 2, 5, 1), FREQUENCIES, invariant=0.3), 1),
        (SubstitutionParameters((1, 3, 0.5, 2, 5, 1), FREQUENCIES, shape=0.7, invariant=0.3), 8),
    ],
)
def test_site_patterns_have_their_theoretical_frequencies(parameters, categories):
    sites = 400_000
    rng = np.random.default_rng(1)
    states = evolve(EDGES, parameters=parameters, categories=categories, sites=sites, rng=rng)
    observed = np.bincount(np.ravel_multi_index(np.log2(states).astype(int), (4,) * 4), minlength=256)
    assert stats.chisquare(observed, sites * pattern_probabilities(parameters, categories)).pvalue > 0.001


@pytest.mark.parametrize("name", ["WAG+I+G", "LG+C10"])
def test_pairs_of_amino_acids_have_their_theoretical_frequencies(name):
    model, sites = SubstitutionModel.parse(name), 400_000
    parameters = replace(model.fixed_parameters(), invariant=0.3 * model.invariant)
    states = evolve(
        EDGES, parameters=parameters, categories=model.categories, sites=sites, rng=np.random.default_rng(1)
    )
    letters = np.searchsorted(model.alphabet.letter_states, states)
    expected = sum(
        share * weight * np.diag(component.frequencies) @ linalg.expm(component.rate_matrix() * rate * 0.8)
        for share, component in parameters.components()
        for rate, weight in zip(*parameters.site_rates(model.categories), strict=True)
    )
    observed = np.bincount(20 * letters[0] + letters[2], minlength=400)
    assert stats.chisquare(observed, sites * expected.ravel()).pvalue > 0.001


def test_jukes_cantor_distance():
    sites = 100_000
    rng = np.random.default_rng(2)
    states = evolve(EDGES, parameters=SubstitutionParameters(), categories=1, sites=sites, rng=rng)
    expected = 0.75 * (1 - np.exp(-4 / 3 * (0.3 + 0.2 + 0.1)))
    assert stats.binomtest(int(np.sum(states[0] != states[1])), sites, expected).pvalue > 0.001


@pytest.mark.parametrize(("length", "identity"), [(0.0, 1.0), (1e18, 0.3)])
def test_extreme_edges(length, identity):
    parameters = SubstitutionParameters(frequencies=FREQUENCIES)
    rng = np.random.default_rng(3)
    states = evolve(dict.fromkeys(EDGES, length), parameters=parameters, categories=4, sites=40_000, rng=rng)
    assert np.mean(states[0] == states[3]) == pytest.approx(identity, abs=0.01)
