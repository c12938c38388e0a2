"""What every HoloViews plot starts from. Importing this loads the Bokeh backend.

Plots state only Bokeh options: `export` translates them for SVG and PDF.
"""

from dataclasses import dataclass
from typing import Any

import holoviews as hv
import holoviews.plotting.bokeh
from bokeh.models import DataRange1d

# Our plots are small, and on a computer without a graphics card WebGL takes seconds to start.
hv.Store.renderers["bokeh"].webgl = False


def frame(height: int = 380, **options: Any) -> dict[str, Any]:
    """Options for a finished plot: as wide as its place, and leaving scrolling alone."""
    return {
        "height": height,
        "responsive": True,
        "active_tools": ["pan"],
        "hooks": [no_wheel_zoom],
        **options,
    }


def no_wheel_zoom(plot: Any, element: Any) -> None:
    """A hook. Without it, a plot that has been clicked zooms when the visitor means to scroll."""
    plot.state.toolbar.active_scroll = None


@dataclass(frozen=True)
class KeepSquare:
    """A hook that keeps a circle round at any width, which HoloViews does only at a fixed one."""

    reach: float  # from the origin

    def __call__(self, plot: Any, element: Any) -> None:
        figure, span = plot.state, [-self.reach, self.reach]
        corners = figure.scatter(span, span, alpha=0)
        figure.x_range, figure.y_range = (DataRange1d(renderers=[corners], range_padding=0) for _ in "xy")
        figure.match_aspect = True
