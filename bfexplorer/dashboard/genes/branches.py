"""The tree with its shares, the map of genes by branches, and a closer look at one branch."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from html import escape
from typing import Any

import panel as pn

from bfexplorer.dashboard.frame import controls
from bfexplorer.dashboard.frame.outputs import Figure
from bfexplorer.dashboard.frame.text import Part, Text, html_pane, scroll_to
from bfexplorer.plots.branch_genes import BranchGenes, GeneMap
from bfexplorer.plots.branch_tree import ARRANGEMENT_COLOURS, BranchTree
from bfexplorer.reports import branch_findings
from bfexplorer.studies.genes.branches_result import Branches
from bfexplorer.trees.topologies import MAX_SAMPLED_TAXA

# For a section that a click opens.
OPENED: dict[str, Any] = {
    "sizing_mode": "stretch_width",
    "margin": (12, 0),
    "styles": {"scroll-margin-top": "48px", "box-shadow": "-3px 0 #1283c4"},
}


def heading(title: str, *buttons: Any) -> pn.Row:
    words = pn.Column(Text(title, kind="title"), sizing_mode="stretch_width", styles={"flex": "1 1 240px"})
    return controls.wrapping(words, *buttons)


def content(result: Branches) -> object:
    """Results that have the same look the same, but for what is dropped."""
    return result.survey, result.names, result.estimated


class BranchesView:
    """`change` takes new settings for the page."""

    def __init__(self, change: Callable[..., object]) -> None:
        self._change = change
        self.tree = Figure("The tree: click a branch's bar", filename="branch-tree")
        self.map = Figure(
            "Genes by branches: click a cell", filename="gene-map", caption=branch_findings.MAP_NOTE
        )
        self._drawn: dict[Figure, object] = {}

    def hide(self) -> None:
        self._drawn.clear()
        for figure in (self.tree, self.map):
            figure.show(None)

    def show(self, result: Branches | None, branch: int | None, selected: Sequence[str]) -> None:
        if not (result and result.survey.decided):
            self.hide()
            return
        for figure, choice, draw in (
            (self.tree, branch, partial(self._draw_tree, result, branch)),
            (self.map, selected, partial(self._draw_map, result, selected)),
        ):
            if self._drawn.get(figure) != (wanted := (content(result), choice)):
                draw()
                self._drawn[figure] = wanted

    def _draw_tree(self, result: Branches, branch: int | None) -> None:
        def clicked(x: float, y: float) -> None:
            if number := tree().at(x, y):
                self._change(branch=number, selected=[])

        tree = cache(partial(BranchTree, result))
        so_far = f"From the {len(result.genes):,} genes fitted so far. " * bool(result.waiting)
        self.tree.caption.show(so_far + branch_findings.tree_note(result))
        self.tree.show(lambda: tree().plot(branch), clicked)
        self.tree.exported = lambda: tree().plot()

    def _draw_map(self, result: Branches, selected: Sequence[str]) -> None:
        def clicked(x: float, y: float) -> None:
            gene, branch = genes().at(x, y)
            if gene or branch:
                self._change(branch=branch, selected=[gene] if gene else [])

        genes = cache(partial(GeneMap, result))
        self.map.show(lambda: genes().plot(selected), clicked)
        self.map.exported = lambda: genes().plot()


class BranchLook(Part):
    """One branch's arrangements in words, and its genes."""

    def __init__(self, change: Callable[..., object]) -> None:
        self._change = change
        self._shown: tuple[Any, ...] = ()
        self._genes = Figure(
            "Each gene's support: click a gene for its sites",
            filename="branch-genes",
            caption=branch_findings.BRANCH_GENES_NOTE,
        )
        self._words = pn.Column(sizing_mode="stretch_width")
        self._scroll = pn.Column(margin=0)
        self._layout = pn.Column(
            self._words, self._genes, self._scroll, visible=False, css_classes=["branch-look"], **OPENED
        )

    def hide(self) -> None:
        self._layout.visible, self._shown = False, ()
        self._genes.show(None)

    def show(self, result: Branches | None, number: int | None, selected: Sequence[str]) -> None:
        if not (result and number):
            self.hide()
            return
        if (wanted := (number, content(result), tuple(selected))) == self._shown:
            return
        if wanted[:2] != self._shown[:2]:
            self._words.objects = self._describe(result, number)
        if wanted[:1] != self._shown[:1] and not selected:
            self._scroll.objects = [html_pane(scroll_to("branch-look"), margin=0)]
        self._layout.visible, self._shown = True, wanted

        def clicked(x: float, y: float) -> None:
            if gene := genes.gene_at(x):
                self._change(selected=[gene])

        genes = BranchGenes(result, number)
        self._genes.show(partial(genes.plot, selected) if genes.names else None, clicked)
        self._genes.exported = genes.plot

    def _describe(self, result: Branches, number: int) -> list[Any]:
        finding = result.survey.branches[number - 1]
        buttons, notes = [controls.button("Close", partial(self._change, branch=None, selected=[]))], []
        if len(result.names.taxa) > MAX_SAMPLED_TAXA:
            notes.append(Text(f"For exact Bayes factors, choose up to {MAX_SAMPLED_TAXA} taxa.", kind="note"))
        elif finding.concordance.genes and not result.waiting:
            test = partial(self._change, groups=branch_findings.branch_groups(result, number), rivals="")
            buttons.insert(0, controls.button("Exact Bayes factors", test, color="primary"))
        lines = "".join(
            f'<p style="border-left: 12px solid {colour}; padding: 2px 8px">{escape(line)}</p>'
            for colour, line in zip(
                ARRANGEMENT_COLOURS, branch_findings.arrangement_lines(result, number), strict=True
            )
        )
        return [
            heading(f"Branch #{number}: {finding.kind}", *buttons),
            Text(branch_findings.branch_reading(result, number)),
            *[html_pane(lines)] * bool(finding.concordance.genes),
            *notes,
        ]

    def __panel__(self) -> pn.Column:
        return self._layout
