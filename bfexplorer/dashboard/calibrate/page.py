"""The Calibrate page: Figure 3 of Neupane et al., for their designs or your own."""

import asyncio
import time
from dataclasses import replace
from functools import partial
from typing import Any

import panel as pn
import param

from bfexplorer.dashboard.calibrate.dissonance import DissonancePanel
from bfexplorer.dashboard.calibrate.own import OwnValues, Reopened
from bfexplorer.dashboard.frame import controls
from bfexplorer.dashboard.frame.code import Variable, finished_part, python_call, without_unfinished
from bfexplorer.dashboard.frame.outputs import Figure, Table
from bfexplorer.dashboard.frame.text import Text
from bfexplorer.dashboard.frame.upload import Uploader
from bfexplorer.dashboard.frame.work import Stretch
from bfexplorer.dashboard.page import Answer, Scenario, se_setting
from bfexplorer.dashboard.replicating import ReplicatingPage, check_bases
from bfexplorer.data.exports.csv_tables import to_csv
from bfexplorer.data.genes import GeneSet
from bfexplorer.data.reading import read_uploaded_genes
from bfexplorer.data.sources import Upload
from bfexplorer.execution.plan import Plan, choose_seed
from bfexplorer.execution.store import StoredStudy
from bfexplorer.models.sharing import parse_models
from bfexplorer.plots.calibration import RELIABILITY_REACH, calibration_densities, reliability_plot
from bfexplorer.studies.analysis import Analysis
from bfexplorer.studies.calibration.design import DESIGNS, Design, format_sites, parse_sites
from bfexplorer.studies.calibration.result import Calibration
from bfexplorer.studies.calibration.study import CalibrationStudy

CSV = "calibration.csv"
RELIABILITY_SECONDS = 4.0  # between redraws of that plot, which changes slowly

_PAIRS = {label: models for label, models in controls.MODEL_SETS.items() if models.count(",") == 1}


def _scenario(title: str, design: str, watch: str) -> Scenario:
    return Scenario(
        title, watch, {"taxa": DESIGNS[design].taxa, "sites": format_sites(DESIGNS[design].sites)}
    )


def _csv(calibration: Calibration) -> str:
    return to_csv(calibration.to_frame())


