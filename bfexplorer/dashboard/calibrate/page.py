"""The Calibrate page: Figure 3 of Neupane et al., for their designs or your own."""

import time
from dataclasses import replace
from typing import Any

import panel as pn
import param

from bfexplorer.dashboard.calibrate.dissonance import DissonancePanel
from bfexplorer.dashboard.frame import controls
from bfexplorer.dashboard.frame.code import Variable, python_call
from bfexplorer.dashboard.frame.outputs import Figure, Table, download
from bfexplorer.dashboard.frame.replicates import Replicates, check_bases
from bfexplorer.dashboard.frame.text import Text
from bfexplorer.dashboard.frame.turns import drawing_turn
from bfexplorer.dashboard.page import Page, Scenario, se_setting
from bfexplorer.data.exports.csv_tables import to_csv
from bfexplorer.data.genes import GeneSet
from bfexplorer.execution.plan import Plan, choose_seed
from bfexplorer.execution.store import StoredStudy
from bfexplorer.inference.estimates import BayesFactor
from bfexplorer.models.sharing import parse_models
from bfexplorer.plots.calibration import RELIABILITY_REACH, calibration_densities, reliability_plot
from bfexplorer.studies.analysis import Analysis
from bfexplorer.studies.calibration.design import DESIGNS, Design, format_sites, parse_sites
from bfexplorer.studies.calibration.result import Calibration
from bfexplorer.studies.calibration.study import CalibrationStudy

RELIABILITY_SECONDS = 4.0  # between redraws of that plot, which changes slowly

_PAIRS = {label: models for label, models in controls.MODEL_SETS.items() if models.count(",") == 1}


def _scenario(title: str, design: str, watch: str) -> Scenario:
    return Scenario(
        title, watch, {"taxa": DESIGNS[design].taxa, "sites": format_sites(DESIGNS[design].sites)}
    )


