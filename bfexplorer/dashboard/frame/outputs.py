"""Figures and tables, each with its downloads. HoloViews is imported only when a plot needs it."""

import asyncio
import io
from collections.abc import Awaitable, Callable
from typing import Any

import pandas as pd
import panel as pn
from bokeh.document import Document
from bokeh.events import Tap

from bfexplorer.dashboard.frame.controls import at_least, wrapping
from bfexplorer.dashboard.frame.glossary import explained
from bfexplorer.dashboard.frame.text import Part, Text, html_pane
from bfexplorer.dashboard.frame.turns import drawing_turn
from bfexplorer.data.exports.csv_tables import to_csv
from bfexplorer.plots.theme import THEME


def download(label: str, filename: str, content: Callable[[], bytes | str], **options: Any) -> Any:
    """A button that makes a file when pressed, in a thread so that other visitors do not wait."""
    return file_button(label, filename, lambda: asyncio.to_thread(content), **options)


def file_button(label: str, filename: str, content: Callable[[], Awaitable[Any]], **options: Any) -> Any:
    """Like `download`, for content that is awaited: it can begin on the event loop, as plots must."""

    async def make() -> io.BytesIO:
        made = await content()
        return io.BytesIO(made.encode() if isinstance(made, str) else made)

    options = {"margin": (4, 4), "align": "center", **options}
    return pn.widgets.FileDownload(label=label, filename=filename, callback=make, **options)


def _titled(title: Text, *buttons: Any) -> pn.Row:
    return wrapping(title, pn.Row(*buttons, align="center"))


def _rendered(plot: Any) -> Any:
    """HoloViews's own drawing of a plot, whose `state` is a Bokeh figure."""
    import holoviews as hv

    return hv.Store.renderers["bokeh"].instance(theme=THEME).get_plot(plot, doc=Document())


class Figure(Part):
    """A titled HoloViews plot that downloads as SVG, PDF or PNG. It is hidden until it has one to show.

    Attributes:
        exported: Returns the plot to download. Replace it if what is shown is changed by other means.
    """

    def __init__(self, title: str, *, filename: str, caption: str = "") -> None:
        self.title = Text(title, kind="title", align="center", styles=at_least(210))
        self.caption = Text(caption, kind="note", margin=(0, 10, 5, 10))
        self.plot: Any = None
        self.exported: Callable[[], Any] = lambda: self.plot
        self._pipe: Any = None
        self._waiting: Any = None  # to be drawn
        self._drawn: Any = None
        self._pane: Any = pn.Spacer()
        buttons = [self._download(filename, format) for format in ("svg", "pdf", "png")]
        self._layout = pn.Column(
            _titled(self.title, *buttons),
            self._pane,
            self.caption,
            sizing_mode="stretch_width",
            visible=False,
            css_classes=[f"figure-{filename}"],
        )

    def show(self, plot: Any, on_click: Callable[[float, float], None] | None = None) -> None:
        """Draw a plot soon, or hide the figure if it is None. `on_click` gets each click's coordinates."""
        self.plot, self._pipe = plot, None
        self._draw_soon(plot, on_click)

    def show_rendered(self, figure: Any) -> None:
        """Show a Bokeh figure. Streaming its data through `change` is far cheaper than `update`."""
        # A drawing that needs more width than the screen has can be scrolled sideways.
        styles = {"overflow-x": "auto", "overflow-y": "hidden"} if figure.min_width else {}
        if figure.min_width:
            figure.update(styles=at_least(figure.min_width), min_width=None)
        self._pane = pn.pane.Bokeh(figure, theme=THEME, sizing_mode="stretch_width")
        self._layout[1] = pn.Column(self._pane, sizing_mode="stretch_width", styles=styles)
        self._layout.visible = True
        if figure.document and figure.document.theme is not THEME:  # a notebook's, which overrides the pane's
            self.change(lambda: setattr(figure.document, "theme", THEME))

    def change(self, edit: Callable[[], None]) -> None:
        """Edit the Bokeh figure that is shown, whose models need the document's lock."""

        def locked() -> None:
            edit()
            pn.io.push_notebook(self._pane)

        pn.state.execute(locked, schedule=True)

    def update(self, plot: Any) -> None:
        """Change the data in place, which is faster. Axes follow the data. The layers must stay the same."""
        import holoviews as hv

        plot.traverse(lambda part: part.opts(framewise=True), [hv.Element])
        self.plot = plot
        if self._pipe is None:
            self._pipe = hv.streams.Pipe(data=plot)
            self._draw_soon(hv.DynamicMap(lambda data: data, streams=[self._pipe]))
        elif self._waiting is None:
            self.change(self._send_newest)

    def _send_newest(self) -> None:
        if self._pipe is not None and self._waiting is None and self._pipe.data is not self.plot:
            self._pipe.send(self.plot)

    def _draw_soon(self, plot: Any, on_click: Callable[[float, float], None] | None = None) -> None:
        """A plot that is replaced before its turn comes is never drawn."""
        self._waiting = plot
        if plot is None:
            self._layout.visible = False
            return

        async def draw() -> None:
            async with drawing_turn():
                if self._waiting is not plot:
                    return
                drawn = _rendered(plot)
            if on_click:
                drawn.state.on_event(Tap, lambda event: on_click(event.x, event.y))
            async with drawing_turn():
                if self._waiting is not plot:
                    return
                self._waiting, self._drawn = None, drawn  # a Pipe holds its plot only weakly
                self.show_rendered(drawn.state)
            if self._pipe is not None:
                self.change(self._send_newest)

        pn.state.execute(draw)

    def _download(self, filename: str, format: str) -> Any:
        async def content() -> bytes:
            from bfexplorer.plots.export import drawing

            return await asyncio.to_thread(drawing(self.exported(), format))

        return file_button(format.upper(), f"{filename}.{format}", content, width=52)

    def __panel__(self) -> pn.Column:
        return self._layout


class Table(Part):
    """A titled table that shows its first rows, and downloads whole as CSV. Cells stay text."""

    def __init__(self, title: str, *, filename: str, rows: int = 200) -> None:
        self.title = Text(title, kind="title", align="center", styles=at_least(210))
        self.frame = pd.DataFrame()
        self.exported: Callable[[], pd.DataFrame] = lambda: self.frame
        self._rows = rows
        self._pane = html_pane()
        button = download("CSV", f"{filename}.csv", lambda: to_csv(self.exported()), width=52)
        self._layout = pn.Column(
            _titled(self.title, button),
            self._pane,
            sizing_mode="stretch_width",
            visible=False,
            css_classes=[f"table-{filename}"],
        )

    def show(self, frame: pd.DataFrame | None) -> None:
        self._layout.visible = frame is not None
        if frame is None:
            return
        self.frame = frame
        head = "".join(f"<th>{explained(str(name).replace('_', ' '))}</th>" for name in frame.columns)
        first = frame.head(self._rows)
        body = first.to_html(index=False, header=False, border=0, na_rep="", float_format=_number)
        table = body.replace("<tbody>", f"<thead><tr>{head}</tr></thead><tbody>", 1)
        more = f"The first {len(first)} of {len(frame):,} rows." if len(frame) > len(first) else ""
        self._pane.object = f'<div class="rows">{table}</div><p class="note">{more}</p>'

    def __panel__(self) -> pn.Column:
        return self._layout


def _number(value: float) -> str:
    return f"{value:.2f}" if abs(value) >= 0.1 or value == 0 else f"{value:.2g}"
