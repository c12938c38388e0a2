"""Showing plots and pages in Jupyter."""

from typing import Any

import holoviews as hv
import panel as pn

import bfexplorer.plots.style  # noqa: F401 (loads the Bokeh backend)
from bfexplorer.plots.theme import THEME


def start_notebook() -> None:
    """Let a notebook show any plot or page as a cell's value, with no need of the internet."""
    pn.extension("filedropper", inline=True)
    hv.Store.set_display_hook("html+js", hv.core.Dimensioned, _as_on_a_page)


def _as_on_a_page(plot: Any) -> Any:
    pane = pn.pane.HoloViews(plot, theme=THEME, sizing_mode="stretch_width", linked_axes=False)
    return pane._repr_mimebundle_()
