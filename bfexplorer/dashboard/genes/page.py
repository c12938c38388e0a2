"""The Genes page: where your own genes disagree, by pairs as in Neupane et al., and branch by branch."""

import asyncio
from dataclasses import replace
from functools import partial
from typing import Any

from bfexplorer.dashboard.frame.code import python_call
from bfexplorer.dashboard.frame.files import Reading, TreeFiles
from bfexplorer.dashboard.frame.work import Stretch
from bfexplorer.dashboard.genes import saved
from bfexplorer.dashboard.genes.analysis import Studies
from bfexplorer.dashboard.genes.questions import Questions, tree_source
from bfexplorer.dashboard.genes.request import Request, TooMany
from bfexplorer.dashboard.genes.results import Results, View
from bfexplorer.dashboard.genes.settings import COMPARISONS, GeneSettings, no_choices
from bfexplorer.dashboard.genes.sidebar import Sidebar
from bfexplorer.dashboard.genes.sources import OWN, SAVED, SCENARIOS, load_source, source_code
from bfexplorer.dashboard.page import Answer
from bfexplorer.dashboard.reading import OwnData, paths_of
from bfexplorer.data.genes import GeneSet
from bfexplorer.data.names import listing
from bfexplorer.data.sources import Upload
from bfexplorer.data.tree_samples import read_uploaded_tree_samples
from bfexplorer.errors import InputError
from bfexplorer.execution.plan import choose_seed
from bfexplorer.execution.shelf import FILE_NAME
from bfexplorer.models.sharing import parse_models
from bfexplorer.reports.branch_findings import named_groups
from bfexplorer.reports.findings import Findings
from bfexplorer.reports.saved_work import is_sqlite, uploaded_studies
from bfexplorer.studies.analysis import Analysis
from bfexplorer.studies.genes.branches import BranchesStudy
from bfexplorer.studies.genes.combinability import CompareStudy
from bfexplorer.studies.genes.congruence import PairsStudy
from bfexplorer.studies.genes.dissonance import measure_dissonance
from bfexplorer.studies.genes.hypotheses import HypothesesStudy
from bfexplorer.studies.genes.verdicts import checked_threshold

VIEW, DROPPING, TESTING = "view", "dropping", "hypotheses"  # slots beside the main work
_FITTING_SHARE = 0.5  # of the progress bar, if pairs are to follow


