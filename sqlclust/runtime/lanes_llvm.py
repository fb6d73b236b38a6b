"""Teaches Numba the types and operations of lanes.py, as LLVM vectors that suit any processor."""

import math
import operator
from collections.abc import Callable
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

from sqlclust.runtime.lanes import FRACTION_BITS, LANE_BYTES


class Lanes(types.Type):
    def __init__(self, dtype: Any, is_comparison: bool = False) -> None:
        self.dtype, self.is_comparison = dtype, is_comparison
        count = 8 * LANE_BYTES // dtype.bitwidth
        self.numbers = ir.VectorType(ir.FloatType() if dtype.bitwidth == 32 else ir.DoubleType(), count)
        self.vector = ir.VectorType(ir.IntType(1), count) if is_comparison else self.numbers
        super().__init__(f"Lanes({dtype}, {is_comparison})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, lanes.vector)


def _as_numbers(context: Any, builder: Any, value: Any, given: Any, lanes: Lanes) -> Any:
    if isinstance(given, Lanes):
        return builder.uitofp(value, lanes.numbers) if given.is_comparison else value
    blank, index = lanes.numbers(ir.Undefined), ir.IntType(32)
    first = builder.insert_element(blank, context.cast(builder, value, given, lanes.dtype), index(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(index, lanes.numbers.count)(None))


def _function(builder: Any, name: str, like: Any, arguments: int) -> Any:
    return cgutils.get_or_insert_function(builder.module, ir.FunctionType(like, [like] * arguments), name)


def _llvm(name: str) -> Callable[..., Any]:
    def build(builder: Any, *values: Any) -> Any:
        like = values[0].type
        is_vector = isinstance(like, ir.VectorType)
        suffix = f"v{like.count}{like.element.intrinsic_name}" if is_vector else like.intrinsic_name
        return builder.call(_function(builder, f"llvm.{name}.{suffix}", like, len(values)), values)

    return build


def _libm(name: str) -> Callable[..., Any]:
    """A C library function of doubles, a lane at a time."""

    def build(builder: Any, *values: Any) -> Any:
        vector = values[0].type
        each = _function(builder, f"sqlclust_lanes_{name}", vector, len(values))
        if each.is_declaration:
            each.linkage = "internal"
            each.attributes.add("noinline")
            body, result = ir.IRBuilder(each.append_basic_block()), vector(ir.Undefined)
            scalar = _function(builder, name, vector.element, len(values))
            for lane in map(ir.IntType(32), range(vector.count)):
                value = body.call(scalar, [body.extract_element(argument, lane) for argument in each.args])
                result = body.insert_element(result, value, lane)
            body.ret(result)
        return builder.call(each, values)

    return build


def _pick(comparison: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


def _define(function: Any, count: int, build: Callable[..., Any], is_comparison: bool = False) -> None:
    def generic(_: Any, arguments: Any, keywords: Any) -> Any:
        found = [argument for argument in arguments if isinstance(argument, Lanes)]
        return Lanes(found[0].dtype, is_comparison)(*arguments) if found else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = list(zip(values, signature.args, strict=True))
        numbers = [_as_numbers(context, builder, *pair, signature.return_type) for pair in given]
        for side, (value, kind) in enumerate(given):
            if function is operator.mul and getattr(kind, "is_comparison", False):
                return builder.select(value, numbers[1 - side], kind.numbers(None))
        return build(builder, *numbers)

    template = type("LanesTemplate", (AbstractTemplate,), {"key": function, "generic": generic})
    infer_global(function, types.Function(template))
    for kinds in product((Lanes, types.Number), repeat=count):
        if Lanes in kinds:
            lower_builtin(function, *kinds)(lower)


def _define_comparison(function: Any, symbol: str) -> None:
    compare = ir.IRBuilder.fcmp_unordered if symbol == "!=" else ir.IRBuilder.fcmp_ordered
    _define(function, 2, lambda builder, a, b: compare(builder, symbol, a, b), is_comparison=True)


_define(operator.add, 2, ir.IRBuilder.fadd)
_define(operator.sub, 2, ir.IRBuilder.fsub)
_define(operator.mul, 2, ir.IRBuilder.fmul)
_define(operator.truediv, 2, ir.IRBuilder.fdiv)
_define(np.maximum, 2, _pick(">"))
_define(np.fmax, 2, _pick(">"))
_define(np.minimum, 2, _pick("<"))
_define(np.abs, 1, _llvm("fabs"))
_define(np.sqrt, 1, _llvm("sqrt"))
_define(np.float_power, 2, _libm("pow"))
_define(math.asin, 1, _libm("asin"))
_define_comparison(operator.lt, "<")
_define_comparison(operator.le, "<=")
_define_comparison(operator.gt, ">")
_define_comparison(operator.ge, ">=")
_define_comparison(operator.eq, "==")
_define_comparison(operator.ne, "!=")


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = signature.args[0]
    data = context.make_array(array)(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), Lanes(array.dtype).vector.as_pointer())


@intrinsic
def zeros(_: Any, array: Any) -> Any:
    lanes = Lanes(array.dtype)
    return lanes(array), lambda *_: lanes.vector(None)


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return (Lanes(array.dtype)(array, types.intp), lower) if array.layout == "C" else None


@intrinsic
def store(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    return (types.none(array, types.intp, lanes), lower) if array.layout == "C" else None


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    return a(a, b, c), lambda _, builder, __, values: _llvm("fmuladd")(builder, *values)


@intrinsic
def differing_fields(_: Any, a: Any, b: Any, tops: Any) -> Any:
    result = b if isinstance(b, Lanes) else types.float64

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word, count = ir.IntType(64), ir.IntType(32)
        high = builder.fptosi(values[2], word)
        low = builder.xor(high, word((1 << FRACTION_BITS) - 1))
        if isinstance(result, Lanes):
            masks = [builder.bitcast(mask, ir.DoubleType()) for mask in (high, low)]
            given = zip([*values[:2], *masks], [a, b, types.float64, types.float64], strict=True)
            numbers = [_as_numbers(context, builder, *pair, result) for pair in given]
            word, count = ir.VectorType(word, result.vector.count), ir.VectorType(count, result.vector.count)
            x, y, high, low = (builder.bitcast(number, word) for number in numbers)
        else:
            x, y = (builder.bitcast(number, word) for number in values[:2])
        carries = builder.and_(builder.add(builder.xor(x, y), low), high)
        ones = builder.trunc(_llvm("ctpop")(builder, carries), count)
        return builder.sitofp(ones, context.get_value_type(result))

    return result(a, b, tops), lower


@intrinsic
def bits(_: Any, comparison: Any) -> Any:
    def lower(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(comparison.vector.count)), ir.IntType(64))

    return types.int64(comparison), lower


@intrinsic
def lowest_bit(_: Any, number: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, values: builder.cttz(values[0], cgutils.true_bit)


@cache
def primitive_type(name: str) -> Any:
    # This module is first imported in the middle of a compile.
    cpu_target.typing_context.refresh()
    cpu_target.target_context.refresh()
    return cpu_target.typing_context.resolve_value_type(globals()[name])
