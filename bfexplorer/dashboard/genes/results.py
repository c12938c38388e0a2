"""The main area of the Genes page: one request's results, as they arrive."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import panel as pn

from bfexplorer.dashboard.frame import controls
from bfexplorer.dashboard.frame.text import Part, Text, in_page_terms
from bfexplorer.dashboard.frame.turns import drawing_turn
from bfexplorer.dashboard.frame.work import Work
from bfexplorer.dashboard.genes import closer_look
from bfexplorer.dashboard.genes.checks import Checks
from bfexplorer.dashboard.genes.pairs import PairsView
from bfexplorer.dashboard.genes.request import Request
from bfexplorer.dashboard.genes.tabs import Tabs
from bfexplorer.dashboard.genes.tree_samples import dissonance_view
from bfexplorer.data.genes import GeneSet
from bfexplorer.models.sharing import CONCATENATED, HETERO, SEPARATE
from bfexplorer.reports import findings
from bfexplorer.studies.genes.conflict import rival_trees
from bfexplorer.studies.genes.congruence_result import Congruence
from bfexplorer.studies.genes.dissonance import Dissonance

_NOTE_CHARACTERS = 130
_UNCOMPUTED = (
    "That question needs CONCATENATED, which is not among the models compared. The graph and the tables "
    "answer “Same topology?” instead."
)


class Results(Part):
    """`change` takes new settings for the page."""

    def __init__(self, work: Work, change: Callable[..., object]) -> None:
        self.request: Request | None = None
        self.result: findings.Analysed | None = None
        self._work, self._change = work, change
        self._open_page: Callable[..., None] | None = None
        self._with_every_site: tuple[Request, findings.Analysed] | None = None
        self._read = Text(kind="note", margin=(0, 10), align="center", styles=controls.at_least(240))
        self._restore = controls.button("Restore all sites", lambda: change(excluded={}), visible=False)
        self._verdict = Text(kind="verdict")
        self._reasons = Text()
        self._uncomputed = Text(kind="watch")
        self._pairs = PairsView(lambda genes: change(selected=list(genes)))
        self._look: closer_look.CloserLook | None = None
        self._look_rivals: object = None
        self._place = pn.Column(sizing_mode="stretch_width")
        self._tabs = Tabs(change, lambda: self._look.found if self._look else [])
        self._layout = pn.Column(
            controls.wrapping(self._read, self._restore),
            self._verdict,
            self._uncomputed,
            self._pairs,
            self._reasons,
            self._place,
            self._tabs,
            sizing_mode="stretch_width",
        )

    def begin(self, request: Request, open_page: Callable[..., None] | None) -> None:
        """Take down the last result, and show what was read."""
        if self.request and self.result and not self.request.excluded:
            self._with_every_site = self.request, self.result
        if self._with_every_site and self._with_every_site[0] != replace(request, excluded_text={}):
            self._with_every_site = None
        self.clear()
        self.request, self._open_page = request, open_page
        notes = " ".join(request.inspection.notes)
        brief = notes if len(notes) <= _NOTE_CHARACTERS else "See the notes under “What was read”."
        self._read.show(f"{request.inspection.headline()} {in_page_terms(brief)}")
        self._restore.visible = bool(request.excluded)
        self._tabs.begin(request, self._checks_for(request.genes, "all"))

    def show_dissonance(self, dissonance: Dissonance, note: str) -> None:
        self.clear()
        self._read.show(note)
        self._place.append(dissonance_view(dissonance))

    async def draw(self, view: dict[str, Any], selected: Sequence[str]) -> None:
        """Bring each part up to date with `result`, letting other visitors have turns in between."""
        if not (result := self.result):
            return
        self._verdict.show(findings.headline(result))
        self._reasons.show(findings.reasons(result))
        if isinstance(result, Congruence):
            uncomputed = CONCATENATED in view.values() and CONCATENATED not in result.models
            self._uncomputed.show(_UNCOMPUTED * uncomputed)
            if uncomputed:
                view = view | {"model": HETERO, "over": SEPARATE}
            await self._pairs.show(result, **view, selected=selected)
        else:
            selected = [result.evidence.genes[0].name]
        async with drawing_turn():
            self._look_at(result, selected)
        async with drawing_turn():
            self._tabs.show(result, view)

    def _look_at(self, result: findings.Analysed, genes: Sequence[str]) -> None:
        # One gene's rival is a group's tree, so it waits for the groups.
        if (
            not genes
            or not self.request
            or (isinstance(result, Congruence) and not genes[1:] and not result.groups)
        ):
            self._close_look()
            return
        conflict = rival_trees(result, genes)
        rivals = conflict.genes, [rival.topology for rival in conflict.rivals]
        if not self._look or rivals != self._look_rivals:
            self._close_look()
            look = closer_look.CloserLook(
                conflict, result, self.request, self._work, self._change, self._checks_for
            )
            self._look, self._look_rivals = look, rivals
            self._place.append(look)
            self._work.start(look.fill, slot=closer_look.SLOT)
        self._look.describe(result, self._with_every_site[1] if self._with_every_site else None)

    def _checks_for(self, genes: GeneSet, name: str) -> Checks:
        assert self.request
        return Checks(genes, self.request, self._work, self._open_page, name, self._tabs.refresh)

    def _close_look(self) -> None:
        if self._look:
            self._look.cancel()
            self._look = None
            self._place.clear()

    def clear(self) -> None:
        self.request = self.result = None
        self._close_look()
        self._place.clear()
        self._pairs.hide()
        self._tabs.hide()
        self._restore.visible = False
        for text in (self._read, self._verdict, self._reasons, self._uncomputed):
            text.show("")

    def __panel__(self) -> pn.Column:
        return self._layout
