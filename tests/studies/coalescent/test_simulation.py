import json
from dataclasses import replace

import pytest

import bfexplorer as bf
from bfexplorer.execution.plan import Outcome
from bfexplorer.studies.coalescent.simulation import SimulationStudy

SMALL = {"taxa": 4, "genes": 3, "sites": 300, "model": "JC", "simulating_model": "JC", "seed": 1, "jobs": 1}


@pytest.fixture(scope="module")
def result():
    return bf.simulate(replicates=5, **SMALL)


@pytest.mark.parametrize(
    ("changes", "winner"),
    [
        ({}, "concatenated"),
        ({"heterotachy": True, "heterotachy_sd": 1.5}, "hetero"),
        ({"transferred_gene": True}, "separate"),
    ],
)
def test_each_model_wins_where_it_is_true(changes, winner):
    settings = SMALL | {"taxa": 5, "sites": 3000, "height": 0.3, "theta_ratio": 0} | changes
    assert bf.simulate(replicates=5, **settings).wins[winner] >= 4


def test_the_drill_down_repeats_a_replicate_exactly(result):
    replicate, detail = result.replicates[3], result.detail(3)
    assert detail.simulated.deep_coalescences == replicate.deep_coalescences
    assert dict(detail.comparison.evidence.models) == replicate.models
    assert detail.comparison.dissonance == replicate.dissonance


def test_an_explicit_error_is_reached_by_every_estimate():
    for replicate in bf.simulate(replicates=3, se=0.02, **SMALL).replicates:
        assert max(estimate.se for estimate in replicate.models.values()) <= 0.02


def test_a_stored_study_extends_and_loads(result, tmp_path):
    bf.simulate(replicates=2, out=tmp_path, **SMALL)
    assert bf.simulate(replicates=5, out=tmp_path, **SMALL) == result == bf.load_simulation(tmp_path)
    with pytest.raises(bf.InputError):
        bf.simulate(replicates=5, out=tmp_path, **SMALL | {"genes": 4})


def test_tables_and_json_account_for_every_replicate(result):
    assert len(result.to_frame()) == result.wins_by_deep_coalescence()["replicates"].sum() == 5
    for record in json.loads(result.to_json())["replicates"]:
        assert record["winner"] == max(record["models"], key=lambda name: record["models"][name]["log_ml"])


def test_a_failed_replicate_is_shown(result):
    failed = replace(result, failures=(Outcome(9, 1234, error="out of memory"),))
    assert "seed 1234: out of memory" in str(failed)
    assert failed.to_dict()["failures"] == [{"replicate": 9, "seed": 1234, "error": "out of memory"}]


@pytest.mark.parametrize(
    "damage", [{"winner": "<b>"}, {"dissonance": "x"}, {"models": []}, {"height": 1e999}]
)
def test_a_damaged_record_is_refused(result, damage):
    record = result.to_dict()["replicates"][0]
    with pytest.raises(bf.InputError, match="damaged"):
        SimulationStudy().read(Outcome(0, 0, record | damage))
