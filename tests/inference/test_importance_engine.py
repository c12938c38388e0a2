import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from extreme_genes import EXTREMES, extreme
from twin import prior_mean_likelihoods

import bfexplorer as bf
from bfexplorer.inference.estimates import Precision
from bfexplorer.inference.importance import engine as engine_module
from bfexplorer.inference.importance.engine import ImportanceEngine
from bfexplorer.inference.importance.proposals import StudentMixture
from bfexplorer.inference.importance.sampling import Proposal
from bfexplorer.inference.importance.warm_start import blended
from bfexplorer.models.sharing import CONCATENATED, HETERO, MODELS
from bfexplorer.progress import Cancelled, listening
from bfexplorer.trees.topologies import tree_space

DATA = Path(__file__).parents[1] / "data"
STATES = {"A": 1, "C": 2, "G": 4, "T": 8, "R": 5, "Y": 10, "-": 15}


def genes_of(*alignments):
    genes = [
        np.array([[STATES[base] for base in row] for row in rows.split()], np.uint8) for rows in alignments
    ]
    taxa = tuple("abcdefgh"[: len(genes[0])])
    return bf.GeneSet(taxa, tuple(bf.Gene(f"gene{number}", gene) for number, gene in enumerate(genes, 1)))


def engine_of(gene_set, seed=1, model="GTR+G", priors=None):
    return ImportanceEngine(
        gene_set, model=bf.SubstitutionModel.parse(model), priors=priors or bf.Priors(), seed=seed
    )


UNUSUAL = bf.Priors(
    tree_length_shape=3,
    tree_length_rate=2,
    edge_concentration=2,
    kappa=(4, 2),
    frequencies=(3, 1, 2, 5),
    invariant=(2, 5),
    shape_rate=3,
    multiplier_concentration=4,
)


@pytest.mark.parametrize(
    ("alignments", "model", "priors"),
    [
        (["ACA ACA ATG ATG", "GT GT GC AT"], "GTR+G", bf.Priors()),
        (["ACA ACA ATG AYG", "G G R A"], "HKY+I+G3", UNUSUAL),
        (["AAC AAC AAT AAT", "GT GT GT GT"], "JC+I", bf.Priors(edge_rate=10)),
        (["AC AC GC GC", "GT GT GC GT"], "GTR", replace(bf.BPIC_PRIORS, edge_concentration=0.6)),
        (["AC AC -- GC GT", "-- G- -- AT AT"], "JC", bf.Priors(tree_length_rate=1)),
        (["-- AC AT GT GT", "-- G- -- -- --"], "HKY", bf.Priors(edge_rate=4)),
    ],
)
def test_a_few_sites_match_the_mean_likelihood_over_prior_draws(alignments, model, priors):
    gene_set = genes_of(*alignments)
    topologies = tree_space(len(gene_set.taxa)).topologies
    expected = prior_mean_likelihoods(
        gene_set, topologies, bf.SubstitutionModel.parse(model), priors, 40_000, 1
    )
    found = bf.compare(gene_set, model=model, priors=priors, se=0.01, seed=1, jobs=1).evidence.models
    for name, (log_ml, se) in expected.items():
        assert se < 0.06
        assert abs(found[name].log_ml - log_ml) < 3 * math.hypot(se, found[name].se), name


@pytest.mark.parametrize("taxa", [4, 6])
def test_no_data_has_probability_one(taxa):
    evidence = engine_of(genes_of("--- " * taxa, "-- " * taxa)).evidence(MODELS, Precision(0.02))
    for estimate in evidence.models.values():
        assert abs(estimate.log_ml) < 3 * estimate.se <= 0.06
    assert evidence.genes[0].posterior.information < 0.5


def test_a_simulated_file_matches_independent_values():
    found = bf.compare(bf.read_genes(DATA / "six_three.nex"), se=0.03, seed=1).evidence.models
    for name, expected in {"concatenated": -4583.57, "hetero": -4561.00, "separate": -4566.94}.items():
        assert found[name].se <= 0.03
        assert abs(found[name].log_ml - expected) < 0.06 + 3 * found[name].se


@pytest.mark.parametrize("index", [0, 1, 2, 3, 6, 7, 8, 9])
def test_reference_values_hold(shared_data, index):
    """The two slowest cases are left to verification/reference.py."""
    case = json.loads((shared_data / "reference.json").read_text())["marginal_likelihoods"][index]
    gene_set = bf.read_genes(shared_data / case["file"], genes=case.get("genes"))
    result = bf.compare(gene_set, se=0.02 if "information" in case else 0.1, seed=1)
    found = dict(result.evidence.models) | {gene.name: gene.estimate for gene in result.evidence.genes}
    for name, expected in case["values"].items():
        assert abs(found[name].log_ml - expected["log_ml"]) < expected["within"] + 3 * found[name].se, name
    if "information" in case:
        information = [gene.posterior.information for gene in result.evidence.genes]
        assert information == pytest.approx(case["information"], abs=1.5)
        assert result.dissonance == pytest.approx(case["dissonance"], abs=0.02)


