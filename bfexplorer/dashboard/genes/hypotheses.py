"""Hypotheses, tested gene by gene."""

from collections.abc import Callable
from functools import partial
from typing import Any

import panel as pn

from bfexplorer.dashboard.frame import controls
from bfexplorer.dashboard.frame.outputs import Figure, download
from bfexplorer.dashboard.frame.text import Part, Text
from bfexplorer.dashboard.genes.analysis import Course
from bfexplorer.dashboard.genes.branches import OPENED, heading
from bfexplorer.dashboard.genes.tabs import table
from bfexplorer.data.exports.csv_tables import to_csv
from bfexplorer.data.names import counted, listing
from bfexplorer.plots.hypotheses import RankedGenes
from bfexplorer.reports import branch_findings
from bfexplorer.studies.genes.hypotheses_result import Hypotheses


class HypothesesView(Part):
    """`change` takes new settings for the page."""

    def __init__(self, change: Callable[..., object]) -> None:
        self._change = change
        self._shown: object = None
        self._layout = pn.Column(visible=False, css_classes=["hypotheses"], **OPENED)

    def hide(self) -> None:
        self._shown = None
        self._layout.param.update(objects=[], visible=False)

    def show(self, course: Course | None) -> None:
        if not course:
            self.hide()
        elif self._shown != (wanted := (course.study, course.result)):
            study: Any = course.study
            waiting = f"Not finished: {listing(study.trees)}, in {counted(len(study.deciding), 'gene')}."
            close = controls.button("Close", partial(self._change, groups=[], rivals=""))
            parts = self._parts(course.result) if course.result else [Text(waiting, kind="note")]
            self._layout.param.update(
                objects=[heading("Hypotheses, gene by gene", close), *parts], visible=True
            )
            self._shown = wanted

    def _parts(self, result: Hypotheses) -> list[Any]:
        totals = branch_findings.totals_table(result)
        return [
            Text(result.summary()),
            controls.side_by_side(
                *(self._figure(result, place) for place in range(1, min(len(result.trees), 3)))
            ),
            table("All the genes", "hypotheses", totals.drop(columns="tree"), lambda: totals),
            Text("\n".join(f"{row.hypothesis}: {row.tree}" for row in totals[:3].itertuples()), kind="note"),
            download(
                "Every gene (CSV)",
                "hypotheses-by-gene.csv",
                lambda: to_csv(result.to_frame()),
                align="start",
                margin=10,
            ),
        ]

    def _figure(self, result: Hypotheses, place: int) -> Figure:
        def clicked(x: float, y: float) -> None:
            if gene := genes.at(x, y):
                self._change(selected=[gene])

        genes = RankedGenes(result, second=result.ranking[place])
        title = f"The best over the {('second', 'third')[place - 1]}"
        figure = Figure(title, filename=f"hypotheses-{place}", caption=branch_findings.HYPOTHESES_NOTE)
        figure.show(genes.plot, clicked)
        return figure

    def __panel__(self) -> pn.Column:
        return self._layout
