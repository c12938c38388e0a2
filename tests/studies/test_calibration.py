import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import bfexplorer as bf
from bfexplorer.cli.main import main
from bfexplorer.execution import store
from bfexplorer.execution.plan import replicate_seed
from bfexplorer.inference.estimates import BayesFactor
from bfexplorer.models.alphabets import MISSING
from bfexplorer.plots.export import figure_bytes
from bfexplorer.studies.analysis import Analysis
from bfexplorer.studies.calibration.design import Design, format_sites, parse_sites
from bfexplorer.studies.calibration.result import PriorReplicate
from bfexplorer.studies.calibration.significance import fit_hetero
from bfexplorer.studies.calibration.study import CalibrationStudy

DATA = Path(__file__).parents[1] / "data"
SMALL = Design(4, (30, 20))
QUICK = {"model": "JC", "seed": 1, "jobs": 1}


def made_up(first, second, observed=None):
    study = CalibrationStudy(SMALL)
    values = [value for pair in zip(first, second, strict=True) for value in pair]
    records = [PriorReplicate(i, i, study.models[i % 2], x, 0.1, None, True) for i, x in enumerate(values)]
    return study.result(records, seed=1, observed=observed)


@pytest.fixture(scope="module")
def gappy():
    genes = bf.simulate_genes(bf.SimulationSettings(taxa=4, genes=2, sites=61, height=0.2), seed=1).gene_set
    genes.genes[0].states[2] = MISSING
    genes.genes[1].states[0, 5:40] = MISSING
    return genes


def test_bayes_factors_mean_what_they_say():
    result = bf.calibrate(SMALL, replicates=150, priors=bf.Priors(tree_length_rate=1), **QUICK)
    fit = result.logistic_fit
    assert not result.failures and result.per_model == 150
    assert abs(fit.slope - 1) < 3 * fit.slope_se < 0.6
    assert abs(fit.intercept) < 3 * fit.intercept_se < 0.6


def test_workers_and_resuming_change_nothing(tmp_path):
    bf.calibrate(SMALL, replicates=1, seed=1, jobs=1, out=tmp_path)
    resumed = bf.calibrate(SMALL, replicates=3, jobs=2, out=tmp_path)
    assert resumed == bf.calibrate(SMALL, replicates=3, seed=1, jobs=1) == bf.load_calibration(tmp_path)
    with pytest.raises(bf.InputError, match=r"analysis.priors.shape_rate was 1.0, now 2.0"):
        bf.calibrate(SMALL, priors=bf.Priors(shape_rate=2), out=tmp_path)


def test_a_study_in_format_1_still_opens():
    stored = store.from_bytes((DATA / "calibration_format_1.sqlite").read_bytes())
    study = CalibrationStudy.from_stored(stored)
    result = study.result(map(study.read, stored.outcomes), seed=stored.seed)
    assert (result.design, result.analysis, stored.count, result.seed) == (SMALL, Analysis("JC"), 6, 1)
    assert [round(each.log_bf, 2) for each in result.replicates] == [0.07, -3.16, -0.27]
    assert [each.index for each in result.failures] == [3]
    assert study.plan(replicates=3, seed=1).restate(stored.settings) == study, "it would no longer resume"


def test_my_data_lend_their_lengths_gaps_and_value(gappy):
    study = CalibrationStudy(Design.like(gappy))
    for simulated, real in zip(study.data(0, 1).genes, gappy.genes, strict=True):
        assert np.array_equal(simulated.states == MISSING, real.states == MISSING)
    result = bf.calibrate(gappy, replicates=2, **QUICK)
    direct = bf.compare(gappy, **QUICK).evidence.log_bf["concatenated", "separate"]
    assert result.observed.log_bf == pytest.approx(direct.log_bf, abs=3 * (result.observed.se + direct.se))
    assert "Your genes give" in str(result)


def test_a_failed_replicate_is_shown_everywhere(monkeypatch):
    data = CalibrationStudy.data
    monkeypatch.setattr(CalibrationStudy, "data", lambda self, i, seed: 1 / (i - 1) and data(self, i, seed))
    result, seed = bf.calibrate(SMALL, replicates=2, **QUICK), replicate_seed(1, 1)
    assert f"seed {seed}: ZeroDivisionError" in str(result)
    assert json.loads(result.to_json())["failures"][0]["seed"] == seed
    assert result.to_frame().error.notna().tolist() == [False, True, False, False]


