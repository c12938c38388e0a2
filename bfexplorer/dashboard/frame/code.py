"""Python that reproduces what a page shows."""

from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any

import panel as pn

from bfexplorer.checks import changed_fields


def python_call(function: str, /, *arguments: Any, **keywords: Any) -> str:
    """`bf.function(...)` with a line for each argument. Values are written by repr, so text stays text."""
    parts = [*map(literal, arguments), *(f"{name}={literal(value)}" for name, value in keywords.items())]
    return f"bf.{function}(\n" + "".join(f"    {part},\n" for part in parts) + ")"


class Variable(str):
    """An argument of `python_call` that is written as it stands, without quotes."""


def literal(value: Any) -> str:
    """Source for a value. A dataclass must be public in bfexplorer, and shows only what is not default."""
    if isinstance(value, Variable):
        return str(value)
    if not is_dataclass(value):
        return repr(value)
    arguments = ", ".join(f"{name}={literal(each)}" for name, each in changed_fields(value).items())
    return f"bf.{type(value).__name__}({arguments})"


class CodeBox:
    """A button that shows code and copies it. Browsers allow the copying only on localhost or HTTPS."""

    def __init__(self, code: Callable[[], str]) -> None:
        self._code = code
        self.button = pn.widgets.Button(label="Copy as Python", on_click=self._flip, align="center")
        self.box = pn.widgets.TextAreaInput(
            sizing_mode="stretch_width",
            max_length=10**6,
            visible=False,
            stylesheets=["textarea.bk-input {font-family: monospace}"],
        )
        self.box.jscallback(value="if (cb_obj.value) navigator.clipboard?.writeText(cb_obj.value)")

    def hide(self) -> None:
        self.box.param.update(value="", visible=False)
        self.button.label = "Copy as Python"

    def _flip(self, event: object) -> None:
        if self.box.visible:
            self.hide()
            return
        body = self._code()
        code = f"import bfexplorer as bf\n\n{body}" if body else "# There is no result to reproduce yet."
        self.box.param.update(value=code, rows=min(code.count("\n") + 2, 16), visible=True)
        self.button.label = "Hide Python"
