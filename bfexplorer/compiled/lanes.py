"""A Numba type for WIDTH numbers computed at once, so that a kernel reads like scalar code and runs as SIMD.

Left to itself, LLVM vectorises neither `exp` and `log` nor loops over arrays that might overlap. Here
the vectors are explicit, and LLVM maps them to whatever the processor has (AVX, NEON). Lanes keep the
precision of the array they were loaded from; a scalar operand is converted to it. These functions exist
only inside kernels.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen, config
from numba.extending import intrinsic, models, overload, register_model

from bfexplorer.compiled.compiler import inlined

WIDTH = 8
WIDE = 4 * WIDTH  # for short loops, whose overhead and latency several registers can share

# The single-precision numbers in one register, for kernels whose lanes never affect each other. The cache
# of compiled code is keyed on these same features.
_FEATURES = (codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(
    ","
)
NATIVE = 16 if "+avx512f" in _FEATURES else 8
HAS_PERMUTES = "+avx2" in _FEATURES

Lanes = Any  # for annotations: the type has no Python counterpart


class LanesType(types.Type):
    def __init__(self, dtype: types.Type, width: int = WIDTH) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(name=f"Lanes({dtype}, {width})")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.width))


def as_lanes(context: Any, builder: Any, value: Any, given: types.Type, wanted: LanesType) -> Any:
    """`value` as the wanted lanes: a scalar is repeated, and other lanes change precision."""
    vector = context.get_value_type(wanted)
    if isinstance(given, LanesType):
        if given == wanted:
            return value
        convert = builder.fpext if given.dtype.bitwidth < wanted.dtype.bitwidth else builder.fptrunc
        return convert(value, vector)
    scalar = context.cast(builder, value, given, wanted.dtype)
    first = builder.insert_element(vector(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), wanted.width)(None))


def _lanewise(operands: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    """Signature and code of an operation on operands that are all brought to the widest lanes among them."""
    lanes = max((t for t in operands if isinstance(t, LanesType)), key=lambda t: t.dtype.bitwidth)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(as_lanes(context, builder, value, given, lanes) for value, given in pairs))

    return lanes(*operands), generate


def _define_operator(instruction: str, *operators: Any) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        return _lanewise((left, right), lambda b, x, y: getattr(b, instruction)(x, y, flags=["contract"]))

    def implementation(left, right):  # type: ignore[no-untyped-def]  # Numba wants the two signatures equal
        if isinstance(left, LanesType) or isinstance(right, LanesType):
            return lambda left, right: apply(left, right)
        return None

    for python_operator in operators:
        overload(python_operator, jit_options={"forceinline": True})(implementation)


_define_operator("fadd", operator.add, operator.iadd)
_define_operator("fsub", operator.sub, operator.isub)
_define_operator("fmul", operator.mul, operator.imul)
_define_operator("fdiv", operator.truediv, operator.itruediv)


def _lanes_of(dtype: types.Type, example: Any) -> LanesType:
    return LanesType(dtype, getattr(example, "width", WIDTH))


def _address(context: Any, builder: Any, signature: Any, values: Any, lanes: LanesType) -> Any:
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, values[0])
    pointer = builder.gep(array.data, [context.cast(builder, values[1], index_type, types.intp)])
    return builder.bitcast(pointer, context.get_value_type(lanes).as_pointer())


def _loader(width: int) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, signature.return_type), align=4)

    @intrinsic
    def load(_: Any, array: Any, offset: Any) -> Any:
        return (LanesType(array.dtype, width)(array, offset), generate) if array.layout == "C" else None

    return load


# load(array, offset) reads from a flat position of a C-contiguous array. Bounds are not checked.
load, load_native, load_wide = _loader(WIDTH), _loader(NATIVE), _loader(WIDE)


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    """Write lanes, or WIDTH copies of a scalar, at flat position `offset` of a C-contiguous array."""
    lanes = _lanes_of(array.dtype, value)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = as_lanes(context, builder, values[2], value, lanes)
        builder.store(vector, _address(context, builder, signature, values, lanes), align=4)

    return (types.none(array, offset, value), generate) if array.layout == "C" else None


@intrinsic
def like(_: Any, example: Any, value: Any) -> Any:
    """`value`, a scalar or lanes, as lanes like `example`; for an array, WIDTH of them in its precision."""
    lanes = _lanes_of(example.dtype, example)
    return lanes(example, value), lambda c, b, _, values: as_lanes(c, b, values[1], value, lanes)


@intrinsic
def lane(_: Any, lanes: Any, index: Any) -> Any:
    """One of the lanes, as a scalar."""
    return lanes.dtype(lanes, index), lambda _c, b, _s, values: b.extract_element(*values)


@intrinsic
def width_of(_: Any, lanes: Any) -> Any:
    return types.intp(lanes), lambda c, _b, _s, _v: c.get_constant(types.intp, lanes.width)


@intrinsic
def if_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where left < right, and `otherwise` in the rest, those with a NaN included."""
    return _lanewise(
        (left, right, then, otherwise), lambda b, x, y, yes, no: b.select(b.fcmp_ordered("<", x, y), yes, no)
    )


def _is_single(vector: Any) -> bool:
    return isinstance(vector.type.element, ir.FloatType)


def _call_llvm(name: str, builder: Any, vector: Any) -> Any:
    suffix = f"v{vector.type.count}f{32 if _is_single(vector) else 64}"
    function_type = ir.FunctionType(vector.type, [vector.type])
    function = cgutils.get_or_insert_function(builder.module, function_type, f"llvm.{name}.{suffix}")
    return builder.call(function, [vector])


