"""What a plot has drawn, read back from it."""

from xml.etree import ElementTree

import holoviews as hv
import pandas as pd

from bfexplorer.plots.export import figure_bytes


def marks(plot, kind):
    """A row for each mark in the layers of one kind: its place, its style, and its tooltip by heading."""
    tables = []
    for layer in (each for each in plot if type(each) is kind):
        table, options = layer.dframe(), layer.opts.get().kwargs
        headings = {field[1:]: name for tool in options.pop("tools", ()) for name, field in tool.tooltips}
        shared = {name: value for name, value in options.items() if isinstance(value, str | float | int)}
        tables.append(table.assign(**shared | dict(table.items())).rename(columns=headings))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def words(plot):
    return marks(plot, hv.Labels)["text"].tolist()


def exported_words(plot):
    """The texts of its SVG. It must draw on the screen too."""
    hv.render(plot)
    return {element.text for element in ElementTree.fromstring(figure_bytes(plot)).iter()}
