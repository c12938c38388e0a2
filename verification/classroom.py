"""Use one server as a class would, on loopback: many visitors, closed tabs, leaks and a crashed worker.

    python verification/classroom.py [--visitors 30] [--visits 200] [--drags 200]

Visitors speak Bokeh's websocket protocol themselves, since thirty browsers would take the server's cores.
"""

import argparse
import asyncio
import json
import re
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from statistics import median
from urllib.parse import urlencode
from uuid import uuid4

import numpy as np
from tornado.httpclient import AsyncHTTPClient, HTTPRequest
from tornado.websocket import websocket_connect

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from browser_support import ROOT, serving

PATIENCE = 90  # seconds
STARVED = 60  # seconds without a point
MEDIAN_WAIT = 10  # seconds to a first point, as docs/dashboard.md promises
SESSION_SECONDS = 35  # by default, the longest that the server keeps a session without a connection
# For the check of leaks, so that it need not wait as long for closed sessions to go.
BRIEF_SESSIONS = ("--unused-session-lifetime", 4000, "--check-unused-sessions", 1000)
COLLECTED_SECONDS = 14  # by then those sessions are gone, and Panel has collected their garbage
MEMORY_ALLOWANCE = 1.1
THREAD_ALLOWANCE = 2


class Student:
    """A tab on the Simulate page. `heights` holds the tree height of each point sent to it."""

    def __init__(self, server):
        self.url, self.heights, self.text, self.slider = server.url, [], "", None

    async def arrive(self, **query):
        page = await AsyncHTTPClient().fetch(f"{self.url}?{urlencode(query)}", request_timeout=PATIENCE)
        token = re.search(r'"token":\s*"([^"]+)"', page.body.decode())[1]
        request = HTTPRequest(
            f"ws{self.url[4:].rstrip('/')}/ws", connect_timeout=PATIENCE, request_timeout=PATIENCE
        )
        self.socket = await websocket_connect(request, subprotocols=["bokeh", token])
        await self._receive()
        await self._send("PULL-DOC-REQ", {})
        while "doc" not in (await self._receive())[0]:
            pass
        ready = {"type": "event", "name": "document_ready", "values": {"type": "map"}}
        await self._patch(kind="MessageSent", msg_type="bokeh_event", msg_data=ready)
        self._listening = asyncio.create_task(self._listen())
        return self

    async def drag(self, log_ratio):
        await seconds_until(self.has_controls)
        await self._patch(
            kind="ModelChanged", model={"id": self.slider}, attr="value_throttled", new=log_ratio
        )

    def has_controls(self):
        return self.slider is not None

    def leave(self):
        self._listening.cancel()
        self.socket.close()

    async def _patch(self, **event):
        await self._send("PATCH-DOC", {"events": [event]})

    async def _send(self, kind, content):
        for part in ({"msgid": uuid4().hex, "msgtype": kind}, {}, content):
            await self.socket.write_message(json.dumps(part))

    async def _receive(self):
        header, _, content = [json.loads(await self.socket.read_message()) for _ in range(3)]
        buffers = {}
        for _ in range(header.get("num_buffers", 0)):
            name = json.loads(await self.socket.read_message())["id"]
            buffers[name] = await self.socket.read_message()
        return content, buffers

    async def _listen(self):
        while True:
            content, buffers = await self._receive()
            self.slider = self.slider or next(slider_ids(content), None)
            for event in content.get("events", []):
                if event["kind"] in ("ColumnsStreamed", "ColumnDataChanged"):
                    if (column := dict(event["data"]["entries"]).get("height")) and column["shape"] != [0]:
                        self.heights += np.frombuffer(buffers[column["array"]["data"]["id"]]).tolist()
                elif event.get("attr") == "text":
                    self.text += event["new"]


def slider_ids(part):
    if isinstance(part, dict) and "slider-theta_ratio" in part.get("attributes", {}).get("css_classes", []):
        yield part["id"]
    elif isinstance(part, dict | list):
        for child in part.values() if isinstance(part, dict) else part:
            yield from slider_ids(child)


async def seconds_until(condition):
    started = time.monotonic()
    while not condition():
        if time.monotonic() - started > PATIENCE:
            return float("inf")
        await asyncio.sleep(0.02)
    return time.monotonic() - started


async def footprint(server):
    """The megabytes and threads of the server and of its workers, once closed sessions are gone."""
    await asyncio.sleep(COLLECTED_SECONDS)
    groups = {"server": [server.process], "workers": server.process.children()}
    return {
        name: (sum(each.memory_info().rss for each in group) / 1e6, sum(each.num_threads() for each in group))
        for name, group in groups.items()
    }


async def wear(server, visits, drags):
    async def visit():
        for seed in range(visits):
            student = await Student(server).arrive(seed=seed, replicates=2)
            assert await seconds_until(student.has_controls) < PATIENCE, "a visit got no page"
            student.leave()

    async def drag():
        student = await Student(server).arrive(genes=2)
        for number in range(drags):
            await student.drag(-1 + number % 10 / 10)
            await asyncio.sleep(0.25)
        student.heights.clear()
        assert await seconds_until(lambda: student.heights) < PATIENCE, "no point arrived after the drags"
        assert "theta_ratio=" in student.text or not drags, "the drags changed no setting"
        student.leave()

    await asyncio.gather(visit(), drag())


