"""The part of the Calibrate page that asks whether the visitor's dissonance is significant."""

from collections.abc import Callable
from functools import partial

import panel as pn

from bfexplorer.dashboard.frame import controls
from bfexplorer.dashboard.frame.code import Variable, python_call
from bfexplorer.dashboard.frame.outputs import Figure, download
from bfexplorer.dashboard.frame.text import Text
from bfexplorer.dashboard.frame.work import Stretch, Work
from bfexplorer.data.exports.csv_tables import to_csv
from bfexplorer.data.genes import GeneSet
from bfexplorer.plots.calibration import dissonance_test_plot
from bfexplorer.studies.analysis import Analysis
from bfexplorer.studies.calibration.significance import DEFAULT_REPLICATES, DissonanceTest, fit_hetero

_SLOT = "dissonance"


class DissonancePanel(pn.viewable.Viewer):
    """Hidden without genes, and idle until asked."""

    def __init__(self, work: Work) -> None:
        super().__init__()
        self.test: DissonanceTest | None = None
        self._work = work
        self._question: tuple[GeneSet, Analysis, int] | None = None
        self._saved: DissonanceTest | None = None
        self._start: Callable[[], None] = lambda: None
        self._ask = controls.button("Is your genes' dissonance significant?", lambda: self._start())
        self._figure = Figure("Dissonance if your genes shared one topology", filename="dissonance")
        self._verdict = Text(kind="verdict")
        self._csv = download(
            "Dissonances as CSV", "dissonance.csv", self._values, align="start", visible=False
        )
        self._layout = pn.Column(
            self._ask, self._figure, self._verdict, self._csv, sizing_mode="stretch_width", visible=False
        )

    def offer(
        self, genes: GeneSet | None, analysis: Analysis, seed: int, saved: DissonanceTest | None
    ) -> None:
        """Drop the answer, and any work on it, if the question has changed. A `saved` one is just shown."""
        question = (genes, analysis, seed) if genes else None
        if (question, saved) != (self._question, self._saved):
            self._question, self._saved = question, saved
            self._work.cancel(_SLOT)
            self._show(saved)
            self._layout.visible = bool(question or saved)
            if question:
                self._start = self._work.on_request(self.run, _SLOT, _SLOT, question)

    def code(self) -> str:
        if not (self.test and self._question):
            return ""
        _, analysis, seed = self._question
        call = python_call("assess_dissonance", Variable("genes"), **analysis.keywords(), seed=seed)
        done = len(self.test.simulated) + len(self.test.failures)
        note = f"  # the page had finished {done} of its {DEFAULT_REPLICATES} replicates" * (
            done < DEFAULT_REPLICATES
        )
        return f"\ntest = {call}{note}\nprint(test)"

    async def run(self) -> None:
        if not self._question:
            return
        genes, analysis, seed = self._question
        fitted = await self._work.recall(
            Stretch("Fitting HETERO"),
            fit_hetero,
            genes,
            replicates=DEFAULT_REPLICATES,
            analysis=analysis,
            seed=seed,
        )
        async for outcomes in self._work.outcomes("Simulating dissonance", fitted.plan()):
            if outcomes:
                self._show(fitted.result(outcomes))

    def _show(self, test: DissonanceTest | None) -> None:
        self.test = test
        self._ask.visible, self._csv.visible = test is None, test is not None
        self._verdict.show(test.summary() if test else "")
        if test:
            self._figure.update(partial(dissonance_test_plot, test))
        else:
            self._figure.show(None)

    def _values(self) -> str:
        return to_csv(self.test.to_frame()) if self.test else ""

    def __panel__(self) -> pn.Column:
        return self._layout
