"""Second opinions on some genes: a bootstrap, other priors, other models, MrBayes, calibration."""

from collections.abc import Callable
from contextlib import aclosing
from functools import partial
from typing import Any

import panel as pn

from bfexplorer.checks import changed_fields
from bfexplorer.dashboard.frame import controls
from bfexplorer.dashboard.frame.outputs import Figure, Table, download
from bfexplorer.dashboard.frame.text import Part, Text
from bfexplorer.dashboard.genes.analysis import Course, Studies, drive
from bfexplorer.dashboard.genes.request import Request
from bfexplorer.data.exports.mrbayes import check_expressible, stepping_stone_files
from bfexplorer.data.exports.writing import zip_files
from bfexplorer.data.genes import GeneSet
from bfexplorer.errors import InputError
from bfexplorer.models.alphabets import Alphabet
from bfexplorer.models.sharing import MODELS, SEPARATE
from bfexplorer.models.substitution import models_for
from bfexplorer.plots.sites import bootstrap_plot
from bfexplorer.reports.findings import priors_table
from bfexplorer.results import Result
from bfexplorer.studies.genes.bootstrap import bootstrap_plan, bootstrap_result
from bfexplorer.studies.genes.branches import BranchesStudy
from bfexplorer.studies.genes.second_opinion import CHECKS, MIXTURE, SecondOpinionStudy
from bfexplorer.studies.genes.sensitivity import prior_sensitivity
from bfexplorer.trees.topologies import MAX_SAMPLED_TAXA

RESAMPLES = 200


class Checks(Part):
    """A row of buttons, and what they find. `found` has those results, for the report.

    What was asked of these genes before is shown again, from the locker.
    """

    def __init__(
        self,
        genes: GeneSet,
        request: Request,
        studies: Studies,
        open_page: Callable[..., None] | None,
        name: str,
        on_found: Callable[[], None],
    ) -> None:
        self.found: dict[str, Result] = {}
        self._genes, self._request, self._work, self._name = genes, request, studies.work, name
        self._studies = studies
        self._model, self._priors = request.analysis.model, request.analysis.priors
        self._on_found, self._most_checks = on_found, 0
        self._test = Text()
        self._null = Figure(
            "Gains that resampling one gene gives by chance",
            filename="bootstrap",
            caption="The line is the gain on your two genes. A resample omits any one site 37% of the time, "
            "so this test can miss a conflict that rests on a few sites.",
        )
        self._robust = Text()
        self._priors_table = Table("Log Bayes factors under other priors", filename=f"priors-{name}")
        self._survives = Text()
        self._branches_table = Table("The disputed branches under each check", filename=f"readings-{name}")
        integrable = len(genes.taxa) <= MAX_SAMPLED_TAXA
        buttons = [self._button("Try other priors", "priors", self.try_priors)] if integrable else []
        if len(genes.genes) > 1 and Alphabet.DNA not in genes.alphabets:
            buttons.append(
                self._button("Try a profile mixture (slow)", "mixture", partial(self.reread, (MIXTURE,)))
            )
        elif len(genes.genes) > 1:
            quick = tuple(check for check in CHECKS if check != MIXTURE)
            buttons += [
                self._button(
                    "Try without third positions, and as protein", "protein", partial(self.reread, quick)
                ),
                self._button("Try a profile mixture too (slow)", "mixture", partial(self.reread, CHECKS)),
            ]
        buttons += [self._mrbayes()] if integrable else []
        if len(genes.genes) == 2:
            buttons.insert(0, self._button("Run the bootstrap test", "bootstrap", self.run_bootstrap))
        if open_page and integrable and len(genes.genes) > 1:
            label = "Calibrate for my data" if genes is request.genes else "Calibrate for this pair"
            buttons.append(controls.button(label, partial(self._calibrate, open_page), margin=4))
        self._layout = pn.Column(
            pn.FlexBox(*buttons, margin=(0, 6)),
            self._test,
            self._null,
            self._robust,
            self._priors_table,
            self._survives,
            self._branches_table,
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
        self._null.show(partial(bootstrap_plot, test))
        self._on_found()

    async def try_priors(self) -> None:
        sensitivity = self.found["priors"] = await self._work.recall(
            "Other priors", prior_sensitivity, self._genes, **self._settings(), jobs=1
        )
        self._robust.show(sensitivity.summary())
        self._priors_table.show(priors_table(sensitivity))
        self._on_found()

    async def reread(self, checks: tuple[str, ...]) -> None:
        """The mixture's button runs the quicker checks too, so theirs then adds nothing."""
        self._most_checks = max(self._most_checks, len(checks))
        study = SecondOpinionStudy(self._genes, self._request.analysis, self._request.seed, checks=checks)
        if self._genes is self._request.genes and (whole := self._studies.courses.get(BranchesStudy.kind)):
            study = SecondOpinionStudy.of(whole.study, checks=checks)  # type: ignore[arg-type]
        async with aclosing(drive(Course(study), self._studies.folder, self._work)) as opinions:
            async for opinion in opinions:
                if len(checks) < self._most_checks:
                    return
                self.found["reread"] = opinion
                self._survives.show(opinion.summary())
                self._branches_table.show(next(iter(opinion.tables()), None))
                self._on_found()

    def cancel(self) -> None:
        for check in ("bootstrap", "priors", "protein", "mixture"):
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
        if problem := inexpressible(self._request):
            return controls.button(label, partial(self._work.problem.show, problem), margin=4)
        settings = self._settings()
        settings["models"] = settings["models"] or MODELS
        files = partial(stepping_stone_files, self._genes, **settings)
        return download(label, "stepping-stone.zip", lambda: zip_files(files()))

    def __panel__(self) -> pn.Column:
        return self._layout


def inexpressible(request: Request) -> str:
    """Why MrBayes cannot be given this model and these priors, if it cannot."""
    try:
        check_expressible(models_for(request.analysis.model), request.analysis.priors)
    except InputError as error:
        return str(error)
    return ""