async def check_leaks(server, visits, drags):
    await wear(server, 40, 10)  # until libraries have loaded, and sessions end as fast as they begin
    before = await footprint(server)
    await wear(server, visits, drags)
    for name, (memory, threads) in (await footprint(server)).items():
        memory_before, threads_before = before[name]
        yield (
            f"After {visits} visits and {drags} drags: {name}",
            f"{memory_before:.0f} to {memory:.0f} MB, {threads_before} to {threads} threads",
            memory <= MEMORY_ALLOWANCE * memory_before and threads <= threads_before + THREAD_ALLOWANCE,
        )


async def check_class(server, visitors):
    teacher = await Student(server).arrive()  # waits for the kernels, if they have to compile
    await seconds_until(lambda: teacher.heights)
    await asyncio.sleep(10)  # the server loads its other pages

    async def attend(**query):
        started, used = time.monotonic(), server.own_seconds()
        student = await Student(server).arrive(**query)
        await seconds_until(lambda: student.heights)
        return student, time.monotonic() - started, server.own_seconds() - used

    students, waits, costs = zip(*await asyncio.gather(*(attend() for _ in range(visitors))), strict=True)
    yield (
        f"{visitors} visitors open the same link at once",
        f"first point after {median(waits):.1f} s (median, with {median(costs):.1f} s of the server's CPU), "
        f"{max(waits):.1f} s (slowest)",
        median(waits) < MEDIAN_WAIT and max(waits) < STARVED,
    )
    for student in (teacher, *students):
        student.leave()
    await asyncio.to_thread(server.workers_idle, SESSION_SECONDS)

    greedy = await Student(server).arrive(taxa=8, genes=1000, sites=2500, replicates=20_000)
    heights = [round(0.02 + number / 1000, 3) for number in range(visitors)]  # each one's signature
    arrivals = (attend(height=height, height_sd=0) for height in heights)
    students, waits, _ = zip(*await asyncio.gather(*arrivals), strict=True)
    yield (
        f"{visitors} visitors with their own settings arrive at once, beside one huge request",
        f"first new point after {median(waits):.1f} s (median), {max(waits):.1f} s (slowest)",
        max(waits) < STARVED,
    )
    assert "Simulating" in greedy.text, "the huge request is not running"
    counts = [len(student.heights) for student in students]
    seconds = await seconds_until(
        lambda: all(len(s.heights) > n for s, n in zip(students, counts, strict=True))
    )
    yield "All keep getting points", f"each had another within {seconds:.1f} s", seconds < STARVED
    strays = sum(seen != own for s, own in zip(students, heights, strict=True) for seen in s.heights)
    total = sum(len(student.heights) for student in students)
    yield "None sees another's data", f"{strays} strays among {total} points", total > 0 and strays == 0

    for student in (greedy, *students):
        student.leave()
    started = time.monotonic()
    idle = await asyncio.to_thread(server.workers_idle, SESSION_SECONDS)
    yield "Closed tabs free their work", f"workers idle after {time.monotonic() - started:.1f} s", idle


async def check_crash(server):
    student = await Student(server).arrive(seed=1)
    await seconds_until(lambda: student.heights)
    max(server.process.children(), key=lambda child: child.cpu_times().user).kill()
    told = await seconds_until(lambda: "crashed" in student.text)
    count = len(student.heights)
    resumed = await seconds_until(lambda: len(student.heights) > count + 5)
    student.leave()
    yield "A crashed worker is reported", f"after {told:.1f} s", told < PATIENCE
    yield "The server goes on", f"five more points in {resumed:.1f} s", resumed < PATIENCE


async def run_checks(arguments):
    AsyncHTTPClient.configure(None, max_clients=arguments.visitors + 1)
    start = partial(serving, ROOT / "app.py", "--log-level", "error", stdout=subprocess.DEVNULL)
    print("| Check | Found | Holds |\n|---|---|---|")
    with start() as server:
        failures = await report(check_class(server, arguments.visitors)) + await report(check_crash(server))
    if arguments.visits or arguments.drags:
        with start(*BRIEF_SESSIONS) as server:
            failures += await report(check_leaks(server, arguments.visits, arguments.drags))
    return failures


async def report(checks):
    failures = 0
    async for name, found, holds in checks:
        print(f"| {name} | {found} | {'yes' if holds else 'NO'} |", flush=True)
        failures += not holds
    return failures


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--visitors", type=int, default=30)
    parser.add_argument("--visits", type=int, default=200)
    parser.add_argument("--drags", type=int, default=200)
    return 1 if asyncio.run(run_checks(parser.parse_args())) else 0


if __name__ == "__main__":
    sys.exit(main())
