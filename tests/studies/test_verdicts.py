from itertools import combinations

import pytest

from bfexplorer.inference.estimates import BayesFactor, Estimate, Evidence, GeneEvidence
from bfexplorer.studies.genes.verdicts import judge, strength
from bfexplorer.trees.distribution import TreeDistribution
from bfexplorer.trees.topologies import tree_space

TAXA = ("ant", "bee", "cat", "dog")
FIRST, SECOND, FLAT, LEANING = (1, 0, 0), (0, 1, 0), (1 / 3,) * 3, (0.1, 0.8, 0.1)


def evidence(posteriors, bound=None, **log_mls):
    genes = tuple(
        GeneEvidence(
            f"gene{n}",
            Estimate(0, 0.01),
            TreeDistribution(4, dict(zip(tree_space(4).topologies, p, strict=True))),
            {},
        )
        for n, p in enumerate(posteriors, 1)
    )
    factors = {(a, b): BayesFactor(log_mls[a] - log_mls[b], 0.1, bound) for a, b in combinations(log_mls, 2)}
    return Evidence(
        {name: Estimate(value, 0.07) for name, value in log_mls.items()}, factors, genes, {}, True
    )


@pytest.mark.parametrize(
    ("case", "kind", "words"),
    [
        (evidence([FIRST, FIRST], concatenated=6, hetero=1, separate=0), "concatenate", "very strong"),
        (evidence([FIRST, FIRST], concatenated=1.1, hetero=1, separate=0), "concatenate", "are tied"),
        (
            evidence([FIRST, FIRST], concatenated=-9, hetero=1, separate=0),
            "same topology",
            "only edge lengths",
        ),
        (evidence([FIRST, FIRST], hetero=1, separate=0), "same topology", "was not tested"),
        (
            evidence([FIRST, LEANING], concatenated=-9, hetero=-1.2, separate=0),
            "conflict",
            "mistaken heterotachy",
        ),
        (
            evidence([FIRST, SECOND], concatenated=6, hetero=-5, separate=0),
            "conflict",
            "gene1 groups (bee, cat)",
        ),
        (evidence([FIRST, FLAT], concatenated=6, hetero=0, separate=0), "too little information", "gene2"),
        (
            evidence([FIRST, FLAT], concatenated=-6, hetero=-0.3, separate=0),
            "too little information",
            "gene2",
        ),
        (evidence([FIRST, FIRST, FLAT], concatenated=6, hetero=1, separate=0), "concatenate", "But gene3"),
        (evidence([FIRST, FIRST], concatenated=0), "undecided", "needs SEPARATE"),
        (evidence([FIRST, FIRST], "lower", hetero=-30, separate=0), "undecided", "at least"),
        (evidence([FIRST], concatenated=0, hetero=0, separate=0), "undecided", "One gene"),
    ],
)
def test_verdicts(case, kind, words):
    verdict = judge(case, TAXA)
    assert verdict.kind == kind
    assert words in verdict.text


def test_the_threshold_moves_the_verdict():
    case = evidence([FIRST, LEANING], hetero=-1.2, separate=0)
    assert [judge(case, TAXA, threshold).kind for threshold in (0, -2)] == ["conflict", "same topology"]


def test_strength_is_on_kass_and_rafterys_scale_for_twice_the_log():
    assert [strength(x / 2) for x in (1.9, -2, 6, 10)] == ["weak", "positive", "strong", "very strong"]
