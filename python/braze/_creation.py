"""Arrays that depend on no argument. Filled and counted ones occupy no memory."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from braze import _core
from braze._dim import Dim
from braze._elementwise import astype, floor, where
from braze._errors import UsageError
from braze._expr import Expr
from braze._promotion import (
    as_expr,
    as_value,
    common_type,
    convert,
    has_traced,
    is_number,
    is_weak,
    kind_of,
)
from braze._views import broadcast_to, stack
from braze.typing import DType, DTypeLike, Integers, Operand, Size


def asarray(x: Operand, /, dtype: DTypeLike | None = None) -> Expr:
    """A traced array as it is, or a constant with a copy of an array, a number or nested lists."""
    if isinstance(x, Sequence):
        x = stack([asarray(item) for item in x]) if has_traced(x) else np.asarray(x)
    value = as_value(x)
    if not is_weak(value):
        return as_expr(value) if dtype is None else astype(value, dtype)
    wanted = as_expr(value).dtype if dtype is None else zeros((), dtype).dtype
    return astype(convert(value, wanted), wanted)


def result_type(*arrays_and_dtypes: Operand | DTypeLike) -> DType:
    """The type that NumPy promotes the arrays, numbers and types to."""
    given: Sequence[Any] = arrays_and_dtypes
    return common_type(
        [zeros((), x) if isinstance(x, type | np.dtype | str) else as_value(x) for x in given]
    )


def full(shape: Integers, fill_value: Operand, dtype: DTypeLike | None = None) -> Expr:
    """An array of `fill_value`, which by default keeps its type."""
    return broadcast_to(asarray(fill_value, dtype), shape)


def zeros(shape: Integers, dtype: DTypeLike | None = None) -> Expr:
    """An array of 0, by default in float64."""
    return _core.filled(shape, 0, np.float64 if dtype is None else dtype)


def ones(shape: Integers, dtype: DTypeLike | None = None) -> Expr:
    """An array of 1, by default in float64."""
    return _core.filled(shape, 1, np.float64 if dtype is None else dtype)


def full_like(x: Operand, /, fill_value: Operand, dtype: DTypeLike | None = None) -> Expr:
    """`full`, with the shape of `x` and by default its type."""
    x = as_expr(x)
    return full(_core.dims(x), fill_value, x.dtype if dtype is None else dtype)


def zeros_like(x: Operand, /, dtype: DTypeLike | None = None) -> Expr:
    """`full_like` of 0."""
    return full_like(x, 0, dtype)


def ones_like(x: Operand, /, dtype: DTypeLike | None = None) -> Expr:
    """`full_like` of 1."""
    return full_like(x, 1, dtype)


def _as_bound(x: Any) -> Any:
    """A Python number or a `Dim`. Asking for the value of a traced number makes it static."""
    if isinstance(x, Expr):
        return (
            float(x) if kind_of(x.dtype) == "float" else int(x) if x._numbers else _core.measure(x)
        )
    return x if isinstance(x, Dim) or is_number(x) else x.item()


def arange(
    start: Operand,
    /,
    stop: Operand | None = None,
    step: Operand = 1,
    dtype: DTypeLike | None = None,
) -> Expr:
    """From `start` up to, but not including, `stop`. With one argument, from 0 up to that."""
    first, last, stride = map(_as_bound, (0, start, step) if stop is None else (start, stop, step))
    if stride == 0:
        raise UsageError("arange: the step is 0")
    if any(isinstance(x, float) for x in (first, last, stride)):
        count = math.ceil((last - first) / stride)
        values = _core.iota(max(count, 0), dtype=np.float64)
    else:
        count = ((last - first if stride > 0 else first - last) + abs(stride) - 1) // abs(stride)
        values = _core.iota(max(count, 0))
    return asarray(values * stride + first, dtype)


def linspace(
    start: Operand,
    stop: Operand,
    /,
    num: Size = 50,
    endpoint: bool = True,
    *,
    dtype: DTypeLike | None = None,
) -> Expr:
    """`num` evenly spaced values from `start` to `stop`, along a new first axis.

    For an integer `dtype` they are rounded down.
    """
    ends = [as_value(start), as_value(stop)]
    first, last = (astype(x, common_type([*ends, 0.0])) for x in ends)
    steps = max(num - 1 if endpoint else num, 1)
    positions = _core.iota((num, *[1] * max(first.ndim, last.ndim)), dtype=first.dtype)
    values = where(positions == steps, last, positions * ((last - first) / steps) + first)
    is_integer = dtype is not None and kind_of(result_type(dtype)) == "integer"
    return asarray(floor(values) if is_integer else values, dtype)


def eye(
    rows: Size, columns: Size | None = None, /, k: int = 0, dtype: DTypeLike | None = None
) -> Expr:
    """A matrix with ones on diagonal `k`, by default in float64."""
    shape = rows, rows if columns is None else columns
    return astype(
        _core.iota(shape, 1) - _core.iota(shape, 0) == k, np.float64 if dtype is None else dtype
    )
