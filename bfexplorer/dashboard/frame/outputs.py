"""Figures and tables, each with its downloads. HoloViews is imported only when a plot needs it."""

import asyncio
import io
from collections.abc import Awaitable, Callable
from typing import Any

import pandas as pd
import panel as pn

from bfexplorer.dashboard.frame.glossary import explained
from bfexplorer.dashboard.frame.text import Part, Text, html_pane
from bfexplorer.data.csv_tables import to_csv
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
    return pn.Row(title, *buttons, sizing_mode="stretch_width")


class Figure(Part):
    """A titled HoloViews plot that downloads as SVG or PDF. It is hidden until it has one to show.

    Attributes:
        exported: Returns the plot to download. Replace it if what is shown is changed by other means.
    """

    def __init__(self, title: str, *, filename: str, caption: str = "") -> None:
        self.title = Text(title, kind="title", align="center")
        self.caption = Text(caption, kind="note", margin=(0, 10, 5, 10))
        self.plot: Any = None
        self.exported: Callable[[], Any] = lambda: self.plot
        self._pipe: Any = None
        buttons = [self._download(filename, format) for format in ("svg", "pdf")]
        self._layout = pn.Column(
            _titled(self.title, *buttons),
            pn.Spacer(),
            self.caption,
            sizing_mode="stretch_width",
            visible=False,
            css_classes=[f"figure-{filename}"],
        )

    def show(self, plot: Any) -> None:
        """Draw a plot afresh, or hide the figure if it is None. A DynamicMap downloads as its last frame."""
        self.plot, self._pipe = plot, None
        if isinstance(self._layout[1], pn.pane.HoloViews):
            self._layout[1].object = plot
        elif plot is not None:
            self._layout[1] = pn.pane.HoloViews(
                plot, theme=THEME, sizing_mode="stretch_width", linked_axes=False
            )
        self._layout.visible = plot is not None

    def show_rendered(self, figure: Any) -> pn.pane.Bokeh:
        """Show a Bokeh figure whose data the caller streams, which is far cheaper than `update`."""
        pane = self._layout[1] = pn.pane.Bokeh(figure, theme=THEME, sizing_mode="stretch_width")
        self._layout.visible = True
        return pane

    def update(self, plot: Any) -> None:
        """Change the data in place, which is faster. Axes follow the data. The layers must stay the same."""
        import holoviews as hv

        plot.traverse(lambda part: part.opts(framewise=True), [hv.Element])
        if self._pipe is None:
            pipe = hv.streams.Pipe(data=plot)
            self.show(hv.DynamicMap(lambda data: data, streams=[pipe]))
            self._pipe = pipe
        else:
            self._pipe.send(plot)
        self.plot = plot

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
        self.title = Text(title, kind="title", align="center")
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
