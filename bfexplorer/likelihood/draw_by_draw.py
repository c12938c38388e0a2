"""Many parameter draws on one topology, by the kernel that rescales and knows amino acids.

It answers as `pruning.log_likelihoods` does. That one is faster on small trees of DNA, and only there.
"""

import math

import numpy as np
from numpy.typing import NDArray

from bfexplorer.compiled.compiler import kernel
from bfexplorer.compiled.references import by_reference, subroutine
from bfexplorer.likelihood.partials import (
    LEFT,
    LEFT_EDGE,
    NODE,
    RIGHT,
    RIGHT_EDGE,
    log_likelihood,
)
from bfexplorer.likelihood.partials_model import EXCHANGEABILITIES as LOG_EXCHANGEABILITIES
from bfexplorer.likelihood.partials_model import FREQUENCIES as LOG_FREQUENCIES
from bfexplorer.likelihood.partials_model import INVARIANT as LOGIT_INVARIANT
from bfexplorer.likelihood.partials_model import LOG_RATE
from bfexplorer.likelihood.partials_model import SHAPE as LOG_SHAPE
from bfexplorer.likelihood.pruning import EXCHANGEABILITIES, FREQUENCIES, INVARIANT, SCALE, SHAPE, VARIABLE
from bfexplorer.likelihood.spectra import BASES
from bfexplorer.likelihood.subtrees import Indices
from bfexplorer.likelihood.workspace import Partials, workspace_for


@subroutine
def _fill_plan(joins: Indices, plan: NDArray[np.int64]) -> None:
    """Nodes are numbered by their edges, but the far end of the central edge needs a number of its own."""
    last = len(joins)
    for row in range(last):
        plan[row, NODE] = joins[row, 2] if row < last - 1 else 2 * last + 1
        plan[row, LEFT] = plan[row, LEFT_EDGE] = joins[row, 0]
        plan[row, RIGHT] = plan[row, RIGHT_EDGE] = joins[row, 1]
    plan[last, LEFT] = plan[last, LEFT_EDGE] = joins[last - 1, 2]
    plan[last, RIGHT] = plan[last - 1, NODE]


@subroutine
def _fill_log_ratios(column: NDArray, first: int, stop: int, coordinates: NDArray, at: int) -> None:
    for row in range(first, stop - 1):
        coordinates[at + row - first] = math.log(np.float64(column[row]) / column[stop - 1])


@subroutine
def _evaluate(
    parameters: NDArray,
    edge_rows: Indices,
    plan: NDArray,
    workspace: Partials,
    scratch: tuple,
    by_pattern: NDArray,
) -> None:
    partials, (lengths, coordinates, totals) = by_reference(workspace), scratch
    for draw in range(len(totals)):
        column = parameters[:, draw]
        if partials.spectra.letters[0] == BASES:
            _fill_log_ratios(column, EXCHANGEABILITIES, FREQUENCIES, coordinates, LOG_EXCHANGEABILITIES)
            _fill_log_ratios(column, FREQUENCIES, SCALE, coordinates, LOG_FREQUENCIES)
        if column[INVARIANT]:
            _fill_log_ratios(column, INVARIANT, VARIABLE + 1, coordinates, LOGIT_INVARIANT)
        coordinates[LOG_SHAPE] = math.log(np.float64(column[SHAPE]))
        for edge in range(len(lengths)):
            lengths[edge] = (
                np.float64(column[SCALE]) * column[edge_rows[edge]] if edge_rows[edge] >= 0 else 0.0
            )
        totals[draw] = log_likelihood(partials, 0, plan, lengths, coordinates)
        for pattern in range(len(by_pattern)):
            by_pattern[pattern, draw] = partials.by_pattern[pattern]


@kernel
def log_likelihoods_in_turn(
    parameters: NDArray, edge_rows: Indices, joins: Indices, genes: Partials, gene: int, by_pattern: NDArray
) -> NDArray[np.float64]:
    """`genes`, from `lay_out`, is only read, so threads may share it. Rows that a gene lacks are ignored."""
    plan, totals = np.empty((len(joins) + 1, 5), np.int64), np.empty(parameters.shape[1], np.float64)
    _fill_plan(joins, plan)
    scratch = np.empty(len(edge_rows), np.float64), np.zeros(LOG_RATE + 1, np.float64), totals
    _evaluate(parameters, edge_rows, plan, workspace_for(genes, gene), scratch, by_pattern)
    return totals
