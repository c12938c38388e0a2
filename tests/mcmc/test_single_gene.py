from collections import Counter
from dataclasses import replace
from itertools import chain

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import signal

import bfexplorer as bf
from bfexplorer.data.genes import Gene
from bfexplorer.inference.importance.engine import ImportanceEngine
from bfexplorer.inference.mcmc import single_gene
from bfexplorer.inference.mcmc.diagnostics import variance_of_means
from bfexplorer.inference.mcmc.single_gene import gene_marginal, sample_and_integrate, sample_gene
from bfexplorer.models.alphabets import MISSING
from bfexplorer.models.substitution import SubstitutionParameters
from bfexplorer.simulation.prior import draw_topology
from bfexplorer.simulation.sequences import TrueGene, evolve_genes
from bfexplorer.trees.splits import edge_clades

JC = {"model": bf.SubstitutionModel.parse("JC"), "priors": bf.Priors()}


def evolved(taxa, sites, length=0.05, absent=()):
    rng = np.random.default_rng(taxa)
    clades = edge_clades(draw_topology(taxa, rng), taxa)
    edges = dict(zip(clades, length * rng.uniform(0.5, 1.5, len(clades)), strict=True))
    genes = evolve_genes([TrueGene(edges, SubstitutionParameters(), sites)], categories=1, rng=rng)
    genes.genes[0].states[list(absent)] = MISSING
    return genes, edges


def supports(sample):
    trees = list(chain(*sample.topologies))
    return {clade: count / len(trees) for clade, count in Counter(chain(*trees)).items()}


def test_errors_of_means_are_arvizs():
    series = signal.lfilter([1], [1, -0.8], np.random.default_rng(1).normal(size=(5, 4, 1000)))
    expected = [array_stats.mcse(each, method="mean") for each in series]
    np.testing.assert_allclose(variance_of_means(series) ** 0.5, expected, rtol=0.03)


def test_a_gene_of_seventy_taxa_gives_its_tree_and_edges():
    genes, edges = evolved(70, 300)
    sample = sample_gene(genes.genes[0], seed=1, **JC)
    assert (sample.problem, sample.edge_lengths.shape) == ("", (4, 250, 137))
    found = supports(sample)
    assert np.mean([found.get(clade, 0) for clade in list(edges)[70:]]) > 0.95
    assert sample.tree_lengths.mean() == pytest.approx(sum(edges.values()), rel=0.06)
    np.testing.assert_allclose(sample.edge_lengths.sum(axis=2), sample.tree_lengths, rtol=1e-4)
    totals = Counter()
    for tree, lengths in zip(chain(*sample.topologies), chain(*sample.edge_lengths), strict=True):
        totals.update(dict(zip(edge_clades(tree, 70), lengths.tolist(), strict=True)))
    means = {clade: total / 1000 / found.get(clade, 1) for clade, total in totals.items()}
    assert means == pytest.approx(sample.mean_edges, rel=1e-4)


def test_identical_sequences_leave_every_pair_equally_likely():
    sample = sample_gene(Gene("same", np.tile(np.uint8([1, 2, 4, 8] * 50), (12, 1))), seed=1, **JC)
    pairs = [share for clade, share in supports(sample).items() if clade.bit_count() in (2, 10)]
    assert len(pairs) == 66
    np.testing.assert_allclose(pairs, 1 / 19, atol=0.03)


@pytest.mark.parametrize(
    ("absent", "within", "priors"),
    [
        ((), (0b0000110, 0b0111000), bf.Priors()),
        ((0, 4), (), bf.Priors()),
        ((0, 4), (0b0000110, 0b0111000), bf.Priors(edge_concentration=2)),
        ((1, 2, 5), (0b0000110, 0b0011000, 0b0111000, 0b1111000), bf.Priors(edge_rate=10)),
        ((0, 1, 2, 3), (0b0011000,), bf.Priors(tree_length_rate=1)),
    ],
)
def test_constraints_and_absent_taxa_agree_with_the_exact_sums(absent, within, priors):
    genes, settings = evolved(7, 150, absent=absent)[0], JC | {"priors": priors, "seed": 1}
    ours = gene_marginal(genes.genes[0], se=0.05, within=within, **settings)
    exact = ImportanceEngine(genes, **settings).within(0, within, 0.05)
    assert ours.se <= 0.05
    assert ours.log_ml == pytest.approx(exact.log_ml, abs=3 * np.hypot(ours.se, exact.se))


