"""A page's settings as the query of a URL."""

import json
from collections.abc import Mapping
from functools import partial
from typing import Any
from urllib.parse import urlencode

import param

from bfexplorer.checks import MAX_SEED


def linked(page: type[param.Parameterized]) -> dict[str, param.Parameter]:
    """The settings that belong in a link: all but those with a negative precedence, such as uploads."""
    return {
        name: setting
        for name, setting in page.param.objects(instance=False).items()
        if name != "name" and (setting.precedence or 0) >= 0
    }


def to_query(slug: str, page: param.Parameterized) -> str:
    query = {"page": slug}
    for name, setting in linked(type(page)).items():
        if (value := getattr(page, name)) != setting.default:
            query[name] = value if _is_text(setting) else json.dumps(value, separators=(",", ":"))
    return "?" + urlencode(query, safe=",")


def apply_query(page: param.Parameterized, query: Mapping[str, str]) -> list[str]:
    """Set what can be set, and return the names whose values could not be used."""
    unusable = []
    for name, setting in linked(type(page)).items():
        if name in query:
            try:
                value: Any = query[name] if _is_text(setting) else _read(query[name])
                if isinstance(setting, param.Number) and isinstance(value, bool):
                    raise TypeError(name)
                setattr(page, name, tuple(value) if isinstance(setting, param.Tuple) else value)
            except (ValueError, TypeError, RecursionError):
                unusable.append(name)
    return unusable


def _read(text: str) -> Any:
    """JSON without the numbers that no widget could show: NaN, infinities and enormous integers."""

    def bounded(kind: type, digits: str) -> Any:
        if not abs(number := kind(digits)) <= MAX_SEED:
            raise ValueError(digits)
        return number

    real, whole = partial(bounded, float), partial(bounded, int)
    return json.loads(text, parse_float=real, parse_int=whole, parse_constant=real)


def _is_text(setting: param.Parameter) -> bool:
    return isinstance(setting.default, str) or isinstance(setting, param.String)
