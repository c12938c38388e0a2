"""The drill-down into one gene or one pair."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import panel as pn

from bfexplorer.dashboard.frame import controls
from bfexplorer.dashboard.frame.outputs import Figure, Table
from bfexplorer.dashboard.frame.text import Part, Text, html_pane, scroll_to
from bfexplorer.dashboard.frame.turns import drawing_turn
from bfexplorer.dashboard.frame.work import Stretch, Work
from bfexplorer.dashboard.genes.checks import Checks
from bfexplorer.dashboard.genes.request import Request
from bfexplorer.data.genes import Gene, GeneSet
from bfexplorer.data.names import shown
from bfexplorer.errors import InputError
from bfexplorer.plots.sites import conflict_trees, site_plot
from bfexplorer.reports import findings
from bfexplorer.results import Result
from bfexplorer.studies.genes.conflict import Conflict, with_sites
from bfexplorer.studies.genes.congruence_result import Congruence
from bfexplorer.studies.genes.sites import SiteSupport, sites_text

SLOT = "closer look"
_REACH = 0.012  # how near a click must be to a site, as a share of the gene
_SCROLL = scroll_to("closer-look")


class CloserLook(Part):
    """The trees at once, and then each gene's sites. `change` takes new settings for the page."""

    def __init__(
        self,
        conflict: Conflict,
        result: findings.Analysed,
        request: Request,
        work: Work,
        change: Callable[..., object],
        checks_for: Callable[[GeneSet, str], Checks],
    ) -> None:
        self.conflict, self._request, self._work, self._change = conflict, request, work, change
        self._finding = Text()
        self._before = Text(kind="note")
        self._trees = Figure(
            "The trees at issue",
            filename="conflict-trees",
            caption=f"Thick edges are those that the other tree lacks. {findings.TREES_NOTE}",
        )
        self._sites = pn.Column(sizing_mode="stretch_width")
        self._boxes: dict[Gene, Any] = {}
        pair = len(conflict.genes) == 2
        self._checks = checks_for(request.genes.select(genes=conflict.genes), "pair") if pair else None
        title = Text(
            f"A closer look at {' and '.join(conflict.genes)}",
            kind="title",
            align="center",
            styles=controls.at_least(240),
        )
        several = isinstance(result, Congruence)
        buttons = self._buttons(result) if isinstance(result, Congruence) else []
        self._layout = pn.Column(
            controls.wrapping(title, *buttons),
            self._finding,
            self._before,
            self._trees,
            self._sites,
            *([Text("Second opinions on this pair", kind="title"), self._checks] if self._checks else []),
            html_pane(_SCROLL * several, margin=0),
            sizing_mode="stretch_width",
            min_height=600 * several,
            margin=(12, 0),
            css_classes=["closer-look"],
            styles={"scroll-margin-top": "48px", "box-shadow": "-3px 0 #1283c4"},
        )
        self.describe(result)

    @property
    def found(self) -> list[Result]:
        return [self.conflict, *(self._checks.found.values() if self._checks else ())]

    def describe(self, result: findings.Analysed, before: findings.Analysed | None = None) -> None:
        """`before` is the same analysis with no site excluded."""
        self._finding.show(findings.selection_finding(result, self.conflict.genes))
        if before and self._request.excluded.keys() & set(self.conflict.genes):
            self._before.show(f"With every site: {findings.selection_finding(before, self.conflict.genes)}")

    async def fill(self) -> None:
        self._trees.show(conflict_trees(self.conflict))
        self._sites.clear()
        genes = self._request.with_every_site.select(genes=self.conflict.genes, keep_empty=True)
        self.conflict = await self._work.call(
            Stretch("Each site's support"), with_sites, self.conflict, genes, self._request.excluded
        )
        self._boxes = {gene: self._box(gene) for gene in genes.genes}
        for gene, sites in zip(genes.genes, self.conflict.sites, strict=False):
            figure = Figure(f"Sites of {gene.name}", filename="sites", caption=sites.summary())
            async with drawing_turn():
                figure.show(site_plot(sites), partial(self._clicked, gene, sites))
                self._sites.append(figure)
        note = f"{findings.SITES_NOTE} Click a site to add it below." if self.conflict.sites else ""
        recompute = controls.button("Exclude and recompute", self._exclude, align="end")
        strongest = Table("The strongest sites", filename="sites")
        strongest.exported = self.conflict.to_frame
        strongest.show(self.conflict.tables()[0])
        order = Text(f"Bases are in the order {', '.join(genes.taxa)}. The CSV has every site.", kind="note")
        self._sites.extend(
            [
                Text(note or self.conflict.summary(), kind="note"),
                controls.wrapping(*self._boxes.values(), recompute),
                *[controls.fold("Table of sites", lambda: [strongest, order])] * bool(note),
            ]
        )

    def cancel(self) -> None:
        self._work.cancel(SLOT)
        if self._checks:
            self._checks.cancel()

    def _buttons(self, congruence: Congruence) -> list[pn.widgets.Button]:
        buttons = [controls.button("Close", partial(self._change, selected=[]))]
        if len(genes := self.conflict.genes) == 1 and (rival := congruence.strongest_rival(genes[0])):
            pair = partial(self._change, selected=[*genes, rival])
            buttons.insert(0, controls.button("Its strongest conflict", pair))
        return buttons

    def _box(self, gene: Gene) -> pn.widgets.TextInput:
        return controls.Box(
            label=f"Sites to exclude from {shown(gene.name)}",
            value=sites_text(self._request.excluded.get(gene.name, ())),
            placeholder="such as 1-3, 40",
            max_length=10**6,
            styles=controls.at_least(240),
            **controls.FILL,
        )

    def _clicked(self, gene: Gene, sites: SiteSupport, x: float, y: float) -> None:
        """Of the sites near the pointer, take the one whose top is nearest."""
        across = np.abs(sites.numbers - x) / gene.sites
        distance = np.hypot(across, 0.1 * (sites.support - y) / (np.abs(sites.support).max() or 1))
        if across.min() < _REACH:
            site = sites.numbers[np.where(across < _REACH, distance, np.inf).argmin()]
            box = self._boxes[gene]
            box.value = f"{box.value}, {site}" if box.value.strip() else str(site)

    def _exclude(self) -> None:
        try:
            excluded = self._request.excluding({gene.name: box.value for gene, box in self._boxes.items()})
        except InputError as error:
            self._work.report(error, slot=SLOT)
            return
        self._work.forgive(SLOT)
        self._change(excluded=excluded)

    def __panel__(self) -> pn.Column:
        return self._layout
