"""Cheap tasks for testing the runner. Workers import them by name."""

import os
import time
from functools import partial
from pathlib import Path

import numpy as np

from bfexplorer.execution.plan import Plan
from bfexplorer.progress import checkpoint, compile_watchers


def draw(index, seed, pause=0.0, fail_at=None, crash_at=None, log=None):
    time.sleep(pause)
    if index == fail_at:
        raise ZeroDivisionError("no luck")
    if index == crash_at:
        os._exit(9)
    if log:
        with Path(log).open("a") as file:
            print(index, os.getpid(), file=file)
    return {"x": np.random.default_rng(seed).normal(), "pair": (index, np.int64(index))}


def toy_plan(count, seed=1, settings=None, **behaviour):
    return Plan("toy", settings or {"size": 1}, seed, count, partial(draw, **behaviour))


def endless(heartbeat=None):
    while True:
        checkpoint(0.5, "halfway")
        if heartbeat:
            Path(heartbeat).write_text(str(time.monotonic()))
        time.sleep(0.005)


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def pretend_to_compile():
    for watcher in compile_watchers:
        watcher(True)
    endless()
