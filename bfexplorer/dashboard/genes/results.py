"""The main area of the Genes page: one request's results, as they arrive."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import panel as pn

from bfexplorer.dashboard.frame import controls
from bfexplorer.dashboard.frame.text import Part, Text, in_page_terms
from bfexplorer.dashboard.frame.turns import drawing_turn
from bfexplorer.dashboard.frame.work import Work
from bfexplorer.dashboard.genes import closer_look
from bfexplorer.dashboard.genes.analysis import Studies
from bfexplorer.dashboard.genes.branches import BranchesView, BranchLook
from bfexplorer.dashboard.genes.checks import Checks
from bfexplorer.dashboard.genes.hypotheses import HypothesesView
from bfexplorer.dashboard.genes.pairs import PairsView
from bfexplorer.dashboard.genes.questions import Questions
from bfexplorer.dashboard.genes.request import Request
from bfexplorer.dashboard.genes.suspects import SuspectsView, dropped
from bfexplorer.dashboard.genes.tabs import Tabs
from bfexplorer.dashboard.genes.tree_samples import dissonance_view
from bfexplorer.data.genes import GeneSet
from bfexplorer.models.sharing import CONCATENATED, HETERO, SEPARATE
from bfexplorer.reports import findings
from bfexplorer.reports.findings import Findings
from bfexplorer.reports.full_analysis import can_pair
from bfexplorer.studies.genes.branch_sites import branch_rivals, decides
from bfexplorer.studies.genes.branches import BranchesStudy
from bfexplorer.studies.genes.conflict import Conflict, rival_trees
from bfexplorer.studies.genes.congruence import MAX_PAIRED_GENES
from bfexplorer.studies.genes.dissonance import Dissonance
from bfexplorer.studies.genes.hypotheses import HypothesesStudy
from bfexplorer.trees.topologies import MAX_LISTED_TAXA, MAX_SAMPLED_TAXA

_NOTE_CHARACTERS = 130
_BETWEEN = {"order": "3", "flex": "1 1 100%", "min-width": "0"}  # the two rows of figures
_UNCOMPUTED = (
    "That question needs CONCATENATED, which is not among the models compared. The graph and the tables "
    "answer “Same topology?” instead."
)
_TOO_LARGE = f"Above {MAX_SAMPLED_TAXA} taxa or {MAX_PAIRED_GENES:,} genes, there are branches but no pairs."
_NO_HYPOTHESES = "Open “Test hypotheses” under Settings, and pick three groups or drop a file of trees."


@dataclass(frozen=True)
class View:
    """What the visitor is looking at, as far as the results so far allow.

    Attributes:
        graph: The `model`, `over` and `threshold` of the congruence graph.
        uncomputed: Whether that is in place of a question whose model was not computed.
    """

    graph: dict[str, Any]
    uncomputed: bool
    selected: tuple[str, ...]
    branch: int | None

    @classmethod
    def of(
        cls, found: Findings, graph: dict[str, Any], selected: Sequence[str], branch: int | None
    ) -> "View":
        pairs, names = found.pairs, found.genes
        uncomputed = bool(pairs and CONCATENATED in graph.values() and CONCATENATED not in pairs.models)
        chosen = names if len(names) == 1 else [name for name in dict.fromkeys(selected) if name in names]
        known = found.branches and branch in range(1, len(found.branches.survey.branches) + 1)
        return cls(
            graph | {"model": HETERO, "over": SEPARATE} if uncomputed else graph,
            uncomputed,
            tuple(chosen[: 2 if found.models else 1]),
            branch if known else None,
        )


class Results(Part):
    """`change` takes new settings for the page."""

    def __init__(self, work: Work, change: Callable[..., object]) -> None:
        self.questions: Questions | None = None
        self._studies: Studies | None = None
        self._work, self._change = work, change
        self._open_page: Callable[..., None] | None = None
        self._with_every_site: tuple[Request, Findings] | None = None
        self._read = Text(kind="note", margin=(0, 10), align="center", styles=controls.at_least(240))
        self._restore = controls.button("Restore all sites", lambda: change(excluded={}), visible=False)
        self._verdict = Text(kind="verdict")
        self._reasons = Text()
        self._limits = Text(kind="watch")
        self._pairs = PairsView(lambda genes: change(selected=list(genes), branch=None))
        self._branches = BranchesView(change)
        self._branch = BranchLook(change)
        self._hypotheses = HypothesesView(change)
        self._suspects = SuspectsView(change)
        self._look: closer_look.CloserLook | None = None
        self._look_rivals: object = None
        self._place = pn.Column(sizing_mode="stretch_width")
        self._tabs = Tabs(change, lambda: self._look.found if self._look else [])
        details = self._reasons, self._branch, self._hypotheses, self._place, self._suspects
        figures = self._branches.tree, self._pairs.graph, self._branches.map, self._pairs.map
        self._cells = controls.side_by_side(*figures)
        self._cells.append(pn.Column(*details, sizing_mode="stretch_width", styles=_BETWEEN))
        self._layout = pn.Column(
            controls.wrapping(self._read, self._restore),
            self._verdict,
            self._limits,
            self._cells,
            self._tabs,
            sizing_mode="stretch_width",
        )

    def begin(self, questions: Questions, studies: Studies, open_page: Callable[..., None] | None) -> None:
        """Take down the last results, and show what was read."""
        request = questions.request
        if self.questions and self._studies and not self.questions.request.excluded:
            self._with_every_site = self.questions.request, self._studies.findings
        if self._with_every_site and self._with_every_site[0] != replace(request, excluded_text={}):
            self._with_every_site = None
        self.clear()
        self.questions, self._studies, self._open_page = questions, studies, open_page
        notes = " ".join(request.inspection.notes)
        brief = notes if len(notes) <= _NOTE_CHARACTERS else "See the notes under “What was read”."
        self._read.show(f"{request.inspection.headline()} {in_page_terms(brief)}")
        self._restore.visible = bool(request.excluded)
        self._tabs.begin(request, studies, self._checks_for(request.genes, "all"))

    def show_dissonance(self, dissonance: Dissonance, note: str) -> None:
        self.clear()
        self._read.show(note)
        self._place.append(dissonance_view(dissonance))

    async def draw(self, view: View) -> None:
        """Bring each part up to date, letting other visitors have turns in between."""
        if not (self.questions and self._studies):
            return
        found, courses, genes = self._studies.findings, self._studies.courses, self.questions.request.genes
        self._verdict.show(findings.headline(found) if found else "")
        self._reasons.show(findings.reasons(found) if found else "")
        limits = {_UNCOMPUTED: view.uncomputed, _TOO_LARGE: not can_pair(genes), _NO_HYPOTHESES: not courses}
        self._limits.show(" ".join(text for text, applies in limits.items() if applies))
        self._arrange(found, len(genes.taxa))
        self._branches.show(found.branches, view.branch, view.selected)
        self._pairs.show(found.pairs, **view.graph, selected=view.selected)
        async with drawing_turn():
            self._branch.show(found.branches, view.branch, view.selected)
        async with drawing_turn():
            self._hypotheses.show(courses.get(HypothesesStudy.kind))
        async with drawing_turn():
            self._look_at(found, view)
        async with drawing_turn():
            self._suspects.show(courses.get(BranchesStudy.kind))
        async with drawing_turn():
            self._tabs.show(found, view.graph)

    def code(self, found: Findings, view: View) -> list[str]:
        """Lines that give the closer look and the figures, from the studies' results."""
        assert self.questions
        rest, lines = ", excluded=excluded" * bool(self.questions.request.excluded), []
        if self._conflict(found, view):
            if (branch := self._by_branch(found, view)) is False:
                call = f"examine_conflict(genes, result=result, genes={list(view.selected)!r}{rest})"
            else:
                gene = view.selected[0]
                call = f"examine_branch(genes, result=branches, gene={gene!r}, branch={branch}{rest})"
            lines.append(f"print(bf.{call})")
        if found.branches and found.branches.survey.decided:
            lines += ["bf.branch_tree(branches)", "bf.gene_map(branches)"]
            lines += [f"bf.branch_genes(branches, branch={view.branch})"] * bool(view.branch)
            lines += ["bf.consequence_trees(branches)"] * bool(found.branches.consequence)
        lines += ["bf.hypotheses_plot(hypotheses)"] * bool(found.hypotheses)
        options = ", ".join(f"{name}={value!r}" for name, value in view.graph.items())
        return lines + [f"bf.congruence_graph(result, {options})"] * bool(found.pairs)

    def _arrange(self, found: Findings, taxa: int) -> None:
        """Up to 8 taxa the graph comes first. Without pairs, the map of genes takes its place."""
        places = (1, 2, 4, 5) if taxa > MAX_LISTED_TAXA else (2, 1, 5, 4)
        tree, pairs = bool(found.branches and found.branches.survey.decided), bool(found.pairs)
        places = places if tree and pairs else (1, 1, 2, 2)
        for cell, place, shown in zip(self._cells, places, (tree, pairs) * 2, strict=False):
            cell.param.update(styles=cell.styles | {"order": str(place)}, visible=shown)

    @staticmethod
    def _by_branch(found: Findings, view: View) -> Any:
        """The `branch` that `examine_branch` takes for this view, or False if it is `examine_conflict`'s."""
        gene, *others = view.selected
        if others or not found.branches or gene not in found.branches.names.genes:
            return False
        if decides(found.branches, gene, view.branch):
            return view.branch
        suspect = any(each["gene"] == gene for each in found.branches.suspects)
        return False if found.pairs and not suspect else None

    def _conflict(self, found: Findings, view: View) -> Conflict | None:
        if not view.selected or (found.branches and found.branches.waiting):
            return None
        if (branch := self._by_branch(found, view)) is not False and found.branches:
            return branch_rivals(found.branches, view.selected[0], branch)
        return rival_trees(found.models, view.selected) if found.models else None

    def _look_at(self, found: Findings, view: View) -> None:
        if not (self.questions and (conflict := self._conflict(found, view))):
            self._close_look()
            return
        rivals = conflict.genes, conflict.outgroup, [(each.title, each.topology) for each in conflict.rivals]
        if not self._look or rivals != self._look_rivals:
            self._close_look()
            request = self.questions.request
            look = closer_look.CloserLook(conflict, request, self._work, self._change, self._checks_for)
            self._look, self._look_rivals = look, rivals
            self._place.append(look)
            self._work.start(look.fill, slot=closer_look.SLOT)
        before = self._with_every_site[1] if self._with_every_site else Findings()
        self._look.describe(found, before, view.branch, self._actions(found, conflict.genes))

    def _actions(self, found: Findings, genes: tuple[str, ...]) -> dict[str, Callable[[], object]]:
        """The closer look's buttons."""
        assert self.questions and self._studies
        actions: dict[str, dict[str, Any]] = {}
        if found.pairs and len(genes) == 1 and (rival := found.pairs.strongest_rival(genes[0])):
            actions["Its strongest conflict"] = {"selected": [*genes, rival], "branch": None}
        refined = self.questions.refine
        from_fits = found.pairs and len(found.pairs.overall.taxa) > MAX_LISTED_TAXA
        if from_fits and len(genes) == 2 and set(genes) not in map(set, refined):
            actions["Refine with chains of its own"] = {"refine": [*refined, list(genes)]}
        if len(genes) == 1 and (course := self._studies.courses.get(BranchesStudy.kind)) and course.result:
            drop = [[each.gene, each.taxon] for each in dropped(course)]
            if [genes[0], None] not in drop:
                actions["Tick it for dropping"] = {"drop": [*drop, [genes[0], None]]}
        if len(found.genes) > 1:
            actions["Close"] = {"selected": []}
        return {label: partial(self._change, **settings) for label, settings in actions.items()}

    def _checks_for(self, genes: GeneSet, name: str) -> Checks:
        assert self.questions and self._studies
        return Checks(genes, self.questions.request, self._studies, self._open_page, name, self._tabs.refresh)

    def _close_look(self) -> None:
        if self._look:
            self._look.cancel()
            self._look = None
            self._place.clear()

    def clear(self) -> None:
        self.questions = self._studies = None
        self._close_look()
        self._place.clear()
        for part in (self._pairs, self._branches, self._branch, self._hypotheses, self._suspects, self._tabs):
            part.hide()
        self._restore.visible = False
        for text in (self._read, self._verdict, self._reasons, self._limits):
            text.show("")

    def __panel__(self) -> pn.Column:
        return self._layout
