"""The Genes page's controls."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import Any

import panel as pn

from bfexplorer.dashboard.frame import controls
from bfexplorer.dashboard.frame.text import Text
from bfexplorer.dashboard.frame.upload import Uploader, only_file
from bfexplorer.dashboard.frame.work import Stretch
from bfexplorer.dashboard.genes.picker import Picker
from bfexplorer.dashboard.genes.questions import ASKS
from bfexplorer.dashboard.genes.settings import COMPARISONS, GeneSettings
from bfexplorer.dashboard.genes.sources import OWN, SAVED, SOURCES
from bfexplorer.data.archives import natural_order
from bfexplorer.data.name_tables import read_name_table
from bfexplorer.data.sources import Upload
from bfexplorer.errors import InputError
from bfexplorer.reports.branch_findings import brief_names
from bfexplorer.studies.genes.branches_result import Branches

_MODELS = {
    "As many as is quick": "",
    "All three": controls.MODEL_SETS["All three"],
    "HETERO, SEPARATE (faster)": "hetero,separate",
}
_SUBSTITUTION_MODELS = {"GTR+G/LG+G": "", **{name: name for name in controls.ANY_MODEL}}


class Sidebar:
    def __init__(self, page: GeneSettings) -> None:
        self._page, setting = page, page.param
        self.pickers = {
            what: Picker(what, partial(setattr, page, f"chosen_{what}")) for what in ("genes", "taxa")
        }
        self._source = controls.Menu(label="Example, or drop your files below", **controls.FILL)
        self._looks = [controls.Menu(label=label, **controls.FILL) for label in ("Look at", "against")]
        self._branch = controls.Menu(label="Branch", **controls.FILL)
        self._outgroup = Picker("outgroup", self._choose_outgroup)
        self._groups = [
            Picker(f"group {place + 1}", partial(self._choose_group, place)) for place in range(3)
        ]
        self._names: dict[str, str] = {}  # by their labels
        self._taxa: Sequence[str] = ()
        self._branches: dict[str, int] = {}
        self._following = False
        self._follow()
        page.param.watch(self._follow, ["source", "genes", "upload", "saved", "selected", "branch"])
        page.param.watch(self._offer_taxa, ["outgroup", "groups"])
        for widget in (self._source, self._branch, *self._looks):
            widget.param.watch(self._changed, "value")

        self._for_trees = pn.Column(
            controls.field(setting.skip, placeholder="the first 25%"),
            controls.field(setting.rooted),
            sizing_mode="stretch_width",
            visible=False,
        )
        self._for_genes = pn.Column(
            controls.field(setting.by_codon),
            controls.section("Tree"),
            self._outgroup,
            controls.fold("Your tree and species", self._tree_controls),
            controls.fold("Test hypotheses", self._hypothesis_controls),
            self._branch,
            controls.section("Graph"),
            controls.row(
                controls.select(setting.comparison, COMPARISONS),
                controls.field(setting.threshold, width=84, sizing_mode=None),
            ),
            controls.row(*self._looks),
            controls.section("Analyse"),
            controls.select(setting.asks, ASKS),
            controls.select(setting.models, _MODELS),
            *page.inference_controls(_SUBSTITUTION_MODELS),
            controls.fold("Precision", lambda: [controls.field(setting.se)]),
            sizing_mode="stretch_width",
        )
        uploading = page.upload_controls(
            "Alignments, a folder, a zip, partitions or tree samples, all at once; or a fits.sqlite"
        )
        self.parts = [self._source, *uploading, *self.pickers.values(), self._for_trees, self._for_genes]

    def offer(self, genes: Sequence[str], taxa: Sequence[str]) -> None:
        """What there is to choose from. Tree samples have no genes."""
        self.pickers["genes"].offer(genes, self._page.chosen_genes)
        self.pickers["taxa"].offer(taxa, self._page.chosen_taxa)
        self._taxa = self._page.chosen_taxa or taxa
        self._offer_taxa()
        self._for_genes.visible, self._for_trees.visible = bool(genes), not genes

    def offer_to_look_at(self, names: Sequence[str]) -> None:
        self._names = {label: name for name, label in brief_names(sorted(names, key=natural_order)).items()}
        self._follow()

    def offer_branches(self, result: Branches | None) -> None:
        numbered = enumerate(result.survey.branches if result else (), start=1)
        offered = {f"#{number}: {each.kind}": number for number, each in numbered if each.concordance.genes}
        if offered != self._branches:
            self._branches = offered
            self._follow()

    def _offer_taxa(self, *events: Any) -> None:
        chosen = [self._page.outgroup, *self._page.groups, [], [], []]
        for picker, names in zip((self._outgroup, *self._groups), chosen, strict=False):
            picker.offer(self._taxa, [name for name in names if name in self._taxa])

    def _choose_outgroup(self, names: list[str] | None) -> None:
        if names is None:
            self._page.work.report(InputError("The outgroup cannot be every taxon."))
        else:
            self._page.outgroup = names

    def _choose_group(self, place: int, names: list[str] | None) -> None:
        groups = [*self._page.groups, [], [], []][:3]
        groups[place] = list(self._taxa) if names is None else names
        self._page.param.update(groups=groups, rivals="")

    def _tree_controls(self) -> list[Any]:
        return [
            *self._file_controls("tree", "Your tree, in Newick or NEXUS", "Estimate the tree instead"),
            *self._file_controls("species", "A table of individuals and their species", "Forget the species"),
        ]

    def _hypothesis_controls(self) -> list[Any]:
        hint = "Or a file of two or more trees, which may have polytomies"
        return [
            Text("Three groups, and the other taxa as a fourth, have three arrangements.", kind="note"),
            *self._groups,
            *self._file_controls("rivals", hint, "Forget those trees", groups=[]),
        ]

    def _file_controls(self, setting: str, hint: str, undo: str, **also: Any) -> list[Any]:
        """A drop box for one file, which the setting then names, and a button that forgets it."""
        page = self._page

        async def take(files: list[Upload], added: bool) -> None:
            value: Any = only_file(files)
            if setting == "species":
                value = await page.work.call(Stretch("Reading"), read_name_table, value)
            page.step(**{setting: await asyncio.to_thread(page.locker.put, value)}, **also)

        forget = controls.button(
            undo, partial(setattr, page, setting, ""), visible=bool(getattr(page, setting))
        )
        page.param.watch(lambda event: forget.param.update(visible=bool(event.new)), setting)
        return [Uploader(page.work, take, hint=hint, place=f"{setting}-file"), forget]

    def _follow(self, *events: Any) -> None:
        """Make the widgets that change several settings at once show the page's."""
        page, self._following = self._page, True
        sources = {"Your data": OWN} if page.genes or page.upload else {}
        sources |= ({"Your saved fits": SAVED} if page.saved else {}) | SOURCES
        if page.source not in sources.values():
            sources = {"(choose)": page.source} | sources
        self._source.param.update(options=sources, value=page.source)
        chosen = [*(name for name in page.selected if name in self._names.values()), "", ""]
        for menu, name, blank in zip(self._looks, chosen, ("(a gene)", "(the rest)"), strict=False):
            menu.param.update(options={blank: "", **self._names}, value=name)
        branch = page.branch if page.branch in self._branches.values() else 0
        self._branch.param.update(options={"(look at a branch)": 0, **self._branches}, value=branch)
        self._following = False

    def _changed(self, event: Any) -> None:
        page = self._page
        if self._following:
            return
        if event.obj is self._source:
            page.open_source(event.new)
        elif event.obj is self._branch:
            page.branch = event.new or None
        else:
            names = [menu.value for menu in self._looks]
            page.selected = list(dict.fromkeys(filter(None, names))) if names[0] or event.new else []
