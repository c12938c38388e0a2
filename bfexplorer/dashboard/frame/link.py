"""A page's settings as the query of a URL."""

import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

import param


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
                value: Any = query[name] if _is_text(setting) else json.loads(query[name])
                json.dumps(value, allow_nan=False)  # no widget can show NaN
                setattr(page, name, tuple(value) if isinstance(setting, param.Tuple) else value)
            except (ValueError, TypeError):
                unusable.append(name)
    return unusable


def _is_text(setting: param.Parameter) -> bool:
    return isinstance(setting.default, str) or isinstance(setting, param.String)
