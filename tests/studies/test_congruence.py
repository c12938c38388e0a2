import json
import math
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

import bfexplorer as bf
from bfexplorer.examples.volvocales import MAIN_TOPOLOGY, OTHER_TOPOLOGY, PLANTED_GENES, simulate_volvocales
from bfexplorer.models.substitution import SubstitutionParameters
from bfexplorer.simulation.genes import TrueGene, evolve_genes
from bfexplorer.studies.genes.bootstrap import likelihood_gain
from bfexplorer.studies.genes.grouping import _most_probable
from bfexplorer.trees.splits import edge_clades
from bfexplorer.trees.topologies import tree_space

TOPOLOGY = "hetero,separate"


def genes_on(topologies, sites, length=0.05, seed=1):
    taxa = len(topologies[0]) + 3
    truth = [
        TrueGene(dict.fromkeys(edge_clades(topology, taxa), length), SubstitutionParameters(), sites)
        for topology in topologies
    ]
    return evolve_genes(truth, categories=4, rng=np.random.default_rng(seed))


@pytest.fixture(scope="module")
def volvocales():
    return simulate_volvocales()


def test_planted_genes_are_found_and_grouped_together(volvocales):
    result = bf.compare_pairs(volvocales, models=TOPOLOGY, seed=1, jobs=1)
    assert [len(group.genes) for group in result.groups] == [54, 2]
    assert result.groups[1].genes == PLANTED_GENES
    assert [group.tree for group in result.groups] == [MAIN_TOPOLOGY, OTHER_TOPOLOGY]
    assert min(result.groups[1].certainty) > 0.95
    assert set(PLANTED_GENES) == set(result.outliers)
    assert result.overall.verdict.kind == "conflict"
    assert result.without_outliers.verdict.kind == "same topology"
    assert result.pair(*PLANTED_GENES)["verdict"] == "same topology"
    assert result.topology.log_bf.max() <= math.log(3) + 1e-9
    assert "Simulated" in result.summary()


def test_pairs_and_outliers_equal_separate_comparisons():
    gene_set = bf.simulate_genes(
        bf.SimulationSettings(genes=4, sites=400, height=0.05, theta_ratio=1), seed=4
    ).gene_set
    gene_set.genes[1].states[2] = gene_set.genes[3].states[0] = 15
    result = bf.compare_pairs(gene_set, seed=1, jobs=1)

    def alone(names, models):
        return bf.compare(gene_set.select(genes=names), models=models, se=0.04, seed=2, jobs=1).evidence

    for names in combinations(gene_set.names, 2):
        record, expected = result.pair(*names), alone(names, "concatenated,hetero,separate")
        for model, estimate in expected.models.items():
            assert abs(record[model]["log_ml"] - estimate.log_ml) < 3.5 * math.hypot(
                record[model]["se"], estimate.se
            )
        found = record["hetero_over_separate"]
        assert found["se"] <= max(0.1, 0.05 * abs(found["log_bf"]))
    everyone = alone(gene_set.names, TOPOLOGY).log_bf["hetero", "separate"]
    for each in result.left_out:
        rest = alone([name for name in gene_set.names if name != each.name], TOPOLOGY).log_bf[
            "hetero", "separate"
        ]
        error = math.hypot(each.log_bf.se, everyone.se, rest.se)
        assert abs(each.log_bf.log_bf - (everyone.log_bf - rest.log_bf)) < 3.5 * error


@pytest.mark.parametrize(("trees", "outliers"), [((0, 0, 1), ("gene3",)), ((0, 0, 1, 1), ())])
def test_only_a_minority_are_outliers(trees, outliers):
    gene_set = genes_on([tree_space(4).topologies[index] for index in trees], 400)
    assert bf.compare_pairs(gene_set, model="JC", models=TOPOLOGY, seed=1, jobs=1).outliers == outliers


def partitions(items):
    if not items:
        yield []
        return
    for rest in partitions(items[1:]):
        yield [items[:1], *rest]
        for index, group in enumerate(rest):
            yield [*rest[:index], items[:1] + group, *rest[index + 1 :]]