def test_verdicts_follow_the_values():
    spread = np.linspace(-3, 3, 200)
    assert made_up(spread + 1, spread - 1).verdict().startswith("Zero will do")
    assert "not differ significantly" in made_up(spread + 1.1, spread - 0.9).verdict()
    assert "favours CONCATENATED" in made_up(spread + 3, spread + 1).verdict()
    assert "favours SEPARATE" in made_up(spread - 1, spread - 3).verdict()
    assert "do not overlap" in made_up(spread + 70, spread - 400).verdict()
    assert "Too few" in made_up([1], [-1]).verdict()
    assert "wins" not in made_up([1], [-1], BayesFactor(9, 0.1)).own_value()
    assert "SEPARATE wins" in made_up(spread + 3, spread + 1, BayesFactor(0.5, 0.1)).own_value()
    assert "not clearly" in made_up(spread + 3, spread + 1, BayesFactor(0.5, 0.1, "lower")).own_value()


@pytest.mark.parametrize("values", [([], []), ([0.5, 3, 40], [-9000, -2, 1])])
def test_plots_export_at_any_stage(values):
    result = made_up(*values, BayesFactor(-30, 1))
    assert b"your genes" in figure_bytes(bf.calibration_densities(result))
    assert b"theory" in figure_bytes(bf.reliability_plot(result))
    assert json.loads(result.to_json())["log_bf"]["separate"] == values[1]


def test_gene_lengths_are_read_and_written():
    assert parse_sites(" 2259, 93,") == parse_sites("2259+93") == (2259, 93)
    assert format_sites(parse_sites("10x2000")) == "10x2000"


def test_the_command_prints_the_promised_json(capsys):
    command = "calibrate --taxa 4 --sites 30,20 --replicates 3 --model JC --seed 1 --jobs 1 --json"
    assert main(command.split()) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["cutoff"] == sorted(printed["log_bf"]["concatenated"] + printed["log_bf"]["separate"])[2:4]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--taxa 3", "taxa must be"),
        ("--taxa 500", "taxa must be"),
        ("--taxa a,b", "number of taxa"),
        ("--sites 100", "two genes"),
        ("--sites 100,0", "length"),
        ("--sites long", "2259,93"),
        ("--sites 99999999999x5", "number of genes"),
        ("--replicates 0", "replicates"),
        ("--models hetero", "two models"),
        ("--jobs 0", "jobs"),
        ("--dissonance", "INPUT"),
    ],
)
def test_bad_options_get_a_message_and_store_nothing(options, said, capsys, tmp_path):
    assert main(["calibrate", *options.split(), "--out", str(tmp_path / "out")]) == 2
    assert said in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_damaged_missing_data_are_refused(gappy):
    for changes in ({"missing": "nonsense"}, {"missing": 5}, {"taxa": 5}):
        with pytest.raises(bf.InputError, match="missing data"):
            replace(Design.like(gappy), **changes)


def test_only_real_conflict_is_significant_dissonance():
    settings = bf.SimulationSettings(taxa=4, genes=2, sites=400, height=0.2, theta_ratio=0)
    agreeing = bf.simulate_genes(settings, seed=3).gene_set
    first = agreeing.genes[0]
    conflicting = replace(
        agreeing, genes=(first, replace(first, name="b", states=first.states[[0, 2, 3, 1]]))
    )
    calm, alarmed = (bf.assess_dissonance(genes, replicates=39, **QUICK) for genes in (agreeing, conflicting))
    assert calm.p_value > 0.05 and "not significant" in calm.verdict()
    assert alarmed.p_value == 1 / 40 and alarmed.observed == pytest.approx(np.log(2), abs=0.05)
    assert b"your genes" in figure_bytes(bf.dissonance_test_plot(alarmed))


def test_the_null_data_have_the_genes_gaps_and_other_genes_are_refused(gappy, tmp_path):
    fitted = fit_hetero(gappy, replicates=2, analysis=Analysis("JC"), seed=1)
    assert Design.like(fitted.data(1, 5)) == Design.like(gappy)
    bf.assess_dissonance(gappy, replicates=2, out=tmp_path, **QUICK)
    with pytest.raises(bf.InputError, match="other settings"):
        bf.assess_dissonance(replace(gappy, genes=gappy.genes[::-1]), replicates=2, out=tmp_path, **QUICK)


def test_more_taxa_than_have_a_marginal_likelihood_are_refused_at_once():
    with pytest.raises(bf.InputError, match="from 4 to 64"):
        bf.Design(65, (10, 10))
