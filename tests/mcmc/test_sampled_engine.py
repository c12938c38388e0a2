from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import special

from bfexplorer.data.genes import Gene, GeneSet
from bfexplorer.data.reading import read_genes
from bfexplorer.errors import InputError
from bfexplorer.inference.engines import engine_for
from bfexplorer.inference.estimates import Precision
from bfexplorer.inference.importance.engine import ImportanceEngine
from bfexplorer.inference.mcmc import engine as engine_module
from bfexplorer.inference.mcmc import marginal
from bfexplorer.inference.mcmc.bridge import bennett
from bfexplorer.inference.mcmc.engine import SampledEngine
from bfexplorer.models.alphabets import MISSING
from bfexplorer.models.priors import Priors
from bfexplorer.models.sharing import CONCATENATED, HETERO, MODELS, SEPARATE
from bfexplorer.models.substitution import SubstitutionModel, SubstitutionParameters
from bfexplorer.progress import Cancelled, listening
from bfexplorer.simulation.genes import TrueGene, evolve_genes
from bfexplorer.simulation.prior import draw_topology, simulate_from_prior
from bfexplorer.studies.genes.combinability import compare
from bfexplorer.studies.lessons.heterotachy import simulate_conflict
from bfexplorer.trees.splits import edge_clades, unrooted

DATA = Path(__file__).parents[1] / "data"
JC = SubstitutionModel.parse("JC")


def sampled(gene_set, model=JC, priors=Priors(), seed=1, threads=1):
    return SampledEngine(gene_set, model=model, priors=priors, seed=seed, threads=threads)


def genes_on(topologies, taxa, sites, seed=1):
    truth = [
        TrueGene(dict.fromkeys(edge_clades(each, taxa), 0.05), SubstitutionParameters(), sites)
        for each in topologies
    ]
    return evolve_genes(truth, categories=1, rng=np.random.default_rng(seed))


def agreeing_genes(taxa=9, sites=300):
    return genes_on([draw_topology(taxa, np.random.default_rng(1))] * 2, taxa, sites)


def test_bennett_has_true_errors_on_gaussian_weights():
    rng, variance = np.random.default_rng(1), 3.0
    noise = rng.normal(0, variance**0.5, (400, 2, 4, 6))
    found = [bennett(7 - variance / 2 + up, 7 + variance / 2 + down)[0] for up, down in noise]
    assert 0.91 < np.mean([abs(each.log_ml - 7) < 2 * each.se for each in found]) < 0.99


@pytest.mark.parametrize(
    ("genes", "model", "priors"),
    [
        (lambda: read_genes(DATA / "six_three.nex").select(genes=["gene2", "gene3"]), "GTR+G", Priors()),
        (lambda: simulate_conflict(300, seed=1), "HKY+I", Priors(edge_rate=10, multiplier_concentration=4)),
    ],
)
def test_the_two_engines_agree(genes, model, priors):
    settings = {"model": SubstitutionModel.parse(model), "priors": priors, "seed": 1}
    ours = SampledEngine(genes(), **settings).evidence(MODELS, Precision(0.15))
    exact = ImportanceEngine(genes(), **settings).evidence(MODELS, Precision(0.05))
    assert ours.precise
    for name in MODELS:
        one, other = ours.models[name], exact.models[name]
        assert one.se <= 0.15
        assert one.log_ml == pytest.approx(other.log_ml, abs=3 * np.hypot(one.se, other.se))
    for one, other in zip(ours.genes, exact.genes, strict=True):
        assert one.posterior.information == pytest.approx(other.posterior.information, abs=4)


def test_the_long_tree_mode_is_counted():
    genes = read_genes(DATA / "four_hard.nex").select(genes=["long_tail"])
    found = sampled(genes, SubstitutionModel()).evidence(MODELS, Precision(0.03))
    assert found.models[HETERO] == found.models[SEPARATE]
    assert found.models[SEPARATE].log_ml == pytest.approx(-311.97, abs=0.09 + 3 * 0.03)  # from tempering


@pytest.mark.parametrize("seed", [1, 2])
def test_a_long_tree_mode_with_other_edge_proportions_is_counted(seed):
    """It has 85% of the mass, and a tree 16 times as long. The value is the importance engine's."""
    genes = simulate_from_prior("hetero", taxa=4, sites=[2259, 2205], model="GTR+G", seed=7055).gene_set
    found = sampled(genes, SubstitutionModel(), seed=seed).concatenated([0, 1], lambda _: 0.2)
    assert found.log_ml == pytest.approx(-15093.18, abs=3 * found.se)


def test_the_search_for_long_trees_keeps_the_chain_on_the_best_topology():
    """With this seed, the other topology's long trees would take the places of all its chains."""
    genes, priors = simulate_conflict(300, seed=1), Priors(edge_rate=10, multiplier_concentration=4)
    engine = sampled(genes, SubstitutionModel.parse("HKY+I"), priors=priors, seed=15)
    found = engine.evidence((CONCATENATED,), Precision(0.5)).models[CONCATENATED]
    assert found.log_ml == pytest.approx(-1592.65, abs=3 * found.se)  # the importance engine's value


