"""Numba compilation with a disk cache that cannot go stale."""

import hashlib
import logging
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import event

from bfexplorer.compiled.cache import cache_in
from bfexplorer.progress import COMPILING, compile_watchers

Function = TypeVar("Function", bound=Callable[..., Any])

_CACHE_ROOT = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("bfexplorer"))
_SOURCE_ROOT = Path(__file__).parents[2]
_OWN_IMPORT = re.compile(rb"^from (bfexplorer[\w.]+) import", re.MULTILINE)


class _Announcer(event.Listener):
    """Compiling has no checkpoints, so without a word it would look like a hang."""

    def __init__(self) -> None:
        self._depth, self._announced = 0, False

    def on_start(self, happening: event.Event) -> None:
        self._step(happening, 1)

    def on_end(self, happening: event.Event) -> None:
        self._step(happening, -1)

    def _step(self, happening: event.Event, change: int) -> None:
        if not happening.data["dispatcher"].py_func.__module__.startswith("bfexplorer."):
            return
        if not self._announced:
            self._announced = True
            logging.getLogger(__name__).warning(COMPILING)
        self._depth += change
        for watcher in compile_watchers if self._depth == (change > 0) else ():
            watcher(change > 0)


event.register("numba:compile", _Announcer())


@cache
def _fingerprint(module: str) -> str:
    """A digest of a module's source and of every module of ours that it imports from."""
    source = _SOURCE_ROOT.joinpath(*module.split(".")).with_suffix(".py").read_bytes()
    imported = "".join(_fingerprint(name.decode()) for name in _OWN_IMPORT.findall(source))
    return hashlib.sha256(source + imported.encode()).hexdigest()[:16]


def kernel(function: Function) -> Function:
    """Compile on first call, release the GIL, and keep the machine code in the user's cache folder.

    Numba notices changes only in a function's own file, so the folder is named after everything the
    function could call. Import other kernels as `from bfexplorer.package.module import name`.
    """
    compiled = numba.njit(nogil=True, error_model="numpy", fastmath={"contract"})(function)
    compiled._cache = cache_in(
        _CACHE_ROOT / _fingerprint(function.__module__), function
    )  # as cache=True does
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """A small helper that only kernels call: it needs no Python wrapper, and LLVM inlines it."""
    compiler = numba.njit(
        error_model="numpy",
        fastmath={"contract"},
        forceinline=True,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
    )
    return cast(Function, compiler(function))
