"""Widgets bound to a page's settings.

They accept impossible values on purpose, so that the study, which knows its limits, can say what is wrong.
"""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields
from functools import partial
from typing import Any

import panel as pn
import param

from bfexplorer.checks import MAX_SEED, changed_fields
from bfexplorer.dashboard.frame.glossary import hinted, tooltip
from bfexplorer.dashboard.frame.text import Text, html_pane
from bfexplorer.data.names import shown
from bfexplorer.errors import InputError
from bfexplorer.models.amino_acids import MATRICES, PROFILES
from bfexplorer.models.priors import BPIC_PRIORS, Priors
from bfexplorer.models.sharing import MODELS
from bfexplorer.models.substitution import FAMILIES

Setting = Any  # one page's own parameter, such as `self.param.genes`

SUBSTITUTION_MODELS = [family + rates for family in FAMILIES for rates in ("", "+G", "+I", "+I+G", "+I+G8")]
ANY_MODEL = [  # for pages that take a visitor's genes, which may be protein
    *SUBSTITUTION_MODELS,
    *(matrix + rest for matrix in MATRICES for rest in ("+G", "+F+G", "+I+G")),
    *(f"LG+{profiles}+G" for profiles in PROFILES),
]
MODEL_SETS = {
    "All three": ",".join(MODELS),
    "CONCATENATED, SEPARATE": "concatenated,separate",
    "HETERO, SEPARATE": "hetero,separate",
    "CONCATENATED, HETERO": "concatenated,hetero",
}
FILL: dict[str, Any] = {"sizing_mode": "stretch_width", "margin": (4, 8)}


class _PlainHelp:
    """Leaves a description as text, for page.js to show. Panel's tooltips are slow, and need a mouse."""

    def _process_param_change(self, params: dict[str, Any]) -> dict[str, Any]:
        others = {name: value for name, value in params.items() if name != "description"}
        processed = super()._process_param_change(others)  # type: ignore[misc]
        return processed | {name: params[name] for name in params.keys() - others.keys()}


class Box(_PlainHelp, pn.widgets.TextInput):
    pass


class Menu(_PlainHelp, pn.widgets.Select):
    pass


def _same(value: Any) -> Any:
    return value


def bind(
    widget: Any,
    setting: Setting,
    *,
    edited: str = "value",
    written: Callable[[Any], Any] = _same,
    meant: Callable[[Any], Any] = _same,
    also: Callable[[Any], dict[str, Any]] = lambda value: {},
) -> Any:
    """Keep a widget showing a setting, and pass on the visitor's edits.

    Args:
        edited: The widget's parameter that changes when an edit is complete.
        written, meant: From the setting's value to the widget's, and back. `meant` may raise InputError.
        also: Other settings that change with the visitor's edit, given its value.
    """
    page, name = setting.owner, setting.name
    showing = False  # a slider only approximates what it is given, and that must not come back as an edit

    def to_widget(*events: Any) -> None:
        nonlocal showing
        showing = True
        try:
            widget.value = written(getattr(page, name))
        finally:
            showing = False

    def to_setting(event: Any) -> None:
        if showing:
            return
        page.work.forgive("typing")
        try:
            value = meant(event.new)
            page.param.update({name: value, **also(value)})
        except InputError as error:
            page.work.report(error, slot="typing")
        if widget.value != written(getattr(page, name)) and edited == "value":
            pn.state.execute(to_widget, schedule=True)  # Panel sends nothing back during the edit itself

    to_widget()
    widget.param.watch(to_setting, edited)
    page.param.watch(to_widget, name)
    return widget


def field(
    setting: Setting, *, also: Callable[[Any], dict[str, Any]] = lambda value: {}, **options: Any
) -> Any:
    """A box or switch for a Boolean, Number or String. Its help is the `doc`, or the glossary's."""
    if isinstance(setting, param.Boolean):
        box = bind(pn.widgets.Checkbox(label=setting.label, margin=(5, 0, 5, 8), **options), setting)
        meaning = _labelled(setting)["description"]
        return (
            pn.Row(box, html_pane(hinted("?", meaning), sizing_mode=None, margin=(2, 6))) if meaning else box
        )
    box = Box(**{**_labelled(setting), "max_length": 10**6, **options})
    if not isinstance(setting, param.Number):
        return bind(box, setting)
    # Not a spinner, whose wheel and arrows restart the work by accident, and which drops what it cannot read.
    return bind(box, setting, written=_numbers_text, meant=partial(typed_number, setting), also=also)


