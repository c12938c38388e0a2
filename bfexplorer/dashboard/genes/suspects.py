"""The suspects, ticks for what to drop, and the combined tree with and without those."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import panel as pn

from bfexplorer.dashboard.frame import controls
from bfexplorer.dashboard.frame.outputs import Figure, download
from bfexplorer.dashboard.frame.text import Part, Text
from bfexplorer.dashboard.genes.analysis import Course
from bfexplorer.dashboard.genes.branches import content, heading
from bfexplorer.data.exports.csv_tables import to_csv
from bfexplorer.data.exports.writing import zip_files
from bfexplorer.data.genes import GeneSet
from bfexplorer.plots.branch_tree import consequence_trees, consequence_trees_apart
from bfexplorer.reports import branch_findings
from bfexplorer.studies.genes.branch_files import cleaned_files
from bfexplorer.studies.genes.branches_result import Branches
from bfexplorer.studies.genes.consequence import Removal

_NO_SUSPECT = " It is no suspect, since deep coalescence could do as much."
_WRAPPED = """
.bk-input-group { white-space: normal; gap: 6px; }
label { display: flex; align-items: baseline; gap: 4px; font-size: 13px; overflow-wrap: anywhere; }
input { flex: none; }
"""


def dropped(course: Course) -> tuple[Removal, ...]:
    """What the visitor has ticked: at first, every suspect."""
    drop = course.study.drop  # type: ignore[attr-defined]
    suspects = (Removal(each["gene"], each["taxon"]) for each in course.result.suspects)
    return tuple(suspects) if drop is None else drop


class SuspectsView(Part):
    """`change` takes new settings for the page."""

    def __init__(self, change: Callable[..., object]) -> None:
        self._change = change
        self._shown: object = None
        self._offered: dict[str, Removal] = {}
        self._following = False
        self._ticks = pn.widgets.CheckBoxGroup(
            sizing_mode="stretch_width",
            stylesheets=[_WRAPPED],
            styles={"max-height": "340px", "overflow": "auto"},
        )
        self._ticks.param.watch(self._ticked, "value")
        self._sites = controls.Menu(label="See the sites behind", width=220)
        self._sites.param.watch(
            lambda event: event.new and change(selected=[event.new], branch=None), "value"
        )
        self._outcome = pn.Column(sizing_mode="stretch_width")
        self._layout = pn.Column(
            heading("Suspects: tick what to drop"),
            Text(f"{branch_findings.SUSPECTS_NOTE} Your own files are never changed.", kind="note"),
            self._ticks,
            self._sites,
            self._outcome,
            sizing_mode="stretch_width",
            margin=(12, 0),
            visible=False,
            css_classes=["suspects"],
        )

    def hide(self) -> None:
        self._layout.visible, self._shown = False, None

    def show(self, course: Course | None) -> None:
        if not (course and course.result and not course.result.waiting):
            self.hide()
            return
        result, drop = course.result, dropped(course)
        if (wanted := (content(result), drop, result.consequence)) == self._shown:
            return
        reasons, brief = _reasons(result), branch_findings.brief_names(course.study.gene_set.names)
        reasons |= {each: "Your choice." for each in drop if each not in reasons}
        self._offered = {f"{each}. {reason}": each for each, reason in reasons.items()}
        self._following = True
        ticked = [label for label, each in self._offered.items() if each in drop]
        self._ticks.param.update(options=list(self._offered), value=ticked)
        self._sites.param.update(
            options={"(a gene)": "", **{brief[each.gene]: each.gene for each in reasons}}, value=""
        )
        self._following = False
        self._outcome.objects = (
            self._trees(result, course.study.gene_set)
            if result.consequence
            else [
                Text(
                    "The tree without these is not found yet." if drop else "Nothing is ticked.", kind="note"
                )
            ]
        )
        self._layout.visible, self._shown = bool(reasons), wanted

    def _trees(self, result: Branches, genes: GeneSet) -> list[Any]:
        figures = [
            Figure("With all the data", filename="tree-with"),
            Figure("Without those ticked", filename="tree-without"),
        ]
        plots = cache(partial(consequence_trees_apart, result))
        for place, figure in enumerate(figures):
            figure.show(lambda place=place: plots()[place])
            figure.exported = partial(consequence_trees, result)
        removed = result.consequence.removed if result.consequence else ()
        files = [
            download("Suspects (CSV)", "suspects.csv", lambda: to_csv(branch_findings.suspects_table(result)))
        ]
        if {each.gene for each in removed if not each.taxon} != set(genes.names):
            cleaned = partial(cleaned_files, result, genes)
            files.insert(0, download("Cleaned alignments", "cleaned.zip", lambda: zip_files(cleaned())))
        return [
            Text(branch_findings.consequence_finding(result), kind="watch"),
            controls.side_by_side(*figures),
            Text(branch_findings.consequence_note(result), kind="note"),
            controls.wrapping(*files, margin=(0, 6)),
        ]

    def _ticked(self, event: Any) -> None:
        if not self._following:
            self._change(
                drop=[[each.gene, each.taxon] for label, each in self._offered.items() if label in event.new]
            )

    def __panel__(self) -> pn.Column:
        return self._layout


def _reasons(result: Branches) -> dict[Removal, str]:
    """The suspects, and any other gene that the verdict names."""
    records = [(result.names.suspect_record(each), each.suspect) for each in result.survey.dissents]
    return {
        Removal(each["gene"], each["taxon"]): each["reason"] + _NO_SUSPECT * (not suspect)
        for each, suspect in records
    }
