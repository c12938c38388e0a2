"""Ticking which genes or taxa to keep."""

from collections.abc import Callable, Sequence

import panel as pn

from bfexplorer.dashboard.frame import controls
from bfexplorer.dashboard.frame.text import Part
from bfexplorer.data.archives import natural_order


class Picker(Part):
    """A folded list, sent to the browser only when opened. `choose` gets the names, or None for all."""

    def __init__(self, what: str, choose: Callable[[list[str] | None], None]) -> None:
        self._what, self._choose = what, choose
        self._names: list[str] = []
        self._chosen: list[str] = []
        self._boxes = pn.widgets.CheckBoxGroup(margin=(2, 10))
        self._handle = controls.button(
            "", self._flip, stylesheets=[".bk-btn {text-align: left}"], **controls.FILL
        )
        self._inside = pn.Column(
            pn.Column(
                self._boxes, styles={"max-height": "220px", "overflow": "auto", "flex": "none"}, width=250
            ),
            controls.row(
                controls.button(
                    "All", lambda: self._boxes.param.update(value=self._names), margin=(4, 0, 4, 8)
                ),
                controls.button("None", lambda: self._boxes.param.update(value=[]), margin=4),
                controls.button("Apply", self._apply, color="primary", **controls.FILL),
            ),
            visible=False,
            sizing_mode="stretch_width",
        )
        self._layout = pn.Column(
            self._handle,
            self._inside,
            sizing_mode="stretch_width",
            css_classes=[f"choose-{what.replace(' ', '-')}"],
        )
        self.offer((), None)

    def offer(self, names: Sequence[str], chosen: Sequence[str] | None) -> None:
        self._names, self._chosen = list(names), list(names if chosen is None else chosen)
        self._layout.visible = bool(names)
        self._show(self._inside.visible)

    def ask(self) -> None:
        """Open with nothing ticked."""
        self._show(True)
        self._boxes.value = []

    def _flip(self) -> None:
        self._show(not self._inside.visible)

    def _show(self, opened: bool) -> None:
        count = f"{len(self._chosen):,} of " if len(self._chosen) != len(self._names) else "all "
        count = f"{count}{len(self._names):,}" if self._chosen else "none"
        self._handle.label = f"{'▾' if opened else '▸'} Choose {self._what} ({count})"
        names, chosen = sorted(self._names, key=natural_order) if opened else [], set(self._chosen)
        self._boxes.param.update(options=names, value=[name for name in names if name in chosen])
        self._inside.visible = opened

    def _apply(self) -> None:
        ticked = set(self._boxes.value)
        self._show(False)
        self._choose(None if len(ticked) == len(self._names) else [n for n in self._names if n in ticked])

    def __panel__(self) -> pn.Column:
        return self._layout
