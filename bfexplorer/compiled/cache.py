"""The disk cache of compiled kernels. It only saves time, so nothing wrong with it may stop the work."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, NullCache


class _ForgivingCache(FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # a damaged pickle can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except Exception:  # a full disk, or a damaged index that could not be emptied
            _warn_unsaved()


class _NoCache(NullCache):
    def save_overload(self, signature: Any, compiled: Any) -> None:
        _warn_unsaved()


def cache_in(folder: Path, function: Callable[..., Any]) -> Any:
    """Numba's cache for a function, in this folder or else nowhere."""
    usual_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        found = _ForgivingCache(function)
    except RuntimeError:  # no folder can be written
        return _NoCache()
    finally:
        numba.config.CACHE_DIR = usual_folder
    # Numba falls back on folders of its own, where an upgrade could leave stale code.
    return found if Path(found.cache_path).is_relative_to(folder) else _NoCache()


@cache
def _warn_unsaved() -> None:
    logging.getLogger(__name__).warning(
        "The compiled kernels could not be saved, so every run will compile them. "
        "Set NUMBA_CACHE_DIR to a folder that can be written."
    )
