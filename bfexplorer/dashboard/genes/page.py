"""The Genes page: Figure 2 of Neupane et al., for your own genes."""

import asyncio
import time
from typing import Any

import param

from bfexplorer.dashboard.frame.browser import safe_to_update
from bfexplorer.dashboard.frame.code import python_call
from bfexplorer.dashboard.genes.request import Request, TooMany
from bfexplorer.dashboard.genes.results import Results
from bfexplorer.dashboard.genes.sidebar import COMPARISONS, Sidebar
from bfexplorer.dashboard.genes.sources import OWN, SCENARIOS, load_source, source_code
from bfexplorer.dashboard.page import Page, se_setting
from bfexplorer.data.genes import GeneSet
from bfexplorer.data.reading import read_uploaded_genes
from bfexplorer.data.sources import Upload
from bfexplorer.data.tree_samples import holds_tree_samples, read_uploaded_tree_samples
from bfexplorer.errors import InputError
from bfexplorer.execution.plan import Outcome, choose_seed
from bfexplorer.execution.pool import shared_pool
from bfexplorer.models.sharing import CONCATENATED, MODELS, parse_models
from bfexplorer.reports.findings import Analysed, overall_of
from bfexplorer.studies.analysis import Analysis
from bfexplorer.studies.genes.combinability import compare
from bfexplorer.studies.genes.concatenated_pairs import concatenation_plan, with_concatenated
from bfexplorer.studies.genes.congruence import congruence_stages
from bfexplorer.studies.genes.congruence_result import Congruence
from bfexplorer.studies.genes.dissonance import measure_dissonance
from bfexplorer.studies.genes.verdicts import checked_threshold

REDRAW_SECONDS = 2.0  # while CONCATENATED fills in
VIEW = "view"


