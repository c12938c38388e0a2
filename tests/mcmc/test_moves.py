"""With no data, every move must leave exact draws of the prior so distributed, topologies included.

The moves are guided by a reference and by parsimony scores from other data, so that a wrong Hastings ratio
would pull the draws that way. Set BFEXPLORER_PRIOR_DRAWS for a more searching run.
"""

import os
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from bfexplorer.data.genes import Gene
from bfexplorer.inference.mcmc import length_moves, parameter_moves, tree_moves
from bfexplorer.inference.mcmc.bridge import bennett
from bfexplorer.inference.mcmc.chain import Chain, new_state, new_workspace
from bfexplorer.inference.mcmc.fitting import fit_reference
from bfexplorer.inference.mcmc.parsimony import new_parsimony
from bfexplorer.inference.mcmc.runner import Runner
from bfexplorer.inference.mcmc.sampler import Sampler
from bfexplorer.inference.mcmc.summaries import topology_distribution
from bfexplorer.inference.mcmc.sweep import Moves, Sweeps, advance, empty_draws, join_draws
from bfexplorer.inference.mcmc.target import Target
from bfexplorer.inference.mcmc.tree import CLADE
from bfexplorer.likelihood.partials_model import SPANS
from bfexplorer.models.alphabets import MISSING
from bfexplorer.models.priors import Priors
from bfexplorer.models.substitution import SubstitutionModel
from bfexplorer.simulation.prior import draw_edges, draw_multipliers, draw_topology, simulate_from_prior

DRAWS = int(os.environ.get("BFEXPLORER_PRIOR_DRAWS", 600))
TAXA, SITES = 6, (12, 24)
PRIORS = Priors(
    tree_length_shape=4,
    tree_length_rate=3,
    edge_concentration=1.5,
    exchangeabilities=(3, 6, 3, 3, 6, 2),
    frequencies=(4, 3, 5, 6),
    kappa=(3, 2),
    shape_rate=0.7,
    invariant=(2, 5),
    multiplier_concentration=3,
)
DESIGNS = {
    "multipliers": ("GTR+I+G", ("frequencies",)),
    "unlinked": ("HKY+G", ("shape",)),
    "fixed": ("HKY+I", ()),
}
MOVES = {
    "redraw length": ("lengths", length_moves.REDRAW),
    "multiply length": ("lengths", length_moves.MULTIPLY),
    "seesaw": ("lengths", length_moves.SEESAW),
    "NNI": ("topologies", tree_moves.NNI),
    "transported NNI": ("topologies", tree_moves.TRANSPORTED_NNI),
    "redraw forks": ("topologies", tree_moves.REDRAW_FORKS),
    "redraw clade": ("topologies", tree_moves.REDRAW_CLADE),
    "parsimony SPR": ("topologies", tree_moves.PARSIMONY_SPR),
    "transported parsimony SPR": ("topologies", tree_moves.TRANSPORTED_PARSIMONY_SPR),
    "learned SPR": ("regrafts", tree_moves.LEARNED_SPR),
    "transported learned SPR": ("regrafts", tree_moves.TRANSPORTED_LEARNED_SPR),
    "redraw block": ("blocks", parameter_moves.REDRAW),
    "walk": ("blocks", parameter_moves.WALK),
    "nudge": ("blocks", parameter_moves.NUDGE),
    "stretch": ("blocks", parameter_moves.STRETCH),
    "leap": ("blocks", parameter_moves.LEAP),
    "slide": ("blocks", parameter_moves.SLIDE),
}
KINDS = ("lengths", "topologies", "regrafts", "blocks")
NO_MOVES = Moves(*[np.zeros(0)] * len(KINDS))


def without_data(taxa, treatment):
    model, link = DESIGNS[treatment]
    genes = tuple(Gene(f"g{sites}", np.full((taxa, sites), MISSING, np.uint8)) for sites in SITES)
    return Target(genes, SubstitutionModel.parse(model), PRIORS, treatment, link)


def prior_state(target, rng):
    topology = draw_topology(TAXA, rng)
    state = new_state(target, topology, rng)
    for edge_set in range(target.edge_sets):
        state.log_lengths[edge_set] = np.log(list(draw_edges(topology, TAXA, PRIORS, rng).values()))
    if target.treatment == "multipliers":
        state.log_rates[:] = np.log(draw_multipliers(SITES, PRIORS, rng))
    for values in state.values:
        for name, span in SPANS.items():
            if name == "shape":
                values[span] = np.log(rng.exponential(1 / PRIORS.shape_rate))
            else:
                shares = rng.dirichlet(getattr(PRIORS, name))
                values[span] = np.log(shares[:-1] / shares[-1])
    state.values[~target.prior.free] = 0
    return state


def crooked(ridges, target, rng):
    """So few data give nearly flat ridges, on which a wrong Jacobian would not show."""
    assert len(ridges.rates)
    free, trend = np.append(np.ones(target.rates), target.prior.free)[:, None], np.linspace(-1, 1, 24)
    return ridges._replace(
        edges=ridges.edges + rng.normal(0, 0.3, (*ridges.edges.shape[:2], 1)) * trend,
        means=ridges.means + rng.normal(0, 0.1, ridges.means.shape) * free,
        log_scales=ridges.log_scales + 0.15 * trend * free,
    )