@pytest.mark.parametrize("seed", range(4))
def test_the_grouping_is_the_best_of_all(seed):
    topologies = tree_space(4).topologies
    gene_set = genes_on([topologies[index] for index in (0, 0, 0, 1, 1, 2, 2)], 60, seed=seed)
    result = bf.compare_pairs(gene_set, model="JC", models=TOPOLOGY, se=0.02, seed=1, jobs=1)
    posteriors = np.array(
        [[gene.posterior.probabilities.get(t, 0) for t in topologies] for gene in result.genes]
    )

    def score(groups):
        return sum(math.lgamma(len(g)) + math.log(posteriors[g].prod(axis=0).mean()) for g in groups)

    found = _most_probable(3 * posteriors + 1e-12, list(np.argsort(-result.information)))
    assert "conflict" not in {group.verdict_kind for group in result.groups}
    assert score(found) > max(map(score, partitions(list(range(7))))) - 0.1


def test_one_firmly_disputed_clade_of_eight_taxa_is_never_combinable():
    # Both genes are sure of four clades. Only two added sites in each resolve taxa 1 to 3, in different ways.
    edges = dict.fromkeys(edge_clades((6, 14, 48, 192, 240), 8), 0.005) | {6: 0.0}
    truth = [TrueGene(edges, SubstitutionParameters(), 1000)] * 2
    gene_set = evolve_genes(truth, categories=1, rng=np.random.default_rng(1))
    for gene, pair in zip(gene_set.genes, ([1, 2], [2, 3]), strict=True):
        gene.states[:, :2] = 1
        gene.states[pair, :2] = 2
    result = bf.compare_pairs(gene_set, model="JC", seed=1, jobs=1)
    assert result.topology.log_bf[0] > -1  # the Bayes factor alone would all but pass them
    assert result.overall.verdict.kind == result.verdict_kinds[0] == "conflict"
    assert "sits with" in result.overall.verdict.text
    assert len(result.groups) == 2
    assert result.conflicts().all()


def test_a_gene_without_information_is_called_that():
    gene_set = genes_on([MAIN_TOPOLOGY] * 3, 500)
    gene_set.genes[1].states[:] = gene_set.genes[1].states[0]
    gene_set.genes[2].states[3] = 15
    result = bf.compare_pairs(gene_set, seed=1, jobs=1)
    assert result.uninformative == ("gene2", "gene3")
    assert set(result.verdict_kinds) == {result.overall.verdict.kind} == {"too little information"}
    assert not result.conflicts().any()


def test_bloodroots_two_ends_conflict(shared_data):
    result = bf.compare_pairs(bf.read_genes(shared_data / "public/bloodroot/twogenes.nex"), seed=1)
    assert result.verdict_kinds[0] == "conflict"
    assert [group.genes for group in result.groups] == [("geneA",), ("geneB",)]


def test_finchs_strongest_conflicts_match_the_reference(shared_data):
    cases = json.loads((shared_data / "reference.json").read_text())["marginal_likelihoods"]
    (expected,) = (case[key] for case in cases if (key := "strongest_conflicts_hetero_over_separate") in case)
    result = bf.compare_pairs(
        bf.read_genes(shared_data / "public/finch/finch.nex"), models=TOPOLOGY, se=0.08, seed=1
    )
    for first, second, log_bf in expected:
        assert result.pair(first, second)["hetero_over_separate"]["log_bf"] == pytest.approx(log_bf, abs=0.3)
    assert np.sort(result.topology.log_bf)[:3] == pytest.approx([each[2] for each in expected], abs=0.3)
    assert "locus097" in result.uninformative


def test_the_seed_fixes_the_pairs_whatever_the_workers(volvocales):
    few = volvocales.select(genes=volvocales.names[:8])
    one, two = (bf.compare_pairs(few, seed=3, jobs=jobs).to_json() for jobs in (1, 2))
    assert one == two
    assert all(pair["concatenated"]["se"] > 0 for pair in json.loads(one)["pairs"])


def test_one_gene_has_no_pairs(volvocales):
    with pytest.raises(bf.InputError, match="2 to 2000 genes"):
        bf.compare_pairs(volvocales.select(genes="gene1"))


