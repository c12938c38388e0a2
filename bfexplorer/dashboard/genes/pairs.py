"""The congruence graph beside its heat map."""

from collections.abc import Callable, Sequence

import panel as pn

from bfexplorer.dashboard.frame.controls import side_by_side
from bfexplorer.dashboard.frame.outputs import Figure
from bfexplorer.dashboard.frame.text import Part, Text
from bfexplorer.dashboard.frame.turns import drawing_turn
from bfexplorer.models.sharing import CONCATENATED, HETERO, SEPARATE
from bfexplorer.plots.congruence import MAX_LINES, CongruenceGraph
from bfexplorer.plots.congruence_map import CongruenceMap
from bfexplorer.reports.findings import graph_note
from bfexplorer.studies.genes.congruence_result import Congruence


class PairsView(Part):
    """`pick` gets the gene that was clicked, or the two genes of a line or a cell."""

    def __init__(self, pick: Callable[[tuple[str, ...]], object] = lambda genes: None) -> None:
        self._pick = pick
        self._graph = Figure("Congruence graph: click a gene or a line", filename="congruence-graph")
        self._map = Figure("The same, as a heat map", filename="heat-map")
        self._note = Text(kind="note")
        self._drawn: object = None
        self._layout = pn.Column(
            side_by_side(self._graph, self._map),
            self._note,
            sizing_mode="stretch_width",
            visible=False,
        )

    def hide(self) -> None:
        self._layout.visible, self._drawn = False, None
        for figure in (self._graph, self._map):
            figure.show(None)

    async def show(
        self,
        congruence: Congruence,
        *,
        model: str = HETERO,
        over: str = SEPARATE,
        threshold: float | None = None,
        selected: Sequence[str] = (),
    ) -> None:
        """Draw the two figures, if anything in them has changed."""
        estimates = congruence.estimates(CONCATENATED)[0].tobytes() if CONCATENATED in (model, over) else None
        content = congruence.topology.log_bf.tobytes(), estimates, bool(congruence.groups)
        if (wanted := (hash(content), model, over, threshold, tuple(selected))) == self._drawn:
            return
        self._drawn = None
        capped = congruence.conflicts(model, over, threshold).sum() > MAX_LINES
        self._note.show(
            graph_note(congruence, model, over, threshold)
            + f" The {MAX_LINES:,} strongest are drawn." * int(capped)
        )
        self._layout.visible = True
        for figure, kind in ((self._graph, CongruenceGraph), (self._map, CongruenceMap)):
            async with drawing_turn():
                self._draw(figure, kind(congruence, model, over, threshold), selected)
        self._drawn = wanted

    def _draw(
        self, figure: Figure, drawing: CongruenceGraph | CongruenceMap, selected: Sequence[str]
    ) -> None:
        def clicked(x: float, y: float) -> None:
            if genes := drawing.at(x, y):
                self._pick(genes)

        figure.show(drawing.plot(selected), clicked)
        figure.exported = drawing.plot  # without the selection's marks

    def __panel__(self) -> pn.Column:
        return self._layout
