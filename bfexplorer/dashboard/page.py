"""What every page has in common. A page declares settings, controls and results, and says how to run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar
from uuid import uuid4

import panel as pn
import param

from bfexplorer.checks import checked_keys, field_names
from bfexplorer.dashboard.frame import controls
from bfexplorer.dashboard.frame.code import CodeBox
from bfexplorer.dashboard.frame.link import linked
from bfexplorer.dashboard.frame.text import Text, html_pane
from bfexplorer.dashboard.frame.work import Work
from bfexplorer.execution.plan import choose_seed
from bfexplorer.models.priors import Priors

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


class Page(pn.viewable.Viewer):
    """Every parameter is a setting: it is kept in the URL, and changing it cancels and repeats `run`.

    Give a parameter `precedence=-1` to keep it out of the URL, and keep other state in plain attributes.
    Shown in a notebook, a page starts by itself.
    """

    question: ClassVar[str] = ""
    scenarios: ClassVar[Sequence[Scenario]] = ()
    view_settings: ClassVar[Sequence[str]] = ()  # these call `redraw`, and leave the work running

    model = param.String("GTR+G", label="Substitution model")
    priors = param.Dict({}, doc="The fields of Priors that differ from their defaults.")
    seed = param.Integer(None, label="Seed")

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.seed = choose_seed(None) if self.seed is None else self.seed
        self.work = Work()
        self.open_page: Callable[..., None] | None = None  # (slug, **settings), inside the dashboard
        self._watch = Text(kind="watch")
        self._code = CodeBox(self.code)
        self._started = self._paused = False
        self.param.watch(self._changed, [name for name in self.param if name != "name"])

    def controls(self) -> Sequence[Any]:
        """The sidebar's contents. Called once."""
        raise NotImplementedError

    def results(self) -> Sequence[Any]:
        """The main area's contents: picture, verdict, tables. Called once."""
        raise NotImplementedError

    async def run(self) -> None:
        """Check the settings, and only then replace the result, so that an InputError leaves it shown."""
        raise NotImplementedError

    def redraw(self) -> None:
        """Show the same result under new view settings."""

    def code(self) -> str:
        """Python that reproduces the result shown, with `bf` imported."""
        return ""

    def chosen_priors(self) -> Priors:
        return Priors(**checked_keys(self.priors, field_names(Priors), "the priors"))

    def inference_controls(self) -> list[Any]:
        """The substitution model, the seed and the priors."""
        return [
            controls.row(
                controls.select(self.param.model, controls.SUBSTITUTION_MODELS),
                controls.field(self.param.seed, width=96, sizing_mode=None),
            ),
            controls.fold("Priors", lambda: controls.prior_fields(self.param.priors)),
        ]

    def play(self, scenario: Scenario) -> None:
        defaults = {name: setting.default for name, setting in linked(type(self)).items() if name != "seed"}
        self.param.update({**defaults, **scenario.settings})
        self._watch.show(f"{scenario.title}. {scenario.watch}")

    def start(self) -> None:
        """Run for the first time, or take up what `pause` interrupted."""
        if not self._started:
            self._started = True
            self.work.start(self.run)
        elif self._paused:
            self.work.resume()

    def pause(self) -> None:
        self._paused = self.work.busy
        self.work.stop()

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
        return pn.Column(
            Text(self.question, kind="question"),
            *([pn.FlexBox(label, *chips, margin=(0, 10))] if chips else []),
            self._watch,
            sizing_mode="stretch_width",
        )

    @cached_property
    def status(self) -> pn.Column:
        """What stays in sight while the results scroll."""
        bar = pn.Row(self.work.status, self.work.button, self._code.button, sizing_mode="stretch_width")
        return pn.Column(bar, self._code.box, self.work.problem, sizing_mode="stretch_width")

    @cached_property
    def body(self) -> pn.Column:
        return pn.Column(*self.results(), sizing_mode="stretch_width")

    def _changed(self, *events: param.parameterized.Event) -> None:
        if not self._started:
            return
        self._code.hide()
        names = {event.name for event in events}
        if names & set(self.view_settings):
            self.work.forgive("view")
            try:
                self.redraw()
            except Exception as error:
                self.work.report(error, slot="view")
        if names - set(self.view_settings):
            self._watch.show("")
            self.work.start(self.run)

    def __panel__(self) -> pn.Row:
        """The page alone. A notebook loses updates sent before it draws, so the browser gives the start."""
        if not self._started:
            self._started = self._paused = True
            self.work.offer(self.run)
        drawn = pn.widgets.Checkbox(visible=False, tags=[tag := uuid4().hex])
        drawn.param.watch(lambda _: self.work.resume(), "value")
        signal = html_pane(_TICK_WHEN_DRAWN % tag, margin=0)
        main = pn.Column(self.heading, self.status, self.body, drawn, signal, sizing_mode="stretch_width")
        return pn.Row(pn.Column(self.sidebar, width=270), main, sizing_mode="stretch_width")
