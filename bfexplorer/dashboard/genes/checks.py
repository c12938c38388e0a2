"""Second opinions on some genes: the bootstrap test, other priors, MrBayes, and calibration."""

from collections.abc import Callable
from functools import partial
from typing import Any

import panel as pn

from bfexplorer.checks import changed_fields
from bfexplorer.dashboard.frame import controls
from bfexplorer.dashboard.frame.outputs import Figure, Table, download
from bfexplorer.dashboard.frame.text import Part, Text
from bfexplorer.dashboard.frame.work import Work
from bfexplorer.dashboard.genes.request import Request
from bfexplorer.data.exports.mrbayes import model_commands, stepping_stone_files
from bfexplorer.data.exports.writing import zip_files
from bfexplorer.data.genes import GeneSet
from bfexplorer.errors import InputError
from bfexplorer.models.sharing import SEPARATE
from bfexplorer.models.substitution import SubstitutionModel
from bfexplorer.plots.sites import bootstrap_plot
from bfexplorer.reports.findings import priors_table
from bfexplorer.results import Result
from bfexplorer.studies.genes.bootstrap import bootstrap_plan, bootstrap_result
from bfexplorer.studies.genes.sensitivity import prior_sensitivity

RESAMPLES = 200


class Checks(Part):
    """A row of buttons, and what they find. `found` has those results, for the report.

    What was asked of these genes before is shown again, from the locker.
    """

    def __init__(
        self,
        genes: GeneSet,
        request: Request,
        work: Work,
        open_page: Callable[..., None] | None,
        name: str,
        on_found: Callable[[], None],
    ) -> None:
        self.found: dict[str, Result] = {}
        self._genes, self._request, self._work, self._name = genes, request, work, name
        self._model, self._priors = request.analysis.model, request.analysis.priors
        self._on_found = on_found
        self._test = Text()
        self._null = Figure(
            "Gains that resampling one gene gives by chance",
            filename="bootstrap",
            caption="The line is the gain on your two genes. A resample omits any one site 37% of the time, "
            "so this test can miss a conflict that rests on a few sites.",
        )
        self._robust = Text()
        self._priors_table = Table("Log Bayes factors under other priors", filename=f"priors-{name}")
        buttons = [self._button("Try other priors", "priors", self.try_priors), self._mrbayes()]
        if len(genes.genes) == 2:
            buttons.insert(0, self._button("Run the bootstrap test", "bootstrap", self.run_bootstrap))
        if open_page and len(genes.genes) > 1:
            label = "Calibrate for my data" if genes is request.genes else "Calibrate for this pair"
            buttons.append(controls.button(label, partial(self._calibrate, open_page), margin=4))
        self._layout = pn.Column(
            pn.FlexBox(*buttons, margin=(0, 6)),
            self._test,
            self._null,
            self._robust,
            self._priors_table,
            sizing_mode="stretch_width",
            css_classes=[f"checks-{name}"],
        )

    async def run_bootstrap(self) -> None:
        seed = self._request.seed
        plan = bootstrap_plan(self._genes, model=self._model, replicates=RESAMPLES, seed=seed)
        async for outcomes in self._work.outcomes("Resampling", plan, self._genes):
            finished = outcomes
        test = self.found["bootstrap"] = bootstrap_result(self._genes, finished, seed=seed)
        self._test.show(test.summary())
        self._null.show(bootstrap_plot(test))
        self._on_found()

    async def try_priors(self) -> None:
        sensitivity = self.found["priors"] = await self._work.recall(
            "Other priors", prior_sensitivity, self._genes, **self._settings(), jobs=1
        )
        self._robust.show(sensitivity.summary())
        self._priors_table.show(priors_table(sensitivity))
        self._on_found()

    def cancel(self) -> None:
        for check in ("bootstrap", "priors"):
            self._work.cancel(f"{check} {self._name}")

    def _button(self, label: str, check: str, step: Callable[[], Any]) -> Any:
        ask = self._work.on_request(step, f"{check} {self._name}", check, self._genes, self._settings())
        return controls.button(label, ask, margin=4)

    def _calibrate(self, open_page: Callable[..., None]) -> None:
        own, priors = self._work.locker.put(self._genes), changed_fields(self._priors)
        open_page("calibrate", own=own, model=self._model, priors=priors, seed=self._request.seed)

    def _settings(self) -> dict[str, Any]:
        models = self._request.models if len(self._genes.genes) > 1 else (SEPARATE,)
        return {"model": self._model, "priors": self._priors, "models": models, "seed": self._request.seed}

    def _mrbayes(self) -> Any:
        label = "MrBayes stepping-stone files"
        if problem := inexpressible(self._genes, self._request):
            return controls.button(label, partial(self._work.problem.show, problem), margin=4)
        files = partial(stepping_stone_files, self._genes, **self._settings())
        return download(label, "stepping-stone.zip", lambda: zip_files(files()))

    def __panel__(self) -> pn.Column:
        return self._layout


def inexpressible(genes: GeneSet, request: Request) -> str:
    """Why MrBayes cannot be given this model and these priors, if it cannot."""
    try:
        for sharing in request.models:
            model_commands(
                genes, sharing, SubstitutionModel.parse(request.analysis.model), request.analysis.priors
            )
    except InputError as error:
        return str(error)
    return ""
