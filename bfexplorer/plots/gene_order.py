"""What the congruence graph and its heat map share: one order of the genes, their labels, and colours."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
from bokeh.models import CustomJSHover
from numpy.typing import NDArray

from bfexplorer.models.sharing import HETERO, SEPARATE
from bfexplorer.plots.theme import CONFLICT, INK, PALETTE
from bfexplorer.studies.genes.congruence_result import Congruence

HEIGHT = 440
_FAR = 10.0  # in log units: beyond it, a stronger result does not move genes further apart


@dataclass(frozen=True)
class GeneOrder:
    """`genes` are indices, group after group. `groups` has each group's first place and the one after it."""

    genes: NDArray[np.intp]
    groups: tuple[tuple[int, int], ...]

    @classmethod
    def of(cls, congruence: Congruence, model: str = HETERO, over: str = SEPARATE) -> "GeneOrder":
        """Within a group, genes are clustered by this comparison; by topology while it is unfinished."""
        from scipy.cluster.hierarchy import leaves_list, linkage

        log_bf = congruence.log_bf(model, over)[0]
        log_bf = congruence.topology.log_bf if np.isnan(log_bf).any() else log_bf
        leaves = leaves_list(linkage(_FAR - np.clip(log_bf, -_FAR, _FAR), "average"))
        numbers = {name: number for number, group in enumerate(congruence.groups) for name in group.genes}
        group_of = np.array([numbers.get(name, 0) for name in congruence.names])
        genes = leaves[np.argsort(group_of[leaves], kind="stable")]
        ends = np.cumsum([len(list(run)) for _, run in groupby(group_of[genes])]).tolist()
        return cls(genes, tuple(zip([0, *ends[:-1]], ends, strict=True)))

    @property
    def places(self) -> NDArray[np.intp]:
        """By gene."""
        return np.argsort(self.genes)


def label_pixels(labels: Sequence[str], font_pixels: float) -> float:
    return 0.62 * font_pixels * max(map(len, labels), default=0)


def name_colours(names: Sequence[str], congruence: Congruence) -> list[str]:
    outliers = set(congruence.outliers)
    return [CONFLICT if name in outliers else INK for name in names]


def group_colour(index: int) -> str:
    """Any but the colour of conflict."""
    colours = [colour for colour in PALETTE if colour != CONFLICT]
    return colours[index % len(colours)]


def colour_key(title: str, *, below: bool = False) -> dict[str, Any]:
    """Options for a slim colour bar."""
    slim = {"width": 240, "height": 9} if below else {"width": 9, "height": 150}
    return {
        "colorbar": True,
        "clabel": title,
        "colorbar_position": "bottom" if below else "right",
        "colorbar_opts": slim | {"padding": 2, "bar_line_color": None, "location": "center"},
    }


def spread(positions: list[float], gap: float, end: float) -> list[float]:
    """Increasing positions, moved apart to at least `gap` without passing `end`."""
    offsets = gap * np.arange(len(positions))
    lowered = np.maximum.accumulate(np.array(positions) - offsets)
    return (np.minimum(lowered, end - gap * (len(positions) - 0.5)) + offsets).tolist()


def looked_up(words: Sequence[str]) -> CustomJSHover:
    """A tooltip's formatter that shows the word whose place is the value, without its sign."""
    return CustomJSHover(args={"words": list(words)}, code="return words[Math.floor(Math.abs(value))] ?? ''")
