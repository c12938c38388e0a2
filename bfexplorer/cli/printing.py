"""Printing to a reader, such as `head`, that may leave before the end."""

import os
import sys
from contextlib import suppress


def show(text: object) -> None:
    """Print a result. If nobody reads it, the command goes on to save its files."""
    with suppress(BrokenPipeError):
        print(text, flush=True)


def drop_unread() -> None:
    """Python would try once more at exit to print what no reader took, and report that as an error."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
