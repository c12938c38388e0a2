"""Dataclasses as JSON values and back. Their annotations and defaults are the whole description of a format.

pydantic loads on first use, so that commands which read no record start without it.
"""

import json
from collections.abc import Mapping
from dataclasses import is_dataclass
from datetime import date, time
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar, get_args, get_type_hints

from bfexplorer.checks import checked_keys, field_names
from bfexplorer.errors import InputError

if TYPE_CHECKING:
    from pydantic import TypeAdapter

Record = TypeVar("Record")


def to_record(value: Any) -> Any:
    """A value as it will be after saving and loading, so that a resumed study equals a fresh one.

    Args:
        value: Dataclasses, NumPy arrays and JSON values, nested in any way. Numbers must be finite.

    Returns:
        Dicts, lists, text, numbers, booleans and None.
    """
    return json.loads(json.dumps(value, allow_nan=False, default=_simpler))


def from_record(kind: type[Record], values: Any, what: str) -> Record:
    """Check values from a file against a dataclass's annotations, and build it.

    A missing field takes its default, so one can be added without outdating what was saved. Nothing is
    guessed: "4" is no number, and 1 is not true. The class's own `__post_init__` runs as usual.

    Args:
        kind: A dataclass, or any annotation such as `tuple[Estimate, ...]`. Its fields may be numbers, text,
            enums, tuples, mappings, unions and other dataclasses; not arrays.
        values: What `to_record` gave, or a table of TOML.
        what: Names the values in a message, as in "the simulation settings".

    Returns:
        The value.

    Raises:
        InputError: It names the field that is wrong, missing or unknown.
    """
    from pydantic import ValidationError

    try:
        # Only from JSON does strict checking take a list for a tuple, and a table for a dataclass.
        return _adapter(kind).validate_json(json.dumps([values], default=_simpler))[0]  # type: ignore[arg-type]
    except ValidationError as error:
        raise _explained(error.errors(), kind, what) from None


@cache
def _adapter(kind: Any) -> "TypeAdapter":
    from pydantic import ConfigDict, TypeAdapter

    # A plain dataclass takes its configuration from what holds it.
    return TypeAdapter(tuple[kind], config=ConfigDict(strict=True, extra="forbid", allow_inf_nan=False))


def _simpler(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        return {name: getattr(value, name) for name in field_names(value)}
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, date | time):  # TOML has them
        return value.isoformat()
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} is not a JSON value")


def _explained(problems: list[Any], kind: Any, what: str) -> InputError:
    # Each member of a union complains. The one that went deepest is the one that was meant.
    problem = max(problems, key=lambda each: (len(each["loc"]), each["type"] != "missing"))
    if isinstance(cause := problem.get("ctx", {}).get("error"), InputError):
        return cause
    path: list[str] = []
    for step in problem["loc"][1:]:
        owner = next((each for each in (kind, *get_args(kind)) if is_dataclass(each)), None)
        if owner and step in field_names(owner):
            kind = get_type_hints(owner)[step]
        elif owner and problem["type"] == "unexpected_keyword_argument" and step == problem["loc"][-1]:
            checked_keys({step: None}, field_names(owner), " of ".join([*path[-1:], what]))
        elif owner is not kind and step in [getattr(each, "__name__", None) for each in get_args(kind)]:
            continue  # the name of a union's member
        path.append(f"{step!s:.40}")
    field = ".".join(path)
    if problem["type"] == "missing":
        return InputError(f"There is no {field} in {what}.")
    rule = problem["msg"].replace("Input", field or "the value")
    for theirs, ours in {
        "valid integer": "whole number",
        "an object": "a table",
        "valid array": "list",
    }.items():
        rule = rule.replace(theirs, ours)
    return InputError(f"In {what}, {rule}, not {problem['input']!r:.80}.")
