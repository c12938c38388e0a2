import re
import sqlite3
from contextlib import closing
from dataclasses import make_dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest
from toy_tasks import toy_plan

from bfexplorer.errors import InputError
from bfexplorer.execution import store
from bfexplorer.execution.runner import run
from bfexplorer.models.priors import Priors


def edited(*statements):
    with TemporaryDirectory() as folder:
        run(toy_plan(3), jobs=1, out=folder)
        path = Path(folder, store.FILE_NAME)
        with closing(sqlite3.connect(path, isolation_level=None)) as connection:
            for statement in statements:
                connection.execute(statement)
        return path.read_bytes()


def test_more_replicates_extend_and_fewer_delete_nothing(tmp_path):
    log = tmp_path / "log"
    for count in (3, 5, 2):
        assert run(toy_plan(count, log=log), jobs=1, out=tmp_path) == run(toy_plan(count), jobs=1)
    assert len(log.read_text().splitlines()) == 5
    assert (store.load(tmp_path).count, len(store.load(tmp_path).outcomes)) == (5, 5)


def test_a_failure_is_stored_and_tried_again_with_its_seed(tmp_path):
    run(toy_plan(3, fail_at=2), jobs=1, out=tmp_path)
    assert store.load(tmp_path).outcomes[2].error == "ZeroDivisionError: no luck"
    run(toy_plan(3), jobs=1, out=tmp_path)
    assert list(store.load(tmp_path).outcomes) == run(toy_plan(3), jobs=1)


def test_two_runs_in_one_folder_count_nothing_twice(tmp_path):
    plan = toy_plan(2)
    with store.open_store(tmp_path, plan) as first, store.open_store(tmp_path, plan) as second:
        first.add([plan.outcome(0)])
        second.add([plan.failure(0, "late"), plan.outcome(1)])
    assert list(store.load(tmp_path).outcomes) == run(plan, jobs=1)


@pytest.mark.parametrize(
    ("other", "said"),
    [
        (toy_plan(9, seed=2), "seed was 1, now 2"),
        (toy_plan(9, settings={"size": 2}), "size was 1, now 2"),
        (replace(toy_plan(9), kind="sweep"), "study was toy, now sweep"),
    ],
)
def test_other_settings_are_refused_and_change_nothing(tmp_path, other, said):
    run(toy_plan(3), jobs=1, out=tmp_path)
    before = (tmp_path / store.FILE_NAME).read_bytes()
    with pytest.raises(InputError, match=said):
        run(other, jobs=1, out=tmp_path)
    assert (tmp_path / store.FILE_NAME).read_bytes() == before


def test_a_setting_added_since_takes_its_default(tmp_path):
    def plan(priors):
        settings = make_dataclass("Settings", [("priors", type(priors))])(priors)
        return replace(toy_plan(3, log=tmp_path / "log"), settings=settings)

    later = make_dataclass("LaterPriors", [("polytomy", float, 0.5)], bases=(Priors,), frozen=True)
    assert run(plan(Priors(edge_rate=3)), jobs=1, out=tmp_path) == run(plan(later(edge_rate=3)), out=tmp_path)
    assert len((tmp_path / "log").read_text().splitlines()) == 3
    with pytest.raises(InputError, match=r"polytomy was 0\.5, now 2"):
        run(plan(later(edge_rate=3, polytomy=2)), out=tmp_path)


def test_nothing_needs_a_recent_sqlite(monkeypatch):
    """RHEL 8 has 3.26, which cannot serialize and has no table_list."""
    statements = []

    class Old(sqlite3.Connection):
        serialize = deserialize = None

        def execute(self, statement, *values):
            statements.append(statement)
            return super().execute(statement, *values)

    monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=Old))
    plan = toy_plan(2)
    assert store.from_bytes(store.to_bytes(plan, [plan.outcome(1)])).outcomes == (plan.outcome(1),)
    assert statements and not re.search("table_list|sqlite_schema|RETURNING|STRICT|->", " ".join(statements))


def test_another_kind_of_file_is_left_alone(tmp_path):
    (tmp_path / "notes").write_text("my notes")
    with closing(sqlite3.connect(tmp_path / "other")) as connection:
        connection.execute("CREATE TABLE birds (name)")
    for path in tmp_path.iterdir():
        before = path.read_bytes()
        with pytest.raises(InputError, match="not a bfexplorer study"):
            run(toy_plan(1), out=path)
        assert path.read_bytes() == before


def test_without_a_seed_a_study_resumes_with_its_own(tmp_path):
    run(toy_plan(1, seed=2**40), out=tmp_path)
    assert (store.study_seed(None, tmp_path), store.study_seed(5, tmp_path)) == (2**40, 5)


def test_pandas_reads_the_results(tmp_path):
    outcomes = run(toy_plan(3, fail_at=0), jobs=1, out=tmp_path)
    with closing(sqlite3.connect(tmp_path / store.FILE_NAME)) as connection:
        table = pd.read_sql("SELECT * FROM results", connection)
    assert list(table) == ["replicate", "seed", "x", "pair", "error"]
    assert table.x[1:].tolist() == pytest.approx([each.value["x"] for each in outcomes[1:]], rel=1e-14)


def test_a_download_opens_and_resumes_on_the_command_line(tmp_path):
    plan = toy_plan(4)
    data = store.to_bytes(plan, [plan.outcome(2)])
    assert store.from_bytes(data).outcomes == (plan.outcome(2),)
    (tmp_path / "download.sqlite").write_bytes(data)
    assert run(plan, jobs=1, out=tmp_path / "download.sqlite") == run(plan, jobs=1)


@pytest.mark.parametrize(
    ("statements", "said"),
    [
        (["UPDATE study SET format_version = 2"], "Upgrade"),
        (["DELETE FROM study"], "damaged"),
        (["UPDATE study SET settings = '[1]'"], "damaged"),
        (["UPDATE study SET replicates = 1e30"], "whole number"),
        (["UPDATE replicates SET seed = 7"], "another study"),
        (["""UPDATE replicates SET value = '{"x": NaN}'"""], "damaged"),
        (["""UPDATE replicates SET value = '{"x": 1e300}'"""], "out of range"),
        (["UPDATE study SET kind = x'00'"], "damaged"),
        (["ALTER TABLE study ADD COLUMN big AS (zeroblob(900000000))"], "plain table"),
        (
            [
                "DROP TABLE study",
                "CREATE VIEW study AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) "
                "SELECT count(*) FROM n",
            ],
            "plain table",
        ),
    ],
)
def test_an_edited_upload_gets_a_message(statements, said):
    with pytest.raises(InputError, match=said):
        store.from_bytes(edited(*statements))


def test_a_damaged_upload_is_read_or_refused():
    data, rng, refused = edited(), np.random.default_rng(1), 0
    damaged = [b"", b"#NEXUS", data[:5000]]
    for _ in range(500):
        copy = np.frombuffer(data, np.uint8).copy()
        copy[rng.choice(np.flatnonzero(copy), 2)] = rng.integers(256, size=2)
        damaged.append(copy.tobytes())
    for each in damaged:
        try:
            assert len(store.from_bytes(each).outcomes) <= 3
        except InputError:
            refused += 1
    assert refused > 100