class CalibratePage(ReplicatingPage):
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
    # Either of these replaces `taxa` and `sites`.
    genes = param.ClassSelector(class_=(GeneSet, Design), precedence=-1, label="Data", doc="Given in Python.")
    own = param.String("", label="Data", doc="The locker's name for the visitor's genes, or a study of them.")

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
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

    @property
    def calibration(self) -> Calibration | None:
        return self.result

    def controls(self) -> list[Any]:
        typed = controls.row(
            controls.field(self.param.taxa, width=70, sizing_mode=None), controls.field(self.param.sites)
        )
        forget = controls.button("Use other lengths", lambda: self.step(genes=None, own=""))
        own = pn.Column(self._own, forget, sizing_mode="stretch_width")

        def show(*events: Any) -> None:
            own.visible = bool(self.genes or self.own)
            typed.visible = not own.visible

        show()
        self.param.watch(show, ["genes", "own"])
        return [
            controls.select(self.param.models, _PAIRS),
            typed,
            own,
            Uploader(
                self.work, self._take_files, hint="Or calibrate for your own genes: drop their alignments"
            ),
            controls.field(self.param.replicates),
            controls.field(self.param.se),
            *self.inference_controls(controls.ANY_MODEL),
            self.saving_controls(),
        ]

    def results(self) -> list[Any]:
        figures = [self._densities, self._verdict, self._caveats, self.dissonance, self._errors]
        every = self.download("Every replicate (CSV)", CSV, css_classes=["every-replicate"])
        return [*figures, self._reliability, every]

    def play(self, scenario: Scenario) -> None:
        super().play(replace(scenario, settings={**scenario.settings, "genes": None}))

    async def run(self) -> None:
        own = self.genes or (await self.given(self.own, "uploaded genes") if self.own else None)
        genes = own if isinstance(own, GeneSet) else None
        design = self._design(own)
        check_bases(design.taxa * sum(design.sites))
        analysis = Analysis(self.model, self.chosen_priors(), self.se)
        study = CalibrationStudy(design, parse_models(self.models), analysis)
        plan = study.plan(replicates=self.chosen_replicates(2), seed=choose_seed(self.seed))
        self._own.show(f"Like your {'simulated ' if genes and genes.simulated else ''}genes: {design}.")
        saved = (
            own.values
            if isinstance(own, Reopened) and (own.study, own.seed) == (study, plan.seed)
            else OwnValues()
        )
        observed = saved.observed
        if genes:
            observed, _ = await self.work.recall(
                Stretch("Analysing your genes"), study.bayes_factor, genes, plan.seed
            )
        checked = 0.0
        try:
            async for outcomes in self.work.outcomes("Simulating from the priors", plan, shared=own is None):
                result = study.result(map(study.read, outcomes), seed=plan.seed, observed=observed)
                code = partial(self._code_for, result, [outcome.index for outcome in outcomes])
                answer = Answer(result, code, {CSV: partial(_csv, result)})
                self.present_replicates(answer, plan, outcomes, self._own_values)
                self.dissonance.offer(genes, analysis, plan.seed, saved.test)
                self._show(result)
                if not checked or time.monotonic() - checked > RELIABILITY_SECONDS:
                    checked = time.monotonic()
                    self._show_reliability()
        finally:
            self._show_reliability()

    def restore(self, stored: StoredStudy, extras: dict[str, Any]) -> tuple[Plan, dict[str, Any]]:
        study = CalibrationStudy.from_stored(stored)
        for outcome in stored.outcomes:
            study.read(outcome)
        design, replicates = study.design, (stored.count + 1) // 2
        reopened = Reopened(study, stored.seed, OwnValues.from_dict(extras))
        return study.plan(replicates=replicates, seed=stored.seed), {
            "models": ",".join(study.models),
            "taxa": design.taxa,
            "sites": format_sites(design.sites),
            "genes": None,
            "own": self.locker.put(reopened) if extras or design.missing else "",
            "replicates": replicates,
            "seed": stored.seed,
            **study.analysis.changes(),
        }

    def _design(self, own: GeneSet | Design | Reopened | None) -> Design:
        if isinstance(own, GeneSet):
            return Design.like(own)
        if isinstance(own, Reopened):
            return own.study.design
        return own or Design(self.taxa, parse_sites(self.sites))

    async def _take_files(self, files: list[Upload], added: bool) -> None:
        genes = await self.work.call(Stretch("Reading"), read_uploaded_genes, files)
        Design.like(genes)  # refuses what cannot be calibrated, before anything is replaced
        self.step(genes=None, own=await asyncio.to_thread(self.locker.put, genes))
        self.work.start(self.run)  # even if no setting changed

    def _own_values(self) -> dict[str, Any]:
        return OwnValues(self.result.observed, self.dissonance.test).to_dict()

    def _code_for(self, result: Calibration, finished: list[int]) -> str:
        if not finished:
            return ""
        own, (rounds, unfinished) = result.observed is not None, finished_part(finished, 2)
        call = python_call(
            "calibrate",
            Variable("genes") if own else result.design,
            replicates=rounds,
            models=result.models,
            **result.analysis.keywords(),
            seed=result.seed,
        )
        call += without_unfinished("calibration", unfinished, "replicates", "replicate")
        reading = 'genes = bf.read_genes("YOUR_FILES")  # with the same genes, taxa and sites\n' * own
        plot = "bf.calibration_densities(calibration)"
        return f"{reading}calibration = {call}\nprint(calibration)\n{plot}{self.dissonance.code()}"

    def _show(self, calibration: Calibration) -> None:
        layers = calibration.models, bool(calibration.observed)
        self._densities.show(partial(calibration_densities, calibration), layers=layers)
        self._densities.caption.show(
            f"{len(calibration.replicates):,} simulated data sets: {calibration.design}. "
            "The axis is linear near zero and logarithmic far from it."
        )
        self._verdict.show(f"{calibration.verdict()} {calibration.own_value()}".strip())
        self._caveats.show(calibration.caveats())
        self._errors.show(next(iter(calibration.tables()), None))

    def _show_reliability(self) -> None:
        if self.calibration:
            self._reliability.update(partial(reliability_plot, self.calibration))
