"""The Simulate page: Figure 1 of Neupane et al., computed while you watch."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Any

import panel as pn
import param

from bfexplorer.checks import checked_count
from bfexplorer.dashboard.frame import controls
from bfexplorer.dashboard.frame.code import python_call
from bfexplorer.dashboard.frame.glossary import GLOSSARY, meanings
from bfexplorer.dashboard.frame.outputs import Table, download
from bfexplorer.dashboard.frame.replicates import MAX_ON_PAGE, Replicates
from bfexplorer.dashboard.frame.text import Text
from bfexplorer.dashboard.simulate.scatter import LiveScatter
from bfexplorer.dashboard.simulate.scenarios import SCENARIOS
from bfexplorer.dashboard.simulating import DISTRIBUTED, SimulatingPage, page_parameters
from bfexplorer.data.exports.csv_tables import to_csv
from bfexplorer.execution.plan import Outcome, Plan, choose_seed
from bfexplorer.execution.store import StoredStudy
from bfexplorer.models.sharing import parse_models
from bfexplorer.plots.simulation_points import COUNTS
from bfexplorer.simulation.settings import PRESETS
from bfexplorer.studies.analysis import Analysis
from bfexplorer.studies.coalescent.simulation import SimulationStudy
from bfexplorer.studies.coalescent.simulation_result import Replicate, Simulation

TABLE_SECONDS = 2.0
DETAIL = "detail"


def _restore(stored: StoredStudy) -> tuple[Plan, dict[str, Any]]:
    study = SimulationStudy.from_stored(stored)
    for outcome in stored.outcomes:
        study.read(outcome)  # a damaged record refuses the whole file, before anything is replaced
    return study.plan(replicates=stored.count, seed=stored.seed), {
        **page_parameters(study.settings),
        **study.analysis.changes(),
        "models": ",".join(study.models),
        "replicates": stored.count,
        "seed": stored.seed,
    }


class SimulatePage(SimulatingPage):
    question = "When does deep coalescence make genes unsafe to combine?"
    scenarios = SCENARIOS
    view_settings = ("count", "replicate")

    replicates = param.Integer(1000, label="Replicates")
    count: Any = param.Selector(
        objects={label: name for name, label in COUNTS.items()},
        label="Horizontal axis",
        doc=meanings("deep coalescence", "extra lineages"),
    )
    replicate = param.Integer(None, label="Show replicate", doc="Its number, from 0. Or click its point.")

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.result: Simulation | None = None
        self._kept = Replicates(self, _restore)
        self._records: dict[int, Replicate | Outcome] = {}
        self._scatter = LiveScatter(partial(setattr, self, "replicate"))
        self._verdict = Text(kind="verdict")
        self._caveats = Text(kind="note")
        self._detail = pn.Column(sizing_mode="stretch_width")
        self._table = Table("Wins by deep coalescence", filename="wins")
        self._drawn: tuple[str, int | None] = (self.count, None)

    def controls(self) -> list[Any]:
        setting, field, row = self.param, controls.field, controls.row
        return [
            controls.section("Simulate"),
            self._preset_menu(),
            controls.slider(setting.theta_ratio, 0.01, 10, log=True, beside=field(setting.theta_ratio_sd)),
            controls.slider(setting.height, 0.0001, 2, log=True, beside=field(setting.height_sd)),
            row(field(setting.taxa), field(setting.genes), field(setting.sites, step=100, min_width=80)),
            field(setting.heterotachy),
            field(setting.transferred_gene),
            controls.section("Analyse"),
            controls.select(setting.models, controls.MODEL_SETS),
            *self.inference_controls(),
            controls.fold("More settings", self._more_controls),
            controls.fold("Save or open", lambda: [self._kept]),
        ]

    def results(self) -> list[Any]:
        every = download("Every replicate (CSV)", "replicates.csv", self._csv, margin=10, align="start")
        return [self._scatter, self._verdict, self._caveats, self._detail, self._table, every]

    async def run(self) -> None:
        study, seed = self._study(), choose_seed(self.seed)
        begun, tabled = False, 0.0
        try:
            async for outcomes in self._kept.follow(
                study.plan(replicates=self.replicates, seed=seed), "Simulating"
            ):
                (self._add if begun else self._begin)(study, seed, outcomes)
                begun = True
                if outcomes and time.monotonic() - tabled > TABLE_SECONDS:
                    tabled = time.monotonic()
                    self._tabulate()
        finally:
            self._tabulate()

    def redraw(self) -> None:
        if not self.result:
            return
        (count, replicate), self._drawn = self._drawn, (self.count, self.replicate)
        if count != self.count:
            self._scatter.reset(self.result, self.count)
        self._scatter.ring(self.replicate)
        if replicate != self.replicate:
            self.work.cancel(DETAIL)
            self._detail.clear()
            if self.replicate is not None:
                from bfexplorer.dashboard.simulate.detail import ReplicateView  # loads HoloViews

                index = checked_count("The replicate's number", self.replicate, 0, MAX_ON_PAGE - 1)
                view = ReplicateView(self.result.study, index, self.result.seed)
                self._detail.append(view)
                self.work.start(partial(view.fill, self.work), slot=DETAIL)

    def code(self) -> str:
        if not self.result:
            return ""
        study = self.result.study
        call = python_call(
            "simulate",
            study.settings,
            replicates=max(self._records, default=0) + 1,
            models=study.models,
            **vars(study.analysis),
            seed=self.result.seed,
        )
        detail = "" if self.replicate is None else f"\nprint(result.detail({self.replicate}).comparison)"
        return f"result = {call}\nprint(result){detail}\nbf.dissonance_scatter(result, count={self.count!r})"

    def _study(self) -> SimulationStudy:
        analysis = Analysis(self.model, self.chosen_priors(), self.se)
        return SimulationStudy(self.chosen_simulation(), parse_models(self.models), analysis)

    def _begin(self, study: SimulationStudy, seed: int, outcomes: Sequence[Outcome]) -> None:
        self._records = {outcome.index: study.read(outcome) for outcome in outcomes}
        before, self.result = self.result, study.result(self._records.values(), seed=seed)
        self._scatter.reset(self.result, self.count)
        self._conclude(self.result)
        self._tabulate()
        if before and (before.study, before.seed) != (study, seed):
            self.replicate = None
        self.redraw()

    def _add(self, study: SimulationStudy, seed: int, outcomes: Sequence[Outcome]) -> None:
        # A failed replicate is tried again on Resume, so its record may change.
        new = {
            outcome.index: study.read(outcome)
            for outcome in outcomes
            if not isinstance(self._records.get(outcome.index), Replicate)
        }
        self._records |= new
        self.result = study.result(self._records.values(), seed=seed)
        self._scatter.add(self.result, [each for each in new.values() if isinstance(each, Replicate)])
        if self.replicate in new:
            self._scatter.ring(self.replicate)
        self._conclude(self.result)

    def _conclude(self, result: Simulation) -> None:
        self._verdict.show(result.verdict())
        self._caveats.show(result.caveats())

    def _tabulate(self) -> None:
        self._table.show(self.result.tables()[0] if self.result and self.result.replicates else None)

    def _csv(self) -> str:
        return to_csv(self.result.to_frame()) if self.result else ""

    def _preset_menu(self) -> pn.widgets.Select:
        names = [*DISTRIBUTED, *(f"{name}_sd" for name in DISTRIBUTED)]
        presets = {
            preset: {name: page_parameters(settings)[name] for name in names}
            for preset, settings in PRESETS.items()
        }
        menu = pn.widgets.Select(
            label="Preset",
            description=GLOSSARY["preset"],
            options=[*presets, "your own"],
            **controls.FILL,
        )

        def recognise(*events: object) -> None:
            values = {name: getattr(self, name) for name in names}
            menu.value = next((name for name, each in presets.items() if each == values), "your own")

        recognise()
        self.param.watch(recognise, names)
        menu.param.watch(lambda event: self.param.update(presets.get(event.new, {})), "value")
        return menu

    def _more_controls(self) -> list[Any]:
        setting, field, row = self.param, controls.field, controls.row
        return [
            controls.select(setting.count),
            row(field(setting.replicates, step=100), field(setting.se)),
            controls.select(setting.simulating_model, controls.SUBSTITUTION_MODELS),
            row(field(setting.shape), field(setting.kappa)),
            row(field(setting.invariant), field(setting.heterotachy_sd)),
            field(setting.replicate),
        ]
