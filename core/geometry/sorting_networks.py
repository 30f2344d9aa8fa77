"""Sorting rows of lanes, each lane for itself, with no branch (Batcher's bitonic networks).

The networks are unrolled here, while the kernel is compiled, so that their values stay in registers. The arrays come
from `lane_array(rows)` and hold no negative number, which lets them be compared as integers.
"""

from collections.abc import Sequence

from llvmlite import ir
from llvmlite.ir import IRBuilder, Value
from numba.core import types
from numba.core.base import BaseContext
from numba.core.types import Type
from numba.core.typing import Context, Signature
from numba.extending import intrinsic

from ..linalg.simd import WIDTH, Intrinsic

BATCH = 8


def _rows(context: BaseContext, builder: IRBuilder, kind: Type, array: Value, first: Value) -> list[Value]:
    """Pointers to `BATCH` rows."""
    data = context.make_array(kind)(context, builder, array).data
    rows = builder.bitcast(data, ir.VectorType(ir.IntType(32), WIDTH).as_pointer())
    return [builder.gep(rows, [builder.add(first, first.type(row))]) for row in range(BATCH)]


def _sort_bitonic(builder: IRBuilder, values: list[Value]) -> list[Value]:
    """Sort values that rise and then fall."""
    half = len(values) // 2
    if not half:
        return values
    pairs = [(builder.icmp_signed("<", a, b), a, b) for a, b in zip(values[:half], values[half:], strict=True)]
    low, high = (
        [builder.select(less, a, b) for less, a, b in pairs],
        [builder.select(less, b, a) for less, a, b in pairs],
    )
    return _sort_bitonic(builder, low) + _sort_bitonic(builder, high)


def _sort_runs(builder: IRBuilder, values: list[Value], run: int) -> list[Value]:
    """Sort values that already ascend in runs of that length."""
    if len(values) == run:
        return values
    low, high = (_sort_runs(builder, part, run) for part in (values[: len(values) // 2], values[len(values) // 2 :]))
    return _sort_bitonic(builder, low + high[::-1])


def _sort_in_place(builder: IRBuilder, rows: list[Value], run: int) -> None:
    for value, row in zip(_sort_runs(builder, [builder.load(row, align=4) for row in rows], run), rows, strict=True):
        builder.store(value, row, align=4)


@intrinsic
def sort_batch(typing: Context, array: Type, first: Type) -> Intrinsic:
    """Sort `BATCH` rows from `first` on."""

    def lower(context: BaseContext, builder: IRBuilder, signature: Signature, values: Sequence[Value]) -> None:
        _sort_in_place(builder, _rows(context, builder, array, *values), 1)

    return types.none(array, types.intp), lower


@intrinsic
def merge_batches(typing: Context, low: Type, low_first: Type, high: Type, high_first: Type) -> Intrinsic:
    """Merge two sorted batches, leaving the lower half in `low` and the upper in `high`."""

    def lower(context: BaseContext, builder: IRBuilder, signature: Signature, values: Sequence[Value]) -> None:
        rows = _rows(context, builder, low, *values[:2]) + _rows(context, builder, high, *values[2:])
        _sort_in_place(builder, rows, BATCH)

    return types.none(low, types.intp, high, types.intp), lower
