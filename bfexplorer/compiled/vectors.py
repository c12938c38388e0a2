"""Vectors of NATIVE lanes, as tuples whose length is a constant, so that they live in registers.

One kernel then serves 4 bases and 20 amino acids. Positions are flat, and bounds are not checked.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable
from numpy.typing import NDArray

from bfexplorer.compiled.lanes import HAS_PERMUTES, NATIVE, Lanes, LanesType, as_lanes

Vector = tuple[Lanes, ...]

_CONTRACT = ["contract"]
_INDEX = ir.IntType(32)
_SUMS_AT_ONCE = 10  # enough to keep two multipliers busy, and few enough for 16 registers


@register_jitable
def aligned_empty(size: int, example: NDArray) -> NDArray:
    """An array that starts on a cache line, so that no load of lanes straddles two."""
    spare = np.empty(size + 64, example.dtype)
    skip = -np.int64(spare.ctypes.data) % 64 // spare.itemsize
    return spare[skip : skip + size]


def _vector_type(array: Any, size: int) -> Any:
    return types.UniTuple(LanesType(array.dtype, NATIVE), size)


class _Memory:
    """An array from some position on. The array and the position are a call's first two arguments."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        array, position = signature.args[:2]
        start = context.cast(builder, values[1], position, types.intp)
        self._start = builder.gep(context.make_array(array)(context, builder, values[0]).data, [start])
        self._context, self._builder, self._type = context, builder, LanesType(array.dtype, NATIVE)
        self.lanes_type = context.get_value_type(self._type)

    def scalar(self, offset: Any) -> Any:
        return self._builder.load(self._builder.gep(self._start, [offset]))

    def repeated(self, offset: int) -> Any:
        return as_lanes(
            self._context, self._builder, self.scalar(_INDEX(offset)), self._type.dtype, self._type
        )

    def load(self, offset: int) -> Any:
        return self._builder.load(self._address(offset), align=4)

    def store(self, offset: int, lanes: Any) -> None:
        self._builder.store(lanes, self._address(offset), align=4)

    def _address(self, offset: int) -> Any:
        address = self._builder.gep(self._start, [_INDEX(offset)])
        return self._builder.bitcast(address, self.lanes_type.as_pointer())


def _returning(result: Any, arguments: tuple, emit: Callable[..., list]) -> Any:
    """Signature and code of an operation that reads an array and gives a vector."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        memory = _Memory(context, builder, signature, values)
        return context.make_tuple(builder, result, emit(builder, memory, values[-1]))

    return result(*arguments), generate


@intrinsic(prefer_literal=True)
def load_vector(_: Any, array: Any, at: Any, step: Any, size: Any) -> Any:
    """`size` entries that lie `step` apart. Both are constants, as every step here is."""
    offsets = range(0, size.literal_value * step.literal_value, step.literal_value)
    return _returning(
        _vector_type(array, len(offsets)),
        (array, at, step, size),
        lambda _b, memory, _v: [memory.load(offset) for offset in offsets],
    )


@intrinsic(prefer_literal=True)
def load_scalars(_: Any, array: Any, at: Any, size: Any) -> Any:
    """`size` consecutive numbers, each repeated in every lane."""
    return _returning(
        _vector_type(array, size.literal_value),
        (array, at, size),
        lambda _b, memory, _v: [memory.repeated(offset) for offset in range(size.literal_value)],
    )


@intrinsic(prefer_literal=True)
def store_vector(_: Any, array: Any, at: Any, step: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        memory = _Memory(context, builder, signature, values)
        for index, entry in enumerate(cgutils.unpack_tuple(builder, values[-1])):
            memory.store(index * step.literal_value, entry)

    return types.none(array, at, step, vector), generate


@intrinsic(prefer_literal=True)
def matrix_times(_: Any, array: Any, at: Any, step: Any, vector: Any) -> Any:
    """A square matrix, the same in every lane and with rows `step` apart, times a vector."""

    def emit(builder: Any, memory: _Memory, value: Any) -> list:
        sums: dict[int, Any] = {}
        for first in range(0, vector.count, _SUMS_AT_ONCE):
            for column, entry in enumerate(cgutils.unpack_tuple(builder, value)):
                for row in range(first, min(first + _SUMS_AT_ONCE, vector.count)):
                    factor = memory.repeated(row * step.literal_value + column)
                    term = builder.fmul(entry, factor, flags=_CONTRACT)
                    sums[row] = builder.fadd(sums[row], term, flags=_CONTRACT) if column else term
        return list(sums.values())

    return _returning(vector, (array, at, step, vector), emit)


def _from_lanes(builder: Any, lanes_type: Any, indices: Any, pick: Callable[[Any], Any]) -> Any:
    result = lanes_type(ir.Undefined)
    for lane in map(_INDEX, range(NATIVE)):
        result = builder.insert_element(result, pick(builder.extract_element(indices, lane)), lane)
    return result


def _permuted_row(builder: Any, memory: _Memory, offsets: range, indices: Any) -> Any:
    """LLVM makes one instruction of each register's worth of choices."""
    within, result = builder.and_(indices, indices.type([NATIVE - 1] * NATIVE)), None
    for offset in offsets:
        part = memory.load(offset)
        picked = _from_lanes(builder, part.type, within, partial(builder.extract_element, part))
        earlier = builder.icmp_signed("<", indices, indices.type([offset - offsets.start] * NATIVE))
        result = picked if result is None else builder.select(earlier, result, picked)
    return result


