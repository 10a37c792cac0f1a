"""`min`, `max`, `np.empty` and `np.zeros` as a few instructions each.

Numba's own are Python functions, which it compiles anew for every type and constant that they meet.
"""

import operator
from typing import Any

import numpy as np
from numba import extending
from numba.core import cgutils, types
from numba.core.typing.npydecl import parse_dtype, parse_shape
from numba.np import arrayobj


def _extreme(beats: Any) -> Any:
    def define(typing: Any, a: Any, b: Any) -> Any:
        common = typing.unify_types(types.unliteral(a), types.unliteral(b))

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            second_wins = context.get_function(beats, types.boolean(common, common))(builder, values[::-1])
            return builder.select(second_wins, values[1], values[0])

        return common(common, common), generate

    return extending.intrinsic(define)


def _allocation(zeroed: bool) -> Any:
    def define(typing: Any, shape: Any, dtype: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            layout = arrayobj._parse_empty_args(context, builder, signature, values)
            array = arrayobj._empty_nd_impl(context, builder, *layout)
            if zeroed:
                cgutils.memset(builder, array.data, builder.mul(array.itemsize, array.nitems), 0)
            return array._getvalue()

        return types.Array(parse_dtype(dtype), parse_shape(shape), "C")(shape, dtype), generate

    return extending.intrinsic(define)


SHORTCUTS = {
    min: _extreme(operator.lt),
    max: _extreme(operator.gt),
    np.empty: _allocation(zeroed=False),
    np.zeros: _allocation(zeroed=True),
}
