"""A real server on loopback and a real Chromium, for tests and benchmarks."""

import os
import re
import shutil
import socket
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

import psutil
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[1]
HOST = "127.0.0.1"
PATIENCE_MS = 1000 * int(os.environ.get("BROWSER_PATIENCE", 90))  # seconds: enough for kernels to compile

_FLAGS = ["--disable-gpu", f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {HOST}"]  # reach nothing else

# The Simulate page's plotted points, as [replicate, x, y].
POINTS = """(window.Bokeh?.documents ?? []).flatMap(each => [...each.all_models])
    .filter(model => model.data?.theta_ratio)
    .flatMap(({data}) => Array.from(data.replicate, (n, at) => [n, data.count[at], data.dissonance[at]]))"""

# Timed inside the browser: from a click to the first frame after the server's answer.
_ROUND_TRIP = """async button => {
    const model = [...Bokeh.documents[0].all_models].find(each => /(as|Hide) Python/.test(each.label))
    const started = performance.now()
    const answered = new Promise(resolve => model.properties.label.change.connect(resolve))
    button.click()
    await answered
    await new Promise(requestAnimationFrame)
    return (performance.now() - started) / 1000
}"""

# The same again and again. A click that is due while the browser is busy has to wait, and that counts.
_KEEP_CLICKING = f"""button => {{
    const times = window.answerTimes = [], pause = 100
    void (async () => {{
        while (true) {{
            const due = performance.now() + pause
            await new Promise(resolve => setTimeout(resolve, pause))
            await ({_ROUND_TRIP})(button)
            times.push((performance.now() - due) / 1000)
        }}
    }})()
}}"""

expect.set_options(timeout=PATIENCE_MS)


class Server:
    def __init__(self, url, kept, launch):
        self.url, self.kept, self._launch = url, kept, launch

    def start(self):
        self.process = self._launch()
        while self.process.poll() is None:
            with suppress(OSError), socket.create_connection((HOST, urlsplit(self.url).port)):
                return
            time.sleep(0.05)
        raise AssertionError("the server did not start")

    def kill(self):
        with suppress(psutil.NoSuchProcess):
            self.process.kill()
        self.process.wait()

    def own_seconds(self):
        """The CPU time that the server has used, without its workers."""
        return sum(self.process.cpu_times()[:2])

    def worker_seconds(self):
        """The CPU time that the server's workers have used."""
        return sum(sum(child.cpu_times()[:2]) for child in self.process.children(recursive=True))

    def workers_idle(self, within=14.0):
        """Whether the workers come to rest within so many seconds."""
        deadline = time.monotonic() + within
        while time.monotonic() < deadline:
            before = self.worker_seconds()
            time.sleep(0.5)
            if self.worker_seconds() - before < 0.015:
                return True
        return False


def free_port():
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running(command, port, path="", env=None, **options):
    """Start a server that keeps its visitors' files in a folder of its own, and end it afterwards."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as kept:
        environment = {**(env or os.environ), "BFEXPLORER_KEEP_IN": kept}
        launch = partial(psutil.Popen, [sys.executable, *map(str, command)], env=environment, **options)
        server = Server(f"http://{HOST}:{port}/{path}", Path(kept), launch)
        try:
            server.start()
            yield server
        finally:
            server.kill()


def serving(app=ROOT / "app.py", *flags, panel=("-m", "panel"), **options):
    """`panel serve app.py`, on loopback."""
    port = free_port()
    where = ["--port", port, "--address", HOST, "--allow-websocket-origin", f"{HOST}:{port}"]
    return running([*panel, "serve", app, *where, *flags], port, Path(app).stem, **options)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_FLAGS)
        yield browser
        browser.close()


class Visitor:
    """One person's browser tab, at 1280 x 720. `faults` collects script errors and outside requests."""

    def __init__(self, browser, server, **options):
        self.server = server
        self.context = browser.new_context(**{"viewport": {"width": 1280, "height": 720}, **options})
        self.context.set_default_timeout(PATIENCE_MS)
        self.page = self.context.new_page()
        self.faults = []
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on("request", self._check)

    def open(self, **query):
        self.page.goto(f"{self.server.url}?{urlencode(query)}")
        return self.drawn()

    def go_to(self, label):
        """Open a page from the menu."""
        with self.page.expect_navigation():
            self.page.get_by_role("link", name=label).click()
        return self.drawn()

    def reload(self):
        self.page.reload()
        return self.drawn()

    def query(self):
        """The settings in the address."""
        return dict(parse_qsl(self.page.evaluate("location.search")[1:]))

    def code(self):
        self.press("Copy as Python")
        expect(self.page.locator("textarea")).to_be_visible()
        return self.page.locator("textarea").input_value()

    def upload(self, files):
        content = [
            {"name": name, "mimeType": "text/plain", "buffer": text.encode()} for name, text in files.items()
        ]
        self.page.locator(".upload input[type=file]").set_input_files(content)

    def drawn(self):
        self.page.locator("h1").wait_for()
        return self.page

    def box(self, label):
        """The input or menu with this label."""
        return self.page.locator(".bk-input-group", has=self.page.get_by_text(label, exact=True)).locator(
            "input, select"
        )

    def enter(self, label, value):
        self.box(label).fill(str(value))
        self.box(label).press("Enter")

    def press(self, label):
        self.page.get_by_role("button", name=label).click()

    def control_seconds(self):
        """How long a button takes to get its answer from the server."""
        return self._code_button().evaluate(_ROUND_TRIP)

    def keep_clicking(self):
        """Time that button until the page closes. Returns a function that gives the times so far."""
        self._code_button().evaluate(_KEEP_CLICKING)
        return lambda: self.page.wait_for_function("answerTimes.length && answerTimes").json_value()

    def _code_button(self):
        return self.page.get_by_role("button", name=re.compile("Copy as Python|Hide Python"))

    def download(self, place, label):
        """The bytes behind a download button, in a place such as ".figure-NAME" or ".table-NAME"."""
        with self.page.expect_download() as pending:
            self.page.locator(place).get_by_text(label, exact=True).click()
        return Path(pending.value.path()).read_bytes()

    def click_data(self, place, x, y):
        """Click the plot inside `place` at these data coordinates."""
        self.page.mouse.click(*self.data_point(place, x, y))

    def data_point(self, place, x, y):
        plot = self.page.locator(f"{place} .bk-Figure").first
        plot.scroll_into_view_if_needed()
        left, top = plot.evaluate(
            """(element, [x, y]) => {
                const {frame} = [...Bokeh.index.all_views()].find(view => view.el === element)
                return [frame.x_scale.compute(x), frame.y_scale.compute(y)]
            }""",
            [x, y],
        )
        corner = plot.bounding_box()
        return corner["x"] + left, corner["y"] + top

    def points(self, at_least=0):
        """The Simulate page's points, once there are so many."""
        self.page.wait_for_function(f"{POINTS}.length >= {at_least}", polling=50)
        return sorted(self.page.evaluate(POINTS))

    def move_slider(self, setting, share):
        """Click this far along a setting's slider."""
        track = self.page.locator(f".slider-{setting} .noUi-base")
        track.click(position={"x": share * track.bounding_box()["width"], "y": 2}, force=True)

    def upload_study(self, content):
        if not self.page.locator(".study-file").count():
            self.press("Save or open")
        chooser = self.page.locator(".study-file input[type=file]")
        chooser.set_input_files(
            {"name": "study.sqlite", "mimeType": "application/x-sqlite3", "buffer": content}
        )

    def close(self):
        self.context.close()

    def _check(self, request):
        if urlsplit(request.url).hostname not in (HOST, None):
            self.faults.append(f"requested {request.url}")