@pytest.fixture(scope="module")
def one_decisive_codon():
    """The second gene says nothing about the topology, but for sites 301 to 303."""
    gene_set = genes_on([MAIN_TOPOLOGY] * 2, 600, length=0.02)
    states = np.tile(gene_set.genes[1].states[0], (4, 1))
    for taxon in range(4):
        changed = slice(10 * taxon, 10 * taxon + 4)
        states[taxon, changed] = np.where(states[taxon, changed] == 1, 4, 1)
    states[:, 300:303] = np.array([[1], [2], [2], [1]])
    return replace(gene_set, genes=(gene_set.genes[0], bf.Gene("gene2", states)))


def test_the_sites_behind_a_conflict_are_found_and_can_be_excluded(one_decisive_codon):
    support = bf.site_support(one_decisive_codon, gene="gene2", first=OTHER_TOPOLOGY, second=MAIN_TOPOLOGY)
    assert set(np.argsort(-support.support)[:3] + 1) == {301, 302, 303}
    assert set(support.decisive_sites) <= {301, 302, 303}
    assert support.to_frame().bases[300] == "ACCA"
    assert bf.compare(one_decisive_codon, seed=1).verdict.kind == "conflict"
    without = bf.exclude_sites(one_decisive_codon, sites={"gene2": [301, 302, 303]})
    assert without.genes[1].sites == 597
    assert bf.compare(without, seed=1).verdict.kind == "too little information"
    with pytest.raises(bf.InputError, match="no site 601"):
        bf.exclude_sites(one_decisive_codon, sites={"gene2": [601]})


def test_the_bootstrap_rejects_a_broad_conflict_and_accepts_agreement():
    conflict, agreement = (genes_on([MAIN_TOPOLOGY, other], 600) for other in (OTHER_TOPOLOGY, MAIN_TOPOLOGY))
    rejected, accepted = (
        bf.bootstrap_test(g, model="HKY", replicates=39, seed=1, jobs=1) for g in (conflict, agreement)
    )
    assert rejected.p_value == 1 / 40
    assert accepted.statistic == pytest.approx(0, abs=1e-9)
    assert accepted.p_value == 1


def test_the_likelihood_gain_matches_a_plain_optimiser():
    from scipy.optimize import minimize
    from twin import site_likelihoods

    gene_set = genes_on([MAIN_TOPOLOGY, OTHER_TOPOLOGY], 150)

    def highest(gene, topology):
        patterns, counts, _ = gene.patterns()

        def loss(lengths):
            edges = dict(zip(edge_clades(topology, 4), lengths, strict=True))
            return -counts @ np.log(site_likelihoods(patterns, edges, SubstitutionParameters(), 1))

        return -minimize(loss, [0.05] * 5, bounds=[(1e-8, 1)] * 5).fun

    table = np.array(
        [[highest(gene, topology) for topology in tree_space(4).topologies] for gene in gene_set.genes]
    )
    expected = table.max(axis=1).sum() - table.sum(axis=0).max()
    assert likelihood_gain(gene_set.genes, bf.SubstitutionModel.parse("JC")) == pytest.approx(
        expected, abs=0.03
    )


def test_a_firm_verdict_survives_other_priors_and_a_prior_can_overturn_one():
    conflict = bf.prior_sensitivity(genes_on([MAIN_TOPOLOGY, OTHER_TOPOLOGY], 500), seed=1, jobs=1)
    assert conflict.robust
    assert len(conflict.to_frame()) == 5

    agreeing = genes_on([MAIN_TOPOLOGY] * 2, 500)
    slow = genes_on([MAIN_TOPOLOGY], 500, length=0.01).genes[0]
    equal_rates = {"equal rates": bf.Priors(multiplier_concentration=1000)}
    mixed = replace(agreeing, genes=(slow, agreeing.genes[1]))
    result = bf.prior_sensitivity(mixed, alternatives=equal_rates, seed=1, jobs=1)
    assert [each.verdict.kind for each in result.comparisons.values()] == ["concatenate", "same topology"]
    assert "depends on the priors" in result.summary()
