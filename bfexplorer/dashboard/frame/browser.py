"""What the present visitor's browser is doing."""

import time
from typing import Any

import panel as pn

ABSENT_SECONDS = 6.0  # without a connection; a reload takes less, and so finds its work still running


def _session_context() -> Any:
    return pn.state.curdoc and pn.state.curdoc.session_context


class Presence:
    """Bokeh destroys a session up to half a minute after its tab closes, which is long to compute on."""

    def __init__(self) -> None:
        self._seen_at: float | None = None

    def gone(self) -> bool:
        session = getattr(_session_context(), "session", None)
        if session and session.connection_count:
            self._seen_at = time.monotonic()
        return self._seen_at is not None and time.monotonic() - self._seen_at > ABSENT_SECONDS
