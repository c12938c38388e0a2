"""What every page has in common: settings in the address, and one result that is marked when stale."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, ClassVar
from uuid import uuid4

import panel as pn
import param

from bfexplorer.checks import checked_keys, field_names
from bfexplorer.dashboard.frame import controls
from bfexplorer.dashboard.frame.code import CodeBox
from bfexplorer.dashboard.frame.link import linked
from bfexplorer.dashboard.frame.locker import Locker
from bfexplorer.dashboard.frame.outputs import download
from bfexplorer.dashboard.frame.text import Text, html_pane
from bfexplorer.dashboard.frame.work import Work
from bfexplorer.errors import InputError
from bfexplorer.execution.plan import choose_seed
from bfexplorer.models.priors import Priors

_CHIPS = ":host {flex-wrap: wrap} @media (max-width: 600px) {:host {flex-wrap: nowrap; overflow-x: auto}}"
_TICK_WHEN_DRAWN = """<script>setTimeout(() => {
  for (const model of Bokeh.documents.flatMap(each => [...each.all_models]))
    if (model.tags.includes("%s")) model.active = true
}, 500)</script>"""


def se_setting() -> param.Number:
    """For the pages that compare models."""
    doc = "Blank: 0.1 (0.5 above 8 taxa), or 5% of the log Bayes factor if larger."
    return param.Number(None, label="Standard error", doc=doc)


@dataclass(frozen=True)
class Scenario:
    """One click for a teacher: settings that differ from the page's defaults, and what to watch."""

    title: str
    watch: str
    settings: Mapping[str, Any]


@dataclass(frozen=True)
class Answer:
    """A page's one result, from which its screen, its downloads and its code all come.

    Attributes:
        code: Python that reproduces `result`, with `bf` imported; or a function that writes it.
        files: Functions that make each download's content, by its file's name. Others are not offered.
    """

    result: Any
    code: str | Callable[[], str]
    files: Mapping[str, Callable[[], bytes | str]] = field(default_factory=dict)


