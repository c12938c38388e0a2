import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from toy_tasks import endless, eventually, toy_plan

from bfexplorer.errors import InputError
from bfexplorer.execution.plan import Plan, failure_note, replicate_seed
from bfexplorer.execution.runner import run
from bfexplorer.execution.store import load, stored_seed
from bfexplorer.progress import Cancelled, checkpoint, listening

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


def start_script(tmp_path, body):
    """A user's script, which has no __main__ guard."""
    script = tmp_path / "script.py"
    script.write_text(f"from toy_tasks import *\nfrom bfexplorer.execution.runner import run\n{body}\n")
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    return psutil.Popen(
        [sys.executable, script],
        cwd=tmp_path,
        env=environment,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def saved(out):
    return load(out).outcomes if stored_seed(out) is not None else ()


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_seeds_are_fixed_for_good():
    # Stored studies are checked against these, so they may never change.
    assert [replicate_seed(1, 0), replicate_seed(1, 1), replicate_seed(2, 0)] == [
        128659764830677,
        61686429865644,
        59366490011461,
    ]


def test_results_do_not_depend_on_workers_or_on_the_count():
    assert run(toy_plan(12), jobs=1) == run(toy_plan(20), jobs=2)[:12]


def test_a_failure_is_kept_with_its_seed_and_reason():
    outcomes = run(toy_plan(3, fail_at=1), jobs=1)
    assert [outcome.error for outcome in outcomes] == [None, "ZeroDivisionError: no luck", None]
    assert f"seed {replicate_seed(1, 1)}: ZeroDivisionError" in failure_note(outcomes[1:2])


def test_nan_is_a_failure():
    (outcome,) = run(Plan("toy", {}, 1, 1, lambda index, seed: {"x": float("nan")}))
    assert outcome.value is None and "float" in outcome.error


def test_progress_counts_whole_replicates():
    heard = []
    with listening(lambda fraction, message: heard.append(fraction)):
        run(Plan("toy", {}, 1, 2, lambda index, seed: {"x": checkpoint(0.9)}), jobs=1)
    assert heard == [None, 0.5, None, 1.0]


@pytest.mark.parametrize("jobs", [1, 2])
def test_the_listener_can_cancel_running_replicates(jobs, tmp_path):
    heartbeat = tmp_path / "heartbeat"

    def listener(fraction, message):
        if heartbeat.exists():
            raise Cancelled

    with listening(listener), pytest.raises(Cancelled):
        run(Plan("toy", {}, 1, 4, lambda index, seed: endless(heartbeat)), jobs=jobs)


@pytest.mark.parametrize("bad", [{"count": 0}, {"count": 2.5}, {"count": 2, "seed": -1}])
def test_bad_counts_and_seeds_are_refused(bad):
    with pytest.raises(InputError, match="whole number"):
        toy_plan(**bad)


def test_a_killed_run_leaves_no_workers_and_resumes(tmp_path):
    out, log = tmp_path / "out", tmp_path / "log"
    script = start_script(tmp_path, "run(toy_plan(120, pause=0.15), jobs=2, out='out')")
    eventually(lambda: len(saved(out)) >= 10)
    workers = script.children()
    script.kill()
    script.communicate(timeout=30)
    eventually(lambda: not any(map(alive, workers)), 10)
    kept = {outcome.index for outcome in saved(out)}
    assert workers and 10 <= len(kept) < 120
    assert run(toy_plan(120, log=log), jobs=1, out=out) == run(toy_plan(120), jobs=1) == list(saved(out))
    assert sorted([*kept, *(int(line.split()[0]) for line in log.read_text().splitlines())]) == [*range(120)]


@posix_only
def test_ctrl_c_exits_promptly_and_says_how_to_resume(tmp_path):
    script = start_script(
        tmp_path,
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "run(Plan('toy', {}, 1, 9, lambda i, seed: {'x': time.sleep(600 * (i > 1))}), jobs=2, out='out')",
    )
    eventually(lambda: len(saved(tmp_path / "out")) == 2)
    os.killpg(script.pid, signal.SIGINT)
    _, message = script.communicate(timeout=10)
    assert "saved in out. Run the same command again to resume." in message


@posix_only
def test_a_full_disk_loses_nothing_that_was_saved(tmp_path):
    script = start_script(
        tmp_path,
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))\n"
        "run(toy_plan(200), jobs=1, out='out')",
    )
    _, message = script.communicate(timeout=60)
    assert "OSError: Could not save" in message and "resume" in message
    kept, expected = saved(tmp_path / "out"), run(toy_plan(200), jobs=1)
    assert 0 < len(kept) < 200 and list(kept) == expected[: len(kept)]
    assert run(toy_plan(200), jobs=1, out=tmp_path / "out") == expected
