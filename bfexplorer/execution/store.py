"""Studies on disk: one SQLite file, to which each replicate is committed as it finishes.

docs/studies.md describes the format. Every later release must read version 1.
"""

import json
import logging
import re
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from bfexplorer.checks import checked_count, checked_seed
from bfexplorer.errors import InputError
from bfexplorer.execution.plan import MAX_REPLICATES, Folder, Outcome, Plan, choose_seed, replicate_seed
from bfexplorer.progress import checkpoint
from bfexplorer.records import from_record, to_record

FORMAT_VERSION = 1
FILE_NAME = "study.sqlite"
MAX_UPLOAD_BYTES = 100_000_000

Settings = TypeVar("Settings")

_TABLES = (
    """CREATE TABLE study (
    format_version INTEGER NOT NULL, package_version TEXT NOT NULL, kind TEXT NOT NULL,
    settings TEXT NOT NULL, seed INTEGER NOT NULL, replicates INTEGER NOT NULL)""",
    """CREATE TABLE replicates (
    replicate INTEGER PRIMARY KEY, seed INTEGER NOT NULL, package_version TEXT NOT NULL,
    value TEXT, error TEXT)""",
)


@dataclass(frozen=True)
class _Header:
    """The one row of the table `study`."""

    format_version: int
    package_version: str
    kind: str
    settings: str
    seed: int
    replicates: int

    def __post_init__(self) -> None:
        checked_seed(self.seed)
        checked_count("A stored study's number of replicates", self.replicates, 1, MAX_REPLICATES)


@dataclass(frozen=True)
class StoredStudy:
    """A study as it was saved. `count` replicates were asked for; `outcomes` are those that finished."""

    kind: str
    settings: dict[str, Any]
    seed: int
    count: int
    outcomes: tuple[Outcome, ...]
    package_version: str

    def expect(self, kind: str) -> None:
        if self.kind != kind:
            raise InputError(f"This file holds a {self.kind[:40]} study, not a {kind} study.")

    def study(self, kind: str, settings: type[Settings]) -> Settings:
        """Its settings as the dataclass that wrote them, if it is a study of this kind."""
        self.expect(kind)
        return from_record(settings, self.settings, "the saved settings")


class Store:
    """An open study that accepts the outcomes of one plan, and of no other."""

    def __init__(self, connection: sqlite3.Connection, plan: Plan, name: str) -> None:
        self._connection, self._name = connection, name
        self._version = version("bfexplorer")
        self.finished: list[Outcome] = []  # failures are left out, and so get another try with their seed
        with self._writing():
            if self._has("study"):
                self._resume(plan)
            else:
                for statement in _TABLES:
                    connection.execute(statement)
                header = (self._version, plan.kind, json.dumps(plan.settings), plan.seed, plan.count)
                connection.execute("INSERT INTO study VALUES (?, ?, ?, ?, ?, ?)", (FORMAT_VERSION, *header))

    def add(self, outcomes: Iterable[Outcome]) -> None:
        """Commit all of these or none. A result, once stored, is never replaced."""
        with self._writing():
            for outcome in outcomes:
                value = None if outcome.value is None else json.dumps(outcome.value)
                self._connection.execute(
                    """INSERT OR REPLACE INTO replicates SELECT ?, ?, ?, ?, ? WHERE NOT EXISTS
                    (SELECT 1 FROM replicates WHERE replicate = ? AND value IS NOT NULL)""",
                    (outcome.index, outcome.seed, self._version, value, outcome.error, outcome.index),
                )
                if outcome.value is not None and not self._has("results"):
                    self._add_view(outcome.value)

    def _resume(self, plan: Plan) -> None:
        with _reading(self._name):
            stored = _read(self._connection)
        settings = to_record(plan.restate(stored.settings)) if stored.kind == plan.kind else {}
        was = {"study": stored.kind, "seed": stored.seed, **_flat(settings)}
        now = {"study": plan.kind, "seed": plan.seed, **_flat(plan.settings)}
        if changed := [key for key in was | now if was.get(key) != now.get(key)]:
            shown = changed[:1] if "study" in changed else changed[:4]
            details = "; ".join(f"{key} was {was.get(key)!s:.80}, now {now.get(key)!s:.80}" for key in shown)
            raise InputError(
                f"{self._name} holds a study with other settings ({details}). It is untouched. "
                "Use its settings to resume it, or another folder for a new study."
            )
        if stored.package_version != self._version:
            logging.getLogger(__name__).warning(
                "This study began under bfexplorer %s. Each replicate records the version that computed it.",
                stored.package_version,
            )
        self._connection.execute("UPDATE study SET replicates = max(replicates, ?)", (plan.count,))
        self.finished = [each for each in stored.outcomes if each.error is None and each.index < plan.count]

    def _add_view(self, example: Mapping[str, Any]) -> None:
        """Give each field of the JSON a column, so that pandas and R need not parse it."""
        columns = "".join(
            f""", json_extract(value, '$.{path}') AS "{path.replace(".", "_")}\""""
            for path in _flat(example)
            if path.replace(".", "_").isidentifier() and path not in ("replicate", "seed", "error")
        )
        self._connection.execute(
            f"CREATE VIEW results AS SELECT replicate, seed{columns}, error FROM replicates"
        )

    def _has(self, name: str) -> bool:
        return bool(self._connection.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [name]).fetchone())

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            with self._connection:
                self._connection.execute("BEGIN IMMEDIATE")
                yield
        except sqlite3.Error as error:
            raise OSError(
                f"Could not save to {self._name}: {error}. What was saved before is safe. "
                "Put that right, then run the same command again to resume."
            ) from error


