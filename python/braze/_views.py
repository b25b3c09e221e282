"""Rearrangements. They copy nothing, but become index arithmetic in the kernel that uses them."""

import itertools
import operator
from collections.abc import Sequence
from typing import Any, Literal, SupportsIndex

from numpy.lib.array_utils import normalize_axis_tuple

from braze import _core
from braze._dim import Dim
from braze._errors import UsageError
from braze._expr import Expr
from braze._promotion import as_expr, convert, is_number, kind_of, promote
from braze.typing import Integers, Operand, Size

#: As bounds of a slice, these stand for the two ends.
LAST, FIRST = 2**63 - 1, -(2**63)


def normalize_axes(axes: Any, rank: int) -> tuple[int, ...]:
    return normalize_axis_tuple(axes, rank)


def _as_tuple(values: Any) -> tuple[Any, ...]:
    return (values,) if isinstance(values, Dim | Expr) or not _has_items(values) else tuple(values)


def _has_items(values: Any) -> bool:
    return isinstance(values, Sequence) or getattr(values, "ndim", 0) > 0


def shape(x: Operand, /) -> tuple[Size, ...]:
    """`x.shape`."""
    return as_expr(x).shape


def ndim(x: Operand, /) -> int:
    """`x.ndim`."""
    return as_expr(x).ndim


def reshape(x: Operand, /, shape: Integers) -> Expr:
    """The same elements in row-major order. One length may be -1, for whatever fits."""
    return _core.reshape(as_expr(x), shape)


def ravel(x: Operand, /) -> Expr:
    """The elements as a vector, in row-major order."""
    return _core.flatten(as_expr(x))


def transpose(x: Operand, /, axes: Integers | None = None) -> Expr:
    """Axis `i` of the result is axis `axes[i]` of `x`. By default the axes are reversed."""
    x = as_expr(x)
    return _core.permute(x, range(x.ndim)[::-1] if axes is None else axes)


def swapaxes(x: Operand, /, axis1: int, axis2: int) -> Expr:
    """Exchanges two axes."""
    x = as_expr(x)
    (a,), (b,) = normalize_axes(axis1, x.ndim), normalize_axes(axis2, x.ndim)
    return transpose(x, [{a: b, b: a}.get(i, i) for i in range(x.ndim)])


def matrix_transpose(x: Operand, /) -> Expr:
    """Exchanges the last two axes."""
    return swapaxes(x, -2, -1)


