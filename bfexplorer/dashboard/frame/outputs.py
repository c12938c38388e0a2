"""Figures and tables, each with its downloads. HoloViews is imported only when a plot needs it."""

import asyncio
import io
import logging
from collections.abc import Awaitable, Callable
from functools import cached_property
from typing import Any

import pandas as pd
import panel as pn
from bokeh.document import Document
from bokeh.events import Tap

from bfexplorer.dashboard.frame.controls import at_least, wrapping
from bfexplorer.dashboard.frame.glossary import explained
from bfexplorer.dashboard.frame.text import Part, Text, html_pane
from bfexplorer.dashboard.frame.turns import drawing_turn, off_the_loop
from bfexplorer.data.exports.csv_tables import to_csv
from bfexplorer.execution.plan import describe
from bfexplorer.plots.theme import THEME

OnClick = Callable[[float, float], None]


def download(label: str, filename: str, content: Callable[[], bytes | str], **options: Any) -> Any:
    """A button that makes a file when pressed, in a thread so that other visitors do not wait."""
    return file_button(label, filename, lambda: asyncio.to_thread(content), **options)


def file_button(label: str, filename: str, content: Callable[[], Awaitable[Any]], **options: Any) -> Any:
    """Like `download`, for content that is awaited."""

    async def make() -> io.BytesIO:
        made = await content()
        return io.BytesIO(made.encode() if isinstance(made, str) else made)

    options = {"margin": (4, 4), "align": "center", **options}
    return pn.widgets.FileDownload(label=label, filename=filename, callback=make, **options)


class _Titled(Part):
    """Hidden, and all but unbuilt, until it has something to show."""

    def __init__(self, title: str, css_class: str) -> None:
        self.title = Text(title, kind="title", align="center", styles=at_least(210))
        self._layout = pn.Column(sizing_mode="stretch_width", visible=False, css_classes=[css_class])

    @property
    def shown(self) -> bool:
        return self._layout.visible

    def _buttons(self) -> list[Any]:
        raise NotImplementedError

    @cached_property
    def _heading(self) -> pn.Row:
        return wrapping(self.title, pn.Row(*self._buttons(), align="center"))

    def _fill(self, *parts: Any) -> None:
        self._layout.param.update(objects=[self._heading, *parts], visible=True)

    def __panel__(self) -> pn.Column:
        return self._layout


