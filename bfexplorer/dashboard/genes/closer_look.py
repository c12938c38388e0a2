"""The drill-down into one gene or one pair."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import panel as pn

from bfexplorer.dashboard.frame import controls
from bfexplorer.dashboard.frame.outputs import Figure, Table
from bfexplorer.dashboard.frame.text import Part, Text, html_pane, scroll_to
from bfexplorer.dashboard.frame.work import Stretch, Work
from bfexplorer.dashboard.genes.branches import OPENED, heading
from bfexplorer.dashboard.genes.checks import Checks
from bfexplorer.dashboard.genes.request import Request
from bfexplorer.data.genes import Gene, GeneSet
from bfexplorer.errors import InputError
from bfexplorer.plots.sites import conflict_trees, site_plot
from bfexplorer.reports import findings
from bfexplorer.reports.branch_findings import brief_names
from bfexplorer.reports.findings import Findings
from bfexplorer.results import Result
from bfexplorer.studies.genes.conflict import Conflict, with_sites
from bfexplorer.studies.genes.sites import SiteSupport, sites_text

SLOT = "closer look"
_REACH = 0.012  # how near a click must be to a site, as a share of the gene
_SCROLL = scroll_to("closer-look")


class CloserLook(Part):
    """The trees at once, and then each gene's sites. `change` takes new settings for the page."""

    def __init__(
        self,
        conflict: Conflict,
        request: Request,
        work: Work,
        change: Callable[..., object],
        checks_for: Callable[[GeneSet, str], Checks],
    ) -> None:
        self.conflict, self._request, self._work, self._change = conflict, request, work, change
        self._finding, self._brief = Text(), brief_names(request.genes.names)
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
        self._heading = heading(
            f"A closer look at {' and '.join(map(self._brief.__getitem__, conflict.genes))}"
        )
        self._actions: Mapping[str, Callable[[], object]] = {}
        several = len(request.genes.genes) > 1
        self._layout = pn.Column(
            self._heading,
            self._finding,
            self._before,
            self._trees,
            self._sites,
            *([Text("Second opinions on this pair", kind="title"), self._checks] if self._checks else []),
            html_pane(_SCROLL * several, margin=0),
            min_height=600 * several,
            css_classes=["closer-look"],
            **OPENED,
        )

    @property
    def found(self) -> list[Result]:
        return [self.conflict, *(self._checks.found.values() if self._checks else ())]

    def describe(
        self,
        found: Findings,
        before: Findings,
        branch: int | None,
        actions: Mapping[str, Callable[[], object]],
    ) -> None:
        """`before` is the same analysis with no site excluded, and `actions` are buttons by their labels."""
        genes = self.conflict.genes
        self._finding.show(findings.selection_finding(found, genes, branch))
        comparable = set(genes) <= set(before.genes) and (before.pairs or len(genes) == 1)
        if comparable and self._request.excluded.keys() & set(genes):
            self._before.show(f"With every site: {findings.selection_finding(before, genes)}")
        if actions.keys() != self._actions.keys():
            self._heading[1:] = [controls.button(label, partial(self._act, label)) for label in actions]
        self._actions = actions

    async def fill(self) -> None:
        self._trees.show(partial(conflict_trees, self.conflict))
        self._sites.clear()
        genes = self._request.with_every_site.select(genes=self.conflict.genes, keep_empty=True)
        self.conflict = await self._work.call(
            Stretch("Each site's support"), with_sites, self.conflict, genes, self._request.excluded
        )
        self._boxes = {gene: self._box(gene) for gene in genes.genes}
        by_name = dict(zip(genes.names, genes.genes, strict=True))
        for sites in self.conflict.sites:
            gene = by_name[sites.gene]
            figure = Figure(f"Sites of {self._brief[gene.name]}", filename="sites", caption=sites.summary())
            figure.show(partial(site_plot, sites), partial(self._clicked, gene, sites))
            self._sites.append(figure)
        note = f"{findings.SITES_NOTE} Click a site to add it below." if self.conflict.sites else ""
        recompute = controls.button("Exclude and recompute", self._exclude, align="end")
        strongest = Table("The strongest sites", filename="sites")
        strongest.exported = self.conflict.to_frame
        strongest.show(self.conflict.tables()[0])
        order = Text(
            f"States are in the order {', '.join(self.conflict.taxa)}. The CSV has every site.", kind="note"
        )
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

    def _act(self, label: str) -> None:
        self._actions[label]()

    def _box(self, gene: Gene) -> pn.widgets.TextInput:
        return controls.Box(
            label=f"Sites to exclude from {self._brief[gene.name]}",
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
