"""Operations across the lanes of lanes.py, and fetching ahead. Importing this module imports Numba."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def _fold(comparison: str) -> Any:
    def lower(_: Any, builder: Any, __: Any, values: Any) -> Any:
        vector, index = values[0], ir.IntType(32)
        while (half := vector.type.count // 2) > 0:
            picks = ir.VectorType(index, half)
            a, b = (
                builder.shuffle_vector(vector, vector, picks(list(range(i, i + half)))) for i in (0, half)
            )
            vector = builder.select(builder.fcmp_ordered(comparison, a, b), a, b)
        return builder.extract_element(vector, index(0))

    return lower


@intrinsic
def least(_: Any, lanes: Any) -> Any:
    """The least lane; none may be NaN."""
    return lanes.dtype(lanes), _fold("<")


@intrinsic
def greatest(_: Any, lanes: Any) -> Any:
    return lanes.dtype(lanes), _fold(">")


@intrinsic
def where(_: Any, comparison: Any, a: Any, b: Any) -> Any:
    """The lanes of a where the comparison holds, and those of b elsewhere."""
    return a(comparison, a, a), lambda _, builder, __, values: builder.select(*values)


@intrinsic
def prefetch(_: Any, array: Any, start: Any) -> Any:
    """Ask the cache for a flat position of a C-contiguous array. One out of range does no harm."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        address, word = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t), ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        # To read, into the second level, as data.
        builder.call(function, [address, word(0), word(2), word(1)])

    return types.none(array, types.intp), lower