def test_errors_match_the_spread_over_seeds():
    hard = bf.read_genes(DATA / "four_hard.nex", genes="long_tail,ridge")
    runs = [engine_of(hard, seed).evidence(MODELS, Precision(0.1)) for seed in range(30)]
    # Where both genes are sure of one topology, this error is mostly the bound on those left unsampled.
    unsure = bf.read_genes(DATA / "four_pair.nex")
    factors = [
        engine_of(unsure, seed).evidence(MODELS[1:], Precision(0.1)).log_bf[MODELS[1:]] for seed in range(30)
    ]
    for values in (
        *([(run.models[name].log_ml, run.models[name].se) for run in runs] for name in MODELS),
        [(factor.log_bf, factor.se) for factor in factors],
    ):
        estimates, errors = np.transpose(values)
        assert errors.max() <= 0.1
        assert 0.55 < estimates.std(ddof=1) / errors.mean() < 1.35  # about 3 sd of this ratio, for 30 seeds


@pytest.mark.parametrize("seed", range(6))
def test_the_search_finds_what_ranking_every_topology_does(seed):
    gene_set = bf.simulate_genes(
        bf.SimulationSettings(genes=3, sites=300, height=0.2, theta_ratio=3), seed=seed
    ).gene_set
    searched, exhaustive = engine_of(gene_set), engine_of(gene_set)
    for model in (CONCATENATED, HETERO):
        found, everything = (engine.sum_for(*model.parts(range(3))) for engine in (searched, exhaustive))
        found.explore(0.01)
        for row in everything.rows:
            row.rank(np.arange(105))
        assert everything.shares()[found.shares() > 0].sum() > 0.99


def test_the_order_of_taxa_and_genes_does_not_matter():
    gene_set = bf.read_genes(DATA / "six_three.nex")
    gene_set.genes[1].states[0] = 15
    shuffled = gene_set.select(
        genes=gene_set.names[::-1], taxa=[gene_set.taxa[i] for i in (3, 0, 5, 1, 4, 2)]
    )
    one, other = (bf.compare(each, seed=1, jobs=1).evidence.models for each in (gene_set, shuffled))
    for name in MODELS:
        assert abs(one[name].log_ml - other[name].log_ml) < 3 * math.hypot(one[name].se, other[name].se)


def test_the_seed_fixes_the_result_whatever_the_threads():
    gene_set = bf.read_genes(DATA / "six_three.nex")
    one, two, other = (
        bf.compare(gene_set, seed=seed, jobs=jobs).to_dict() for seed, jobs in [(5, 1), (5, 2), (6, 1)]
    )
    assert one == two
    assert one["models"] != other["models"]


def test_precision_can_follow_the_question():
    evidence = engine_of(bf.read_genes(DATA / "six_three.nex")).evidence(MODELS, Precision(0.1, 0.05))
    assert evidence.precise
    assert all(factor.se <= max(0.1, 0.05 * abs(factor.log_bf)) for factor in evidence.log_bf.values())
    assert evidence.models["concatenated"].se > 0.1


def test_a_missed_target_is_reported(monkeypatch):
    monkeypatch.setattr(engine_module, "MAX_ROUNDS", 1)
    monkeypatch.setattr("bfexplorer.inference.importance.integral._WORST_SPREAD", 0.01)
    result = bf.compare(bf.read_genes(DATA / "four_hard.nex"), se=0.02, seed=1, jobs=1)
    assert not result.evidence.precise
    assert result.evidence.models["separate"].se > 0.02
    assert "cap on effort" in result.summary()


@pytest.mark.parametrize("jobs", [1, 2])
def test_work_stops_when_asked(jobs):
    calls = []

    def stop_soon(fraction, message):
        calls.append(fraction)
        if len(calls) > 4:
            raise Cancelled

    with listening(stop_soon), pytest.raises(Cancelled):
        bf.compare(bf.read_genes(DATA / "six_three.nex"), se=0.001, seed=1, jobs=jobs)