class Figure(_Titled):
    """A titled HoloViews plot that downloads as SVG, PDF or PNG.

    Attributes:
        exported: Makes the plot to download. `show` sets it, and it may then be replaced.
    """

    def __init__(self, title: str, *, filename: str, caption: str = "") -> None:
        super().__init__(title, f"figure-{filename}")
        self.caption = Text(caption, kind="note", margin=(0, 10, 5, 10))
        self.exported: Callable[[], Any] = lambda: None
        self._filename = filename
        self._wanted: tuple[Callable[[], Any], OnClick | None, object] | None = None
        self._drawing = self._withdrawn = False
        self._live: _Live | None = None
        self._pane: Any = None

    def show(self, plot: Any, on_click: OnClick | None = None, *, layers: object = None) -> None:
        """Draw a plot soon, or hide the figure if it is None. One that is replaced first is never drawn.

        Args:
            plot: Best a function that makes it, which is then called off the event loop.
            on_click: Gets each click's coordinates.
            layers: Any value that stands for the plot's layers. While it stays the same, only the data are
                changed, which is faster, and the axes follow them.
        """
        if plot is None:
            self._wanted = self._live = None
            self._layout.visible, self._withdrawn = False, True
            return
        self.exported = plot if callable(plot) else lambda: plot
        self._wanted = self.exported, on_click, layers
        pn.state.execute(self._catch_up)

    def update(self, plot: Any) -> None:
        """`show`, for a plot whose layers never change."""
        self.show(plot, layers=True)

    def show_rendered(self, figure: Any) -> None:
        """Show a Bokeh figure. Streaming its data through `change` is far cheaper than `update`."""
        # A drawing that needs more width than the screen has can be scrolled sideways.
        styles = {"overflow-x": "auto", "overflow-y": "hidden"} if figure.min_width else {}
        if figure.min_width:
            figure.update(styles=at_least(figure.min_width), min_width=None)
        self._pane = pn.pane.Bokeh(figure, theme=THEME, sizing_mode="stretch_width")
        self._fill(pn.Column(self._pane, sizing_mode="stretch_width", styles=styles), self.caption)
        if figure.document and figure.document.theme is not THEME:  # a notebook's, which overrides the pane's
            self.change(lambda: setattr(figure.document, "theme", THEME))

    def change(self, edit: Callable[[], None]) -> None:
        """Edit the Bokeh figure that is shown, whose models need the document's lock."""
        pn.state.execute(lambda: self._edit(edit), schedule=True)

    def _edit(self, edit: Callable[[], None]) -> None:
        with pn.io.unlocked():
            edit()
        pn.io.push_notebook(self._pane)

    async def _catch_up(self) -> None:
        if self._drawing:
            return
        self._drawing = True
        try:
            while self._wanted:
                await self._draw_newest()
        except Exception as error:
            logging.getLogger(__name__).exception("A figure could not be drawn.")
            self._wanted = self._live = None
            self._fill(Text(f"This figure could not be drawn. {describe(error)}", kind="problem"))
        finally:
            self._drawing = False

    async def _draw_newest(self) -> None:
        async with drawing_turn():
            if not self._wanted:
                return
            (make, on_click, layers), self._wanted, self._withdrawn = self._wanted, None, False
            live = self._live if layers and self._live and self._live.layers == layers else None
            made = await asyncio.to_thread(lambda: _framewise(make()) if live else _Live(make(), layers))
        async with drawing_turn():
            if self._withdrawn:
                return
            if live:
                self._edit(lambda: live.pipe.send(made))
                return
            if on_click:
                made.plot.state.on_event(Tap, lambda event: on_click(event.x, event.y))
            self._live = made
            self.show_rendered(made.plot.state)

    def _buttons(self) -> list[Any]:
        return [self._download(format) for format in ("svg", "pdf", "png")]

    def _download(self, format: str) -> Any:
        def prepare() -> Callable[[], bytes]:
            from bfexplorer.plots.export import drawing

            return drawing(self.exported(), format)

        async def content() -> bytes:
            return await asyncio.to_thread(await off_the_loop(prepare))

        return file_button(format.upper(), f"{self._filename}.{format}", content, width=52)


class _Live:
    """HoloViews's drawing of a plot, whose `state` is a Bokeh figure. `pipe` takes it new data."""

    def __init__(self, plot: Any, layers: object) -> None:
        import holoviews as hv

        self.layers = layers
        if layers:
            self.pipe = hv.streams.Pipe(data=_framewise(plot))
            plot = hv.DynamicMap(lambda data: data, streams=[self.pipe])
        self.plot = hv.Store.renderers["bokeh"].instance(theme=THEME).get_plot(plot, doc=Document())


def _framewise(plot: Any) -> Any:
    import holoviews as hv

    plot.traverse(lambda part: part.opts(framewise=True), [hv.Element])
    return plot


class Table(_Titled):
    """A titled table that shows its first rows, and downloads whole as CSV. Cells stay text."""

    def __init__(self, title: str, *, filename: str, rows: int = 200) -> None:
        super().__init__(title, f"table-{filename}")
        self.frame: pd.DataFrame | None = None
        self.exported: Callable[[], Any] = lambda: self.frame
        self._filename, self._rows = filename, rows

    def show(self, frame: pd.DataFrame | None) -> None:
        if frame is None:
            self._layout.visible = False
            return
        self.frame = frame
        head = "".join(f"<th>{explained(str(name).replace('_', ' '))}</th>" for name in frame.columns)
        first = frame.head(self._rows)
        body = first.to_html(index=False, header=False, border=0, na_rep="", float_format=_number)
        table = body.replace("<tbody>", f"<thead><tr>{head}</tr></thead><tbody>", 1)
        more = f"The first {len(first)} of {len(frame):,} rows." if len(frame) > len(first) else ""
        self._pane.object = f'<div class="rows">{table}</div><p class="note">{more}</p>'
        if not self.shown:
            self._fill(self._pane)

    @cached_property
    def _pane(self) -> pn.pane.HTML:
        return html_pane()

    def _buttons(self) -> list[Any]:
        return [download("CSV", f"{self._filename}.csv", lambda: to_csv(self.exported()), width=52)]


def _number(value: float) -> str:
    return f"{value:.2f}" if abs(value) >= 0.1 or value == 0 else f"{value:.2g}"
