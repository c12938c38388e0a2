"""The small studies, examples and pages behind the notebooks."""

import asyncio
import json
import math

import numpy as np
import pytest
from drawn import exported_words

import bfexplorer as bf
from bfexplorer.examples.decisive_codon import CODON_SITES
from bfexplorer.studies.lessons.harmonic_mean import log_harmonic_mean


@pytest.fixture(scope="module")
def gene():
    return bf.simulate_conflict(150, seed=1).select(genes="gene1")


def test_four_taxon_discordance_follows_coalescent_theory():
    result = bf.simulate_discordance([0.1, 1, 1000], taxa=4, genes=1500, seed=1)
    for point in result.points:
        assert abs(point.discordant - point.theory) < 3 * math.sqrt(
            point.theory * (100 - point.theory) / 1500
        )
    assert result.points[-1].theory == pytest.approx(200 / 3, abs=0.5)
    assert result.points[-1].deep_coalescences == pytest.approx(3, abs=0.02)

    six = bf.simulate_discordance([0.1, 1], genes=20, seed=1)
    assert "theory" not in six.to_frame()
    assert json.loads(six.to_json())["simulated"]
    assert "4 taxa, theory" in exported_words(bf.discordance_plot(result, six))


def test_the_harmonic_mean_is_computed_without_underflow():
    assert log_harmonic_mean(np.log([1, 4, 4]) - 5000) == pytest.approx(math.log(2) - 5000)


def test_the_harmonic_mean_overshoots_and_ignores_the_prior(gene):
    result = bf.try_harmonic_mean(gene, edge_rates=[0.1, 10], runs=2, ess=100, model="JC", seed=1, jobs=1)
    tight, diffuse = result.to_frame().itertuples()
    assert 2 < tight.overshoot < diffuse.overshoot
    assert abs(tight.harmonic_mean - diffuse.harmonic_mean) < (tight.log_ml - diffuse.log_ml) / 4
    assert tight.spread > 0
    assert "not a result" in json.loads(result.to_json())["verdict"]
    assert "harmonic mean (not a result)" in exported_words(bf.harmonic_mean_plot(result))


def test_the_harmonic_mean_takes_one_gene():
    with pytest.raises(bf.InputError, match="one gene, not 2"):
        bf.try_harmonic_mean(bf.simulate_decisive_codon())


def test_one_codon_decides_a_tree_and_the_bootstrap_sees_no_conflict():
    pair = bf.simulate_decisive_codon()
    trimmed = bf.exclude_sites(pair, sites={"short": CODON_SITES})
    before, after = (bf.compare(each, models="hetero,separate", seed=2, jobs=1) for each in (pair, trimmed))
    assert pair.simulated
    assert before.evidence.log_bf["hetero", "separate"].log_bf < -1
    assert after.evidence.log_bf["hetero", "separate"].log_bf > 1
    assert bf.bootstrap_test(pair, replicates=99, seed=2, jobs=1).p_value > 0.05


def test_the_lesson_pages_give_code_that_repeats_them(gene):
    async def run(page):
        page.start()
        while page.work.busy:
            await asyncio.sleep(0.01)
        return page

    harmonic = bf.HarmonicMeanPage(gene=gene, edge_rates="1, 10", runs=2, ess=100, model="JC", seed=1)
    for page in (bf.GeneTreesPage(seed=1), harmonic):
        assert not asyncio.run(run(page)).work.problem.text
        exec(page.code(), names := {"bf": bf, "gene": gene})
    assert names["result"].summary() == harmonic._verdict.text
    assert "from 2 to 30" in asyncio.run(run(bf.GeneTreesPage(genes=0))).work.problem.text