class GenesPage(GeneSettings):
    """In a notebook, `GenesPage(genes=gene_set)` shows your own genes.

    `.result` is what `compare_pairs` returns, or `branches` where there are no pairs. `.findings` has
    `.pairs`, `.branches` and `.hypotheses`.
    """

    question = "May these genes be analysed together?"
    scenarios = SCENARIOS

    def __init__(self, **settings: Any) -> None:
        super().__init__(**({"source": OWN} if settings.get("genes") else {}) | settings)
        self._loaded: tuple[str, GeneSet, str] | None = None
        self._shown_data: OwnData | None = None
        self._questions: Questions | None = None
        self._studies: Studies | None = None
        self._tested: object = None  # the hypotheses that were last started
        self._hypotheses_code: dict[str, Any] = {}
        self._results = Results(self.work, self.param.update)
        self._sidebar = Sidebar(self)
        self.param.watch(self._handed_genes, "genes")

    @property
    def findings(self) -> Findings:
        return self._studies.findings if self._studies else Findings()

    def controls(self) -> list[Any]:
        return self._sidebar.parts

    def results(self) -> list[Any]:
        return [self._results]

    async def run(self) -> None:
        data, code = await self._data()
        if data is not self._shown_data:  # another set's verdict must not stand under these data
            self._shown_data = data
            self._take_down()
        self._sidebar.offer(data.names if isinstance(data, GeneSet) else (), data.taxa)
        if isinstance(data, TreeFiles):
            await self._measure_dissonance(data)
            return
        questions = await self._ask(await self._request(data, code))
        studies = await self._begin(questions)
        branches, models = questions.branches(self.drop), questions.models
        wanted = {study.kind: studies.expect(study) for study in (branches, models) if study}
        studies.forget(*{BranchesStudy.kind, PairsStudy.kind, CompareStudy.kind} - wanted.keys())
        self.present(Answer(None, self._code_for_the_screen))
        self._found_more()
        middle = _FITTING_SHARE if branches and models else float(bool(branches))
        if branches:
            await studies.pursue(branches, 0.0, middle)
        if models:
            await studies.pursue(models, middle, 1.0)

    def redraw(self) -> None:
        if not (self._questions and self._studies):
            return
        self._follow_drop(self._questions, self._studies)
        self._follow_hypotheses(self._questions, self._studies)
        self.work.start(self._draw, slot=VIEW)

    async def take_files(
        self, files: list[Upload], added: bool = False, reading: Reading | None = None
    ) -> None:
        if not any(is_sqlite(content) for _, content in files):
            await super().take_files(files, added, reading)
            return
        if len(files) > 1:
            raise InputError(f"Drop {FILE_NAME} alone. It has its genes in it.")
        studies = await self.work.call(Stretch("Reading"), uploaded_studies, files[0][1])
        settings = await asyncio.to_thread(saved.settings_of, studies, self.locker)
        name = await asyncio.to_thread(self.locker.put, files[0])
        self._loaded = name, next(iter(studies.values())).gene_set, files[0][0]
        self.step(**{**no_choices(), "source": SAVED, "saved": name, **settings})
        self.work.start(self.run)  # even if no setting changed

    async def _data(self) -> tuple[OwnData, str]:
        if self.source == OWN:
            if own := await self.own_data():
                return own
            raise InputError("Drop your files in the box under Settings, or choose an example.")
        if self.source == SAVED:
            if not self._loaded or self._loaded[0] != self.saved:
                filename, content = await self.given(self.saved, "uploaded files")
                studies = await self.work.call(Stretch("Reading"), uploaded_studies, content)
                self._loaded = self.saved, next(iter(studies.values())).gene_set, filename
            return self._loaded[1], f"bf.report({self._loaded[2]!r}).genes"
        if not self._loaded or self._loaded[0] != self.source:
            self._loaded = self.source, await asyncio.to_thread(load_source, self.source), ""
        return self._loaded[1], source_code(self.source)

    async def _request(self, source: GeneSet, code: str) -> Request:
        chosen = source.select(genes=self.chosen_genes, keep_empty=True) if self.chosen_genes else source
        analysis = Analysis.of(chosen.alphabets, self.model or None, self.chosen_priors(), self.se)
        choices = self.chosen_genes, self.chosen_taxa, self.by_codon, self.excluded
        models = parse_models(self.models) if self.models else None
        request = Request(source, code, *choices, analysis, models, choose_seed(self.seed))
        if self._questions and request == self._questions.request:
            return self._questions.request
        try:
            await asyncio.to_thread(request.check)
        except TooMany as refusal:
            self._sidebar.pickers[refusal.what].ask()
            raise
        return request

    async def _ask(self, request: Request) -> Questions:
        tree, species = [
            await self.given(name, "uploaded files") if name else None for name in (self.tree, self.species)
        ]
        questions = Questions(request, self.asks, self.outgroup, tree, species, self.refine, self.options)
        if questions == self._questions:
            return self._questions
        await asyncio.to_thread(questions.check)
        return questions

    async def _begin(self, questions: Questions) -> Studies:
        """Other genes or settings take down every result. Other questions about the same take only theirs."""
        request, studies = questions.request, self._studies
        # What a dropped file claims about some genes must never be taken for the fits of an upload.
        own = self.saved if self.source == SAVED else ""
        folder = await asyncio.to_thread(
            self.locker.folder, "fits", own, own or (request.analysis, request.seed)
        )
        if own and not (folder / FILE_NAME).exists():
            _, content = await self.given(own, "uploaded files")
            await asyncio.to_thread(saved.unpack, content, folder)
        if not (studies and self._questions and self._questions.request is request):
            self._stop_side_work()
            studies = self._studies = Studies(self.work, folder, self._found_more)
            self._sidebar.offer_to_look_at(request.genes.names)
            self._results.begin(questions, studies, self.open_page)
        if questions is not self._questions:
            self.work.cancel(DROPPING)
        self._questions = self._results.questions = questions
        return studies

    def _found_more(self) -> None:
        found = self.findings
        if self.answer:  # not `present`, which would hide that the settings have since changed
            self.answer = replace(self.answer, result=found.main if found else None)
        self._sidebar.offer_branches(found.branches)
        self.redraw()

    def _follow_drop(self, questions: Questions, studies: Studies) -> None:
        """Beside the main work, so that a tick does not interrupt the pairs."""
        course, study = studies.courses.get(BranchesStudy.kind), questions.branches(self.drop)
        fitted = course and course.result and not course.result.waiting
        if study and fitted and studies.expect(study) is not course:
            self.work.start(partial(studies.pursue, study), slot=DROPPING)

    def _follow_hypotheses(self, questions: Questions, studies: Studies) -> None:
        groups, rivals = self.groups if len(self.groups) == 3 and all(self.groups) else [], self.rivals
        if (wanted := (groups, rivals, questions.outgroup)) == self._tested:
            return
        self._tested = wanted
        self.work.cancel(TESTING)
        self.work.forgive(TESTING)
        studies.forget(HypothesesStudy.kind)

        async def test() -> None:
            trees = await self.given(rivals, "uploaded files") if rivals else None
            study = await asyncio.to_thread(questions.hypotheses, groups, trees)
            self._hypotheses_code = (
                {"trees": tree_source(trees)} if trees else {"groups": named_groups(groups)}
            )
            studies.expect(study)
            self._found_more()
            await studies.pursue(study)

        if groups or rivals:
            self.work.start(test, slot=TESTING)

    def _code_for_the_screen(self) -> str:
        assert self._questions and self._studies
        courses, found = self._studies.courses.values(), self.findings
        fits = (
            repr(self._loaded[2])
            if self._loaded and self._shown_data is self._loaded[1] and self._loaded[2]
            else ""
        )
        lines = self._questions.request.code()
        if not all(course.done for course in courses):
            lines.append("# The page has not finished. This gives the whole result.")
        lines += self._questions.code([course.study for course in courses], self._hypotheses_code, fits)
        return "\n".join(lines + (self._results.code(found, self._view()) if found else []))

    async def _measure_dissonance(self, data: TreeFiles) -> None:
        taxa = self.chosen_taxa or (list(data.taxa) if data.others else None)
        options = {"skip": self.skip, "rooted": self.rooted, "taxa": taxa}
        trees = await self.work.recall(Stretch("Reading"), read_uploaded_tree_samples, data.files, **options)
        dissonance = await self.work.call(Stretch("Comparing the samples"), measure_dissonance, trees)
        call = python_call("read_tree_samples", paths_of(data.files), **options)
        self.present(
            Answer(dissonance, f"trees = {call}\nresult = bf.measure_dissonance(trees)\nprint(result)")
        )
        pruned = f"Pruned from every tree, as only some samples have them: {listing(data.others)}."
        self._results.show_dissonance(dissonance, pruned * bool(data.others))

    def _stop_side_work(self) -> None:
        self._tested = None
        for slot in (VIEW, DROPPING, TESTING):
            self.work.cancel(slot)
            self.work.forgive(slot)

    def _take_down(self) -> None:
        self._stop_side_work()
        self._questions = self._studies = None
        self._results.clear()
        self._sidebar.offer_branches(None)
        self.present(None)

    async def _draw(self) -> None:
        await self._results.draw(self._view())

    def _view(self) -> View:
        if self.comparison not in COMPARISONS.values():
            raise InputError(
                f"The graph compares {' or '.join(COMPARISONS.values())}, not {self.comparison!r}."
            )
        model, over = self.comparison.split(",")
        graph = {"model": model, "over": over, "threshold": checked_threshold(self.threshold)}
        return View.of(self.findings, graph, self.selected, self.branch)

    def _handed_genes(self, event: Any) -> None:
        if event.new:
            self.param.update(source=OWN, **no_choices())
