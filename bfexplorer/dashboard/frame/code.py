"""Python that reproduces what a page shows."""

from collections.abc import Callable, Sequence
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


def finished_part(indices: Sequence[int], each_round: int = 1) -> tuple[int, list[int]]:
    """The fewest rounds of replicates that hold these numbers, and the numbers in them that are missing."""
    rounds = max(indices, default=0) // each_round + 1
    return rounds, sorted(set(range(rounds * each_round)).difference(indices))


def without_unfinished(variable: str, unfinished: list[int], field: str, number: str) -> str:
    """Lines that drop, from a field of a result, the replicates that the page had not finished."""
    if not unfinished:
        return ""
    return (
        f"\nunfinished = {unfinished}  # on the page"
        f"\nfinished = tuple(each for each in {variable}.{field} if each.{number} not in unfinished)"
        f"\n{variable} = dataclasses.replace({variable}, {field}=finished)"
    )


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
        self.box.jscallback(
            visible="if (cb_obj.visible) setTimeout(() => navigator.clipboard?.writeText(cb_obj.value), 50)"
        )

    def hide(self) -> None:
        self.box.param.update(value="", visible=False)
        self.button.label = "Copy as Python"

    def refresh(self) -> None:
        """Keep open code in step with the result."""
        if self.box.visible:
            self._show()

    def _flip(self, event: object) -> None:
        (self.hide if self.box.visible else self._show)()

    def _show(self) -> None:
        body = self._code()
        imports = "import dataclasses\n\n" * ("dataclasses.replace(" in body) + "import bfexplorer as bf"
        code = f"{imports}\n\n{body}" if body else "# There is no result to reproduce yet."
        self.box.param.update(value=code, rows=min(code.count("\n") + 2, 16), visible=True)
        self.button.label = "Hide Python"
