import math
import shutil
import sqlite3
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import bfexplorer as bf
from bfexplorer.execution.shelf import Shelf
from bfexplorer.execution.study import Work
from bfexplorer.inference.estimates import Precision
from bfexplorer.inference.fits import GeneFit, own_rows, sampled_fit
from bfexplorer.inference.mcmc.overlap import Overlaps
from bfexplorer.models.sharing import MULTIPLIERS, Part, SharingModel
from bfexplorer.progress import listening
from bfexplorer.studies.analysis import Analysis
from bfexplorer.studies.genes import concatenated_pairs, fitting

REAL_ONCE = Work.once
JC = bf.SubstitutionModel.parse("JC")
QUICK = {"model": "JC", "seed": 1, "jobs": 1}


def simulated(taxa, genes, sites=200, seed=1):
    settings = bf.SimulationSettings(
        taxa=taxa, genes=genes, sites=sites, height=0.2, theta_ratio=0, simulating_model="JC"
    )
    return bf.simulate_genes(settings, seed=seed).gene_set


def watch(monkeypatch, name, fail_on=None, error=RuntimeError("no luck")):  # noqa: B008
    fitted, real = [], getattr(fitting, name)

    def fit(gene, *settings):
        if gene.name == fail_on:
            raise error
        fitted.append(gene.name)
        return real(gene, *settings)

    monkeypatch.setattr(fitting, name, fit)
    return fitted


def test_a_stopped_study_resumes_to_the_same_result_and_opens_again(tmp_path, monkeypatch):
    genes = simulated(5, 4)
    expected = bf.compare_pairs(genes, **QUICK).to_json()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt) as stopped:
        first = watch(patch, "listed_fit", "gene2", KeyboardInterrupt())
        bf.compare_pairs(genes, **QUICK, out=tmp_path)
    assert str(tmp_path) in stopped.value.__notes__[0]
    with pytest.raises(bf.InputError, match="not finished"):
        bf.load_result(tmp_path)
    second = watch(monkeypatch, "listed_fit")
    assert bf.compare_pairs(genes, model="JC", jobs=1, out=tmp_path).to_json() == expected
    assert bf.load_result(tmp_path).to_json() == expected
    assert sorted(first + second) == list(genes.names)


def test_a_fit_serves_other_questions_other_genes_and_other_taxa(tmp_path, monkeypatch):
    genes, fitted = simulated(10, 3), watch(monkeypatch, "sampled_fit")
    genes.genes[0].states[3] = genes.genes[1].states[3] = 15
    two = bf.compare_pairs(genes.select(genes="gene1,gene2", taxa=genes.taxa[::-1]), **QUICK, out=tmp_path)
    three = bf.branches(genes, **QUICK, out=tmp_path)
    assert sorted(fitted) == list(genes.names)
    assert len(two.overall.taxa) == 9
    assert two.genes[0].posterior.best_probability == three.genes[0].posterior.best_probability
    assert bf.load_result(tmp_path, "pairs").to_json() == two.to_json()
    assert bf.load_result(tmp_path).to_json() == three.to_json()