class GenesPage(Page):
    """In a notebook, `GenesPage(genes=gene_set)` shows your own genes, and `.result` is what it found."""

    question = "May these genes be analysed together?"
    scenarios = SCENARIOS
    view_settings = ("comparison", "threshold", "selected")

    source = param.String("volvocales")
    genes = param.ClassSelector(class_=GeneSet, precedence=-1, doc="The visitor's own genes.")
    chosen_genes = param.List(None, item_type=str)
    chosen_taxa = param.List(None, item_type=str)
    by_codon = param.Boolean(False)
    excluded = param.Dict({}, doc="Sites by gene name, written as '1-3, 40'.")
    models = param.String(",".join(MODELS), label="Models compared")
    se = se_setting()
    comparison = param.String(
        "hetero,separate",
        label="Question",
        doc="Same topology? HETERO over SEPARATE.\n\nConcatenate? CONCATENATED over SEPARATE.\n\n"
        "Same edge lengths? CONCATENATED over HETERO.",
    )
    threshold = param.Number(
        0.0,
        label="Threshold",
        doc="Genes are joined if their log Bayes factor is clearly under this. Try -3 for strong conflicts "
        "only. It changes the graph, not the verdict.",
    )
    selected = param.List([], item_type=str, doc="The gene, or two, to look at closely.")
    skip = param.Integer(None, label="Trees to skip", doc="The burn-in, at the start of each sample.")
    rooted = param.Boolean(
        False, label="Trees are rooted", doc="Count the root's place as part of a topology."
    )

    def __init__(self, **settings: Any) -> None:
        super().__init__(**({"source": OWN} if settings.get("genes") else {}) | settings)
        self._example: tuple[str, GeneSet] | None = None
        self._uploaded: GeneSet | None = None
        self._tree_files: list[Upload] = []
        self._tree_taxa: tuple[str, ...] = ()
        self._tree_code = ""
        self._staged = False  # whether only CONCATENATED pairs remain
        self._blocks: set[int] = set()
        self._results = Results(self.work, self.param.update)
        self._sidebar = Sidebar(self)
        self.param.watch(self._handed_genes, "genes")

    @property
    def result(self) -> Analysed | None:
        return self._results.result

    @property
    def has_own_data(self) -> bool:
        return bool(self.genes or self._tree_files)

    def controls(self) -> list[Any]:
        return self._sidebar.parts

    def results(self) -> list[Any]:
        return [self._results]

    def open_source(self, source: str) -> None:
        """Choices made for other data would make no sense for this."""
        self.param.update(
            source=source, chosen_genes=None, chosen_taxa=None, by_codon=False, excluded={}, selected=[]
        )

    async def read_files(self, files: list[Upload]) -> None:
        """Analyse these names and contents. If they cannot be read, nothing changes."""
        if await self.work.call("Reading", holds_tree_samples, files):
            trees = await self.work.call("Reading", read_uploaded_tree_samples, files)
            self._tree_files, self._tree_taxa, self.genes = files, trees.taxa, None
            self.open_source(OWN)
            self.work.start(self.run)  # even if no setting changed
        else:
            self.genes = self._uploaded = await self.work.call("Reading", read_uploaded_genes, files)

    async def run(self) -> None:
        if self.source == OWN and self._tree_files:
            await self._measure_dissonance()
            return
        request = await self._request()
        await safe_to_update()
        if request != self._results.request:
            self.work.cancel(VIEW)
            self._staged, self._blocks = False, set()
            self._results.begin(request, self.open_page)
            self._sidebar.offer_to_look_at(request.genes.names)
        if not self._staged:
            await self._analyse(request)
            self._staged = True
        if isinstance(self.result, Congruence) and CONCATENATED in request.models:
            await self._concatenate_pairs(request, self.result)

    def redraw(self) -> None:
        self.work.start(self._draw, slot=VIEW)

    def code(self) -> str:
        request = self._results.request
        return request.code(self._view(), self._selection()) if request else self._tree_code

    async def _request(self) -> Request:
        analysis, seed = Analysis(self.model, self.chosen_priors(), self.se), choose_seed(self.seed)
        models = parse_models(self.models)
        if self.source == OWN and self.genes:
            names = [name for name, _ in self._sidebar.uploader.files]
            source = self.genes
            code = f"bf.read_genes({names!r})" if source is self._uploaded else "your_genes"
        else:
            if not self._example or self._example[0] != self.source:
                self._example = self.source, await asyncio.to_thread(load_source, self.source)
            source, code = self._example[1], source_code(self.source)
        await safe_to_update()
        self._sidebar.offer(source.names, source.taxa)
        choices = self.chosen_genes, self.chosen_taxa, self.by_codon, self.excluded
        request = Request(source, code, *choices, analysis, models, seed)
        try:
            await asyncio.to_thread(request.check)
        except TooMany as refusal:
            await safe_to_update()
            self._sidebar.pickers[refusal.what].ask()
            raise
        return request

    async def _analyse(self, request: Request) -> None:
        settings: dict[str, Any] = {"models": request.models, "seed": request.seed, "jobs": 1}
        if len(request.genes.genes) == 1:
            job = shared_pool().call(compare, request.genes, **vars(request.analysis), **settings)
        else:
            job = shared_pool().call(congruence_stages, request.genes, request.analysis, **settings)
        async for _ in self.work.follow(job, "Each gene alone"):
            if job.partial is not None and job.partial is not self.result:
                self._show(job.partial)

    async def _concatenate_pairs(self, request: Request, congruence: Congruence) -> None:
        plan = await asyncio.to_thread(concatenation_plan, request.genes, congruence)
        waiting: list[Outcome] = []
        shown_at = time.monotonic()
        job = shared_pool().start(plan, done=self._blocks)
        try:
            async for outcomes in self.work.follow(job, "CONCATENATED for each pair"):
                waiting += outcomes
                if waiting and time.monotonic() - shown_at > REDRAW_SECONDS:
                    congruence, waiting, shown_at = self._add(congruence, waiting), [], time.monotonic()
        finally:
            if waiting and self.result is congruence:
                self._add(congruence, waiting)

    def _add(self, congruence: Congruence, outcomes: list[Outcome]) -> Congruence:
        self._show(congruence := with_concatenated(congruence, outcomes))
        self._blocks.update(outcome.index for outcome in outcomes)
        return congruence

    async def _measure_dissonance(self) -> None:
        self._sidebar.offer((), self._tree_taxa)
        options = {"skip": self.skip, "rooted": self.rooted, "taxa": self.chosen_taxa}
        trees = await self.work.call("Reading", read_uploaded_tree_samples, self._tree_files, **options)
        dissonance = await self.work.call("Comparing the samples", measure_dissonance, trees)
        self.work.cancel(VIEW)
        self._results.show_dissonance(dissonance)
        call = python_call("read_tree_samples", [name for name, _ in self._tree_files], **options)
        self._tree_code = f"trees = {call}\nresult = bf.measure_dissonance(trees)\nprint(result)"

    def _show(self, result: Analysed) -> None:
        self._results.result = result
        self.redraw()

    async def _draw(self) -> None:
        await self._results.draw(self._view(), self._selection())

    def _view(self) -> dict[str, Any]:
        if self.comparison not in COMPARISONS.values():
            raise InputError(
                f"The graph compares {' or '.join(COMPARISONS.values())}, not {self.comparison!r}."
            )
        model, over = self.comparison.split(",")
        return {"model": model, "over": over, "threshold": checked_threshold(self.threshold)}

    def _selection(self) -> list[str]:
        names = {gene.name for gene in overall_of(self.result).evidence.genes} if self.result else ()
        return [name for name in dict.fromkeys(self.selected) if name in names][:2]

    def _handed_genes(self, event: Any) -> None:
        if event.new:
            self._tree_files = []
            self.open_source(OWN)
