import socket
import time

import psutil
import pytest
from toy_tasks import endless, eventually, toy_plan

import bfexplorer as bf
from bfexplorer.errors import InputError
from bfexplorer.execution.plan import Plan
from bfexplorer.execution.runner import run, stream
from bfexplorer.execution.store import load
from bfexplorer.progress import Cancelled, listening

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_a_cluster_gives_the_same_results(client, monkeypatch):
    monkeypatch.setattr("bfexplorer.execution.cluster.MIN_IN_FLIGHT", 8)
    plan = toy_plan(30, fail_at=7)
    assert run(plan, scheduler=client) == run(plan, scheduler=client.scheduler.address) == run(plan, jobs=1)


def test_a_real_calibration_is_the_same_on_a_cluster(client):
    design, options = bf.Design(4, (30, 20)), {"replicates": 2, "seed": 1}
    result = bf.calibrate(design, scheduler=client, **options)
    assert result == bf.calibrate(design, jobs=1, **options) and result.per_model == 2


def test_genes_fitted_on_a_cluster_give_the_same_pairs(client):
    genes = bf.load_example("volvocales").select(genes="gene1,gene2,gene17")
    there, here = (bf.compare_pairs(genes, seed=1, **where) for where in ({"scheduler": client}, {"jobs": 1}))
    assert there.to_json() == here.to_json()


def test_cancelling_stops_replicates_that_have_begun(client, tmp_path):
    heartbeat = tmp_path / "heartbeat"

    def listener(fraction, message):
        if heartbeat.exists():
            raise Cancelled

    def quiet():
        heartbeat.unlink(missing_ok=True)
        time.sleep(0.5)
        return not heartbeat.exists()

    with listening(listener), pytest.raises(Cancelled):
        run(Plan("toy", {}, 1, 9, lambda index, seed: endless(heartbeat)), scheduler=client.scheduler.address)
    eventually(quiet, 15)


def test_a_killed_worker_loses_and_repeats_nothing(client, tmp_path):
    log, found = tmp_path / "log", []
    for outcome in stream(toy_plan(60, pause=0.03, log=log), scheduler=client, out=tmp_path):
        found.append(outcome)
        if len(found) == 10:
            psutil.Process(int(log.read_text().split()[1])).kill()
    expected = run(toy_plan(60), jobs=1)
    assert sorted(found, key=lambda each: each.index) == expected == list(load(tmp_path).outcomes)


def test_a_missing_scheduler_gets_a_message(monkeypatch):
    monkeypatch.setattr("bfexplorer.execution.cluster.CONNECT_SECONDS", 0.5)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="No Dask scheduler answered"):
            run(toy_plan(1), scheduler=f"tcp://127.0.0.1:{unanswered.getsockname()[1]}")
