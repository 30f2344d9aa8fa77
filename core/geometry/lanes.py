"""Sixteen float32 numbers as one Numba value, so that a kernel reads as if for one point and runs for sixteen.

Arithmetic and comparisons work lane by lane, and plain numbers are repeated to fit. LLVM maps the vectors onto
whatever registers the processor has. Its own vectoriser cannot do this job: the loops here run over neighbours and
tree nodes, and the parallel direction is across the points that share them.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from ..arrays import Array

F = TypeVar("F", bound=Callable[..., Any])
Lanes = Any
"""In annotations: a value of this module, which exists only inside kernels."""

WIDTH = 16
_FLOATS, _INTEGERS, _FLAGS = (ir.VectorType(item, WIDTH) for item in (ir.FloatType(), ir.IntType(32), ir.IntType(1)))
_FUSED = ("contract", "nsz")


class _Vector(types.Type):
    pass


_numbers, _mask = _Vector("lanes"), _Vector("lane_mask")
register_model(_Vector)(lambda owner, kind: models.PrimitiveModel(owner, kind, _FLAGS if kind == _mask else _FLOATS))


def lane_kernel(function: F) -> F:
    """A kernel that allocates nothing, and so spends no time counting references to its many arrays."""
    return numba.njit(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True, _nrt=False)(function)


def lane_array(rows: int, columns: int = WIDTH) -> Array:
    """An uninitialised float32 array that starts on a cache line, so that no `load` or `store` straddles two."""
    spare = np.empty(rows * columns + WIDTH, np.float32)
    skip = -spare.ctypes.data % 64 // 4
    return spare[skip : skip + rows * columns].reshape(rows, columns)


def _repeat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, WIDTH)(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGERS(None))


def _lowering(build: Callable[..., Any]) -> Callable[..., Any]:
    """Code generation that calls `build(builder, *vectors)`, with plain numbers repeated into vectors."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = [
            value if isinstance(kind, _Vector) else _repeat(builder, context.cast(builder, value, kind, types.float32))
            for value, kind in zip(values, signature.args, strict=True)
        ]
        return build(builder, *vectors)

    return lower


def _define(functions: str, result: _Vector, build: Callable[..., Any]) -> None:
    def typer(left: Any, right: Any) -> Any:
        return result if isinstance(left, _Vector) or isinstance(right, _Vector) else None

    for function in (getattr(operator, name) for name in functions.split()):
        type_callable(function)(lambda context: typer)
        for pair in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
            lower_builtin(function, *pair)(_lowering(build))


_define("add iadd", _numbers, lambda builder, a, b: builder.fadd(a, b, flags=_FUSED))
_define("sub isub", _numbers, lambda builder, a, b: builder.fsub(a, b, flags=_FUSED))
_define("mul imul", _numbers, lambda builder, a, b: builder.fmul(a, b, flags=_FUSED))
_define("truediv", _numbers, lambda builder, a, b: builder.fdiv(a, b))
_define("lt", _mask, lambda builder, a, b: builder.fcmp_ordered("<", a, b))
_define("le", _mask, lambda builder, a, b: builder.fcmp_ordered("<=", a, b))
_define("gt", _mask, lambda builder, a, b: builder.fcmp_ordered(">", a, b))
_define("ge", _mask, lambda builder, a, b: builder.fcmp_ordered(">=", a, b))
_define("and_", _mask, lambda builder, a, b: builder.and_(a, b))


def _call(builder: Any, name: str, value: Any) -> Any:
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(value.type, [value.type]), name)
    return builder.call(function, [value])


def _pick(comparison: str) -> Callable[..., Any]:
    def build(builder: Any, a: Any, b: Any) -> Any:  # As integers, which processors compare faster.
        a, b = builder.bitcast(a, _INTEGERS), builder.bitcast(b, _INTEGERS)
        return builder.bitcast(builder.select(builder.icmp_signed(comparison, a, b), a, b), _FLOATS)

    return _lowering(build)


@intrinsic
def spread(typing: Any, number: Any) -> Any:
    """`number` in every lane."""
    return _numbers(number), _lowering(lambda builder, a: a)


@intrinsic
def smaller(typing: Any, a: Any, b: Any) -> Any:
    """The minimum of two values, which must not both be negative."""
    return _numbers(a, b), _pick("<")


@intrinsic
def larger(typing: Any, a: Any, b: Any) -> Any:
    """The maximum of two values, which must not both be negative."""
    return _numbers(a, b), _pick(">")


@intrinsic
def where(typing: Any, mask: Any, a: Any, b: Any) -> Any:
    return _numbers(mask, a, b), _lowering(lambda builder, mask, a, b: builder.select(mask, a, b))


@intrinsic
def root(typing: Any, a: Any) -> Any:
    return _numbers(a), _lowering(lambda builder, a: _call(builder, f"llvm.sqrt.v{WIDTH}f32", a))


@intrinsic
def magnitude(typing: Any, a: Any) -> Any:
    return _numbers(a), _lowering(lambda builder, a: _call(builder, f"llvm.fabs.v{WIDTH}f32", a))


@intrinsic
def rough_log(typing: Any, a: Any) -> Any:
    """2^23 (127 + log2 a), exact at powers of two and linear between them: the bits of `a` read as an integer."""
    return _numbers(a), _lowering(lambda builder, a: builder.sitofp(builder.bitcast(a, _INTEGERS), _FLOATS))


@intrinsic
def tally(typing: Any, mask: Any) -> Any:
    """The number of lanes in which `mask` holds."""

    def build(builder: Any, mask: Any) -> Any:
        return _call(builder, "llvm.ctpop.i64", builder.zext(builder.bitcast(mask, ir.IntType(WIDTH)), ir.IntType(64)))

    return types.int64(mask), _lowering(build)


@intrinsic
def tagged(typing: Any, a: Any, field: Any, tag: Any) -> Any:
    """`a` with its lowest bits, those set in the integer `field`, replaced by the integer `tag`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        field, tag = (_repeat(builder, builder.trunc(value, ir.IntType(32))) for value in values[1:])
        kept = builder.and_(builder.bitcast(values[0], _INTEGERS), builder.not_(field))
        return builder.bitcast(builder.or_(kept, tag), _FLOATS)

    return _numbers(a, types.int64, types.int64), lower


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    item = cgutils.get_item_pointer(context, builder, signature.args[0], array, values[1:3])
    return builder.bitcast(item, _FLOATS.as_pointer())


@intrinsic
def load(typing: Any, array: Any, row: Any, column: Any) -> Any:
    """`array[row, column : column + WIDTH]`, of a contiguous float32 array."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return _numbers(array, types.intp, types.intp), lower


@intrinsic
def store(typing: Any, array: Any, row: Any, column: Any, a: Any) -> Any:
    """`array[row, column : column + WIDTH] = a`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[3], _address(context, builder, signature, values), align=4)
        return context.get_dummy_value()

    return types.none(array, types.intp, types.intp, _numbers), lower
