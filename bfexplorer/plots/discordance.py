"""The share of gene trees that differ from their species tree."""

import holoviews as hv

from bfexplorer.plots.marks import Dot, Key, Line, intervals, joined
from bfexplorer.plots.style import curve, figure
from bfexplorer.plots.theme import series_look
from bfexplorer.studies.coalescent.discordance import Discordance


def discordance_plot(result: Discordance, *others: Discordance, height: int = 320) -> hv.Overlay:
    """A curve for each result, with 95% intervals, and with coalescent theory where there are four taxa.

    Args:
        result: What `simulate_discordance` returned.
        others: More of the same.
        height: In pixels.

    Returns:
        A HoloViews plot, to show or to give to `save_figure`.
    """
    lines, dots, theories = [], [], []
    samples: dict[str, Dot | Line] = {}
    for number, each in enumerate([result, *others]):
        table, (colour, marker) = each.to_frame(), series_look(number)
        points = table[["theta_ratio", "discordant"]].to_numpy().tolist()
        own = [Dot(x, y, colour, 8, marker) for x, y in points]
        dots += own
        lines += joined(points, colour, 1) + intervals(own, table["low"], table["high"], 2)
        samples[f"{each.taxa} taxa, simulated"] = own[0]
        if "theory" in table:
            samples["4 taxa, theory"] = dashed = Line(width=2, dash="dashed")
            theories.append(curve(table["theta_ratio"], table["theory"], dashed))
    ratios = sorted({dot.x for dot in dots})
    return figure(
        [lines, dots, *theories],
        height,
        key=Key(samples, "top_left"),
        logx=True,
        xticks=[(ratio, f"{ratio:g}") for ratio in ratios],
        xlim=(ratios[0] / 1.3, ratios[-1] * 1.3),
        ylim=(0, 102),
        xlabel="theta ratio",
        ylabel="% of gene trees that differ",
        show_grid=True,
    )