def typed_number(setting: Setting, text: str) -> float | None:
    """A comma is a decimal point, except in a whole number, where it groups the thousands."""
    whole, digits = isinstance(setting, param.Integer), text.strip()
    if not digits and setting.allow_None:
        return None
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", digits):
        if not whole:
            raise InputError(f"{setting.label}: {digits} could mean two numbers. Write it without a comma.")
        digits = digits.replace(",", "")
    with suppress(ValueError):
        if abs(number := int(digits) if whole else float(digits.replace(",", "."))) <= MAX_SEED:
            return number
    raise InputError(
        f"{setting.label} must be a {'whole ' * whole}number, not “{shown(text)}”. It is unchanged."
    )


def select(setting: Setting, choices: Sequence[Any] | Mapping[str, Any] | None = None, **binding: Any) -> Any:
    """A menu of `choices`, or of a Selector's own. A value from a link or from code joins the menu."""
    choices = setting.get_range() if choices is None else choices
    named = dict(choices) if isinstance(choices, Mapping) else {str(each): each for each in choices}
    widget = Menu(options=named, **_labelled(setting))

    def offer(*events: Any) -> None:
        if (value := getattr(setting.owner, setting.name)) not in widget.values:
            widget.options = {**widget.options, str(value): value}

    offer()
    setting.owner.param.watch(offer, setting.name)
    return bind(widget, setting, **binding)


def slider(
    setting: Setting, start: float, end: float, *, log: bool = False, spread: Setting = None
) -> pn.Column:
    """A box for any value, over a slider for the usual ones. A `spread` keeps its proportion to the value."""

    def in_proportion(value: float) -> dict[str, float]:
        before = getattr(setting.owner, setting.name)
        if spread is None or min(value, before) <= 0 or value == before:
            return {}
        return {spread.name: float(f"{getattr(setting.owner, spread.name) * value / before:.3g}")}

    def position(value: float) -> float:
        inside = min(max(value, start), end)
        return math.log10(inside) if log else inside

    def meant(place: float) -> float:
        value = float(f"{10**place if log else place:.2g}")
        return round(value) if isinstance(setting, param.Integer) else value

    low, high = position(start), position(end)
    handle = pn.widgets.FloatSlider(
        label=setting.label, start=low, end=high, step=(high - low) / 100, value=low,
        stylesheets=[".bk-slider-title {display: none}"],
        show_value=False, tooltips=False, css_classes=[f"slider-{setting.name}"],
        sizing_mode="stretch_width", margin=(0, 14, 4, 14),
    )  # fmt: skip
    bind(handle, setting, edited="value_throttled", written=position, meant=meant, also=in_proportion)
    box = field(setting, also=in_proportion)
    return pn.Column(box if spread is None else row(box, field(spread)), handle, sizing_mode="stretch_width")


def row(*controls: Any) -> pn.Row:
    return pn.Row(*controls, sizing_mode="stretch_width")


def at_least(pixels: int) -> dict[str, str]:
    """Styles for a least width. Given `min_width`, Panel would widen every layout around it to match."""
    return {"min-width": f"{pixels}px"}


def wrapping(*parts: Any, **options: Any) -> pn.Row:
    """A row that continues on the next line if the screen is narrow."""
    styles = {"flex-wrap": "wrap", **options.pop("styles", {})}
    return pn.Row(*parts, sizing_mode="stretch_width", styles=styles, **options)


def side_by_side(*parts: Any) -> pn.Row:
    """Figures or tables that share a row where each can be 400 pixels wide, and are stacked elsewhere."""
    styles = {"flex": "1 1 400px", "min-width": "0"}
    return wrapping(*(pn.Column(part, sizing_mode="stretch_width", styles=styles) for part in parts))


