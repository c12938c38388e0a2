import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from browser_support import HOST, Visitor, chromium, serving


@pytest.fixture(scope="session")
def public_files(tmp_path_factory):
    """A folder, and the address at which it stands in for the site that has the public examples."""
    folder = tmp_path_factory.mktemp("public")
    with ThreadingHTTPServer((HOST, 0), partial(SimpleHTTPRequestHandler, directory=folder)) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        yield folder, f"http://{HOST}:{site.server_port}"
        site.shutdown()


@pytest.fixture(scope="session")
def server(public_files):
    """One server for all tests, so each uses settings of its own where it needs work to be new."""
    with serving(
        panel=[Path(__file__).with_name("panel_with_local_examples.py"), public_files[1]]
    ) as started:
        yield started


# Playwright occupies the thread's event loop, so it must end before other modules call asyncio.run.
@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on the PATH")
    with chromium() as launched:
        yield launched


@pytest.fixture
def visitor(browser, server):
    """A fresh tab. The test fails if the page throws an error or makes a request to the internet."""
    tab = Visitor(browser, server)
    yield tab
    tab.close()
    assert not tab.faults