def test_one_site_of_twelve_taxa_with_one_base_known():
    states = np.full((12, 1), MISSING, np.uint8)
    states[3] = 2
    gene_set = GeneSet(tuple("abcdefghijkl"), (Gene("g", states),))
    found = sampled(gene_set, priors=Priors(edge_rate=5)).evidence((SEPARATE,), Precision(0.3))
    assert found.genes[0].estimate.log_ml == pytest.approx(np.log(0.25), abs=3 * found.genes[0].estimate.se)
    assert not found.genes[0].enough_taxa


def test_hetero_from_overlap_agrees_with_its_own_chains():
    engine = sampled(agreeing_genes())
    cheap = engine.evidence((HETERO, SEPARATE), Precision(0.5)).log_bf[HETERO, SEPARATE]
    assert cheap.se < 0.05  # the genes' own errors cancel
    assert cheap.log_bf == pytest.approx(np.log(special.factorial2(13)), abs=0.3)  # one topology has it all
    engine = SampledEngine(agreeing_genes(), model=JC, priors=Priors(), seed=2, overlapping=False)
    joint = engine.evidence((HETERO, SEPARATE), Precision(0.2)).log_bf[HETERO, SEPARATE]
    assert joint.log_bf == pytest.approx(cheap.log_bf, abs=3 * np.hypot(joint.se, cheap.se))


def test_results_depend_on_the_seed_and_not_on_threads():
    found = [
        sampled(agreeing_genes(sites=100), seed=seed, threads=threads).evidence(MODELS, Precision(1.0)).models
        for seed, threads in [(1, 1), (1, 8), (2, 1)]
    ]
    assert found[0] == found[1] != found[2]


def test_a_taxon_that_moved_among_twenty_is_named():
    ladder = [(1 << taxon) - 2 for taxon in range(3, 20)]
    moved = [clade & ~(1 << 5) | (1 << 5) * (clade >> 13 & 1) for clade in ladder] + [1 << 5 | 1 << 13]
    genes = genes_on([tuple(ladder), unrooted(moved, 20)], 20, 400)
    result = compare(genes, model="JC", models="hetero,separate", seed=1, jobs=1)
    assert result.verdict.kind == "conflict"
    assert f" {genes.taxa[5]} " in result.verdict.text.replace(".", " ").replace(",", " ")


def test_a_shared_model_that_does_not_converge_is_only_a_bound(monkeypatch):
    engine = sampled(agreeing_genes(sites=100))
    converged = engine.evidence(("concatenated", SEPARATE), Precision(0.5)).log_bf["concatenated", SEPARATE]
    monkeypatch.setattr(engine_module, "SHARED_ESS", 400)
    monkeypatch.setattr(marginal, "MAX_SWEEPS", 1)
    monkeypatch.setattr("bfexplorer.inference.mcmc.diagnostics.ess_and_rhat", lambda _: (10.0, 1.5))
    found = engine.evidence(("concatenated", SEPARATE), Precision(0.5))
    factor = found.log_bf["concatenated", SEPARATE]
    assert (factor.bound, found.precise, found.shared_posteriors) == ("lower", False, {})
    assert factor.log_bf < converged.log_bf + 3 * np.hypot(factor.se, converged.se)


def test_hetero_draws_share_a_topology_and_fit_the_data():
    draws = sampled(agreeing_genes(), SubstitutionModel.parse("HKY")).hetero_draws(50)
    assert len(draws) == 50
    assert all(first[0].keys() == second[0].keys() and first != second for first, second in draws)
    assert np.mean([sum(tree.values()) for genes in draws for tree, _ in genes]) == pytest.approx(
        0.75, rel=0.15
    )
    assert np.mean([each.exchangeabilities[1] for genes in draws for _, each in genes]) == pytest.approx(
        1, rel=0.3
    )


def test_progress_rises_and_the_work_can_be_stopped():
    seen = []

    def listen(fraction, _):
        seen.extend([] if fraction is None else [fraction])
        if seen and seen[-1] > 0.7:
            raise Cancelled

    with listening(listen), pytest.raises(Cancelled):
        sampled(agreeing_genes(sites=100), threads=2).evidence(MODELS, Precision(0.5))
    assert np.all(np.diff(seen) > -1e-9)


def test_too_many_taxa_are_refused_with_the_cure():
    genes = agreeing_genes()
    many = replace(genes, taxa=tuple(map(str, range(65))), genes=(Gene("g", np.ones((65, 9), np.uint8)),))
    with pytest.raises(InputError, match=r"65 taxa.*limit is 64.*subset"):
        engine_for(many, model=JC, priors=Priors(), seed=1)


@pytest.mark.parametrize("seed", [0, 3])
def test_the_highest_peak_of_ds1_is_found(shared_data, seed):
    """With these seeds, four chains without scouts all settle on lesser peaks, a whole log unit short."""
    genes = read_genes(shared_data / "public" / "ds" / "DS1.fasta")
    engine = SampledEngine(genes, model=SubstitutionModel.parse("JC"), priors=Priors(edge_rate=10), seed=seed)
    estimate = engine.evidence(("separate",), Precision(0.15)).models["separate"]
    assert abs(estimate.log_ml + 7108.42) < 3 * np.hypot(estimate.se, 0.18)