class CalibratePage(Page):
    question = "Is zero the right cutoff for the log Bayes factor?"
    scenarios = (
        _scenario(
            "Long and short gene", "long-short", "See whether unequal lengths move the cutoff from zero."
        ),
        _scenario("Two long genes", "long-long", "Fewer data sets fall on the wrong side of zero."),
        _scenario("Two short genes", "short-short", "The densities overlap most, so errors are commonest."),
        _scenario("Ten genes, six taxa", "ten-genes", "This is slow. Watch for a gap between the densities."),
    )

    models = param.String("concatenated,separate", label="Models compared")
    taxa = param.Integer(4, label="Taxa")
    sites = param.String(
        "2259,93", label="Gene lengths", doc="Sites in each gene, with commas. 10x2000 is ten genes of 2000."
    )
    replicates = param.Integer(1000, label="Replicates per model")
    se = se_setting()
    genes = param.ClassSelector(
        class_=(GeneSet, Design),
        precedence=-1,
        doc="The visitor's own genes, or their shape in a saved study. These replace `taxa` and `sites`.",
    )

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.calibration: Calibration | None = None
        self._kept = Replicates(self, self._restore)
        self._observed: dict[tuple[GeneSet, CalibrationStudy, int], BayesFactor] = {}
        self._densities = Figure(
            "Log Bayes factors of data simulated from each prior", filename="calibration"
        )
        self._verdict = Text(kind="verdict")
        self._caveats = Text(kind="note")
        self._errors = Table("Error rates", filename="error-rates")
        self._reliability = Figure(
            "Do the Bayes factors mean what they say?",
            filename="reliability",
            caption="Of the simulated data sets with a given Bayes factor, the share that came from each "
            f"model must follow the curve. Values beyond ±{RELIABILITY_REACH:g} are not shown.",
        )
        self.dissonance = DissonancePanel(self.work)
        self._own = Text()

    def controls(self) -> list[Any]:
        typed = controls.row(
            controls.field(self.param.taxa, width=70, sizing_mode=None), controls.field(self.param.sites)
        )
        forget = controls.button("Use other lengths", lambda: self.param.update(genes=None))
        own = pn.Column(self._own, forget, sizing_mode="stretch_width")

        def show(*events: Any) -> None:
            typed.visible, own.visible = self.genes is None, self.genes is not None

        show()
        self.param.watch(show, "genes")
        return [
            controls.select(self.param.models, _PAIRS),
            typed,
            own,
            controls.field(self.param.replicates, step=100),
            controls.field(self.param.se),
            *self.inference_controls(),
            controls.fold("Save or open", lambda: [self._kept]),
        ]

    def results(self) -> list[Any]:
        figures = [self._densities, self._verdict, self._caveats, self.dissonance, self._errors]
        every = download(
            "Every replicate (CSV)",
            "calibration.csv",
            self._csv,
            align="start",
            css_classes=["every-replicate"],
        )
        return [*figures, self._reliability, every]

    def play(self, scenario: Scenario) -> None:
        super().play(replace(scenario, settings={**scenario.settings, "genes": None}))

    async def run(self) -> None:
        genes = self.genes if isinstance(self.genes, GeneSet) else None
        design = Design.like(genes) if genes else self.genes or Design(self.taxa, parse_sites(self.sites))
        check_bases(design.taxa * sum(design.sites))
        analysis = Analysis(self.model, self.chosen_priors(), self.se)
        study = CalibrationStudy(design, parse_models(self.models), analysis)
        plan = study.plan(replicates=self.replicates, seed=choose_seed(self.seed))
        self._own.show(f"Like your {'simulated ' if genes and genes.simulated else ''}genes: {design}.")
        self.dissonance.offer(genes, analysis, plan.seed)
        observed = await self._own_value(genes, study, plan.seed) if genes else None
        checked = 0.0
        try:
            async for outcomes in self._kept.follow(plan, "Simulating from the priors"):
                self._show(study.result(map(study.read, outcomes), seed=plan.seed, observed=observed))
                if not checked or time.monotonic() - checked > RELIABILITY_SECONDS:
                    checked = time.monotonic()
                    async with drawing_turn():
                        self._show_reliability()
        finally:
            self._show_reliability()

    def code(self) -> str:
        if not (self.calibration and self._kept.plan):
            return ""
        design, analysis = self.calibration.design, self.calibration.analysis
        own = self.calibration.observed is not None
        call = python_call(
            "calibrate",
            Variable("genes") if own else design,
            replicates=self._kept.plan.count // 2,
            models=self.calibration.models,
            **analysis.keywords(),
            seed=self.calibration.seed,
        )
        reading = 'genes = bf.read_genes("YOUR_FILES")  # as chosen on the Genes page\n' * own
        plot = "bf.calibration_densities(calibration)"
        return f"{reading}calibration = {call}\nprint(calibration)\n{plot}{self.dissonance.code()}"

    async def _own_value(self, genes: GeneSet, study: CalibrationStudy, seed: int) -> BayesFactor:
        key = genes, study, seed
        if key not in self._observed:
            found, _ = await self.work.call("Analysing your genes", study.bayes_factor, genes, seed)
            self._observed = {key: found}
        return self._observed[key]

    def _show(self, calibration: Calibration) -> None:
        if self.calibration and bool(self.calibration.observed) != bool(calibration.observed):
            self._densities.show(None)  # the layers differ
        self.calibration = calibration
        self._densities.update(calibration_densities(calibration))
        self._densities.caption.show(
            f"{len(calibration.replicates):,} simulated data sets: {calibration.design}. "
            "The axis is linear near zero and logarithmic far from it."
        )
        self._verdict.show(f"{calibration.verdict()} {calibration.own_value()}".strip())
        self._caveats.show(calibration.caveats())
        self._errors.show(next(iter(calibration.tables()), None))

    def _show_reliability(self) -> None:
        if self.calibration:
            self._reliability.update(reliability_plot(self.calibration))

    def _csv(self) -> str:
        return to_csv(self.calibration.to_frame()) if self.calibration else ""

    def _restore(self, stored: StoredStudy) -> tuple[Plan, dict[str, Any]]:
        study = CalibrationStudy.from_stored(stored)
        for outcome in stored.outcomes:
            study.read(outcome)
        design, replicates = study.design, (stored.count + 1) // 2
        return study.plan(replicates=replicates, seed=stored.seed), {
            "models": ",".join(study.models),
            "taxa": design.taxa,
            "sites": format_sites(design.sites),
            "genes": design if design.missing else None,
            "replicates": replicates,
            "seed": stored.seed,
            **study.analysis.changes(),
        }