@cache
def harness(treatment):
    """A function that moves every prior draw, and returns features of where they end."""
    target, rng = without_data(TAXA, treatment), np.random.default_rng(1)
    data = simulate_from_prior(
        "concatenated", taxa=TAXA, sites=SITES, model=target.model, priors=PRIORS, seed=2
    )
    guide = Sampler(Target(data.gene_set.genes, target.model, PRIORS, treatment, target.link), seed=(3,))
    for _ in range(7):
        guide.run_round()
    reference = guide.reference()._replace(ridges=crooked(guide.reference().ridges, target, rng))
    states = [prior_state(target, rng) for _ in range(DRAWS)]
    work = new_workspace(target, states[0])._replace(parsimony=new_parsimony(data.gene_set.genes))

    def run(moves, sweeps, beta=1.0, redraws=0):
        draws, rng = empty_draws(target, DRAWS), np.random.default_rng(sweeps)
        for index, state in enumerate(states):
            chain = Chain(state.copy(), target.prior, reference, work)
            one = draws.select(slice(index, index + 1))
            advance(Sweeps(chain, moves, redraws, np.full(sweeps, beta), np.zeros(sweeps + 1), one), rng)
        return features(draws)

    return run, run(NO_MOVES, 1)


def features(draws):
    """By draw: which clades it has, their edge proportions, and the first two powers of everything else."""
    has = draws.labels[:, :, CLADE, None] == np.arange(1, 1 << TAXA - 1)
    by_clade = np.einsum("dec,dse->dsc", has, draws.log_proportions).reshape(draws.size, -1)
    spread = (draws.log_proportions**2).sum(axis=2)
    rest = np.hstack([draws.log_tree_lengths, draws.values.reshape(draws.size, -1)])
    return np.hstack([has.any(axis=1), by_clade, spread, rest, rest**2]).round(4)


def assert_same_means(after, before):
    changes = (after - before)[:, np.mean(np.abs(after - before) > 1e-2, axis=0) > 0.03]
    assert changes.size, "nothing moved"
    assert np.abs(changes.mean(axis=0) / changes.std(axis=0)).max() * DRAWS**0.5 < 4.3


def test_every_move_is_listed():
    listed = {(kind.replace("regrafts", "topologies"), number) for kind, number in MOVES.values()}
    kinds = ("lengths", "topologies", "blocks")
    assert listed == {(kind, number) for kind in kinds for number in range(len(getattr(Moves(), kind)))}


@pytest.mark.parametrize(
    ("treatment", "move"),
    [(treatment, move) for treatment in ("multipliers", "unlinked") for move in MOVES]
    + [("fixed", "stretch"), ("fixed", "redraw block")],
)
def test_move_keeps_the_prior(treatment, move):
    (kind, number), (run, start) = MOVES[move], harness(treatment)
    alone = np.eye(len(getattr(Moves(), kind)))[number]
    assert_same_means(run(NO_MOVES._replace(**{kind: alone}), 2), start)


@pytest.mark.parametrize("treatment", DESIGNS)
def test_reference_draws_follow_the_reference_density(treatment):
    run, _ = harness(treatment)
    assert_same_means(run(Moves(), 3, 0.0, redraws=1), run(NO_MOVES, 1, 0.0, redraws=1))


@pytest.mark.parametrize("backbone", [None, (0b1111000,)])
def test_moves_and_draws_keep_to_a_constraint_and_fill_it_evenly(backbone):
    target = replace(without_data(7, "fixed"), within=(0b0000110,))
    guide = Sampler(replace(target, within=(0b0000110, 0b0011000, 0b1111000)), seed=(1,))
    guide.run_round()
    reference, rng = (
        fit_reference(target, join_draws(guide.kept()), backbone=backbone),
        np.random.default_rng(1),
    )
    fitting = 15 if backbone else 105
    state, draws = guide.started().states[0], empty_draws(target, 3000)
    down = Runner(target).run(state, reference, np.ones(3000), rng, draws=draws)
    seen = topology_distribution(draws).probabilities
    assert len(seen) == fitting
    assert all(0b0000110 in topology for topology in seen)
    np.testing.assert_allclose(list(seen.values()), 1 / fitting, atol=6 * (1 / fitting / 3000) ** 0.5)
    # With no data, the marginal likelihood of these trees is their prior probability.
    up = Runner(target).run(state, reference, np.zeros(10_000), rng, redraws=10_001)
    found = bennett(up[None], down[None])[0]
    assert found.se < 0.15
    assert found.log_ml == pytest.approx(np.log(fitting / 105), abs=3 * found.se)


def test_sampler_returns_the_prior():
    sampler = Sampler(without_data(5, "multipliers"), seed=(1,))
    sampler.converge(1000)
    draws = join_draws(sampler.kept())
    probabilities = list(topology_distribution(draws).probabilities.values())
    assert len(probabilities) == 15
    np.testing.assert_allclose(probabilities, 1 / 15, atol=4 * (1 / 15 / 1000) ** 0.5)
    lengths = np.exp(draws.log_tree_lengths) @ sampler.target.prior.site_shares
    assert lengths.mean() == pytest.approx(4 / 3, abs=4 * (2 / 3) / 1000**0.5)
    assert lengths.std() == pytest.approx(2 / 3, rel=0.1)