def test_a_gene_that_fails_is_named_and_tried_again_next_time(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        watch(patch, "listed_fit", "gene2")
        result = bf.compare(simulated(4, 3), **QUICK, out=tmp_path)
    assert result.to_dict()["troubles"] == [
        {"gene": "gene2", "reason": "RuntimeError: no luck", "left_out": True}
    ]
    assert "1 gene failed" in result.summary()
    assert len(bf.compare(simulated(4, 3), **QUICK, out=tmp_path).evidence.genes) == 3


def test_a_failed_block_of_pairs_loses_only_those_pairs(monkeypatch):
    monkeypatch.setattr(concatenated_pairs, "_concatenated", lambda *_: 1 / 0)
    result = bf.compare_pairs(simulated(4, 3), **QUICK)
    assert result.pair("gene1", "gene2")["concatenated"] is None
    assert result.pair("gene1", "gene2")["hetero"]["se"] > 0
    assert "ZeroDivisionError" in result.summary()


def test_the_progress_of_pairs_only_rises():
    seen = []
    with listening(lambda fraction, _: fraction is None or seen.append(fraction)):
        bf.compare_pairs(simulated(5, 4), **QUICK)
    assert np.diff(seen).min() > -1e-9
    assert seen[-1] > 0.5


@pytest.mark.parametrize("kind", ["pairs", "branches", "hypotheses"])
def test_format_1_still_opens(kind, tmp_path, monkeypatch):
    """`pairs` has listed fits, of four simulated taxa; the others have sampled ones, of nine."""
    shutil.copy(Path(__file__).parents[1] / "data" / "fits_format_1.sqlite", tmp_path / "fits.sqlite")
    monkeypatch.setattr(Work, "once", lambda self, key, record, _: REAL_ONCE(self, key, record, None))
    found = bf.load_result(tmp_path, kind).to_dict()
    assert (found["seed"], len(found["genes"]), len(found["taxa"])) == (1, 2, 4 if kind == "pairs" else 9)
    assert kind == "hypotheses" or found["verdict_kind"] in ("concatenate", "same topology")


def test_files_that_are_not_fits_are_refused_untouched(tmp_path):
    (tmp_path / "fits.sqlite").write_text("my notes" * 100)
    with sqlite3.connect(tmp_path / "other.sqlite") as connection:
        connection.execute("CREATE VIEW shelf AS SELECT 1")
    for out in (tmp_path, tmp_path / "other.sqlite"):
        with pytest.raises(bf.InputError, match="not a file of gene fits"):
            bf.compare(simulated(4, 2), **QUICK, out=out)
    assert (tmp_path / "fits.sqlite").read_text() == "my notes" * 100


@pytest.mark.parametrize("priors", [bf.Priors(), bf.Priors(edge_rate=10), bf.Priors(edge_concentration=2)])
def test_a_pair_from_its_fits_agrees_with_the_exact_sums_when_taxa_are_missing(priors):
    genes = simulated(8, 2, seed=3)
    genes.genes[0].states[[0, 5]] = genes.genes[1].states[[2]] = 15
    fits = []
    for seed, gene in enumerate(genes.genes):
        own, rows = own_rows(gene, genes.taxa)
        fits.append(GeneFit(gene, sampled_fit(own, JC, priors, seed, 0.08), rows, str(seed)))
    found = Overlaps(fits, priors).test(0, 1)
    exact = Analysis("JC", priors).engine(genes, 1).evidence(("hetero", "separate"), Precision(0.04))
    factor = exact.log_bf["hetero", "separate"]
    assert found.separate.log_ml == pytest.approx(
        exact.models["separate"].log_ml, abs=3 * math.hypot(found.separate.se, 0.04)
    )
    assert found.hetero_over_separate.bound is None
    assert found.hetero_over_separate.log_bf == pytest.approx(
        factor.log_bf, abs=3 * math.hypot(found.hetero_over_separate.se, factor.se)
    )


def test_pairs_above_eight_taxa_start_no_chains_until_one_is_refined(tmp_path, monkeypatch):
    genes = simulated(9, 3, sites=400)
    other = simulated(9, 2, sites=400, seed=2).genes[0]
    genes = replace(genes, genes=(*genes.genes, replace(other, name="odd")))
    with monkeypatch.context() as patch:
        patch.setattr("bfexplorer.inference.mcmc.engine.Sampler", None)
        result = bf.compare_pairs(genes, **QUICK, out=tmp_path)
    assert (result.models, result.outliers) == (("hetero", "separate"), ("odd",))
    assert result.pair("gene1", "odd")["hetero"]["bound"] == "upper"
    refined = bf.compare_pairs(genes, **QUICK, refine=["gene1,gene2"], out=tmp_path).pair("gene1", "gene2")
    cheap = result.pair("gene1", "gene2")["hetero"]
    assert refined["hetero"]["log_ml"] == pytest.approx(
        cheap["log_ml"], abs=3 * math.hypot(refined["hetero"]["se"], cheap["se"])
    )
    assert refined["concatenated"]["log_ml"] > cheap["log_ml"]


def test_fitting_on_workers_gives_the_same_fits():
    genes, analysis = simulated(8, 3), Analysis("JC")
    one, two = (fitting.fit_genes(Work(Shelf(), jobs), genes, analysis, 1, integrate=True) for jobs in (1, 2))
    assert [fit.record for fit in one.fits] == [fit.record for fit in two.fits]


class FirstApart(SharingModel):
    name = "first_apart"

    def parts(self, genes):
        return [Part(tuple(genes[:1])), Part(tuple(genes[1:]), MULTIPLIERS)]


def test_a_fourth_sharing_model_needs_one_class():
    genes = bf.simulate_from_prior(
        FirstApart(), taxa=5, sites=[300] * 3, model="JC", priors=bf.Priors(edge_rate=10), seed=2
    ).gene_set
    result = bf.compare(genes, models=[FirstApart(), "hetero", "separate"], **QUICK)
    first = bf.compare(genes.select(genes="gene1"), **QUICK).evidence.models["separate"]
    rest = bf.compare(genes.select(genes="gene2,gene3"), **QUICK).evidence.models["concatenated"]
    assert result.winner == "first_apart"
    assert result.evidence.models["first_apart"].log_ml == pytest.approx(first.log_ml + rest.log_ml, abs=0.4)
    assert "first_apart_over_separate" in result.to_dict()["log_bf"]
    assert list(bf.stepping_stone_files(genes, models=[FirstApart()], model="JC")) == ["first_apart.nex"]
