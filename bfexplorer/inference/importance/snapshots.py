"""A gene's row of the table as plain JSON values, from which sampling can go on."""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from bfexplorer.errors import InputError
from bfexplorer.inference.importance.rows import Difficulty, TableRow

_Log = Annotated[float, Field(ge=-1e15, le=1e15)]
_Variance = Annotated[float, Field(ge=0, le=1e6)]


class _Snapshot(BaseModel):
    """Only the best cell's mode is kept: the others take a step or two from there.

    Attributes:
        digest: That of the gene's data.
        cells, log_ml, variance: Every ranked cell. The variance is zero where the cell was not sampled.
    """

    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)

    digest: str
    cells: list[Annotated[int, Field(ge=0)]] = Field(min_length=1)
    log_ml: list[_Log]
    variance: list[_Variance]
    mode: list[Annotated[float, Field(gt=0, le=1e3)]]
    heavy_tailed: bool
    multimodal: bool
    relative_variance: _Variance
    laplace_gap: _Log

    @model_validator(mode="after")
    def _one_value_each(self) -> Self:
        if not len(set(self.cells)) == len(self.cells) == len(self.log_ml) == len(self.variance):
            raise ValueError("every cell needs one log_ml and one variance")
        return self


def snapshot_of(row: TableRow, digest: str) -> dict[str, Any]:
    cells = np.unique(row.cell_of[np.isfinite(row.log_ml)])
    return {
        "digest": digest,
        "cells": cells.tolist(),
        "log_ml": row.log_ml[cells].tolist(),
        "variance": row.variance[cells].tolist(),
        "mode": row.mode(int(row.log_ml.argmax()))[0].tolist(),
        **row.difficulty._asdict(),
    }


def restore(row: TableRow, values: Any, digest: str, name: str) -> None:
    """Fill a new row from a snapshot, which may be damaged or of other data."""
    refusal = f"The saved fit of gene {name!r} cannot be used"
    try:
        saved = _Snapshot.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the record"
        raise InputError(f"{refusal}: {place:.80}: {first['msg']}.") from None
    if saved.digest != digest:
        raise InputError(f"{refusal}: it is of other data.")
    if not set(saved.cells) <= set(row.cell_of.tolist()):
        raise InputError(f"{refusal}: it names topologies that the gene does not have.")
    best = min(zip(saved.cells, saved.log_ml, strict=True), key=lambda cell: (-cell[1], cell[0]))[0]
    mode = np.array([saved.mode], row.target.dtype)
    if not row.allows(best, mode):
        raise InputError(f"{refusal}: its parameters do not fit this model.")
    difficulty = Difficulty(*(getattr(saved, field) for field in Difficulty._fields))
    row.resume(saved.cells, saved.log_ml, saved.variance, {best: mode}, difficulty)
