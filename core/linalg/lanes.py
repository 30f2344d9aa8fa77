"""A Numba value that holds one cache line of numbers, and the matrix product built on it.

Numba's loop vectoriser does not keep a tile of sums in registers. A `Lanes` value (16 float32 or 8 float64) is an LLVM
vector, which becomes one AVX-512 register, two AVX2 ones or four NEON ones. Every function here treats a contiguous
array as flat, and checks no bounds.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike

from ..arrays import Array
from ..kernels import inline

LINE_BYTES = 64
TILE = 8
"""The rows that `add_product` sums at once."""


def lane_count(dtype: DTypeLike) -> int:
    return LINE_BYTES // np.dtype(dtype).itemsize


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Zeros that start on a cache line. Memory that is never used costs nothing."""
    size = math.prod(shape)
    padded = np.zeros(size + lane_count(dtype), dtype)
    start = -padded.ctypes.data % LINE_BYTES // padded.itemsize
    return padded[start : start + size].reshape(shape)


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.count = dtype, 8 * LINE_BYTES // dtype.bitwidth
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), lanes.count))


def _define_operator(function: Any, instruction: str) -> None:
    @type_callable(function)
    def result_type(context: Any) -> Any:
        return lambda left, right: left if isinstance(left, Lanes) and left == right else None

    @lower_builtin(function, Lanes, Lanes)
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments, flags=("contract",))


_define_operator(operator.add, "fadd")
_define_operator(operator.iadd, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, arguments[0]).data, [arguments[1]])


def _repeat(context: Any, builder: Any, lanes: Lanes, number: Any) -> Any:
    blank = ir.Constant(context.get_value_type(lanes), ir.Undefined)
    first = builder.insert_element(blank, number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(ir.IntType(32), lanes.count), None))


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """The lanes that start at `index`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = context.get_value_type(signature.return_type).as_pointer()
        return builder.load(builder.bitcast(_address(context, builder, signature, arguments), pointer), align=1)

    return Lanes(array.dtype)(array, types.intp), build


@intrinsic
def store(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Write lanes from `index` on."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        builder.store(arguments[2], builder.bitcast(address, arguments[2].type.as_pointer()), align=1)

    return types.none(array, types.intp, Lanes(array.dtype)), build


@intrinsic
def spread(typing: Any, array: Any, index: Any) -> Any:
    """The number at `index`, in every lane."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        number = builder.load(_address(context, builder, signature, arguments))
        return _repeat(context, builder, signature.return_type, number)

    return Lanes(array.dtype)(array, types.intp), build


@intrinsic
def filled(typing: Any, array: Any, number: Any) -> Any:
    """`number` in every lane, with the precision of `array`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _repeat(context, builder, signature.return_type, arguments[1])

    return Lanes(array.dtype)(array, array.dtype), build


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to bring the line at `index` into the cache. An index past the end does no harm."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, arguments), ir.IntType(8).as_pointer())
        hints = [ir.IntType(32)(hint) for hint in (0, 3, 1)]  # For reading, into every level, as data.
        shape = ir.FunctionType(ir.VoidType(), [item.type for item in (address, *hints)])
        builder.call(builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=shape), [address, *hints])

    return types.none(array, types.intp), build


@inline
def add_product(
    out: Array,
    out_at: int,
    left: Array,
    left_at: int,
    left_steps: tuple[int, int],
    right: Array,
    right_at: int,
    step: int,
    rows: int,
    depth: int,
    sign: float,
    upcoming: int,
) -> None:
    """Add `sign` times `left` (rows, depth) @ `right` (depth, lanes) to `out` (rows, lanes), for up to `TILE` rows.

    Each matrix starts at a flat index. Rows of `out` and `right` lie `step` apart, and `left_steps` has the steps of
    both axes, so that a transpose is free. A short tile repeats its last row, which spares a second loop.
    Meanwhile as many numbers as it reads of `left` are fetched from the index `upcoming` on.
    """
    row_step, depth_step = left_steps
    last = rows - 1
    r1, r2, r3, r4 = min(1, last), min(2, last), min(3, last), min(4, last)
    r5, r6, r7 = min(5, last), min(6, last), min(7, last)
    s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = filled(out, 0.0)
    for k in range(depth):
        lanes, at = load(right, right_at + k * step), left_at + k * depth_step
        prefetch(left, upcoming + k * TILE)
        s0 += spread(left, at) * lanes
        s1 += spread(left, at + r1 * row_step) * lanes
        s2 += spread(left, at + r2 * row_step) * lanes
        s3 += spread(left, at + r3 * row_step) * lanes
        s4 += spread(left, at + r4 * row_step) * lanes
        s5 += spread(left, at + r5 * row_step) * lanes
        s6 += spread(left, at + r6 * row_step) * lanes
        s7 += spread(left, at + r7 * row_step) * lanes
    sums = (s0, s1, s2, s3, s4, s5, s6, s7)
    for row in range(TILE):
        if row < rows:
            at = out_at + row * step
            store(out, at, load(out, at) + filled(out, sign) * sums[row])
