"""Tabulated functions, for those too slow to evaluate inside a kernel."""

from numpy.typing import NDArray

from bfexplorer.compiled.compiler import inlined
from bfexplorer.compiled.lanes import Lanes, lane, maximum, minimum, width_of


@inlined
def interpolate(table: NDArray, limits: tuple[float, float], where: Lanes, out: NDArray) -> None:
    """Read each column of a table whose rows are spread evenly over `limits` into the next lanes of `out`.

    Values are linear between rows, and constant beyond the ends.
    """
    last = len(table) - 1
    positions = minimum(maximum((where - limits[0]) * (last / (limits[1] - limits[0])), 0.0), last)
    for index in range(width_of(where)):
        position = lane(positions, index)
        row = min(int(position), last - 1)
        for column in range(table.shape[1]):
            rise = table[row + 1, column] - table[row, column]
            out[column * width_of(where) + index] = table[row, column] + (position - row) * rise


@inlined
def interpolate_one(table: NDArray, limits: tuple[float, float], where: float, column: int) -> float:
    """The same for one number and one column."""
    low, high = limits
    position = ((min(where, high) if where > low else low) - low) * (len(table) - 1) / (high - low)
    row = min(int(position), len(table) - 2)
    return table[row, column] + (position - row) * (table[row + 1, column] - table[row, column])