def test_absent_taxa_are_carried_when_reweighting_is_poor(monkeypatch):
    genes, edges = evolved(10, 150, absent=(0, 3, 7))
    settings = JC | {"seed": 1, "se": 0.1, "within": tuple(edges)[10::2]}
    reweighted = gene_marginal(genes.genes[0], **settings)
    monkeypatch.setattr(single_gene, "_LEAST_EFFICIENCY", 2)
    carried = gene_marginal(genes.genes[0], **settings)
    assert 0 < abs(carried.log_ml - reweighted.log_ml) < 3 * np.hypot(carried.se, reweighted.se)


def test_a_backbone_changes_no_marginal_likelihood(monkeypatch):
    (gene,) = evolved(20, 40, length=0.01)[0].genes
    held = gene_marginal(gene, seed=1, se=0.2, **JC)
    monkeypatch.setattr("bfexplorer.inference.mcmc.bridge.choose_backbone", lambda *_: None)
    free = gene_marginal(gene, seed=1, se=0.2, **JC)
    assert 0 < abs(held.log_ml - free.log_ml) < 3 * np.hypot(held.se, free.se)


def test_integrating_leaves_the_sample_as_it_was():
    (gene,) = evolved(9, 100, absent=(2,))[0].genes
    sample, estimate = sample_and_integrate(gene, seed=1, se=0.2, **JC)
    own = replace(gene, states=gene.states[gene.present])
    assert (
        sample.topologies
        == sample_gene(own, seed=1, **JC).topologies
        != sample_gene(own, seed=2, **JC).topologies
    )
    alone = gene_marginal(gene, seed=2, se=0.2, **JC)
    assert estimate.log_ml == pytest.approx(alone.log_ml, abs=3 * np.hypot(estimate.se, alone.se))


def test_the_cap_on_effort_gives_a_problem_and_a_bound(monkeypatch):
    (gene,) = evolved(6, 100)[0].genes
    truth = gene_marginal(gene, seed=1, se=0.1, **JC)
    monkeypatch.setattr(single_gene, "MAX_SWEEPS", 1)
    monkeypatch.setattr("bfexplorer.inference.mcmc.diagnostics._LEAST_ESS", 10**6)
    sample, bound = sample_and_integrate(gene, seed=1, se=0.1, **JC)
    assert "did not converge" in sample.problem
    assert bound.bound == "lower"
    assert bound.log_ml < truth.log_ml + 3 * np.hypot(bound.se, truth.se)


def test_a_peak_of_ds1_that_only_a_scout_reached_is_sampled(shared_data):
    """It holds a fifth of the posterior. With this seed, no chain finds it from the scouts' first draws."""
    (gene,) = bf.read_genes(shared_data / "public" / "ds" / "DS1.fasta").genes
    sample = sample_gene(gene, seed=19, **JC | {"priors": bf.Priors(edge_rate=10)})
    assert supports(sample).get(18874377 << 1, 0) == pytest.approx(0.19, abs=3 * sample.support_se)


def test_each_function_has_its_limit_on_taxa():
    with pytest.raises(bf.InputError, match="limit is 256"):
        sample_gene(Gene("g", np.ones((257, 9), np.uint8)), seed=1, **JC)
    with pytest.raises(bf.InputError, match="limit is 64"):
        gene_marginal(Gene("g", np.ones((65, 9), np.uint8)), seed=1, se=1, **JC)
