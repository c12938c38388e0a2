"""What every HoloViews plot starts from. Importing this loads the Bokeh backend.

Plots state only Bokeh options: `export` translates them for SVG and PDF.
"""

from typing import Any

import holoviews as hv
import holoviews.plotting.bokeh

from bfexplorer.plots.theme import (
    BLUE,
    CONFLICT,
    DIVERGING,
    GREEN,
    INK,
    MODEL_COLOURS,
    MODEL_MARKERS,
    OLIVE,
    ORANGE,
    PALETTE,
    PINK,
    SEQUENTIAL,
    SKY,
    VERMILION,
)

__all__ = [
    "BLUE",
    "CONFLICT",
    "DIVERGING",
    "GREEN",
    "INK",
    "MODEL_COLOURS",
    "MODEL_MARKERS",
    "OLIVE",
    "ORANGE",
    "PALETTE",
    "PINK",
    "SEQUENTIAL",
    "SKY",
    "VERMILION",
    "frame",
]

# Our plots are small, and on a computer without a graphics card WebGL takes seconds to start.
hv.Store.renderers["bokeh"].webgl = False


def frame(height: int = 380, **options: Any) -> dict[str, Any]:
    """Options for a finished plot: as wide as its place, and leaving scrolling alone."""
    return {"height": height, "responsive": True, "active_tools": ["pan"], **options}
