"""Explicit SIMD for Numba: a value that holds `LANES` floats, with `+`, `-`, `*` and `/`.

LLVM lowers such a vector to whatever registers the processor has. Plain loops are three to ten
times slower, because the compiler will not keep a whole output row in registers.
Nothing here checks bounds or wraps a negative index.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, codegen, imputils, types
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike

from dualhgcn_np.kernels.compiling import intrinsic

_features = numba.config.CPU_FEATURES  # type: ignore[attr-defined]
# Two registers of float32: the four rows of a dense tile then fill eight, and nothing spills.
LANES = 32 if "+avx512f" in (codegen.get_host_cpu_features() if _features is None else _features) else 16

INT32 = ir.IntType(32)


def padded(width: int) -> int:
    """Kernels work on whole vectors, so rows are stored at this width, with zeros at the end."""
    return -(-width // LANES) * LANES


def aligned_zeros(shape: int | tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = math.prod(shape if isinstance(shape, tuple) else (shape,)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)


def padded_copy(matrix: np.ndarray, dtype: DTypeLike | None = None) -> np.ndarray:
    """`matrix` (n, d) in the form that kernels take: aligned, and (n, padded(d))."""
    result = aligned_zeros((len(matrix), padded(matrix.shape[1])), dtype or matrix.dtype)
    result[:, : matrix.shape[1]] = matrix
    return result


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int = LANES) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(
            manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), vector.lanes)
        )


class _NarrowArray(types.Array):
    """An array of which vectors cover only half as many columns: see `narrowed`."""

    def __init__(self, dtype: Any, ndim: int, layout: str, readonly: bool = False) -> None:
        super().__init__(dtype, ndim, layout, readonly)  # type: ignore[call-overload]
        self.name = f"narrow {self.name}"

    def copy(self, dtype: Any = None, ndim: Any = None, layout: Any = None, readonly: Any = None) -> Any:
        ndim, readonly = (
            self.ndim if ndim is None else ndim,
            not self.mutable if readonly is None else readonly,
        )
        return _NarrowArray(dtype or self.dtype, ndim, layout or self.layout, readonly)


register_model(_NarrowArray)(models.ArrayModel)


def is_narrow(dim: int) -> bool:
    """Whether `dim` columns fit in half a vector."""
    return dim <= LANES // 2


@intrinsic
def narrowed(typing: Any, arguments: Any) -> Any:
    """The same tuple, with its matrices marked so that their vectors leave out the padding of narrow rows."""

    def marked(value: Any) -> Any:
        if hasattr(value, "types"):  # a tuple
            return types.BaseTuple.from_types(
                [*map(marked, value.types)], getattr(value, "instance_class", None)
            )
        if isinstance(value, types.Array) and value.ndim > 1 and isinstance(value.dtype, types.Float):
            return _NarrowArray(value.dtype, value.ndim, value.layout, not value.mutable)
        return value

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return imputils.impl_ret_borrowed(context, builder, arguments, values[0])

    return marked(arguments)(arguments), generate


def vector_of(like: Any) -> Vector:
    """For intrinsics: the type of the vectors of an array, or of a vector."""
    return Vector(like.dtype, LANES // 2 if isinstance(like, _NarrowArray) else getattr(like, "lanes", LANES))


@intrinsic
def lanes(typing: Any, like: Any) -> Any:
    """How many columns a vector of the array `like` covers: `LANES`, unless it is `narrowed`."""
    return types.intp(like), lambda context, *_: context.get_constant(types.intp, vector_of(like).lanes)


def address(context: Any, builder: Any, array: Any, value: Any, indices: list[Any]) -> Any:
    """For intrinsics: a pointer to value[indices], where `array` is the type of `value`."""
    if array.layout != "C":
        fields = context.make_array(array)(context, builder, value)
        return cgutils.get_item_pointer(context, builder, array, fields, indices)
    field = context.data_model_manager[array].get_field_position
    offset = indices[0]  # the same address in a tenth of the instructions, which compile faster
    for axis in range(1, array.ndim):
        length = builder.extract_value(value, [field("shape"), axis])
        offset = builder.add(builder.mul(offset, length), indices[axis])
    return builder.gep(builder.extract_value(value, field("data")), [offset])


def _pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """The address of array[indices], for arguments that begin (array, *indices)."""
    array = signature.args[0]
    indices = [
        context.cast(builder, values[i], signature.args[i], types.intp) for i in range(1, array.ndim + 1)
    ]
    return address(context, builder, array, values[0], indices)


def _vector_pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    vector = context.get_value_type(vector_of(signature.args[0]))
    return builder.bitcast(_pointer(context, builder, signature, values), vector.as_pointer())


def repeat(builder: Any, scalar: Any, count: int) -> Any:
    """For intrinsics: `scalar` in every lane."""
    empty = ir.VectorType(scalar.type, count)(ir.Undefined)
    first = builder.insert_element(empty, scalar, INT32(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(INT32, count)(None))


def fetch_line(builder: Any, pointer: Any, level: int = 1) -> None:
    """For intrinsics: start to fetch a line into the cache of that level. Any address is safe."""
    function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, INT32, INT32, INT32])
    function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
    builder.call(
        function, [builder.bitcast(pointer, cgutils.voidptr_t), INT32(0), INT32(4 - level), INT32(1)]
    )


def call_llvm(builder: Any, name: str, *values: Any, returns: Any = None, flags: tuple[str, ...] = ()) -> Any:
    vector = values[-1].type
    function_type = ir.FunctionType(returns or vector, [value.type for value in values])
    name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    return builder.call(
        cgutils.get_or_insert_function(builder.module, function_type, name), values, fastmath=flags
    )


@intrinsic
def at(typing: Any, array: Any, index: Any) -> Any:
    """array[index], without the test for a negative index."""
    return array.dtype(array, index), lambda context, builder, *call: builder.load(
        _pointer(context, builder, *call)
    )


@intrinsic
def put(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """array[index] = value, without the test for a negative index."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        cast = context.cast(builder, values[2], value, array.dtype)
        builder.store(cast, _pointer(context, builder, signature, values))

    return types.void(array, index, value), generate