def moveaxis(x: Operand, /, source: Integers, destination: Integers) -> Expr:
    """Moves axes to new places. The others keep their order."""
    x = as_expr(x)
    moved, places = normalize_axes(source, x.ndim), normalize_axes(destination, x.ndim)
    order = [axis for axis in range(x.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return transpose(x, order)


def expand_dims(x: Operand, /, axis: Integers = 0) -> Expr:
    """Inserts axes of length 1, which are at `axis` in the result."""
    return _core.unsqueeze(as_expr(x), axis)


def squeeze(x: Operand, /, axis: Integers | None = None) -> Expr:
    """Drops axes of length 1: the given ones, or all."""
    return _core.squeeze(as_expr(x), axis)


def flip(x: Operand, /, axis: Integers | None = None) -> Expr:
    """Reverses the given axes, or all."""
    return _core.flip(as_expr(x), axis)


def broadcast_to(x: Operand, /, shape: Integers) -> Expr:
    """Repeats axes of length 1, and adds leading axes, to reach `shape`."""
    return _core.broadcast(as_expr(x), shape)


def broadcast_arrays(*arrays: Operand) -> tuple[Expr, ...]:
    """Each array, broadcast against the others."""
    exprs = [as_expr(x) for x in arrays]
    shape: list[Size] = []
    for lengths in itertools.zip_longest(*(_core.dims(x)[::-1] for x in exprs), fillvalue=1):
        shape.insert(0, next((n for n in lengths if n != 1), 1))
    return tuple(broadcast_to(x, shape) for x in exprs)


def meshgrid(*arrays: Operand, indexing: Literal["xy", "ij"] = "xy") -> tuple[Expr, ...]:
    """Spreads each vector along an axis of its own. With "xy", the first two are exchanged."""
    if indexing not in ("xy", "ij"):
        raise UsageError(f"meshgrid: indexing is {indexing!r}; expected 'xy' or 'ij'")
    axes = list(range(len(arrays)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    shapes = [[-1 if i == axis else 1 for i in range(len(axes))] for axis in axes]
    return broadcast_arrays(*map(reshape, arrays, shapes))


def tile(x: Operand, /, reps: Integers) -> Expr:
    """Repeats the whole of each axis. The shorter of `reps` and the shape is filled with ones."""
    x, counts = as_expr(x), _as_tuple(reps)
    x = expand_dims(x, range(len(counts) - x.ndim))
    return _core.tile(x, (1,) * (x.ndim - len(counts)) + counts)


def repeat(x: Operand, /, repeats: SupportsIndex | Sequence[int], axis: int | None = None) -> Expr:
    """Repeats each element along `axis`, or of the flattened array. The counts are not data."""
    x = ravel(x) if axis is None else as_expr(x)
    (axis,) = normalize_axes(axis or 0, x.ndim)
    shape, counts = _core.dims(x), _as_tuple(repeats)
    if len(counts) != 1:
        if len(counts) != shape[axis]:
            raise UsageError(f"repeat: got {len(counts)} counts for {shape[axis]} elements")
        if any(count < 0 for count in counts):
            raise UsageError(f"repeat: the counts are {repeats}; expected 0 or more")
        positions = [i for i, count in enumerate(counts) for _ in range(count)]
        return _core.gather(x, _core.cast(positions, "int64"), axis)
    copies = broadcast_to(
        expand_dims(x, axis + 1), (*shape[: axis + 1], *counts, *shape[axis + 1 :])
    )
    return _core.flatten(copies, axis, axis + 1)


def roll(x: Operand, /, shift: Integers, axis: Integers | None = None) -> Expr:
    """Shifts elements along each axis, or of the flattened array, and wraps them around."""
    x = as_expr(x)
    if axis is None:
        return reshape(roll(ravel(x), shift, 0), _core.dims(x))
    shifts, axes = _as_tuple(shift), _as_tuple(axis)
    count = max(len(shifts), len(axes))
    shifts, axes = (values * count if len(values) == 1 else values for values in (shifts, axes))
    for amount, along in zip(shifts, axes, strict=True):
        if (length := _core.dims(x)[normalize_axes(along, x.ndim)[0]]) != 0:
            cut = -(amount if isinstance(amount, Dim) else operator.index(amount)) % length
            x = concat(split(x, [cut], along)[::-1], along)
    return x


def concat(arrays: Sequence[Operand], /, axis: int | None = 0) -> Expr:
    """Joins arrays along an axis, or their flattened elements."""
    parts = promote(list(arrays))
    return _core.concat([ravel(x) for x in parts] if axis is None else parts, axis or 0)


def stack(arrays: Sequence[Operand], /, axis: int = 0) -> Expr:
    """Joins arrays of one shape along a new axis."""
    return _core.stack(promote(list(arrays)), axis)


def hstack(arrays: Sequence[Operand], /) -> Expr:
    """Joins vectors end to end, or other arrays along their second axis."""
    parts = [x if x.ndim > 0 else ravel(x) for x in map(as_expr, arrays)]
    return concat(parts, 1 if parts and parts[0].ndim > 1 else 0)


def vstack(arrays: Sequence[Operand], /) -> Expr:
    """Joins arrays along their first axis. A vector is one row."""
    return concat([expand_dims(x, range(2 - x.ndim)) for x in map(as_expr, arrays)])


def unstack(x: Operand, /, axis: int = 0) -> tuple[Expr, ...]:
    """The inverse of `stack`."""
    return tuple(moveaxis(x, axis, 0))


def split(x: Operand, /, indices_or_sections: Integers, axis: int = 0) -> list[Expr]:
    """Cuts an axis into a number of equal sections, or before each of the given indices."""
    x = as_expr(x)
    if _has_items(indices_or_sections):
        cuts = [0, *_as_tuple(indices_or_sections), LAST]
        return [_core.slice(x, axis, start, stop, 1) for start, stop in itertools.pairwise(cuts)]
    (count,) = map(operator.index, _as_tuple(indices_or_sections))
    length = _core.dims(x)[normalize_axes(axis, x.ndim)[0]]
    if count < 1 or length % count != 0:
        raise UsageError(f"split: a length of {length} has no {count} equal sections")
    return list(_core.split(x, axis, [length // count] * count))


def diff(x: Operand, /, n: int = 1, axis: int = -1) -> Expr:
    """Each element less the one before it, taken `n` times."""
    x = as_expr(x)
    if n < 0:
        raise UsageError(f"diff: n is {n}; expected 0 or more")
    for _ in range(n):
        after, before = _core.slice(x, axis, 1, LAST, 1), _core.slice(x, axis, 0, -1, 1)
        x = after != before if kind_of(x.dtype) == "bool" else after - before
    return x


def pad(
    x: Operand,
    /,
    pad_width: Integers | Sequence[Integers],
    mode: Literal["constant", "edge", "reflect", "symmetric", "wrap"] = "constant",
    *,
    constant_values: Operand = 0,
) -> Expr:
    """Pads by one amount, by `(before, after)`, or by such a pair for each axis.

    Negative amounts crop. `constant_values` is one value.
    """
    x, widths = as_expr(x), _as_tuple(pad_width)
    pairs = [_as_tuple(pair) for pair in widths] if any(map(_has_items, widths)) else [widths]
    if len(pairs) not in (1, x.ndim) or any(len(pair) not in (1, 2) for pair in pairs):
        raise UsageError(
            f"pad: pad_width is {pad_width}; expected an amount, a pair, or {x.ndim} pairs"
        )
    pairs *= x.ndim if len(pairs) == 1 else 1
    fill = constant_values if is_number(constant_values) else convert(constant_values, x.dtype)
    return _core.pad(x, [pair[0] for pair in pairs], [pair[-1] for pair in pairs], mode, fill)
