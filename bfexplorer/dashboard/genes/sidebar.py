"""The Genes page's controls."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import panel as pn

from bfexplorer.dashboard.frame import controls
from bfexplorer.dashboard.frame.upload import Uploader
from bfexplorer.dashboard.genes.picker import Picker
from bfexplorer.dashboard.genes.sources import OWN, SOURCES

if TYPE_CHECKING:
    from bfexplorer.dashboard.genes.page import GenesPage

COMPARISONS = {
    "Same topology?": "hetero,separate",
    "Concatenate?": "concatenated,separate",
    "Same edge lengths?": "concatenated,hetero",
}
_MODELS = {"All three": controls.MODEL_SETS["All three"], "HETERO, SEPARATE (faster)": "hetero,separate"}


class Sidebar:
    def __init__(self, page: "GenesPage") -> None:
        self._page, setting = page, page.param
        self.uploader = Uploader(page.work, page.read_files, hint="Alignments, a zip, partitions or trees")
        self.pickers = {
            "genes": Picker("genes", self._keep_genes),
            "taxa": Picker("taxa", partial(setattr, page, "chosen_taxa")),
        }
        self._source = pn.widgets.Select(label="Example, or drop your files below", **controls.FILL)
        self._codon = pn.widgets.Checkbox(label="Split by codon position", margin=(6, 8))
        self._looks = [pn.widgets.Select(label=label, **controls.FILL) for label in ("Look at", "against")]
        self._names: Sequence[str] = ()
        self._following = False
        self._follow()
        page.param.watch(self._follow, ["source", "by_codon", "selected"])
        for widget in (self._source, self._codon, *self._looks):
            widget.param.watch(self._changed, "value")

        self._for_trees = pn.Column(
            controls.field(setting.skip, placeholder="the first 25%"),
            controls.field(setting.rooted),
            sizing_mode="stretch_width",
            visible=False,
        )
        self._for_genes = pn.Column(
            self._codon,
            controls.section("Graph"),
            controls.row(
                controls.select(setting.comparison, COMPARISONS),
                controls.field(setting.threshold, width=84, sizing_mode=None, step=1),
            ),
            controls.row(*self._looks),
            controls.section("Analyse"),
            controls.select(setting.models, _MODELS),
            *page.inference_controls(),
            controls.fold("Precision", lambda: [controls.field(setting.se)]),
            sizing_mode="stretch_width",
        )
        self.parts = [self._source, self.uploader, *self.pickers.values(), self._for_trees, self._for_genes]

    def offer(self, genes: Sequence[str], taxa: Sequence[str]) -> None:
        """What there is to choose from. Tree samples have no genes."""
        self.pickers["genes"].offer(genes, self._page.chosen_genes)
        self.pickers["taxa"].offer(taxa, self._page.chosen_taxa)
        self._for_genes.visible, self._for_trees.visible = bool(genes), not genes

    def offer_to_look_at(self, names: Sequence[str]) -> None:
        self._names = names
        self._follow()

    def _follow(self, *events: Any) -> None:
        """Make the widgets that change several settings at once show the page's."""
        page, self._following = self._page, True
        sources = {"Your data": OWN} if page.has_own_data else {}
        sources |= SOURCES
        if page.source not in sources.values():
            sources = {"(choose)": page.source} | sources
        self._source.param.update(options=sources, value=page.source)
        self._codon.value = page.by_codon
        chosen = [*(name for name in page.selected if name in self._names), "", ""]
        for menu, name, blank in zip(self._looks, chosen, ("(a gene)", "(the rest)"), strict=False):
            menu.param.update(options={blank: "", **{each: each for each in self._names}}, value=name)
        self._following = False

    def _changed(self, event: Any) -> None:
        page = self._page
        if self._following:
            return
        if event.obj is self._source:
            page.open_source(event.new)
        elif event.obj is self._codon:
            page.param.update(by_codon=event.new, excluded={}, selected=[])
        else:
            names = [menu.value for menu in self._looks]
            page.selected = list(dict.fromkeys(filter(None, names))) if names[0] or event.new else []

    def _keep_genes(self, names: list[str] | None) -> None:
        # Other genes would give the pooled codon positions' sites other numbers.
        self._page.param.update(
            chosen_genes=names, excluded={} if self._page.by_codon else self._page.excluded
        )
