import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from extreme_genes import EXTREMES, extreme
from twin import prior_mean_likelihoods

import bfexplorer as bf
from bfexplorer.inference import effort
from bfexplorer.inference.estimates import MIN_SE, Precision
from bfexplorer.inference.importance.engine import ImportanceEngine
from bfexplorer.inference.importance.rounds import solve
from bfexplorer.inference.importance.subsampling import inclusion_probabilities
from bfexplorer.models.sharing import CONCATENATED, HETERO, MODELS, SEPARATE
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
    found = engine_of(gene_set, 1, model, priors).evidence(MODELS, Precision(0.01)).models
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
    factors = [run.log_bf[HETERO, SEPARATE] for run in runs]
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
    monkeypatch.setattr(effort, "MAX_ROUNDS", 1)
    monkeypatch.setattr(effort, "MAX_RELATIVE_VARIANCE", 0.01)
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
    integral.refine(25, 25)
    assert abs(integral.log_ml - integral.landscape.log_laplace) < 3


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


def test_concatenated_counts_a_short_gene_beside_a_long_one():
    """Plain importance sampling, from the prior but for lengths and frequencies, gave the value to 0.006."""
    runs = [engine_of(extreme("only A"), seed).concatenated([0, 1], lambda _: 0.1) for seed in range(4)]
    assert np.mean([run.log_ml for run in runs]) == pytest.approx(-39.538, abs=0.15)


def test_few_draws_for_a_very_short_gene_fall_outside_the_prior():
    genes = bf.simulate_genes(bf.SimulationSettings(taxa=6, genes=2, sites=20, height=0.15), seed=1).gene_set
    (row,) = engine_of(genes, 1).alone[0].rows
    assert row.target.long_tree
    row.rank([0])
    assert np.mean(row.integral(0).draw(2000).weights == 0) < 0.3


def test_a_saturated_gene_has_a_true_error():
    gene = bf.read_genes(DATA / "four_hard.nex", genes="saturated")
    runs = [
        engine_of(gene, seed).evidence((SEPARATE,), Precision(0.04)).genes[0].estimate for seed in range(200)
    ]
    gaps = np.array([(run.log_ml + 11035.542) / run.se for run in runs])  # MCMC's value
    assert np.mean(np.abs(gaps) < 2) >= 0.925  # two standard deviations under 95.4%
    assert abs(gaps.mean()) < 0.5


def test_concatenated_finds_a_mode_that_needs_other_edge_proportions():
    """The mode with most of the mass cannot be reached by lengthening either gene's tree alone.

    Plain importance sampling around each mode, in log coordinates and with its own prior, gave the value.
    """
    gene_set = bf.simulate_from_prior(
        "hetero", taxa=4, sites=[2259, 2205], model="GTR+G", priors=bf.Priors(), seed=7055
    ).gene_set
    for seed in range(4):
        found = engine_of(gene_set, seed).evidence((CONCATENATED,), Precision(0.1)).models[CONCATENATED]
        assert abs(found.log_ml + 15093.07) < 3 * math.hypot(found.se, 0.09)


def test_a_subsample_of_topologies_agrees_with_all_of_them(monkeypatch):
    gene_set = genes_of("ACGTAC ACGTAC ACGTTC ------ ------ ------", "---- ---- ---- GTCA GTCA GACA")

    def estimate(seed, se):
        engine = engine_of(gene_set, seed, "JC", bf.Priors(edge_rate=10))
        total = engine.sum_for(*CONCATENATED.parts([0, 1]))
        readings, _ = solve({CONCATENATED: [total]}, (CONCATENATED,), Precision(se), 1)
        return readings[CONCATENATED].estimate(), np.count_nonzero(total.rows[0].variance)

    monkeypatch.setattr(effort, "FIRST_SUBSAMPLE", 24)
    runs = [estimate(seed, 0.1) for seed in range(12)]
    monkeypatch.setattr(effort, "FIRST_SUBSAMPLE", 105)
    whole, cells = estimate(0, 0.005)
    assert np.median([count for _, count in runs]) < cells / 2
    gaps = [(run.log_ml - whole.log_ml) / math.hypot(run.se, whole.se) for run, _ in runs]
    assert 0.4 < np.sqrt(np.mean(np.square(gaps))) < 1.6


@pytest.mark.parametrize("size", [1, 5, 30])
def test_inclusion_probabilities_follow_the_shares_and_sum_to_the_size(size):
    shares = np.append(np.random.default_rng(size).dirichlet(np.full(50, 0.3)), 0.0)
    found = inclusion_probabilities(shares, size)
    assert found.sum() == pytest.approx(size) and found.max() <= 1 and found[-1] == 0
    uncertain = (found > 0) & (found < 1)
    assert np.ptp(found[uncertain] / shares[uncertain]) < 1e-6


def test_means_within_the_resolutions_of_a_polytomy_average_to_its_own():
    gene_set = bf.read_genes(DATA / "six_three.nex")
    whole = engine_of(gene_set).evidence((SEPARATE,), Precision(0.03), [0]).genes[0].estimate
    star = engine_of(gene_set, 2).within(0, (), 0.03)
    assert abs(star.log_ml - whole.log_ml) < 3 * math.hypot(star.se, whole.se)

    engine = engine_of(gene_set, 3)
    (row,) = engine.alone[0].rows
    row.rank(np.arange(105))
    for kept in (1, 2):
        clades = row.space.topologies[row.log_ml.argmin()][:kept]
        parts = [engine.within(0, each, 0.05) for each in row.space.topologies if set(clades) <= set(each)]
        expected = np.logaddexp.reduce([part.log_ml for part in parts]) - math.log(len(parts))
        found = engine_of(gene_set, 4).within(0, clades, 0.05)
        assert found.se <= 0.05 and abs(found.log_ml - expected) < 3 * math.hypot(found.se, 0.05)


def test_concatenated_takes_any_error_and_its_progress_only_rises():
    engine, asked, fractions = engine_of(genes_of("AC AC AT GT", "G G A A"), model="JC"), [0.2], []
    with listening(lambda fraction, message: fraction is None or fractions.append(fraction)):
        found = engine.concatenated([0, 1], lambda log_ml: asked.pop(0) if asked else MIN_SE / 2)
    assert found.se <= MIN_SE
    assert len(fractions) > 4 and fractions == sorted(fractions)
