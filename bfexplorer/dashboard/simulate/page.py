"""The Simulate page: Figure 1 of Neupane et al., computed while you watch."""

import time
from functools import partial
from typing import Any

import panel as pn
import param

from bfexplorer.checks import checked_count
from bfexplorer.dashboard.frame import controls
from bfexplorer.dashboard.frame.code import finished_part, python_call, without_unfinished
from bfexplorer.dashboard.frame.glossary import GLOSSARY, meanings
from bfexplorer.dashboard.frame.outputs import Table
from bfexplorer.dashboard.frame.text import Text
from bfexplorer.dashboard.frame.turns import drawing_turn
from bfexplorer.dashboard.page import Answer
from bfexplorer.dashboard.replicating import MAX_ON_PAGE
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
CSV = "replicates.csv"


def _csv(result: Simulation) -> str:
    return to_csv(result.to_frame())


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
            controls.slider(setting.theta_ratio, 0.01, 10, log=True, spread=setting.theta_ratio_sd),
            controls.slider(setting.height, 0.0001, 2, log=True, spread=setting.height_sd),
            row(field(setting.taxa), field(setting.genes), field(setting.sites, min_width=80)),
            field(setting.heterotachy),
            field(setting.transferred_gene),
            controls.slider(setting.gene_flow, 0, 1),
            controls.section("Analyse"),
            controls.select(setting.models, controls.MODEL_SETS),
            *self.inference_controls(),
            controls.fold("More settings", self._more_controls),
            self.saving_controls(),
        ]

    def results(self) -> list[Any]:
        every = self.download("Every replicate (CSV)", CSV)
        return [self._scatter, self._verdict, self._caveats, self._detail, self._table, every]

    async def run(self) -> None:
        study, seed = self._study(), choose_seed(self.seed)
        plan = study.plan(replicates=self.chosen_replicates(), seed=seed)
        records: dict[int, Replicate | Outcome] = {}
        before, begun, tabled = self.result, False, 0.0
        try:
            async for outcomes in self.work.outcomes("Simulating", plan, shared=True):
                # A failed replicate may be tried again, so its record may change.
                unread = [each for each in outcomes if not isinstance(records.get(each.index), Replicate)]
                records |= (new := {outcome.index: study.read(outcome) for outcome in unread})
                result = study.result(records.values(), seed=seed)
                answer = Answer(
                    result, partial(self._code_for, result, list(records)), {CSV: partial(_csv, result)}
                )
                self.present_replicates(answer, plan, outcomes)
                self._verdict.show(result.verdict())
                self._caveats.show(result.caveats())
                if begun:
                    self._scatter.add(result, [each for each in new.values() if isinstance(each, Replicate)])
                    if self.replicate in new:
                        self._scatter.ring(self.replicate)
                else:
                    begun = True
                    self._begin(result, before)
                if outcomes and not tabled:
                    tabled = time.monotonic()
                    pn.state.execute(self._tabulate_in_turn)
                elif self._table.shown and time.monotonic() - tabled > TABLE_SECONDS:
                    tabled = time.monotonic()
                    self._tabulate()
        finally:
            self._tabulate()

    def restore(self, stored: StoredStudy, extras: dict[str, Any]) -> tuple[Plan, dict[str, Any]]:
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

    def _code_for(self, result: Simulation, finished: list[int]) -> str:
        if not finished:
            return ""
        study, (count, unfinished) = result.study, finished_part(finished)
        call = python_call(
            "simulate",
            study.settings,
            replicates=count,
            models=study.models,
            **vars(study.analysis),
            seed=result.seed,
        )
        call += without_unfinished("result", unfinished, "replicates", "replicate")
        detail = "" if self.replicate is None else f"\nprint(result.detail({self.replicate}).comparison)"
        return f"result = {call}\nprint(result){detail}\nbf.dissonance_scatter(result, count={self.count!r})"

    def _study(self) -> SimulationStudy:
        analysis = Analysis(self.model, self.chosen_priors(), self.se)
        return SimulationStudy(self.chosen_simulation(), parse_models(self.models), analysis)

    def _begin(self, result: Simulation, before: Simulation | None) -> None:
        self._scatter.reset(result, self.count)
        self._table.show(None)
        if before and (before.study, before.seed) != (result.study, result.seed):
            self.replicate = None
        self.redraw()

    async def _tabulate_in_turn(self) -> None:
        """A class that arrives at once gets its first points before its tables."""
        async with drawing_turn():
            self._tabulate()

    def _tabulate(self) -> None:
        self._table.show(self.result.tables()[0] if self.result and self.result.replicates else None)

    def _preset_menu(self) -> pn.widgets.Select:
        names = [*DISTRIBUTED, *(f"{name}_sd" for name in DISTRIBUTED)]
        presets = {
            preset: {name: page_parameters(settings)[name] for name in names}
            for preset, settings in PRESETS.items()
        }
        menu = controls.Menu(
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
            row(field(setting.replicates), field(setting.se)),
            controls.select(setting.simulating_model, controls.SUBSTITUTION_MODELS),
            row(field(setting.shape), field(setting.kappa)),
            row(field(setting.invariant), field(setting.heterotachy_sd)),
            field(setting.replicate),
        ]
