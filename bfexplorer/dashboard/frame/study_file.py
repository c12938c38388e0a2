"""The file that `--out` writes, with one more table for what a page shows beside the replicates.

Workers import this module, so it must not import Panel.
"""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bfexplorer.errors import InputError
from bfexplorer.execution.plan import Outcome, Plan
from bfexplorer.execution.store import FILE_NAME, StoredStudy, from_bytes, to_bytes

_TABLE = "CREATE TABLE page (extras TEXT)"


def write_study(plan: Plan, outcomes: Sequence[Outcome], extras: dict[str, Any]) -> bytes:
    content = to_bytes(plan, outcomes)
    if not extras:
        return content
    with _opened(content) as (connection, path):
        connection.execute(_TABLE)
        connection.execute("INSERT INTO page VALUES (?)", [json.dumps(extras)])
        return path.read_bytes()


def read_study(content: bytes) -> tuple[StoredStudy, dict[str, Any]]:
    stored = from_bytes(content)
    with _opened(content) as (connection, _):
        try:
            if not connection.execute("SELECT 1 FROM sqlite_master WHERE sql = ?", [_TABLE]).fetchone():
                return stored, {}
            return stored, dict(json.loads(connection.execute("SELECT extras FROM page").fetchone()[0]))
        except (sqlite3.Error, ValueError, TypeError, RecursionError) as error:
            raise InputError(f"This study's page table is damaged: {error}.") from None


@contextmanager
def _opened(content: bytes) -> Iterator[tuple[sqlite3.Connection, Path]]:
    with TemporaryDirectory() as folder:
        path = Path(folder, FILE_NAME)
        path.write_bytes(content)
        with closing(sqlite3.connect(path, isolation_level=None)) as connection:
            yield connection, path