class Page(pn.viewable.Viewer):
    """Every parameter is a setting: it is kept in the address, and changing it cancels and repeats `run`.

    Give a parameter `precedence=-1` to keep it out of the address. Shown in a notebook, a page starts by
    itself.

    Attributes:
        answer: What `present` was last given.
        asking: A place, under the problem, for a question that the visitor must answer.
        steps: How many times `step` has been called.
        open_page: Takes another page's name and settings, inside the dashboard.
    """

    question: ClassVar[str] = ""
    scenarios: ClassVar[Sequence[Scenario]] = ()
    view_settings: ClassVar[Sequence[str]] = ()  # these call `redraw`, and leave the work running
    kept_by_scenarios: ClassVar[Sequence[str]] = ("seed", "replicates")

    model = param.String("GTR+G", label="Substitution model")
    priors = param.Dict({}, doc="The fields of Priors that differ from their defaults.")
    seed = param.Integer(None, label="Seed")
    scenario = param.String("", doc="The title of the scenario that these settings are from.")

    def __init__(self, *, locker: Locker | None = None, **settings: Any) -> None:
        super().__init__(**settings)
        self.locker = locker or Locker()
        self.answer: Answer | None = None
        self.steps = 0
        self.open_page: Callable[..., None] | None = None
        self._code = CodeBox(self.code)
        self.work = Work(self.locker, self._code.refresh)
        self._answered: dict[str, Any] = {}
        self._downloads: list[Any] = []
        self._watch, self._stale = (
            Text(kind="watch"),
            Text(kind="stale", align="center", styles=controls.at_least(200)),
        )
        restore = controls.button("Restore its settings", self._restore_settings, align="center")
        self._stale_row = controls.wrapping(self._stale, restore, visible=False)
        self._place = pn.Column(sizing_mode="stretch_width", visible=False)
        self.asking = pn.Column(sizing_mode="stretch_width")
        self._started = False
        self._explain_scenario()
        self._draw_seed()
        self.param.watch(self._changed, [name for name in self.param if name != "name"])

    def controls(self) -> Sequence[Any]:
        """The sidebar's contents. Called once."""
        raise NotImplementedError

    def results(self) -> Sequence[Any]:
        """The main area's contents: picture, verdict, tables. Called once; hidden until there is a result."""
        raise NotImplementedError

    async def run(self) -> None:
        """Check the settings, compute through `work`, and `present` each fuller result before drawing it."""
        raise NotImplementedError

    def redraw(self) -> None:
        """Show the same result under new view settings."""

    def code(self) -> str:
        code = self.answer.code if self.answer else ""
        return code if isinstance(code, str) else code()

    @property
    def result(self) -> Any:
        """What the page has found so far."""
        return self.answer.result if self.answer else None

    @property
    def outdated_by(self) -> list[str]:
        """The settings that have changed since the result on show was asked for."""
        return [name for name, value in self._answered.items() if getattr(self, name) != value]

    def present(self, answer: Answer | None) -> None:
        """Make this the answer to the present settings. None takes the last one down."""
        self.answer = answer
        names = self.param.values().keys() - {"name", "scenario", *self.view_settings}
        self._answered = {name: getattr(self, name) for name in sorted(names)} if answer else {}
        self._place.visible = answer is not None
        for button in self._downloads:
            button.visible = button.filename in self._files
        self._mark_staleness()

    def download(self, label: str, filename: str, **options: Any) -> Any:
        """A button for one of the answer's files. It shows only while there is such a file."""
        options = {"margin": (4, 10), "align": "start", "visible": filename in self._files, **options}
        self._downloads.append(
            button := download(label, filename, lambda: self._files[filename](), **options)
        )
        return button

    async def given(self, name: str, what: str) -> Any:
        """What this browser put in its locker under `name`. `what` describes it, in case it is not there."""
        if (value := await asyncio.to_thread(self.locker.get, name)) is None:
            raise InputError(
                f"This address was made from {what}, which only the browser that uploaded them can use, and "
                "only while the server keeps them. Drop the files here again, or choose an example."
            )
        return value

    def step(self, **settings: Any) -> None:
        """Change the settings as a step that the browser's Back button undoes."""
        self.steps += 1
        self.param.update(**settings)

    def chosen_priors(self) -> Priors:
        return Priors(**checked_keys(self.priors, field_names(Priors), "the priors"))

    def inference_controls(self, models: Any = None) -> list[Any]:
        """The substitution model, the seed and the priors."""
        return [
            controls.row(
                controls.select(self.param.model, models or controls.SUBSTITUTION_MODELS),
                controls.field(self.param.seed, width=96, sizing_mode=None),
            ),
            controls.fold("Priors", lambda: controls.prior_fields(self.param.priors)),
        ]

    def defaults(self, but: Sequence[str] = ()) -> dict[str, Any]:
        return {name: setting.default for name, setting in linked(type(self)).items() if name not in but}

    def play(self, scenario: Scenario) -> None:
        self.step(**{**self.defaults(self.kept_by_scenarios), **scenario.settings})
        self.scenario = scenario.title

    def start(self) -> None:
        self._started = True
        self.work.start(self.run)

    @cached_property
    def sidebar(self) -> pn.Column:
        return pn.Column(*self.controls(), sizing_mode="stretch_width")

    @cached_property
    def heading(self) -> pn.Column:
        chips = [
            controls.button(each.title, partial(self.play, each), margin=(2, 6, 2, 0))
            for each in self.scenarios
        ]
        label = Text("Try:", kind="note", sizing_mode=None, margin=(6, 8, 0, 0))
        row = pn.Row(label, *chips, margin=(0, 10), sizing_mode="stretch_width", stylesheets=[_CHIPS])
        return pn.Column(
            Text(self.question, kind="question"),
            *[row] * bool(chips),
            self._watch,
            sizing_mode="stretch_width",
        )

    @cached_property
    def status(self) -> pn.Column:
        """What stays in sight while the results scroll."""
        bar = pn.Row(self.work.status, self.work.button, self._code.button, sizing_mode="stretch_width")
        return pn.Column(
            bar, self._code.box, self.work.problem, self.asking, self._stale_row, sizing_mode="stretch_width"
        )

    @cached_property
    def body(self) -> pn.Column:
        self._place.objects = list(self.results())
        return self._place

    @property
    def _files(self) -> Mapping[str, Callable[[], bytes | str]]:
        return self.answer.files if self.answer else {}

    def _changed(self, *events: param.parameterized.Event) -> None:
        names = {event.name for event in events}
        computing = names - {"scenario", *self.view_settings}
        if self._started and computing and "scenario" not in names:
            self.scenario = ""
        self._explain_scenario()
        self._draw_seed()
        if not self._started:
            return
        self._code.hide()
        self._mark_staleness()
        if names & set(self.view_settings):
            self.work.forgive("view")
            try:
                self.redraw()
            except Exception as error:
                self.work.report(error, slot="view")
        if computing:
            self.work.start(self.run)

    def _draw_seed(self) -> None:
        """A seed is drawn once and shown, so that Resume and the address mean one result."""
        if self.seed is None:
            self.seed = choose_seed(None)

    def _explain_scenario(self) -> None:
        texts = {each.title: f"{each.title}. {each.watch}" for each in self.scenarios}
        self._watch.show(texts.get(self.scenario, ""))

    def _mark_staleness(self) -> None:
        labels = ", ".join(dict.fromkeys(str(self.param[name].label).lower() for name in self.outdated_by))
        text = f"The result below, its downloads and its code are for earlier settings of: {labels}."
        if (text := text if labels else "") != self._stale.text:
            self._stale.show(text)
            self._stale_row.visible = bool(labels)
            self._place.styles = {"opacity": "0.5" if labels else "1"}

    def _restore_settings(self) -> None:
        self.param.update(self._answered)

    def __panel__(self) -> pn.Row:
        """The page alone. A notebook loses updates sent before it draws, so the browser gives the start."""
        if not self._started:
            self._started = True
            self.work.offer(self.run)
        drawn = pn.widgets.Checkbox(visible=False, tags=[tag := uuid4().hex])
        drawn.param.watch(lambda _: self.work.resume(), "value")
        signal = html_pane(_TICK_WHEN_DRAWN % tag, margin=0)
        main = pn.Column(self.heading, self.status, self.body, drawn, signal, sizing_mode="stretch_width")
        return pn.Row(pn.Column(self.sidebar, width=270), main, sizing_mode="stretch_width")