@intrinsic(prefer_literal=True)
def look_up(_: Any, array: Any, at: Any, step: Any, size: Any, columns: Any) -> Any:
    """In each lane, one column of a matrix of `size` rows and `step` columns, a multiple of NATIVE."""
    length = step.literal_value
    rows = range(0, size.literal_value * length, length)

    def emit(builder: Any, memory: _Memory, value: Any) -> list:
        indices = builder.zext(value, ir.VectorType(_INDEX, NATIVE))
        if HAS_PERMUTES and array.dtype == types.float32:
            return [_permuted_row(builder, memory, range(row, row + length, NATIVE), indices) for row in rows]
        shifted = [builder.add(indices, indices.type([row] * NATIVE)) for row in rows]
        return [_from_lanes(builder, memory.lanes_type, each, memory.scalar) for each in shifted]

    return _returning(_vector_type(array, len(rows)), (array, at, step, size, columns), emit)


def _entrywise(emit: Callable[[Any, Any, Any], Any]) -> Any:
    """An operation on a vector and either another vector, or lanes or a scalar that serve every entry."""

    def define(_: Any, vector: Any, other: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            if other == vector:
                others = cgutils.unpack_tuple(builder, values[1])
            else:
                others = [as_lanes(context, builder, values[1], other, vector.dtype)] * vector.count
            pairs = zip(cgutils.unpack_tuple(builder, values[0]), others, strict=True)
            return context.make_tuple(builder, vector, [emit(builder, *pair) for pair in pairs])

        return vector(vector, other), generate

    return intrinsic(define)


times = _entrywise(lambda builder, x, y: builder.fmul(x, y, flags=_CONTRACT))
plus = _entrywise(lambda builder, x, y: builder.fadd(x, y, flags=_CONTRACT))
at_least = _entrywise(lambda builder, x, y: builder.select(builder.fcmp_ordered("<", y, x), x, y))


@intrinsic
def entry_sum(_: Any, vector: Any) -> Any:
    def generate(_context: Any, builder: Any, _: Any, values: Any) -> Any:
        terms = list(cgutils.unpack_tuple(builder, values[0]))
        while len(terms) > 1:  # in pairs, so that additions need not wait for each other
            terms = [*terms[2:], builder.fadd(terms[0], terms[1], flags=_CONTRACT)]
        return terms[0]

    return vector.dtype(vector), generate
