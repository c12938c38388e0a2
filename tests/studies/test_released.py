"""What version 0.2.0 saved opens whole, gives what it printed then, and resumes.

data/released/commands.txt has the commands that made each folder.
"""

import json
import math
import shlex
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import bfexplorer as bf
from bfexplorer.cli.main import main
from bfexplorer.execution.plan import Plan
from bfexplorer.execution.store import load

DATA = Path(__file__).parents[1] / "data"
LINES = (DATA / "released" / "commands.txt").read_text().replace("../simulated", shlex.quote(str(DATA)))
COMMANDS = {line.split()[-1]: [*shlex.split(line), "--jobs", "1"] for line in LINES.splitlines()}
STUDIES = [name for name in COMMANDS if name != "chains"]


@pytest.fixture(autouse=True)
def copies(tmp_path, monkeypatch):
    shutil.copytree(DATA / "released", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def assert_holds(now, then, where="result"):
    """Later versions may add keys."""
    if isinstance(then, dict):
        for key in then:
            assert_holds(now[key], then[key], f"{where}.{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for pair in zip(now, then, strict=True):
            assert_holds(*pair, where)
    else:
        assert now == (pytest.approx(then, rel=1e-9) if isinstance(then, float) else then), where


def edit(name, statement, *values):
    with closing(sqlite3.connect(f"{name}/study.sqlite")) as connection, connection:
        connection.execute(statement, values)


def printed(name, capsys, *more):
    assert main([*COMMANDS[name], *more, "--json"]) == 0, capsys.readouterr().err
    return json.loads(capsys.readouterr().out)


def without(value, names):
    if not isinstance(value, dict):
        return value
    return {key: without(each, names) for key, each in value.items() if key not in names}


@pytest.mark.parametrize("older", [False, True])
@pytest.mark.parametrize("name", STUDIES)
def test_a_study_gives_what_it_gave_and_computes_no_replicate(name, older, capsys, monkeypatch):
    if older:  # as if these fields of Priors, Analysis and SimulationSettings had been added since
        settings = without(load(name).settings, {"multiplier_concentration", "se", "ess", "heterotachy_sd"})
        edit(name, "UPDATE study SET settings = ?", json.dumps(settings))
    monkeypatch.setattr(Plan, "outcome", lambda *_: pytest.fail("a replicate was computed again"))
    now, then = printed(name, capsys), json.loads(Path(f"{name}.json").read_text())
    if name == "dissonance":  # the genes' own value is not saved, and is estimated again
        assert now["dissonance"] == pytest.approx(then.pop("dissonance"), abs=0.02)
    assert_holds(now, then)


def test_studies_open_without_their_commands():
    for name, opened in [("simulation", bf.load_simulation), ("calibration", bf.load_calibration)]:
        assert_holds(json.loads(opened(name).to_json()), json.loads(Path(f"{name}.json").read_text()))
    assert bf.load_sweep("sweep").theta_ratio.tolist() == [0.1, 3] * 3


@pytest.mark.parametrize("name", STUDIES)
def test_a_stopped_study_resumes_and_keeps_what_it_had(name, capsys):
    first, *kept = load(name).outcomes
    edit(name, "DELETE FROM replicates WHERE replicate = 0")
    printed(name, capsys)
    again, *still = load(name).outcomes
    assert still == kept
    assert (again.seed, again.error, again.value.keys()) == (first.seed, None, first.value.keys())
    for exact in {"height", "deep_coalescences", "true_model", "ratio"} & first.value.keys():
        assert again.value[exact] == pytest.approx(first.value[exact])


def test_chains_give_what_they_gave_and_extend(shared_data, capsys):
    shutil.copytree(shared_data / "released" / "chains", "chains", copy_function=shutil.copyfile)
    Path("chains").chmod(0o755)
    then = json.loads((shared_data / "released" / "chains.json").read_text())
    assert_holds(printed("chains", capsys), then)
    longer = printed("chains", capsys, "--ess", str(1.1 * then["diagnostics"]["ess"]))
    assert longer["draws"] > then["draws"]
    new, old = longer["tree_length"], then["tree_length"]
    error = math.hypot(*(each["sd"] / math.sqrt(each["ess"]) for each in (new, old)))
    assert abs(new["mean"] - old["mean"]) < 3 * error
