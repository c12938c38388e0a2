"""A gene's substitution parameters as unbounded coordinates."""

import math
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from bfexplorer.compiled.references import subroutine
from bfexplorer.models.blocks import BLOCKS
from bfexplorer.models.substitution import (
    GeneModels,
    SubstitutionModel,
    SubstitutionParameters,
)

# Where each block starts among the coordinates. Proportions are log ratios to the last of their kind, so a
# coordinate that a model lacks stays at zero.
_STARTS = list(accumulate((block.dimension for block in BLOCKS), initial=0))
EXCHANGEABILITIES, KAPPA, FREQUENCIES, SHAPE, INVARIANT, PARAMETERS = _STARTS
SPANS = {block.name: slice(*_STARTS[index : index + 2]) for index, block in enumerate(BLOCKS)}

# After the parameters: what scales every edge; and, only in a mixture of DNA matrices, this one's weight.
LOG_RATE, LOG_WEIGHT = PARAMETERS, PARAMETERS + 1

_LIMIT = 30.0  # beyond it a coordinate's effect is lost in rounding


def parameter_names(model: GeneModels) -> tuple[str, ...]:
    """The keys of SPANS that the model has."""
    return tuple(block.name for block in model.blocks)


def natural_values(coordinates: NDArray, name: str) -> NDArray[np.float64]:
    """One block's usual values, along the last axis."""
    block = next(block for block in BLOCKS if block.name == name)
    return block.distribution.from_ratios(np.exp(coordinates[..., SPANS[name]]))


def to_parameters(
    coordinates: NDArray, model: SubstitutionModel, states: NDArray[np.uint8] | None = None
) -> SubstitutionParameters:
    """`states` are the gene's, which +F needs."""
    found = {block: natural_values(coordinates, block.name).tolist() for block in model.blocks}
    values = {block: tuple(each) if len(each) > 1 else each[0] for block, each in found.items()}
    return model.fixed_parameters(states).with_values(values)


@subroutine
def ratio(coordinate: float) -> float:
    return math.exp(min(max(coordinate, -_LIMIT), _LIMIT))
