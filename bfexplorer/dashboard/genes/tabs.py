"""The tables under the graph, one subject at a time."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pandas as pd
import panel as pn

from bfexplorer.dashboard.frame import controls
from bfexplorer.dashboard.frame.outputs import Figure, Table, download, file_button
from bfexplorer.dashboard.frame.text import Part, Text, asset, in_page_terms
from bfexplorer.dashboard.frame.turns import off_the_loop
from bfexplorer.dashboard.genes.analysis import Studies
from bfexplorer.dashboard.genes.checks import Checks, inexpressible
from bfexplorer.dashboard.genes.request import Request
from bfexplorer.data.exports.csv_tables import to_csv
from bfexplorer.data.exports.writing import zip_files
from bfexplorer.errors import InputError
from bfexplorer.execution.shelf import FILE_NAME
from bfexplorer.plots.sites import MAX_GROUPS, group_trees
from bfexplorer.reports import findings
from bfexplorer.reports.branch_findings import branches_table
from bfexplorer.reports.findings import Findings
from bfexplorer.reports.html_report import report_writer
from bfexplorer.reports.methods import methods_paragraph
from bfexplorer.results import Result
from bfexplorer.studies.genes.branch_files import annotated_tree
from bfexplorer.studies.genes.branches_result import Branches
from bfexplorer.studies.genes.concordance_factors import check_quartet_count
from bfexplorer.studies.genes.congruence_result import Congruence

BRANCHES, GROUPS, OUTLIERS, PAIRS, MODELS, CHECKS, METHODS, DATA = (
    "Branches", "Groups", "Outliers", "Pairs", "Marginal likelihoods", "Second opinions", "Methods",
    "What was read",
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
        self._studies: Studies
        self._found = Findings()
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
        self._fits = file_button("Save the fits", FILE_NAME, lambda: self._studies.file())
        self._inside = pn.Column(sizing_mode="stretch_width", min_height=420, margin=(8, 0))
        bar = controls.wrapping(
            self._menu, pn.Row(self._report, self._fits), styles={"border-bottom": "1px solid #8884"}
        )
        self._layout = pn.Column(
            bar, self._inside, sizing_mode="stretch_width", visible=False, css_classes=["gene-tabs"]
        )

    def begin(self, request: Request, studies: Studies, checks: Checks) -> None:
        self.hide()
        self._request, self._studies, self._checks = request, studies, checks
        self.show(Findings(), {})

    def hide(self) -> None:
        if self._layout.visible:
            self._checks.cancel()
        self._layout.visible, self._built = False, None

    def show(self, found: Findings, view: dict[str, Any]) -> None:
        self._found, self._view = found, view
        self._menu.param.update(options=list(self._offered()), value=self._open)
        self._report.visible, self._fits.visible, self._layout.visible = self._judged, bool(found), True
        self._build()

    def refresh(self) -> None:
        """Take in second opinions that have just finished."""
        if self._layout.visible:
            self._build()

    @property
    def _judged(self) -> bool:
        """Whether there is a result of all the genes."""
        return bool(self._found) and not (self._found.branches and self._found.branches.waiting)

    def _offered(self) -> dict[str, tuple[Callable[[Any], list[Any]], Any]]:
        """Each tab's builder, and what it is built from."""
        found, pairs = self._found, self._found.pairs
        tabs: dict[str, tuple[Callable[[Any], list[Any]], Any]] = {
            BRANCHES: (self._branches, found.branches and found.branches.survey.decided and found.branches),
            GROUPS: (self._groups, pairs and pairs.groups and pairs),
            OUTLIERS: (self._outliers, pairs and pairs.left_out and pairs),
            PAIRS: (self._pairs, pairs),
            MODELS: (self._models, found.overall),
            CHECKS: (self._second_opinions, self._judged and self._checks),
            METHODS: (self._methods, self._judged and found),
            DATA: (self._data, self._request.inspection),
        }
        return {tab: each for tab, each in tabs.items() if each[1]}

    @property
    def _open(self) -> str:
        offered = self._offered()
        return self._wanted if self._wanted in offered else next(iter(offered))

    def _chosen(self, event: Any) -> None:
        if event.new not in (None, self._open):
            self._wanted = event.new
            self._build()

    def _build(self) -> None:
        build, subject = self._offered()[tab := self._open]
        if (wanted := (tab, self._version(tab, subject))) != self._built:
            self._inside.objects, self._built = build(subject), wanted

    def _version(self, tab: str, subject: Any) -> object:
        """It changes when the tab would. Building it with every result would keep scrolling its tables."""
        if tab == BRANCHES:
            return subject.survey, subject.names
        if tab == METHODS:
            return self._methods_text()
        if tab == PAIRS:
            return findings.pairs_table(subject, **self._view).to_csv()
        if overall := self._found.overall if tab in (GROUPS, OUTLIERS, MODELS) else None:
            return overall.evidence.models, overall.outgroup
        return None

    def _branches(self, result: Branches) -> list[Any]:
        files = [
            download("Tree for FigTree", "tree.nex", partial(annotated_tree, result)),
            download("Genes by branches (CSV)", "genes.csv", lambda: to_csv(result.genes_frame())),
        ]
        try:
            check_quartet_count(len(result.names.tips), len(result.genes))
            factors = "Concordance factors for SNaQ", "quartets.csv"
            files.append(download(*factors, lambda: to_csv(result.concordance_factors())))
        except InputError as error:
            files.append(Text(str(error), kind="note", styles=controls.at_least(240)))
        title = "The share of gene trees that has each branch" + ", so far" * bool(result.waiting)
        shares = table(title, "branches", branches_table(result), result.to_frame)
        return [shares, *[controls.wrapping(*files, margin=(0, 6))] * (not result.waiting)]

    def _groups(self, congruence: Congruence) -> list[Any]:
        note = f"Thick edges are those that contradict group 1's tree. {findings.TREES_NOTE}"
        more = f" The {MAX_GROUPS} largest groups are drawn." * (len(congruence.groups) > MAX_GROUPS)
        trees = Figure("Each group's tree", filename="group-trees", caption=note + more)
        trees.show(partial(group_trees, congruence))
        genes = self._request.genes
        problem = inexpressible(self._request)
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
            table("Each gene's place", "members", findings.members_table(congruence)),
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
        def latest() -> Congruence:
            return self._found.pairs or congruence

        worst = findings.pairs_table(congruence, **self._view)
        return [
            table(
                "The pairs that agree least",
                "pairs",
                worst,
                lambda: findings.pairs_table(latest(), **self._view, most=None),
            ),
            Text("The CSV has every pair, for the graph's question and threshold.", kind="note"),
            download(
                "Every model (CSV)",
                "pairs-models.csv",
                lambda: to_csv(latest().to_frame()),
                align="start",
                margin=10,
            ),
        ]

    def _models(self, overall: Any) -> list[Any]:
        together = table("All genes together", "models", findings.models_table(overall))
        alone = table("Each gene alone", "genes", findings.genes_table(overall))
        return [together, alone] if len(overall.evidence.genes) > 1 else [alone]

    def _second_opinions(self, result: object) -> list[Any]:
        text = (
            "These use all the genes: repeat the analysis under other reasonable priors, see whether a "
            "conflict survives without third positions, as protein and under a profile mixture, have MrBayes "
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

    def _methods(self, found: object) -> list[Any]:
        text = self._methods_text()
        return [Text(text), download("Text", "methods.txt", lambda: text, align="start", margin=10)]

    def _opinions(self) -> list[Result]:
        return [*self._other_checks(), *self._checks.found.values()]

    def _methods_text(self) -> str:
        found = self._found
        others = [*filter(None, (found.branches, found.hypotheses)), *self._opinions()]
        return methods_paragraph(found.main, genes=self._request.genes, checks=others)

    async def _write_report(self) -> str:
        prepare = partial(report_writer, self._found, self._request.genes, self._opinions(), self._view)
        return await asyncio.to_thread(await off_the_loop(prepare))

    def __panel__(self) -> pn.Column:
        return self._layout
