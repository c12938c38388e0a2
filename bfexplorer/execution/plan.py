"""What a study asks the runner to do, and what comes back."""

import json
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from bfexplorer.errors import InputError

MAX_REPLICATES = 10_000_000
MAX_SEED = 2**63 - 1  # the largest that SQLite holds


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
        settings: Everything but the seed that decides a replicate's result, as JSON values.
        task: Takes a replicate's index and seed, and returns a dict of JSON values.
    """

    kind: str
    settings: Mapping[str, Any]
    seed: int
    count: int
    task: Callable[[int, int], Mapping[str, Any]]

    def __post_init__(self) -> None:
        object.__setattr__(self, "settings", plain(dict(self.settings)))
        object.__setattr__(self, "seed", whole_number("The seed", self.seed, 0, MAX_SEED))
        object.__setattr__(self, "count", whole_number("Replicates", self.count, 1, MAX_REPLICATES))

    def outcome(self, index: int) -> Outcome:
        """Compute one replicate, here and now."""
        seed = replicate_seed(self.seed, index)
        try:
            return Outcome(index, seed, plain(self.task(index, seed)))
        except Exception as error:
            return self.failure(index, describe(error))

    def failure(self, index: int, reason: str) -> Outcome:
        return Outcome(index, replicate_seed(self.seed, index), error=reason)


def replicate_seed(seed: int, index: int) -> int:
    """48 bits: enough never to repeat, and few enough for R, JavaScript and spreadsheets to keep exactly."""
    return int(np.random.SeedSequence(seed, spawn_key=(index,)).generate_state(1, np.uint64)[0]) >> 16


def choose_seed(seed: int | None, out: Any = None) -> int:
    return secrets.randbelow(10**6) if seed is None else whole_number("The seed", seed, 0, MAX_SEED)


def whole_number(name: str, value: Any, lowest: int, highest: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not lowest <= int(value) <= highest:
        raise InputError(f"{name} must be a whole number from {lowest} to {highest:,}, not {value!r}.")
    return int(value)


def plain(value: Any) -> Any:
    """The value as it will be after saving and loading, so that a resumed study equals a fresh one."""
    return json.loads(json.dumps(value, allow_nan=False, default=lambda array: array.tolist()))


def describe(error: BaseException) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
