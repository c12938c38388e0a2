"""Widgets bound to a page's settings.

They accept impossible values on purpose, so that the study, which knows its limits, can say what is wrong.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from typing import Any

import panel as pn
import param

from bfexplorer.checks import changed_fields
from bfexplorer.dashboard.frame.glossary import tooltip
from bfexplorer.dashboard.frame.text import Text
from bfexplorer.models.priors import BPIC_PRIORS, Priors
from bfexplorer.models.sharing import MODELS
from bfexplorer.models.substitution import FAMILIES

Setting = Any  # one page's own parameter, such as `self.param.genes`

SUBSTITUTION_MODELS = [family + rates for family in FAMILIES for rates in ("", "+G", "+I", "+I+G", "+I+G8")]
MODEL_SETS = {
    "All three": ",".join(MODELS),
    "CONCATENATED, SEPARATE": "concatenated,separate",
    "HETERO, SEPARATE": "hetero,separate",
    "CONCATENATED, HETERO": "concatenated,hetero",
}
FILL: dict[str, Any] = {"sizing_mode": "stretch_width", "margin": (4, 8)}


def bind(widget: Any, setting: Setting) -> Any:
    """Keep a widget's value and a setting equal."""
    return _connect(widget, setting, "value", lambda value: value, lambda value: value)


def _connect(
    widget: Any, setting: Setting, edited: str, shown: Callable[[Any], Any], meant: Callable[[Any], Any]
) -> Any:
    owner, name = setting.owner, setting.name
    showing = False  # a slider only approximates what it is given, and that must not come back as an edit

    def to_widget(*events: Any) -> None:
        nonlocal showing
        showing = True
        try:
            widget.value = shown(getattr(owner, name))
        finally:
            showing = False

    def to_setting(event: Any) -> None:
        if not showing and (event.new is not None or setting.allow_None):
            setattr(owner, name, meant(event.new))

    to_widget()
    widget.param.watch(to_setting, edited)
    owner.param.watch(to_widget, name)
    return widget


def field(setting: Setting, **options: Any) -> Any:
    """A box or switch for a Boolean, Number or String. Its tooltip is the `doc`, or the glossary's."""
    if isinstance(setting, param.Boolean):
        box = bind(pn.widgets.Checkbox(label=setting.label, margin=(5, 0, 5, 8), **options), setting)
        meaning = _labelled(setting)["description"]
        return pn.Row(box, pn.widgets.TooltipIcon(value=meaning, margin=0)) if meaning else box
    kind: Any = pn.widgets.TextInput
    if isinstance(setting, param.Number):
        kind = pn.widgets.IntInput if isinstance(setting, param.Integer) else pn.widgets.FloatInput
    return bind(kind(**{**_labelled(setting), **options}), setting)


def select(setting: Setting, choices: Sequence[Any] | Mapping[str, Any] | None = None) -> Any:
    """A menu of `choices`, or of a Selector's own. A value from a link or from code joins the menu."""
    choices = setting.get_range() if choices is None else choices
    named = dict(choices) if isinstance(choices, Mapping) else {str(each): each for each in choices}
    widget = pn.widgets.Select(options=named, **_labelled(setting))

    def offer(*events: Any) -> None:
        if (value := getattr(setting.owner, setting.name)) not in widget.values:
            widget.options = {**widget.options, str(value): value}

    offer()
    setting.owner.param.watch(offer, setting.name)
    return bind(widget, setting)


def slider(setting: Setting, start: float, end: float, *, log: bool = False, beside: Any = None) -> pn.Column:
    """A box for any value, over a slider for the usual ones. `beside` shares the box's row."""

    def position(value: float) -> float:
        inside = min(max(value, start), end)
        return math.log10(inside) if log else inside

    def meant(place: float) -> float:
        value = float(f"{10**place if log else place:.2g}")
        return round(value) if isinstance(setting, param.Integer) else value

    low, high = position(start), position(end)
    handle = pn.widgets.FloatSlider(
        start=low, end=high, step=(high - low) / 100, value=low,
        show_value=False, tooltips=False, css_classes=[f"slider-{setting.name}"],
        sizing_mode="stretch_width", margin=(0, 14, 4, 14),
    )  # fmt: skip
    _connect(handle, setting, "value_throttled", position, meant)
    box = field(setting)
    return pn.Column(box if beside is None else row(box, beside), handle, sizing_mode="stretch_width")


def row(*controls: Any) -> pn.Row:
    return pn.Row(*controls, sizing_mode="stretch_width")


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
        prior.name: pn.widgets.TextInput(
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
