"""What the server keeps for one browser: its uploads, its finished work, and each page's last settings.

A locker is a folder with a subfolder for each entry. The server names and writes every file in it, and an
upload is only ever bytes inside one, so nothing that a visitor made is unpickled.
"""

import hashlib
import json
import os
import pickle
import shutil
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass
from enum import Enum
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import platformdirs

from bfexplorer.errors import InputError

_GIVEN = "given-"  # entries that cannot be computed again, which are the last to make room
_EVERYONE = "everyone"
_SMALLEST_FILE = 4096  # what a disk spends on any file


def digest(*values: Any) -> str:
    """A name for these values that is the same in every process, as a hash of their pickle is not."""
    return hashlib.sha256(json.dumps(values, default=_plain).encode()).hexdigest()[:20]


def _plain(value: Any) -> Any:
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    if isinstance(value, np.ndarray | np.generic):
        return value.shape, str(value.dtype), value.tobytes()
    if is_dataclass(value) and not isinstance(value, type):
        return type(value).__name__, [getattr(value, field.name) for field in fields(value)]
    if hasattr(value, "__qualname__"):
        return value.__qualname__, getattr(value, "__self__", None)
    if isinstance(value, Path | Enum):
        return str(value)
    raise TypeError(f"A {type(value).__name__} has no lasting name.")


@cache
def _release() -> str:
    """Results are named after the code that computed them, so that an upgrade shows none of the old."""
    return digest([path.read_bytes() for path in sorted(Path(__file__).parents[2].rglob("*.py"))])


@dataclass(frozen=True)
class Log:
    """Values in a file that only grows, so that a killed server loses at most the one being written."""

    path: Path

    def read(self) -> list[Any]:
        values: list[Any] = []
        with suppress(FileNotFoundError), self.path.open("r+b") as file:
            os.utime(self.path)
            end = 0
            with suppress(Exception):  # the end, a value cut short, or a class that an upgrade changed
                while True:
                    values.append(pickle.load(file))
                    end = file.tell()
            file.truncate(end)
        return values

    def append(self, values: Iterable[Any]) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab") as file:
            file.write(b"".join(map(pickle.dumps, values)))


class Locker:
    """One browser's entries. Without a folder, as in a notebook, they last as long as this object.

    Attributes:
        shared: For work that depends on a page's address alone, and so is the same for every visitor.
    """

    def __init__(self, root: Path | None = None, lockers: "Lockers | None" = None) -> None:
        if root is None:
            self._temporary = TemporaryDirectory(prefix="bfexplorer-", ignore_cleanup_errors=True)
            root = Path(self._temporary.name)
        self.root, self.lockers = root, lockers
        self.shared = Locker(lockers.root / _EVERYONE) if lockers else self

    def folder(self, *subject: Any) -> Path:
        """The folder for work on this subject: any dataclasses, arrays, functions and JSON values."""
        folder = self.root / digest(_release(), subject)
        with suppress(FileNotFoundError):
            os.utime(folder)
        return folder

    def log(self, *subject: Any) -> Log:
        return Log(self.folder(*subject) / "log")

    def put(self, value: Any) -> str:
        """Keep something that a visitor gave, and return its name. The name opens nothing for others."""
        name = digest(value)
        if self.get(name) is None:
            log = self._given(name)
            log.append([value])
            if self.lockers:
                self.lockers.tidy()
                if not log.path.exists():
                    raise InputError(
                        f"There is no room for that. This server keeps {self.lockers.megabytes:,g} MB for "
                        "all its visitors together."
                    )
        return name

    def get(self, name: str) -> Any:
        """What `put` kept under this name, or None."""
        return next(iter(self._given(name).read()), None)

    def remember(self, page: str, query: str) -> None:
        path = self._given(page).path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_name("query").write_text(query, "ascii")

    def remembered(self, page: str) -> str:
        with suppress(FileNotFoundError):
            return self._given(page).path.with_name("query").read_text("ascii")
        return ""

    def empty(self) -> None:
        shutil.rmtree(self.root, ignore_errors=True)

    def _given(self, name: str) -> Log:
        return Log(self.root / f"{_GIVEN}{digest(name)}" / "log")  # hashed, as names come from addresses


@dataclass(frozen=True)
class Lockers:
    """Every browser's locker, and the limits on them all."""

    root: Path
    days: float = 7
    megabytes: float = 2000

    @classmethod
    def from_environment(cls) -> "Lockers":
        root = os.environ.get("BFEXPLORER_KEEP_IN") or platformdirs.user_cache_path("bfexplorer")
        lockers = cls(
            Path(root).expanduser() / "bfexplorer-visitors",
            _limit("BFEXPLORER_KEEP_DAYS", cls.days),
            _limit("BFEXPLORER_KEEP_MB", cls.megabytes),
        )
        lockers.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        return lockers

    def of(self, secret: str) -> Locker:
        """The locker of the browser whose cookie holds this secret."""
        return Locker(self.root / digest(secret), self)

    def tidy(self, now: Callable[[], float] = time.time) -> None:
        """Delete what has expired. If too much remains, whoever holds most loses their oldest."""
        held: dict[Path, list[tuple[bool, float, int, Path]]] = {}
        for entry in self.root.glob("*/*"):
            with suppress(FileNotFoundError):  # a visitor may be deleting it
                files = [path.stat() for path in (entry, *entry.rglob("*"))]
                used = max(file.st_mtime for file in files)
                if now() - used > self.days * 86_400:
                    shutil.rmtree(entry, ignore_errors=True)
                else:
                    size = sum(max(file.st_size, _SMALLEST_FILE) for file in files)
                    held.setdefault(entry.parent, []).append(
                        (entry.name.startswith(_GIVEN), used, size, entry)
                    )
        sizes = {owner: sum(entry[2] for entry in entries) for owner, entries in held.items()}
        while sum(sizes.values()) > self.megabytes * 1e6:
            owner = max(sizes, key=sizes.__getitem__)
            held[owner].remove(oldest := min(held[owner]))
            sizes[owner] -= oldest[2]
            shutil.rmtree(oldest[3], ignore_errors=True)
        for owner in self.root.glob("*"):
            with suppress(OSError):
                if now() - owner.stat().st_mtime > 60:  # a newer one may be about to get its first entry
                    owner.rmdir()


def _limit(variable: str, default: float) -> float:
    with suppress(ValueError):
        if (value := float(os.environ.get(variable, default))) > 0:
            return value
    raise InputError(f"{variable} must be a number above 0, not {os.environ[variable]!r}.")
