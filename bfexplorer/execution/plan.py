"""What a study asks the runner to do, and what comes back."""

import secrets
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, is_dataclass
from functools import partial
from operator import attrgetter
from os import PathLike
from typing import Any

import numpy as np

from bfexplorer.checks import checked_count, checked_seed
from bfexplorer.errors import InputError
from bfexplorer.records import from_record, to_record

Folder = str | PathLike[str]

MAX_REPLICATES = 10_000_000


@dataclass(frozen=True)
class Outcome:
    """One finished replicate: its `value`, or the `error` that says why it has none."""

    index: int
    seed: int
    value: dict[str, Any] | None = None
    error: str | None = None


@dataclass(frozen=True)
class Plan:
    """Independent replicates, numbered from zero.

    Attributes:
        kind: The name of the study.
        settings: Everything but the seed that decides a replicate's result: a dataclass, or JSON values.
            It is kept as JSON values.
        task: Takes a replicate's index and seed, and returns a dict of JSON values.
        restate: Gives stored settings as they would be written today, with the defaults of any newer
            fields. Settings that are a dataclass need none.
    """

    kind: str
    settings: Any
    seed: int
    count: int
    task: Callable[[int, int], Mapping[str, Any]]
    restate: Callable[[dict[str, Any]], Any] = dict

    def __post_init__(self) -> None:
        if is_dataclass(self.settings):
            restate = partial(from_record, type(self.settings), what="the saved settings")
            object.__setattr__(self, "restate", restate)
        object.__setattr__(self, "settings", to_record(self.settings))
        object.__setattr__(self, "seed", checked_seed(self.seed))
        object.__setattr__(
            self, "count", checked_count("The number of replicates", self.count, 1, MAX_REPLICATES)
        )

    def part(self, index: int) -> "Plan":
        """What a worker must be sent to compute one replicate."""
        return self

    def outcome(self, index: int) -> Outcome:
        """Compute one replicate, here and now."""
        seed = replicate_seed(self.seed, index)
        try:
            return Outcome(index, seed, to_record(self.task(index, seed)))
        except Exception as error:
            return self.failure(index, describe(error))

    def failure(self, index: int, reason: str) -> Outcome:
        return Outcome(index, replicate_seed(self.seed, index), error=reason)


def replicate_seed(seed: int, index: int) -> int:
    """48 bits: enough never to repeat, and few enough for R, JavaScript and spreadsheets to keep exactly."""
    return int(np.random.SeedSequence(seed, spawn_key=(index,)).generate_state(1, np.uint64)[0]) >> 16


def choose_seed(seed: int | None) -> int:
    """`seed`, checked, or a new one if there is none."""
    return secrets.randbelow(10**6) if seed is None else checked_seed(seed)


def sorted_apart(records: Iterable[Any]) -> tuple[tuple[Any, ...], tuple[Outcome, ...]]:
    """The records that were read from outcomes, and the outcomes that failed, each in order."""
    records = list(records)
    finished = sorted(
        (each for each in records if not isinstance(each, Outcome)), key=attrgetter("replicate")
    )
    failures = sorted((each for each in records if isinstance(each, Outcome)), key=attrgetter("index"))
    return tuple(finished), tuple(failures)


def failure_note(failures: Sequence[Outcome]) -> str:
    """A sentence on the replicates that failed, or nothing if none did."""
    if not failures:
        return ""
    first = failures[0]
    return (
        f"{len(failures)} replicate{'s' * (len(failures) > 1)} failed and had no result to count. "
        f"The first was number {first.index}, with seed {first.seed}: {first.error}"
    )


def failure_records(failures: Sequence[Outcome]) -> list[dict[str, Any]]:
    return [{"replicate": each.index, "seed": each.seed, "error": each.error} for each in failures]


def describe(error: BaseException) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
