import shutil

import pytest
from browser_support import Visitor, chromium, serving


@pytest.fixture(scope="session")
def server():
    with serving() as started:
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
