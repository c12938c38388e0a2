"""The Genes page's controls."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import panel as pn

from bfexplorer.dashboard.frame import controls
from bfexplorer.dashboard.genes.picker import Picker
from bfexplorer.dashboard.genes.settings import COMPARISONS, GeneSettings
from bfexplorer.dashboard.genes.sources import OWN, SOURCES
from bfexplorer.data.archives import natural_order

_MODELS = {"All three": controls.MODEL_SETS["All three"], "HETERO, SEPARATE (faster)": "hetero,separate"}
_SUBSTITUTION_MODELS = {"GTR+G, or LG+G": "", **{name: name for name in controls.ANY_MODEL}}


class Sidebar:
    def __init__(self, page: GeneSettings) -> None:
        self._page, setting = page, page.param
        self.pickers = {
            what: Picker(what, partial(setattr, page, f"chosen_{what}")) for what in ("genes", "taxa")
        }
        self._source = controls.Menu(label="Example, or drop your files below", **controls.FILL)
        self._looks = [controls.Menu(label=label, **controls.FILL) for label in ("Look at", "against")]
        self._names: Sequence[str] = ()
        self._following = False
        self._follow()
        page.param.watch(self._follow, ["source", "genes", "upload", "selected"])
        for widget in (self._source, *self._looks):
            widget.param.watch(self._changed, "value")

        self._for_trees = pn.Column(
            controls.field(setting.skip, placeholder="the first 25%"),
            controls.field(setting.rooted),
            sizing_mode="stretch_width",
            visible=False,
        )
        self._for_genes = pn.Column(
            controls.field(setting.by_codon),
            controls.section("Graph"),
            controls.row(
                controls.select(setting.comparison, COMPARISONS),
                controls.field(setting.threshold, width=84, sizing_mode=None),
            ),
            controls.row(*self._looks),
            controls.section("Analyse"),
            controls.select(setting.models, _MODELS),
            *page.inference_controls(_SUBSTITUTION_MODELS),
            controls.fold("Precision", lambda: [controls.field(setting.se)]),
            sizing_mode="stretch_width",
        )
        uploading = page.upload_controls("Alignments, a folder, a zip, partitions or trees, all at once")
        self.parts = [self._source, *uploading, *self.pickers.values(), self._for_trees, self._for_genes]

    def offer(self, genes: Sequence[str], taxa: Sequence[str]) -> None:
        """What there is to choose from. Tree samples have no genes."""
        self.pickers["genes"].offer(genes, self._page.chosen_genes)
        self.pickers["taxa"].offer(taxa, self._page.chosen_taxa)
        self._for_genes.visible, self._for_trees.visible = bool(genes), not genes

    def offer_to_look_at(self, names: Sequence[str]) -> None:
        self._names = sorted(names, key=natural_order)
        self._follow()

    def _follow(self, *events: Any) -> None:
        """Make the widgets that change several settings at once show the page's."""
        page, self._following = self._page, True
        sources = {"Your data": OWN} if page.genes or page.upload else {}
        sources |= SOURCES
        if page.source not in sources.values():
            sources = {"(choose)": page.source} | sources
        self._source.param.update(options=sources, value=page.source)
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
        else:
            names = [menu.value for menu in self._looks]
            page.selected = list(dict.fromkeys(filter(None, names))) if names[0] or event.new else []