def test_hetero_draws_surround_the_true_parameters():
    priors = bf.Priors(tree_length_shape=20, tree_length_rate=20, edge_concentration=5, frequencies=(5,) * 4)
    simulated = bf.simulate_from_prior(
        "hetero", taxa=5, sites=[3000, 3000], model=bf.SubstitutionModel(), priors=priors, seed=2
    )
    draws = engine_of(simulated.gene_set, priors=priors).hetero_draws(60)
    for gene, truth in enumerate(simulated.truth):
        assert all(draw[gene][0].keys() == truth.edges.keys() for draw in draws)
        values = np.array(
            [[*(draw[gene][0][c] for c in truth.edges), *draw[gene][1].frequencies] for draw in draws]
        )
        expected = [*truth.edges.values(), *truth.parameters.frequencies]
        assert np.all(np.abs(values.mean(axis=0) - expected) < 4 * values.std(axis=0))


@pytest.mark.parametrize("kind", EXTREMES)
def test_extreme_data_give_repeatable_finite_answers(kind):
    gene_set = extreme(kind)
    one, other = (bf.compare(gene_set, seed=seed, jobs=1).evidence for seed in (1, 2))
    assert one.precise
    for name in MODELS:
        first, second = one.models[name], other.models[name]
        assert abs(first.log_ml - second.log_ml) < 3 * math.hypot(first.se, second.se) < 0.43


def test_a_gene_without_the_last_base_does_not_stall_the_search_for_the_mode():
    gene_set = bf.simulate_genes(
        bf.SimulationSettings(taxa=5, genes=3, height=1.0, theta_ratio=0), seed=1
    ).gene_set
    states = gene_set.genes[1].states
    states[states == 8] = 2
    total = engine_of(gene_set).sum_for(*CONCATENATED.parts(range(3)))
    total.explore(0.01)
    integral = total.rows[0].integral(int(total.shares().argmax()))
    integral.refine(25, 25, math.inf)
    assert abs(integral.log_ml - integral.log_laplace) < 3


def test_a_gene_that_is_mostly_gaps_keeps_its_tail_of_long_trees():
    """Few sites can be compared, so little variation is no proof of a short tree. MCMC gave the value."""
    gene = extreme("90% gaps").select(genes="gene2")
    found = [bf.compare(gene, se=0.05, seed=seed, jobs=1).evidence.genes[0].estimate for seed in range(6)]
    assert np.mean([each.log_ml for each in found]) == pytest.approx(-237.65, abs=0.07)


def test_many_topologies_of_equal_weight_do_not_add_up_their_shortfalls():
    """MCMC gave the value, with an error of 0.02."""
    runs = [bf.compare(extreme("saturation"), models="concatenated", seed=seed) for seed in range(3)]
    found = [run.evidence.models["concatenated"].log_ml for run in runs]
    assert np.mean(found) == pytest.approx(-849.54, abs=0.1)


@pytest.mark.parametrize("seed", range(4))
def test_a_lent_proposal_has_the_same_spread_on_each_edge(seed):
    rng, edges, size = np.random.default_rng(seed), 5, 7
    whitener = np.tril(rng.normal(size=(size, size)), -1) + np.diag(rng.uniform(2, 5, size))
    lent = StudentMixture(np.ones(1), rng.uniform(0.1, 0.2, (1, size)), whitener[None], size, 4.0)
    own, order = lent._replace(means=lent.means + 1), rng.permutation(edges)
    (mixed,) = blended(*(Proposal(None, (each,), np.zeros(1), 1) for each in (own, lent)), order).own

    def moments(mean, whitener):
        """With the last edge, which takes what the others leave, put in its place."""
        full = np.insert(np.eye(size), edges - 1, [-1.0] * (edges - 1) + [0.0] * (size - edges + 1), axis=0)
        root = full @ np.linalg.inv(whitener)
        return full @ mean + (np.arange(size + 1) == edges - 1), root @ root.T

    mean, covariance = moments(lent.means[0], whitener)
    found_mean, found_covariance = moments(mixed.means[0], mixed.whiteners[0])
    places = [*order, *range(edges, size + 1)]
    assert found_mean == pytest.approx(mean[places])
    assert found_covariance == pytest.approx(covariance[np.ix_(places, places)])
    assert np.all(np.diag(mixed.whiteners[0]) > 0) and not np.triu(mixed.whiteners[0], 1).any()


def test_a_saturated_gene_gets_a_second_refit_and_a_true_error():
    gene = bf.read_genes(DATA / "four_hard.nex", genes="saturated")
    runs = [
        engine_of(gene, seed).evidence(MODELS[2:], Precision(0.04)).genes[0].estimate for seed in range(100)
    ]
    assert np.mean([abs(run.log_ml + 11035.542) < 2 * run.se for run in runs]) >= 0.88  # MCMC's value
