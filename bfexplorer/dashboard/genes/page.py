"""The Genes page: Figure 2 of Neupane et al., for your own genes."""

import asyncio
from functools import partial
from typing import Any

from bfexplorer.dashboard.frame.code import python_call
from bfexplorer.dashboard.frame.files import TreeFiles
from bfexplorer.dashboard.frame.work import Stretch
from bfexplorer.dashboard.genes.analysis import analyse
from bfexplorer.dashboard.genes.request import Request, TooMany
from bfexplorer.dashboard.genes.results import Results
from bfexplorer.dashboard.genes.settings import COMPARISONS, GeneSettings, no_choices
from bfexplorer.dashboard.genes.sidebar import Sidebar
from bfexplorer.dashboard.genes.sources import OWN, SCENARIOS, load_source, source_code
from bfexplorer.dashboard.page import Answer
from bfexplorer.dashboard.reading import OwnData, paths_of
from bfexplorer.data.genes import GeneSet
from bfexplorer.data.names import listing
from bfexplorer.data.tree_samples import read_uploaded_tree_samples
from bfexplorer.errors import InputError
from bfexplorer.execution.plan import choose_seed
from bfexplorer.models.sharing import parse_models
from bfexplorer.models.substitution import models_for
from bfexplorer.reports.findings import overall_of
from bfexplorer.studies.analysis import Analysis
from bfexplorer.studies.genes.dissonance import measure_dissonance
from bfexplorer.studies.genes.verdicts import checked_threshold

VIEW = "view"


class GenesPage(GeneSettings):
    """In a notebook, `GenesPage(genes=gene_set)` shows your own genes, and `.result` is what it found."""

    question = "May these genes be analysed together?"
    scenarios = SCENARIOS

    def __init__(self, **settings: Any) -> None:
        super().__init__(**({"source": OWN} if settings.get("genes") else {}) | settings)
        self._example: tuple[str, GeneSet] | None = None
        self._shown_data: OwnData | None = None
        self._results = Results(self.work, self.param.update)
        self._sidebar = Sidebar(self)
        self.param.watch(self._handed_genes, "genes")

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
        request = await self._request(data, code)
        if request != self._results.request:
            self.work.cancel(VIEW)
            self._results.begin(request, self.open_page)
            self._sidebar.offer_to_look_at(request.genes.names)
        self.present(Answer(self._results.result, partial(self._code_for, request)))
        async for result in analyse(request, self.work):
            self.present(Answer(result, partial(self._code_for, request)))
            self._results.result = result
            self.redraw()

    def redraw(self) -> None:
        self.work.start(self._draw, slot=VIEW)

    def _code_for(self, request: Request) -> str:
        return request.code(self._view(), self._selection())

    async def _data(self) -> tuple[OwnData, str]:
        if self.source == OWN:
            if own := await self.own_data():
                return own
            raise InputError("Drop your files in the box under Settings, or choose an example.")
        if not self._example or self._example[0] != self.source:
            self._example = self.source, await asyncio.to_thread(load_source, self.source)
        return self._example[1], source_code(self.source)

    async def _request(self, source: GeneSet, code: str) -> Request:
        model = str(models_for(self.model or None, source.alphabets))
        analysis, seed = Analysis(model, self.chosen_priors(), self.se), choose_seed(self.seed)
        choices = self.chosen_genes, self.chosen_taxa, self.by_codon, self.excluded
        request = Request(source, code, *choices, analysis, parse_models(self.models), seed)
        try:
            await asyncio.to_thread(request.check)
        except TooMany as refusal:
            self._sidebar.pickers[refusal.what].ask()
            raise
        return request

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

    def _take_down(self) -> None:
        self.work.cancel(VIEW)
        self._results.clear()
        self.present(None)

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
        result = self._results.result
        names = {gene.name for gene in overall_of(result).evidence.genes} if result else ()
        return [name for name in dict.fromkeys(self.selected) if name in names][:2]

    def _handed_genes(self, event: Any) -> None:
        if event.new:
            self.param.update(source=OWN, **no_choices())
