"""The tables under the graph, one subject at a time."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import panel as pn

from bfexplorer.dashboard.frame import controls
from bfexplorer.dashboard.frame.outputs import Figure, Table, download, file_button
from bfexplorer.dashboard.frame.text import Part, Text, asset, in_page_terms
from bfexplorer.dashboard.genes.checks import Checks, inexpressible
from bfexplorer.dashboard.genes.request import Request
from bfexplorer.data.exports.writing import zip_files
from bfexplorer.models.sharing import CONCATENATED
from bfexplorer.plots.sites import MAX_GROUPS, group_trees
from bfexplorer.reports import findings
from bfexplorer.reports.html_report import report_writer
from bfexplorer.reports.methods import methods_paragraph
from bfexplorer.results import Result
from bfexplorer.studies.genes.congruence_result import Congruence

GROUPS, OUTLIERS, PAIRS, MODELS, CHECKS, METHODS, DATA = TABS = (
    "Groups", "Outliers", "Pairs", "Marginal likelihoods", "Second opinions", "Methods", "What was read",
)  # fmt: skip


def table(title: str, filename: str, frame: pd.DataFrame, whole: Callable[[], Any] | None = None) -> Table:
    """`whole` gives the table to download, if that has more than is shown."""
    made = Table(title, filename=filename)
    made.show(frame)
    made.exported = whole or made.exported
    return made


class Tabs(Part):
    """Builds only the open tab, and again only when what it shows has changed."""

    def __init__(self, change: Callable[..., object], other_checks: Callable[[], Sequence[Result]]) -> None:
        self._change, self._other_checks = change, other_checks
        self._request: Request
        self._checks: Checks
        self._result: findings.Analysed | None = None
        self._view: dict[str, Any] = {}
        self._built: object = None
        self._wanted: str | None = None  # the visitor's choice, which may not be on offer yet
        self._menu = pn.widgets.RadioButtonGroup(
            margin=0,
            stylesheets=[asset("menu.css")],
            sizing_mode="stretch_width",
            styles=controls.at_least(300),
        )
        self._menu.param.watch(self._chosen, "value")
        self._report = file_button("Report (HTML)", "report.html", self._write_report, color="primary")
        self._inside = pn.Column(sizing_mode="stretch_width", min_height=420, margin=(8, 0))
        bar = controls.wrapping(self._menu, self._report, styles={"border-bottom": "1px solid #8884"})
        self._layout = pn.Column(
            bar, self._inside, sizing_mode="stretch_width", visible=False, css_classes=["gene-tabs"]
        )

    def begin(self, request: Request, checks: Checks) -> None:
        self.hide()
        self._request, self._checks = request, checks
        self.show(None, {})

    def hide(self) -> None:
        if self._layout.visible:
            self._checks.cancel()
        self._layout.visible, self._built = False, None

    def show(self, result: findings.Analysed | None, view: dict[str, Any]) -> None:
        self._result, self._view = result, view
        tabs = self._offered()
        self._menu.param.update(options=tabs, value=self._open)
        self._report.visible, self._layout.visible = result is not None, True
        self._build()

    def refresh(self) -> None:
        """Take in second opinions that have just finished."""
        if self._layout.visible:
            self._build()

    def _offered(self) -> list[str]:
        if not isinstance(result := self._result, Congruence):
            return [MODELS, CHECKS, METHODS, DATA] if result else [DATA]
        missing = {GROUPS: not result.groups, OUTLIERS: not result.left_out}
        return [tab for tab in TABS if not missing.get(tab)]

    @property
    def _open(self) -> str:
        offered = self._offered()
        return self._wanted if self._wanted in offered else offered[0]

    def _chosen(self, event: Any) -> None:
        if event.new not in (None, self._open):
            self._wanted = event.new
            self._build()

    def _build(self) -> None:
        tab, result = self._open, self._result
        # Not with every block of CONCATENATED pairs, which would keep scrolling a table back to its top.
        paired = isinstance(result, Congruence) and np.isfinite(result.estimates(CONCATENATED)[0]).all()
        version: list[object] = [] if tab in (CHECKS, DATA) else [result and findings.overall_of(result)]
        if tab in (PAIRS, METHODS):
            version += [paired, self._view, [*map(id, self._found())]]
        if (tab, version) == self._built:
            return
        builders: dict[str, Callable[[Any], list[Any]]] = {
            GROUPS: self._groups,
            OUTLIERS: self._outliers,
            PAIRS: self._pairs,
            MODELS: self._models,
            CHECKS: self._second_opinions,
            METHODS: lambda result: [
                Text(self._methods()),
                download("Text", "methods.txt", self._methods, align="start", margin=10),
            ],
            DATA: self._data,
        }
        self._inside.objects, self._built = builders[tab](result), (tab, version)

    def _groups(self, congruence: Congruence) -> list[Any]:
        note = f"Thick edges are those that group 1 lacks. {findings.TREES_NOTE}"
        more = f" The {MAX_GROUPS} largest groups are drawn." * (len(congruence.groups) > MAX_GROUPS)
        trees = Figure("Each group's tree", filename="group-trees", caption=note + more)
        trees.show(group_trees(congruence))
        genes = self._request.genes
        problem = inexpressible(genes, self._request)
        files = download(
            "Files for IQ-TREE and MrBayes",
            "groups.zip",
            lambda: zip_files(congruence.group_files(genes)),
            align="start",
            margin=10,
        )
        return [
            table(
                "Groups",
                "groups",
                findings.groups_table(congruence),
                partial(findings.groups_table, congruence, whole=True),
            ),
            Text(findings.GROUPS_NOTE, kind="note"),
            Text(f"The groups cannot be exported. {problem}", kind="note") if problem else files,
            trees,
            table(
                "Each gene's place, the least certain first", "members", findings.members_table(congruence)
            ),
        ]

    def _outliers(self, congruence: Congruence) -> list[Any]:
        outliers = set(congruence.outliers)
        kept = [name for name in congruence.names if name not in outliers]
        leave = controls.button("Analyse without the outliers", partial(self._change, chosen_genes=kept))
        return [
            Text(findings.outlier_finding(congruence)),
            *[leave] * bool(outliers and kept and not self._request.by_codon),
            table("Each gene against the rest", "outliers", findings.outlier_table(congruence)),
            Text(findings.OUTLIERS_NOTE, kind="note"),
        ]

    def _pairs(self, congruence: Congruence) -> list[Any]:
        worst = findings.pairs_table(congruence, **self._view)
        return [
            table(
                "The pairs that agree least", "pairs", worst, lambda: (self._result or congruence).to_frame()
            ),
            Text("The CSV has every pair, under every model.", kind="note"),
        ]

    def _models(self, result: findings.Analysed) -> list[Any]:
        overall = findings.overall_of(result)
        together = table("All genes together", "models", findings.models_table(overall))
        alone = table("Each gene alone", "genes", findings.genes_table(overall))
        return [together, alone] if isinstance(result, Congruence) else [alone]

    def _second_opinions(self, result: object) -> list[Any]:
        text = (
            "These use all the genes: repeat the analysis under other reasonable priors, have MrBayes "
            "estimate the same marginal likelihoods, or find the cutoff for genes of these lengths. The "
            "bootstrap test takes two genes, so click a line of the graph for that."
        )
        return [Text(text, kind="note"), self._checks]

    def _data(self, result: object) -> list[Any]:
        inspection = self._request.inspection
        taxa, genes = (
            table("Taxa", "taxa", inspection.taxon_frame()),
            table("Genes", "genes-read", inspection.to_frame()),
        )
        return [Text(in_page_terms("\n".join(inspection.notes))), controls.side_by_side(genes, taxa)]

    def _found(self) -> list[Result]:
        return [*self._other_checks(), *self._checks.found.values()]

    def _methods(self) -> str:
        return (
            methods_paragraph(self._result, genes=self._request.genes, checks=self._found())
            if self._result
            else ""
        )

    async def _write_report(self) -> str:
        if not self._result:
            return ""
        write = report_writer(self._result, self._request.genes, self._found(), self._view.get("threshold"))
        return await asyncio.to_thread(write)

    def __panel__(self) -> pn.Column:
        return self._layout
