"""Finished work, kept under a digest of all that decided it: one SQLite file, or memory.

docs/genes.md describes the format. Every later release must read version 1.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from bfexplorer.errors import InputError
from bfexplorer.execution.plan import Folder

FORMAT_VERSION = 1
FILE_NAME = "fits.sqlite"

_TABLE = "CREATE TABLE shelf (key TEXT PRIMARY KEY, name TEXT, package_version TEXT, value TEXT, error TEXT)"


class Entry(NamedTuple):
    """A piece of work's JSON `value`, or the `error` that says why it has none. `name` is for people."""

    key: str
    name: str
    value: Any = None
    error: str | None = None


def shelf_file(folder: Folder) -> Path:
    path = Path(folder).expanduser()
    return path if path.is_file() else path / FILE_NAME


class Shelf:
    """Several processes may use one folder at once. Without a folder, nothing outlasts this object."""

    def __init__(self, folder: Folder | None = None) -> None:
        self.path = None if folder is None else shelf_file(folder)
        self._version = version("bfexplorer")
        if self.path:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._explained():
            self._connection = sqlite3.connect(self.path or ":memory:", timeout=60, check_same_thread=False)
            if not self._schema():
                with self._connection:
                    self._connection.execute("BEGIN IMMEDIATE")
                    if not self._schema():
                        self._connection.execute(_TABLE)
                        self._connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            (found,) = self._connection.execute("PRAGMA user_version").fetchone()
            if found > FORMAT_VERSION:
                raise InputError(f"{self.path} is in format {found}. Upgrade bfexplorer to open it.")
            # A view or a trigger would let a small file demand any amount of work.
            if self._schema() != [_TABLE]:
                raise ValueError("it has other tables")

    def find(self, key: str) -> Entry | None:
        """The entry with this key; or one whose key goes on from it, as that of fuller work does."""
        query = "SELECT * FROM shelf WHERE key >= ? AND key < ? ORDER BY value IS NULL, key LIMIT 1"
        with self._explained():
            for found, name, _, value, error in self._connection.execute(query, (key, key + "~")):
                return Entry(found, name, value and json.loads(value), error)
        return None

    def add(self, entries: Iterable[Entry]) -> None:
        """Commit all of these or none."""
        rows = [
            (key, name, self._version, None if error else json.dumps(value), error)
            for key, name, value, error in entries
        ]
        with self._explained(), self._connection:
            self._connection.executemany("INSERT OR REPLACE INTO shelf VALUES (?, ?, ?, ?, ?)", rows)

    def forget_failures(self) -> None:
        """Give work that failed another try."""
        with self._explained(), self._connection:
            if self._connection.execute("SELECT 1 FROM shelf WHERE value IS NULL").fetchone():
                self._connection.execute("DELETE FROM shelf WHERE value IS NULL")

    def close(self) -> None:
        self._connection.close()

    def _schema(self) -> list[str]:
        return [sql for (sql,) in self._connection.execute("SELECT sql FROM sqlite_master") if sql]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except sqlite3.OperationalError as error:
            raise OSError(
                f"Could not use {self.path}: {error}. What was saved before is safe. "
                "Put that right, then run the same command again to resume."
            ) from error
        except (sqlite3.Error, ValueError, TypeError, RecursionError) as error:
            raise InputError(f"{self.path} is not a file of gene fits, or is damaged: {error}.") from None
