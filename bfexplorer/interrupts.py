"""Ctrl-C that always stops the work.

Python raises KeyboardInterrupt wherever it happens to be. Inside a callback from C, as when Numba loads a
kernel, it is printed and dropped. Elsewhere a library may turn it into a SystemError or an ImportError.
"""

import _thread
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_RETRY_SECONDS = 0.05


@contextmanager
def interruptible() -> Iterator[None]:
    """After Ctrl-C the enclosed work ends in KeyboardInterrupt, whatever became of the first one."""
    usual_handler, usual_hook = signal.getsignal(signal.SIGINT), sys.unraisablehook
    if threading.current_thread() is not threading.main_thread() or not callable(usual_handler):
        yield
        return
    pressed = False
    retry = None

    def handler(number: int, frame: Any) -> None:
        nonlocal pressed
        try:
            usual_handler(number, frame)
        except KeyboardInterrupt:
            pressed = True
            raise

    def hook(dropped: Any) -> None:
        nonlocal retry
        if isinstance(dropped.exc_value, KeyboardInterrupt):
            retry = threading.Timer(_RETRY_SECONDS, _thread.interrupt_main)
            retry.start()
        elif not pressed:  # objects that were half made complain as they go
            usual_hook(dropped)

    signal.signal(signal.SIGINT, handler)
    sys.unraisablehook = hook
    try:
        yield
    except Exception:
        if not pressed:
            raise
    finally:
        if retry:
            retry.cancel()
        signal.signal(signal.SIGINT, usual_handler)
        sys.unraisablehook = usual_hook
    if pressed:
        raise KeyboardInterrupt