def section(title: str) -> Text:
    return Text(title, kind="section", margin=(12, 8, 0, 8))


def button(label: str, action: Callable[[], object], **options: Any) -> pn.widgets.Button:
    return pn.widgets.Button(label=label, on_click=lambda _: action(), **{"margin": (4, 8), **options})


def fold(title: str, build: Callable[[], Sequence[Any]]) -> pn.Column:
    """Things that are built, and sent to the browser, only when the visitor opens them."""
    inside = pn.Column(sizing_mode="stretch_width", visible=False)

    def flip() -> None:
        inside.param.update(objects=inside.objects or list(build()), visible=not inside.visible)
        handle.label = f"{'▾' if inside.visible else '▸'} {title}"

    handle = button(f"▸ {title}", flip, stylesheets=[".bk-btn {text-align: left}"], **FILL)
    return pn.Column(handle, inside, sizing_mode="stretch_width")


def prior_fields(setting: Setting) -> list[Any]:
    """Boxes for a Dict of the priors that differ from the defaults."""
    owner, name = setting.owner, setting.name
    boxes = {
        prior.name: Box(
            label=_PRIORS[prior.name][0],
            description=_PRIORS[prior.name][1],
            placeholder=_numbers_text(prior.default) or "not used",
            **FILL,
        )
        for prior in fields(Priors)
    }

    def show(*events: Any) -> None:
        for prior, box in boxes.items():
            box.value = _numbers_text(getattr(owner, name).get(prior))

    def edit(prior: str, text: str) -> None:
        current = getattr(owner, name)
        if text != _numbers_text(current.get(prior)):
            others = {key: value for key, value in current.items() if key != prior}
            setattr(owner, name, {**others, prior: _numbers(text)} if text.strip() else others)

    show()
    owner.param.watch(show, name)
    for prior, box in boxes.items():
        box.param.watch(lambda event, prior=prior: edit(prior, event.new), "value")
    bpic = changed_fields(BPIC_PRIORS)
    presets = row(
        button("MrBayes's", lambda: setattr(owner, name, {}), description="The defaults.", **FILL),
        button("BPIC's", lambda: setattr(owner, name, bpic), description="Nearer their centres.", **FILL),
    )
    return [presets, *boxes.values()]


def _labelled(setting: Setting) -> dict[str, Any]:
    return {"label": setting.label, "description": setting.doc or tooltip(setting.label), **FILL}


def _numbers_text(value: Any) -> str:
    parts = value if isinstance(value, tuple | list) else [] if value is None else [value]
    return ", ".join(f"{part:.12g}" if isinstance(part, float) else str(part) for part in parts)


def _numbers(text: str) -> Any:
    """One number or several; anything else stays text, for Priors to refuse in its own words."""
    try:
        numbers = [float(part) for part in text.replace(",", " ").split()]
    except ValueError:
        return text
    return numbers[0] if len(numbers) == 1 else numbers


_PRIORS = {
    "tree_length_shape": ("Tree length: shape", "Tree length is Gamma(shape, rate)."),
    "tree_length_rate": ("Tree length: rate", "The mean tree length is the shape over this rate."),
    "edge_concentration": ("Edge proportions", "Symmetric Dirichlet. Larger values make edges more alike."),
    "edge_rate": ("Or exponential edges: rate", "If given, this replaces the three priors above."),
    "exchangeabilities": ("Exchangeabilities", "GTR's Dirichlet, in the order AC, AG, AT, CG, CT, GT."),
    "frequencies": ("Base frequencies", "Dirichlet, in the order A, C, G, T."),
    "kappa": ("Kappa", "HKY's kappa / (1 + kappa) is Beta(a, b)."),
    "shape_rate": ("Gamma shape: rate", "The shape of +G is exponential, with mean 1 / rate."),
    "invariant": ("Invariant sites", "The proportion of sites that never change is Beta(a, b)."),
    "multiplier_concentration": ("Rate multipliers", "Symmetric Dirichlet. Larger values make rates alike."),
}
