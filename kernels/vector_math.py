"""Functions of the vectors in vectors.py: lane by lane, across the lanes, and masks."""

import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from dualhgcn_np.kernels.compiling import intrinsic
from dualhgcn_np.kernels.vectors import INT32, Vector, call_llvm, lanewise, repeat


def _constant(vector: Any, value: float) -> Any:
    return vector.type([value] * vector.type.count)


def _integers(vector: Any) -> Any:
    return ir.VectorType(INT32, vector.type.count)


def _operation(generate: Callable[..., Any]) -> Any:
    lanewise(generate, generate)
    return generate


@_operation
def relu(builder: Any, x: Any) -> Any:
    """relu(x) = max(x, 0); NaN stays NaN."""
    return builder.select(builder.fcmp_ordered("<", x, x.type(None)), x.type(None), x)


@_operation
def where_positive(builder: Any, gate: Any, a: Any, b: Any) -> Any:
    """where_positive(gate, a, b) is a in the lanes where gate > 0, and b in the others."""
    return builder.select(builder.fcmp_ordered(">", gate, gate.type(None)), a, b)


@_operation
def maximum(builder: Any, a: Any, b: Any) -> Any:
    """maximum(a, b), lane by lane."""
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _polynomial(builder: Any, x: Any, coefficients: list[float]) -> Any:
    result = _constant(x, coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = call_llvm(builder, "fmuladd", result, x, _constant(x, coefficient))
    return result


@_operation
def exp(builder: Any, x: Any) -> Any:
    """exp(x), for x ≤ 80. In float32 it is 2ⁿ·exp(r) with |r| ≤ ln(2)/2, good to 1e-6."""
    if x.type.element != ir.FloatType():
        return call_llvm(builder, "exp", x)
    floor = _constant(x, -50)  # smaller results would breed denormals, which are slow
    x = builder.select(builder.fcmp_ordered("<", x, floor), floor, x)
    n = call_llvm(builder, "rint", builder.fmul(x, _constant(x, 1 / math.log(2))))
    r = call_llvm(builder, "fmuladd", n, _constant(x, -math.log(2)), x)
    integers = _integers(x)
    exponent = builder.add(builder.fptosi(n, integers), integers(127))
    power = builder.bitcast(builder.shl(exponent, integers(23)), x.type)
    return builder.fmul(power, _polynomial(builder, r, [1 / math.factorial(k) for k in range(7)]))


@_operation
def log(builder: Any, x: Any) -> Any:
    """log(x), for x > 0. In float32, x = 2ⁿ·m, and log(m) is the series of 2·artanh((m − 1) / (m + 1))."""
    if x.type.element != ir.FloatType():
        return call_llvm(builder, "log", x)
    integers = _integers(x)
    bits = builder.bitcast(x, integers)
    n = builder.sub(builder.lshr(bits, integers(23)), integers(127))
    m = builder.bitcast(builder.sub(bits, builder.shl(n, integers(23))), x.type)
    t = builder.fdiv(builder.fsub(m, _constant(x, 1)), builder.fadd(m, _constant(x, 1)))
    series = builder.fmul(t, _polynomial(builder, builder.fmul(t, t), [2 / k for k in range(1, 14, 2)]))
    return call_llvm(builder, "fmuladd", builder.sitofp(n, x.type), _constant(x, math.log(2)), series)


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        scalar = values[0].type.element
        return call_llvm(
            builder, "vector.reduce.fadd", scalar(-0.0), values[0], returns=scalar, flags=("reassoc",)
        )

    return vector.dtype(vector), generate


@intrinsic
def totals(typing: Any, vectors: Any) -> Any:
    """A short vector with the `total` of each of four vectors."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def chosen_lanes(a: Any, b: Any, chosen: Any) -> Any:
            return builder.shuffle_vector(a, b, ir.VectorType(INT32, len(chosen))(list(chosen)))

        def neighbours_added(a: Any, b: Any, count: int) -> Any:
            return builder.fadd(
                chosen_lanes(a, b, range(0, count, 2)), chosen_lanes(a, b, range(1, count, 2))
            )

        half = vectors.dtype.lanes // 2
        sums = cgutils.unpack_tuple(builder, values[0])
        sums = [
            builder.fadd(chosen_lanes(v, v, range(half)), chosen_lanes(v, v, range(half, 2 * half)))
            for v in sums
        ]
        while len(sums) > 1:
            sums = [neighbours_added(a, b, 2 * half) for a, b in zip(sums[::2], sums[1::2], strict=True)]
        (packed,) = sums
        while packed.type.count > len(vectors):
            packed = neighbours_added(packed, packed, packed.type.count)
        return packed

    return Vector(vectors.dtype.dtype, len(vectors))(vectors), generate


@intrinsic
def largest(typing: Any, vector: Any) -> Any:
    """The largest of the lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return call_llvm(
            builder, "vector.reduce.fmax", *values, returns=values[0].type.element, flags=("nnan",)
        )

    return vector.dtype(vector), generate


@intrinsic
def any_above(typing: Any, vector: Any, bound: Any) -> Any:
    """Whether some lane exceeds the same lane of `bound`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">", *values), ir.IntType(vector.lanes))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(vector, vector), generate


@intrinsic
def positive_lanes(typing: Any, vector: Any) -> Any:
    """A bit for each lane, set where it is above 0."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.fcmp_ordered(">", values[0], values[0].type(None))
        return builder.zext(builder.bitcast(bits, ir.IntType(vector.lanes)), INT32)

    return types.uint32(vector), generate


@intrinsic
def keep_lanes(typing: Any, vector: Any, bits: Any) -> Any:
    """Zero the lanes whose bit, as from `positive_lanes`, is not set."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kept = builder.bitcast(
            builder.trunc(values[1], ir.IntType(vector.lanes)), ir.VectorType(ir.IntType(1), vector.lanes)
        )
        return builder.select(kept, values[0], values[0].type(None))

    return vector(vector, types.uint32), generate


@intrinsic
def drop(typing: Any, vector: Any, key: Any, position: Any, threshold: Any) -> Any:
    """Zero lane i where a 32-bit hash of (key, position + i) is below `threshold`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        key, position, threshold = (repeat(builder, value, vector.lanes) for value in values[1:])
        integers = _integers(values[0])
        bits = builder.add(position, integers(list(range(vector.lanes))))
        for multiplier in (0x9E3779B1, 0x85EBCA6B, 0xC2B2AE35):  # the golden ratio, and MurmurHash3's two
            bits = builder.mul(builder.add(bits, key), integers(multiplier))
            bits = builder.xor(bits, builder.lshr(bits, integers(15)))
        return builder.select(builder.icmp_unsigned("<", bits, threshold), values[0].type(None), values[0])

    return vector(vector, types.uint32, types.uint32, types.uint32), generate