@intrinsic
def sqrt(_: Any, value: Any) -> Any:
    return _lanewise((value,), lambda b, x: _call_llvm("sqrt", b, x))


@intrinsic
def floor(_: Any, value: Any) -> Any:
    return _lanewise((value,), lambda b, x: _call_llvm("floor", b, x))


@intrinsic
def absolute(_: Any, value: Any) -> Any:
    return _lanewise((value,), lambda b, x: _call_llvm("fabs", b, x))


def _float_layout(vector: Any) -> tuple[Any, int, int]:
    """The matching integer vector type, the mantissa's bits and the exponent's bias."""
    bits, mantissa, bias = (32, 23, 127) if _is_single(vector) else (64, 52, 1023)
    return ir.VectorType(ir.IntType(bits), vector.type.count), mantissa, bias


def _int32_lanes(vector: Any) -> Any:
    """AVX2 converts only 32-bit integers to and from floats."""
    return ir.VectorType(ir.IntType(32), vector.type.count)


def _repeated(vector_type: Any, value: float) -> Any:
    return vector_type([value] * vector_type.count)


@intrinsic
def power_of_two(_: Any, twos: Any) -> Any:
    """2 ** twos, for whole numbers that give a normal result."""

    def emit(builder: Any, whole: Any) -> Any:
        integers, mantissa, bias = _float_layout(whole)
        power = builder.sext(builder.fptosi(whole, _int32_lanes(whole)), integers)
        biased = builder.add(power, _repeated(integers, bias))
        return builder.bitcast(builder.shl(biased, _repeated(integers, mantissa)), whole.type)

    return _lanewise((twos,), emit)


def _split_float(builder: Any, value: Any) -> tuple[Any, Any]:
    """Mantissa in [sqrt(1/2), sqrt(2)) and exponent, such that value = mantissa * 2 ** exponent."""
    integers, mantissa, _ = _float_layout(value)
    shift = _repeated(integers, mantissa)
    bits = builder.bitcast(value, integers)
    lowest = builder.bitcast(_repeated(value.type, math.sqrt(0.5)), integers)
    exponent = builder.ashr(builder.sub(bits, lowest), shift)
    scaled = builder.bitcast(builder.sub(bits, builder.shl(exponent, shift)), value.type)
    return scaled, builder.sitofp(builder.trunc(exponent, _int32_lanes(value)), value.type)


@intrinsic
def _mantissa(_: Any, value: Any) -> Any:
    return _lanewise((value,), lambda b, x: _split_float(b, x)[0])


@intrinsic
def exponent(_: Any, value: Any) -> Any:
    """log2(value), rounded to a whole number."""
    return _lanewise((value,), lambda b, x: _split_float(b, x)[1])


def _series(coefficients: list[float], single_terms: int) -> Any:
    """A power series by Horner's rule, cut to its first `single_terms` in single precision."""

    def emit(builder: Any, x: Any) -> Any:
        *lower, highest = coefficients[:single_terms] if _is_single(x) else coefficients
        total = _repeated(x.type, highest)
        for coefficient in reversed(lower):
            product = builder.fmul(total, x, flags=["contract"])
            total = builder.fadd(product, _repeated(x.type, coefficient), flags=["contract"])
        return total

    return intrinsic(lambda _, x: _lanewise((x,), emit))


_expm1_over_x = _series([1 / math.factorial(n + 1) for n in range(13)], single_terms=7)
_twice_atanh_over_x = _series([2 / (2 * n + 1) for n in range(10)], single_terms=4)
_cos_of_root = _series([(-1) ** n / math.factorial(2 * n) for n in range(14)], single_terms=10)

_LN2 = math.log(2)
_LN2_HIGH = 0.693359375  # few enough bits that whole multiples of it are exact
_LN2_LOW = -2.1219444005469058e-4


@inlined
def maximum(value: Lanes, bound: Lanes) -> Lanes:
    """The larger of the two; a NaN value gives the bound."""
    return if_less(bound, value, value, bound)


@inlined
def minimum(value: Lanes, bound: Lanes) -> Lanes:
    """The smaller of the two; a NaN value gives the bound."""
    return if_less(value, bound, value, bound)


@inlined
def _exp_parts(x: Lanes) -> tuple[Lanes, Lanes]:
    """A scale and a small number such that exp(x) = scale * (1 + small)."""
    x = minimum(maximum(x, -80.0), 80.0)
    twos = floor(x * (1 / _LN2) + 0.5)
    rest = x - twos * _LN2_HIGH - twos * _LN2_LOW
    return power_of_two(twos), rest * _expm1_over_x(rest)


@inlined
def exp(x: Lanes) -> Lanes:
    """The exponential of x, which is first clipped to [-80, 80]."""
    scale, small = _exp_parts(x)
    return scale + scale * small


@inlined
def expm1(x: Lanes) -> Lanes:
    """exp(x) - 1, accurate near zero. x is first clipped to [-80, 80]."""
    scale, small = _exp_parts(x)
    return (scale - 1.0) + scale * small


@inlined
def log(x: Lanes) -> Lanes:
    """The natural logarithm of positive, normal numbers."""
    mantissa = _mantissa(x)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    return exponent(x) * _LN2 + ratio * _twice_atanh_over_x(ratio * ratio)


@inlined
def cos(x: Lanes) -> Lanes:
    """The cosine, for x within [-pi, pi]."""
    return _cos_of_root(x * x)