@contextmanager
def open_store(out: Folder, plan: Plan) -> Iterator[Store]:
    """Begin or resume the study in a folder."""
    path = _file(out)
    stored_seed(out)  # refuses any other kind of file before something is written to it
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(_connect(path)) as connection:
        yield Store(connection, plan, str(path))


def study_seed(seed: int | None, out: Folder | None) -> int:
    """`seed`, checked. Without one: that of the study in `out`, so that it resumes, or else a new one."""
    return choose_seed(stored_seed(out) if seed is None and out is not None else seed)


def stored_seed(out: Folder) -> int | None:
    """The seed of the study in `out`, if one was begun there."""
    path = _file(out)
    if not path.exists():
        return None
    with closing(_connect(path)) as connection, _reading(str(path)):
        empty = not connection.execute("SELECT 1 FROM sqlite_master").fetchone()
        return None if empty else _header(connection).seed


def load(out: Folder) -> StoredStudy:
    """The study in a folder, or in a file downloaded from the dashboard."""
    path = _file(out)
    if not path.is_file():
        raise InputError(f"There is no stored study at {out}.")
    with closing(_connect(path)) as connection, _reading(str(path)):
        return _read(connection)


def to_bytes(plan: Plan, outcomes: Iterable[Outcome]) -> bytes:
    """The file that `--out` would hold."""
    # Through a file, here and below, since SQLite before 3.36 is seldom built to serialize.
    with TemporaryDirectory() as folder:
        with open_store(folder, plan) as store:
            store.add(outcomes)
        return _file(folder).read_bytes()


def from_bytes(data: bytes) -> StoredStudy:
    """Read an upload. Its settings and values are JSON, which the study that uses them must still check."""
    if len(data) > MAX_UPLOAD_BYTES:
        raise InputError(f"A study to upload may be at most {MAX_UPLOAD_BYTES // 10**6} MB.")
    with TemporaryDirectory() as folder:
        _file(folder).write_bytes(data)
        with closing(_connect(_file(folder))) as connection, _reading("This file"):
            return _read(connection)


def _file(out: Folder) -> Path:
    path = Path(out).expanduser()
    return path if path.is_file() else path / FILE_NAME


def _connect(path: Path) -> sqlite3.Connection:
    # Not read-only even to read: after a crash SQLite must roll back the commit that was under way.
    try:
        return sqlite3.connect(path, isolation_level=None, timeout=60)
    except sqlite3.Error as error:
        raise OSError(f"Could not open {path}: {error}.") from error


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (sqlite3.Error, ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{name} is not a bfexplorer study, or is damaged: {error}.") from None


def _header(connection: sqlite3.Connection) -> _Header:
    _require_plain_table(connection, "study")
    cursor = connection.execute("SELECT * FROM study LIMIT 1")
    header = dict(zip([column[0] for column in cursor.description], cursor.fetchone() or (), strict=False))
    if header.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
        raise InputError(
            f"This study is in format {header['format_version']!s:.20}, and this bfexplorer reads format "
            f"{FORMAT_VERSION}. Upgrade bfexplorer to open it."
        )
    return from_record(_Header, header, "this damaged study")


def _read(connection: sqlite3.Connection) -> StoredStudy:
    header = _header(connection)
    _require_plain_table(connection, "replicates")
    outcomes: dict[int, Outcome] = {}
    for index, seed, value, error in connection.execute(
        "SELECT replicate, seed, value, error FROM replicates"
    ):
        checkpoint()
        checked_count("A stored replicate's number", index, 0, header.replicates - 1)
        if index in outcomes or seed != replicate_seed(header.seed, index):
            raise ValueError(f"replicate {index} is repeated, or is from another study")
        if value is None:
            outcomes[index] = Outcome(index, seed, error=str(error))
        else:
            outcomes[index] = Outcome(index, seed, _json_object(value))
    return StoredStudy(
        kind=header.kind,
        settings=_json_object(header.settings),
        seed=header.seed,
        count=header.replicates,
        outcomes=tuple(outcomes[index] for index in sorted(outcomes)),
        package_version=header.package_version,
    )


def _require_plain_table(connection: sqlite3.Connection, name: str) -> None:
    """Views, generated columns and defaults would let a small file demand any amount of work."""
    found = connection.execute("SELECT sql FROM sqlite_master WHERE name = ?", [name]).fetchone()
    plain = found and re.match(rf'CREATE TABLE "?{name}"? ?\(', found[0])
    columns = connection.execute(f"PRAGMA table_xinfo({name})") if plain else ()
    if not plain or any(default is not None or hidden for *_, default, _, hidden in columns):
        raise ValueError(f"it has no plain table called {name}")


def _json_object(text: str) -> dict[str, Any]:
    value = json.loads(
        text,
        parse_int=lambda digits: _modest(int(digits)),
        parse_float=lambda digits: _modest(float(digits)),
        parse_constant=lambda name: _modest(float(name)),
    )
    if not isinstance(value, dict):
        raise ValueError("a record is not a JSON object")
    return value


def _modest(number: float) -> float:
    """No study gives a number that NumPy's integers, or a sum of squares, cannot hold."""
    if not abs(number) < 2**63:
        raise ValueError("a number is out of range")
    return number


def _flat(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= _flat(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {prefix + key: value}
    return flat
