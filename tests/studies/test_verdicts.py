from dataclasses import replace

import numpy as np
import pytest

import bfexplorer as bf
from bfexplorer.inference.concordance import concordance
from bfexplorer.inference.estimates import BayesFactor, Bound, GeneTrees, bound_of_sum
from bfexplorer.studies.genes.survey import BranchFinding, Survey
from bfexplorer.studies.genes.verdicts import judge, strength
from bfexplorer.studies.genes.wording import Names
from bfexplorer.trees.distribution import TreeDistribution
from bfexplorer.trees.topologies import tree_space

TAXA = ("ant", "bee", "cat", "dog")
FIRST, SECOND, THIRD = np.eye(3)
FLAT, LEANING = (1 / 3,) * 3, (0.1, 0.8, 0.1)


def verdict(posteriors, topology=None, lengths=None, bound=None, threshold=0.0):
    genes = [
        GeneTrees(f"gene{n}", TreeDistribution(4, dict(zip(tree_space(4).topologies, p, strict=True))), {})
        for n, p in enumerate(posteriors, 1)
    ]
    found = concordance(np.array(posteriors))
    survey = Survey(
        (BranchFinding((2, 4, 8, 1), found, found.kind(1)),), (), sum(g.informative for g in genes) > 1
    )
    factors = [None if value is None else BayesFactor(value, 0.1, bound) for value in (topology, lengths)]
    names = Names([gene.name for gene in genes], TAXA, TAXA)
    return judge(survey, genes, names, topology=factors[0], lengths=factors[1], threshold=threshold)


@pytest.mark.parametrize(
    ("case", "kind", "words"),
    [
        (verdict([FIRST, FIRST], 1, 5), "concatenate", "very strong"),
        (verdict([FIRST, FIRST], 1, 0.1), "concatenate", "are tied"),
        (verdict([FIRST, FIRST], 1, -10), "same topology", "only edge lengths"),
        (verdict([FIRST, FIRST], 1), "same topology", "was not tested"),
        (verdict([FIRST, FIRST], 1, -30, Bound.LOWER), "same topology", "at least"),
        (verdict([FIRST, LEANING], -1.2, -8), "conflict", "mistaken heterotachy"),
        (verdict([FIRST, LEANING], -0.5), "conflict", "on weak evidence"),
        (verdict([FIRST, SECOND], -5, 11), "conflict", "SEPARATE beats HETERO"),
        (verdict([FIRST] * 20 + [SECOND, THIRD] * 5, 3), "conflict", "Use a coalescent method"),
        (verdict([FIRST] * 20 + [SECOND] * 15, 3), "conflict", "gene flow"),
        (
            verdict([np.roll(LEANING, n) for n in range(30)], -12),
            "too little information",
            "very short branch",
        ),
        (verdict([FIRST, FLAT], 0, 6), "too little information", "gene2"),
        (verdict([FIRST, FLAT], -0.3, -6), "too little information", "gene2"),
        (verdict([FIRST, FIRST, FLAT], 1, 5), "concatenate", "And gene3"),
        (verdict([FIRST]), "undecided", "One gene"),
    ],
)
def test_verdicts(case, kind, words):
    assert case.kind == kind
    assert words in case.text
    assert case.text.endswith(case.advice)


def test_a_weak_difference_in_edge_lengths_is_not_called_mistaken_heterotachy():
    assert "heterotachy" not in verdict([FIRST, LEANING], -1.2, -0.67).text


def test_the_threshold_moves_the_verdict():
    kinds = [verdict([FIRST, LEANING], -1.2, threshold=threshold).kind for threshold in (0, -2)]
    assert kinds == ["conflict", "same topology"]


def test_strength_is_on_kass_and_rafterys_scale_for_twice_the_log():
    assert [strength(x / 2) for x in (1.9, -2, 6, 10)] == ["weak", "positive", "strong", "very strong"]


def test_an_upper_and_a_lower_bound_make_no_estimate():
    factor = BayesFactor(3.0, 0.1, bound_of_sum([Bound.UPPER, None, Bound.LOWER]))
    assert (str(factor), factor.settled, factor.reversed().settled) == ("unknown", False, False)


@pytest.mark.parametrize(
    ("name", "kinds"),
    [
        ("one_bad_gene", {"conflict"}),
        ("one_bad_gene_missing_taxon", {"conflict"}),
        ("one_bad_gene_empty_taxon", {"conflict"}),
        ("one_tree", {"same topology"}),
        ("short_edge", {"same topology"}),
        ("share0", {"too little information"}),
        ("share3", {"too little information"}),
    ],
)
def test_every_study_gives_the_known_verdict_and_its_tables_agree(shared_data, tmp_path, name, kinds):
    genes, settings = (
        bf.read_genes(shared_data / f"simulated/verdicts/{name}.nex"),
        {"seed": 1, "jobs": 1, "out": tmp_path},
    )
    pairs = bf.compare_pairs(genes, models="hetero,separate", **settings)
    whole, by_branch = bf.compare(genes, models="hetero,separate", **settings), bf.branches(genes, **settings)
    assert {pairs.overall.verdict.kind, whole.verdict.kind, by_branch.verdict.kind} == kinds
    assert "conflict" not in {group.verdict_kind for group in pairs.groups}
    if "conflict" in kinds:
        assert pairs.outliers == ("g6",)
        assert "g6" in whole.verdict.advice
    else:
        assert (pairs.outliers, len(pairs.groups), pairs.conflicts().sum()) == ((), 1, 0)


def test_a_taxon_without_data_changes_nothing():
    genes = bf.load_example("volvocales").select(genes="gene1,gene2,gene17")
    padded = [replace(g, states=np.pad(g.states, ((1, 0), (0, 0)), constant_values=15)) for g in genes.genes]
    results = [
        bf.compare(each, seed=1)
        for each in (genes, replace(genes, taxa=("none", *genes.taxa), genes=tuple(padded)))
    ]
    assert results[0].to_json() == results[1].to_json()
