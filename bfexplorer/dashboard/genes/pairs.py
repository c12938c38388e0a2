"""The congruence graph and its heat map."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

from bfexplorer.dashboard.frame.outputs import Figure
from bfexplorer.models.sharing import HETERO, SEPARATE
from bfexplorer.plots.congruence import MAX_LINES, CongruenceGraph
from bfexplorer.plots.congruence_map import CongruenceMap
from bfexplorer.reports.findings import HEAT_MAP_NOTE, graph_note
from bfexplorer.studies.genes.congruence_result import Congruence


class PairsView:
    """`pick` gets the gene that was clicked, or the two genes of a line or a cell."""

    def __init__(self, pick: Callable[[tuple[str, ...]], object]) -> None:
        self._pick = pick
        self.graph = Figure("Congruence graph: click a gene or a line", filename="congruence-graph")
        self.map = Figure("Every pair: click a cell", filename="heat-map", caption=HEAT_MAP_NOTE)
        self._drawn: object = None

    def hide(self) -> None:
        self._drawn = None
        for figure in (self.graph, self.map):
            figure.show(None)

    def show(
        self,
        congruence: Congruence | None,
        *,
        model: str = HETERO,
        over: str = SEPARATE,
        threshold: float | None = None,
        selected: Sequence[str] = (),
    ) -> None:
        """Draw the two figures, if anything in them has changed."""
        if not congruence:
            self.hide()
            return
        values = hash(congruence.log_bf(model, over)[0].tobytes())
        if (wanted := (values, model, over, threshold, tuple(selected))) == self._drawn:
            return
        self._drawn = wanted
        capped = congruence.conflicts(model, over, threshold).sum() > MAX_LINES
        self.graph.caption.show(
            graph_note(congruence, model, over, threshold)
            + f" The {MAX_LINES:,} strongest are drawn." * int(capped)
        )
        for figure, kind in ((self.graph, CongruenceGraph), (self.map, CongruenceMap)):
            self._draw(figure, cache(partial(kind, congruence, model, over, threshold)), selected)

    def _draw(self, figure: Figure, drawing: Callable[[], Any], selected: Sequence[str]) -> None:
        def clicked(x: float, y: float) -> None:
            if genes := drawing().at(x, y):
                self._pick(genes)

        figure.show(lambda: drawing().plot(selected), clicked)
        figure.exported = lambda: drawing().plot()  # without the selection's marks
