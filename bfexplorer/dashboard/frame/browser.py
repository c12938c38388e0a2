"""What the present visitor's browser is doing.

An update is safe before the browser connects, and after it has drawn the page. In between it can be lost.
"""

import asyncio
from typing import Any

import panel as pn

POLL_SECONDS = 0.05


def _session_context() -> Any:
    return pn.state.curdoc and pn.state.curdoc.session_context


def connected() -> bool:
    session = getattr(_session_context(), "session", None)
    return bool(session and session.connection_count)


def page_drawn() -> bool:
    """Outside a server there is nothing to wait for."""
    return not _session_context() or pn.state.loaded


async def safe_to_update() -> None:
    """It stays safe only until the next `await`, unless the page has been drawn."""
    while connected() and not page_drawn():
        await asyncio.sleep(POLL_SECONDS)
