"""Ctrl-C, and readers that leave early."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from bfexplorer.cli.main import main
from bfexplorer.execution.plan import Plan
from bfexplorer.execution.runner import run
from bfexplorer.execution.store import load


@pytest.fixture(autouse=True)
def usual_ctrl_c():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def press():
    signal.raise_signal(signal.SIGINT)


def dropped_in_a_callback():
    ctypes.CFUNCTYPE(None)(press)()
    for _ in range(500):
        time.sleep(0.01)
    pytest.fail("the work went on")


def turned_into_an_error():
    try:
        press()
    except KeyboardInterrupt as interrupt:
        raise SystemError("returned a result with an exception set") from interrupt


FATES = pytest.mark.parametrize("fate", [press, dropped_in_a_callback, turned_into_an_error])


@FATES
def test_ctrl_c_stops_a_study_and_is_no_failed_replicate(fate, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        run(Plan("toy", {}, 1, 3, lambda index, seed: {"x": index == 1 and fate()}), jobs=1, out=tmp_path)
    assert [(each.index, each.error) for each in load(tmp_path).outcomes] == [(0, None)]
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@FATES
def test_ctrl_c_stops_any_command_without_a_traceback(fate, monkeypatch, capsys):
    monkeypatch.setattr("bfexplorer.cli.simulate.run", lambda arguments: fate())
    assert main(["simulate"]) == 130
    assert capsys.readouterr().err.strip() == "bfexplorer: stopped."


def test_a_closed_pipe_is_no_error_and_files_are_still_saved(tmp_path):
    (tmp_path / "a.t").write_text("((a,b),(c,d));\n" * 4)
    (tmp_path / "b.t").write_text("((a,c),(b,d));\n" * 4)
    reading, writing = os.pipe()
    os.close(reading)
    inputs = [tmp_path / "a.t", tmp_path / "b.t"]
    command = [sys.executable, "-m", "bfexplorer", "dissonance", *inputs, "--clades", tmp_path / "clades.csv"]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, cwd=Path(__file__).parents[2])
    os.close(writing)
    assert (done.returncode, done.stderr) == (0, b"")
    assert (tmp_path / "clades.csv").exists()
