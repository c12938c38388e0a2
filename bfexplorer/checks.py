"""Checks of the numbers, keys and choices that users give. Each raises an InputError that names the cure."""

import difflib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import fields
from numbers import Integral, Real
from typing import Any

from bfexplorer.errors import InputError

MAX_SEED = 2**63 - 1  # the largest that SQLite holds


def checked_count(what: str, value: Any, lowest: int, highest: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not lowest <= int(value) <= highest:
        raise InputError(f"{what} must be a whole number from {lowest} to {highest:,}, not {value!r}.")
    return int(value)


def checked_seed(seed: Any) -> int:
    return checked_count("The seed", seed, 0, MAX_SEED)


def checked_number(what: str, value: Any, lowest: float, highest: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not lowest <= float(value) <= highest:
        raise InputError(f"{what} must be a number from {lowest:g} to {highest:g}, not {value!r}.")
    return float(value)


def checked_keys(values: Any, known: Collection[str], where: str) -> dict[str, Any]:
    """A table from a file, refused if it has an unknown key, with the likeliest right spelling."""
    if not isinstance(values, Mapping):
        raise InputError(f"Expected a table of settings for {where}, not {values!r:.80}.")
    for key in values:
        if key not in known:
            close = difflib.get_close_matches(str(key).lower(), known, n=1)
            hint = f"Did you mean {close[0]!r}?" if close else f"Choose from {', '.join(known)}."
            raise InputError(f"Unknown key {key!r:.80} in {where}. {hint}")
    return dict(values)


def checked_choices(what: str, names: str | Iterable[str], known: Sequence[str]) -> tuple[str, ...]:
    """At least one of the `known` names, in their order. One string may hold several, with commas."""
    chosen = {name.strip().lower() for name in (names.split(",") if isinstance(names, str) else names)}
    if unknown := chosen - set(known):
        raise InputError(f"Unknown {what} {min(unknown)!r}. Choose from {', '.join(known)}.")
    if not chosen:
        raise InputError(f"Choose at least one {what} from {', '.join(known)}.")
    return tuple(name for name in known if name in chosen)


def field_names(cls: Any) -> list[str]:
    return [each.name for each in fields(cls)]


def changed_fields(record: Any) -> dict[str, Any]:
    """The fields of a dataclass that differ from their defaults."""
    values = {field: getattr(record, field.name) for field in fields(record)}
    return {field.name: value for field, value in values.items() if value != field.default}
