"""Colours and the Bokeh theme. Unlike `style`, this loads no HoloViews, so the first page can start sooner.

Every colour is after Okabe and Ito's colour-blind-safe palette, or a grey, and reads on light and dark pages.
"""

from bokeh.themes import Theme

from bfexplorer.models.sharing import CONCATENATED, HETERO, SEPARATE

BLUE, GREEN, VERMILION = "#1283C4", "#009E73", "#D55E00"
ORANGE, PINK, SKY, OLIVE = "#E69F00", "#CC79A7", "#56B4E9", "#B3A82A"
PALETTE = (BLUE, ORANGE, GREEN, PINK, VERMILION, SKY, OLIVE)
INK = "#78818C"  # for lines and text
CONFLICT = VERMILION
CLEAR = "#00000000"
SEQUENTIAL = "viridis"
DIVERGING = (VERMILION, "#E69A5F", "#F3CDB0", "#EEEEEE", "#B5D6EA", "#64ACD7", BLUE)

MARKERS = ("circle", "square", "triangle", "diamond", "inverted_triangle", "star")

# As in Neupane et al.'s Figure 1. Shape repeats what colour says.
MODEL_COLOURS: dict[str, str] = {CONCATENATED: BLUE, HETERO: GREEN, SEPARATE: VERMILION}
MODEL_MARKERS: dict[str, str] = {CONCATENATED: "circle", HETERO: "square", SEPARATE: "triangle"}

_FONT = "system-ui, sans-serif"
THEME = Theme(
    json={
        "attrs": {
            "Plot": {"background_fill_alpha": 0, "border_fill_alpha": 0, "outline_line_alpha": 0},
            "Toolbar": {"logo": None, "autohide": True},
            "Grid": {"grid_line_color": INK, "grid_line_alpha": 0.15},
            "Axis": {
                "axis_line_color": INK,
                "major_tick_line_color": INK,
                "minor_tick_line_color": None,
                "axis_label_text_color": INK,
                "axis_label_text_font": _FONT,
                "axis_label_text_font_style": "normal",
                "axis_label_text_font_size": "14px",
                "major_label_text_color": INK,
                "major_label_text_font": _FONT,
                "major_label_text_font_size": "12px",
            },
            "Legend": {
                "background_fill_alpha": 0,
                "border_line_alpha": 0,
                "label_text_color": INK,
                "label_text_font": _FONT,
                "title_text_color": INK,
            },
            "BaseColorBar": {
                "background_fill_alpha": 0,
                "major_label_text_color": INK,
                "title_text_color": INK,
                "title_text_font_style": "normal",
            },
            "Title": {"text_color": INK, "text_font": _FONT},
        }
    }
)


def series_look(number: int) -> tuple[str, str]:
    """A colour and a marker. The first 42 series all differ."""
    return PALETTE[number % len(PALETTE)], MARKERS[number % len(MARKERS)]
