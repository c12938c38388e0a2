"""A page's settings as the query of a URL."""

import json
from collections.abc import Mapping
from functools import partial
from typing import Any
from urllib.parse import quote_plus, urlencode

import param

from bfexplorer.checks import MAX_SEED
from bfexplorer.dashboard.frame.locker import Locker

MAX_VALUE_CHARACTERS = (
    2500  # servers and proxies refuse long addresses, so a longer value stays in the locker
)
_KEPT = "_kept"


def linked(page: type[param.Parameterized]) -> dict[str, param.Parameter]:
    """The settings that belong in a link: all but those with a negative precedence."""
    return {
        name: setting
        for name, setting in page.param.objects(instance=False).items()
        if name != "name" and (setting.precedence or 0) >= 0
    }


def to_query(slug: str, page: param.Parameterized, locker: Locker) -> str:
    query = {"page": slug}
    for name, setting in linked(type(page)).items():
        if (value := getattr(page, name)) != setting.default:
            text = value if _is_text(setting) else json.dumps(value, separators=(",", ":"))
            if len(quote_plus(text, safe=",")) > MAX_VALUE_CHARACTERS:
                name, text = name + _KEPT, locker.put(text)
            query[name] = text
    return urlencode(query, safe=",")


def apply_query(page: param.Parameterized, query: Mapping[str, str], locker: Locker) -> list[str]:
    """Set what can be set, and return the names whose values could not be used."""
    unusable = []
    for name, setting in linked(type(page)).items():
        if name in query or name + _KEPT in query:
            try:
                text = query[name] if name in query else locker.get(query[name + _KEPT])
                value: Any = text if _is_text(setting) else _read(text)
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