@intrinsic
def load(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """matrix[row, column : column + LANES]"""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_vector_pointer(context, builder, signature, values), align=4)

    return vector_of(matrix)(matrix, row, column), generate


@intrinsic
def store(typing: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    """matrix[row, column : column + LANES] = vector"""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[3], _vector_pointer(context, builder, signature, values), align=4)

    return types.void(matrix, row, column, vector_of(matrix)), generate


@intrinsic
def put_lanes(typing: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    """matrix[row, column : column + its lanes] = vector, for a short one."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        start = _pointer(context, builder, signature, values)
        builder.store(values[3], builder.bitcast(start, values[3].type.as_pointer()), align=4)

    return types.void(matrix, row, column, vector), generate


@intrinsic
def spread(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """matrix[row, column] in every lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return repeat(
            builder, builder.load(_pointer(context, builder, signature, values)), vector_of(matrix).lanes
        )

    return vector_of(matrix)(matrix, row, column), generate


@intrinsic
def splat(typing: Any, like: Any, value: Any) -> Any:
    """`value` in every lane, in the dtype of the array or vector `like`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return repeat(builder, context.cast(builder, values[1], value, like.dtype), vector_of(like).lanes)

    return vector_of(like)(like, value), generate


@intrinsic
def prefetch(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Start to fetch what `load` with the same arguments will read."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        start = builder.bitcast(_pointer(context, builder, signature, values), cgutils.voidptr_t)
        for offset in range(0, vector_of(matrix).lanes * matrix.dtype.bitwidth // 8, 64):
            fetch_line(builder, builder.gep(start, [INT32(offset)]))

    return types.void(matrix, row, column), generate


def lanewise(function: Any, generate: Callable[..., Any]) -> None:
    """Let kernels call `function` on vectors of one dtype; `generate(builder, *vectors)` emits it."""

    def result(*arguments: Any) -> Any:
        return arguments[0] if isinstance(arguments[0], Vector) and len(set(arguments)) == 1 else None

    count = generate.__code__.co_argcount - 1
    typers: list[Any] = [lambda a: result(a), lambda a, b: result(a, b), lambda a, b, c: result(a, b, c)]
    type_callable(function)(lambda context: typers[count - 1])
    lower_builtin(function, *[Vector] * count)(lambda context, builder, _, values: generate(builder, *values))


# `contract` lets `a * b + c` become one multiply-add.
lanewise(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
lanewise(operator.iadd, lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
lanewise(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=["contract"]))
lanewise(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
lanewise(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
lanewise(operator.neg, lambda builder, a: builder.fneg(a))
lanewise(abs, lambda builder, a: call_llvm(builder, "fabs", a))
lanewise(math.sqrt, lambda builder, a: call_llvm(builder, "sqrt", a))
