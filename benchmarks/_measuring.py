"""Wall time, CPU time and peak memory of a process together with its workers. It needs Linux."""

import os
import resource
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"
SAMPLE_SECONDS = 0.1
MEMORY_CAP = 2 * 10**9


@dataclass
class Usage:
    wall: float = 0.0
    cpu: float = 0.0
    megabytes: float = 0.0

    def __str__(self) -> str:
        return f"{seconds(self.wall)} / {seconds(self.cpu)} / {self.megabytes:.0f}"


def seconds(value: float) -> str:
    return f"{value:.{2 if value < 1 else 1 if value < 10 else 0}f}"


def _totals(root: psutil.Process) -> tuple[float, float]:
    cpu = memory = 0.0
    for process in [root, *root.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            cpu += sum(process.cpu_times()[:4])
            memory += process.memory_info().rss / 1e6
    return cpu, memory


@contextmanager
def watching(root: psutil.Process | None = None) -> Iterator[Usage]:
    """What `root`, or this process, uses during the block. Memory is the sum of resident sizes."""
    root, usage, done = root or psutil.Process(), Usage(), threading.Event()

    def sample() -> None:
        while not done.wait(SAMPLE_SECONDS):
            usage.megabytes = max(usage.megabytes, _totals(root)[1])

    sampler = threading.Thread(target=sample)
    sampler.start()
    cpu, started = _totals(root)[0], time.perf_counter()
    try:
        yield usage
    finally:
        usage.wall = time.perf_counter() - started
        done.set()
        sampler.join()
    end_cpu, memory = _totals(root)
    usage.cpu, usage.megabytes = end_cpu - cpu, max(usage.megabytes, memory)


def run_command(
    *words: object, memory_cap: int | None = None, most_seconds: int = 0
) -> tuple[Usage, int, str]:
    """`bfexplorer WORDS`: what it used, its exit code, and the last line of its stderr."""

    def limit() -> None:
        signal.alarm(most_seconds)  # which ends the process; 0 is never
        if memory_cap:
            resource.setrlimit(resource.RLIMIT_AS, (memory_cap, memory_cap))

    process = psutil.Popen(
        [sys.executable, "-m", "bfexplorer", *map(str, words)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=limit,
    )
    with watching(process) as usage:
        lines = process.stderr.read().splitlines()
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)  # not yet reaped, so its times can be read
    return usage, process.wait(), "".join(lines[-1:])


def print_row(*cells: object, header: bool = False) -> None:
    """A line of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)
    if header:
        print("|---" * len(cells) + "|")
