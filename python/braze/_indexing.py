"""`x[key]` and `x.at[key]`, by NumPy's rules."""

import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from braze import _core
from braze._dim import Dim
from braze._elementwise import astype, where
from braze._errors import UsageError
from braze._expr import Expr
from braze._promotion import as_expr, convert, has_traced, kind_of
from braze._views import (
    FIRST,
    LAST,
    broadcast_arrays,
    broadcast_to,
    expand_dims,
    moveaxis,
    ravel,
    reshape,
    stack,
)
from braze.typing import Operand


def nonzero(x: Operand, /) -> tuple[Expr, ...]:
    """The coordinates of the elements that are not zero: a vector for each axis."""
    return tuple(_core.nonzero(x))


def compress(condition: Operand, x: Operand, /, axis: int | None = None) -> Expr:
    """The parts of `x` along `axis`, or its elements, for which the vector `condition` holds."""
    return _core.compress(ravel(x) if axis is None else x, astype(condition, bool), axis or 0)


def take(x: Operand, indices: Operand, /, axis: int | None = None) -> Expr:
    """The parts of `x` at `indices` along `axis`, or of the flattened array. See `gather`."""
    return _core.gather(ravel(x) if axis is None else x, indices, axis or 0)


def diagonal(x: Operand, /, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Expr:
    """The elements at `[i, i + offset]` of two axes, along a new last axis."""
    x = moveaxis(x, (axis1, axis2), (-2, -1))[..., max(-offset, 0) :, max(offset, 0) :]
    shape = *x.shape[:-2], min(x.shape[-2:])
    return _core.reindex(x, shape, lambda *at: (*at, at[-1]))


def diag(x: Operand, /, k: int = 0) -> Expr:
    """Diagonal `k` of a matrix, or the matrix that has a vector there and zeros elsewhere."""
    x = as_expr(x)
    if x.ndim not in (1, 2):
        raise UsageError(f"diag: the shape is {x.shape}; expected a vector or a matrix")
    if x.ndim == 2:
        return diagonal(x, k)
    side = x.shape[0] + abs(k)
    rows = _core.reindex(x, (side, side), lambda row, column: column if k < 0 else row)
    return _core.tril(_core.triu(rows, k), k)


def sort(x: Operand, /, axis: int | None = -1, **options: Any) -> Expr:
    """Sorts along `axis`, or the flattened array, perhaps `descending=True`. NaN is the largest.

    It is always stable, so `stable` and `kind` make no difference.
    """
    return _order(_core.sort, x, axis, **options)


def argsort(x: Operand, /, axis: int | None = -1, **options: Any) -> Expr:
    """The positions that `sort` takes its elements from."""
    return _order(_core.argsort, x, axis, **options)


def _order(
    arrange: Callable[..., Expr],
    x: Operand,
    axis: int | None,
    descending: bool = False,
    stable: bool = True,
    kind: str | None = None,
) -> Expr:
    return arrange(ravel(x) if axis is None else x, axis or 0, descending)


def _as_item(given: Any) -> Any:
    """`None`, `...`, a slice, an `int`, a `Dim` or an `Expr`. A known mask stays NumPy's."""
    if given is None or given is Ellipsis or isinstance(given, slice | Dim):
        return given
    if isinstance(given, int | np.integer) and not isinstance(given, bool):
        return operator.index(given)
    if isinstance(given, list | tuple | range) and not has_traced(given):
        given = np.asarray(given)
        given = given if given.size else given.astype(np.int64)
    item = given if isinstance(given, np.ndarray) and given.dtype == bool else as_expr(given)
    if kind_of(item.dtype) == "float" or (kind_of(item.dtype) == "bool" and item.ndim == 0):
        raise IndexError(f"{given!r} is no index; expected integers, a slice or an array of bools")
    return item


def _as_items(key: Any) -> list[Any]:
    return [_as_item(item) for item in (key if isinstance(key, tuple) else (key,))]


def _is_mask(item: Any) -> bool:
    return isinstance(item, Expr | np.ndarray) and kind_of(item.dtype) == "bool"


def _is_advanced(item: Any) -> bool:
    return not (item is None or item is Ellipsis or isinstance(item, slice))


def _spread(items: list[Any], x: Expr) -> list[Any]:
    """One item for each axis of `x`, with `None`s between. A mask becomes its coordinates."""
    used = sum(i.ndim if _is_mask(i) else i is not None and i is not Ellipsis for i in items)
    if used > x.ndim:
        raise IndexError(f"too many indices: {used} for an array of rank {x.ndim}")
    ellipses = sum(item is Ellipsis for item in items)
    if ellipses > 1:
        raise IndexError("an index can have only one ellipsis")
    spread: list[Any] = []
    for item in items if ellipses else [*items, ...]:
        if item is Ellipsis:
            spread += [slice(None)] * (x.ndim - used)
        elif _is_mask(item):
            axis = sum(other is not None for other in spread)
            if (shape := x.shape[axis : axis + item.ndim]) != item.shape:
                raise IndexError(f"a mask of shape {item.shape} indexes axes of shape {shape}")
            spread += nonzero(item) if isinstance(item, Expr) else map(as_expr, np.nonzero(item))
        else:
            spread.append(item)
    return spread


def _is_whole(item: Any) -> bool:
    return isinstance(item, slice) and item.start is item.stop is item.step is None


def _slice(x: Expr, axis: int, item: slice) -> Expr:
    step = 1 if item.step is None else operator.index(item.step)
    start, stop = (0, LAST) if step > 0 else (LAST, FIRST)
    start, stop = (
        start if item.start is None else item.start,
        stop if item.stop is None else item.stop,
    )
    return _core.slice(x, axis, start, stop, step)


def _position(x: Expr, axis: int, item: int | Dim) -> Any:
    length = _core.dims(x)[axis]
    if not -length <= item < length:
        raise IndexError(f"index {int(item)} is out of range for a length of {int(length)}")
    return item + length if item < 0 else item


def _as_rows(arrays: Iterable[Expr]) -> Expr:
    return stack([astype(indices, np.int64) for indices in broadcast_arrays(*arrays)], -1)


def _as_outer_product(arrays: list[Expr], rank: int) -> list[Expr] | None:
    """If each varies along axes of its own, as `rows[:, None]` and `columns` do, each with only
    those. Gathering by one after the other reads whole rows where it can."""
    factors: list[Expr] = []
    done = 0
    for indices in arrays:
        shape = (1,) * (rank - indices.ndim) + _core.dims(indices)
        long = [axis for axis, length in enumerate(shape) if isinstance(length, Dim) or length != 1]
        if long and long[0] < done:
            return None
        end = rank if len(factors) == len(arrays) - 1 else long[-1] + 1 if long else done
        factors.append(reshape(indices, shape[done:end]))
        done = end
    return factors


def index(x: Expr, key: Any) -> Expr:
    items = _as_items(key)
    runs = sum(is_advanced for is_advanced, _ in itertools.groupby(items, _is_advanced))
    arrays: dict[int, Expr] = {}
    axis = 0
    for item in _spread(items, x):
        if isinstance(item, int | Dim):
            at = _position(x, axis, item)
            x = _core.squeeze(_core.slice(x, axis, at, at + 1, 1), axis)
            continue
        if item is None:
            x = expand_dims(x, axis)
        elif isinstance(item, Expr):
            arrays[axis] = item
        elif not _is_whole(item):
            x = _slice(x, axis, item)
        axis += 1
    if not arrays:
        return x

    # The indices' axes replace those that they index, or go first if those are not neighbours.
    first, rank = min(arrays), max(indices.ndim for indices in arrays.values())
    if factors := _as_outer_product(list(arrays.values()), rank):
        x = moveaxis(x, list(arrays), range(first, first + len(arrays)))
        for i, indices in reversed(list(enumerate(factors))):
            x = _core.gather(x, indices, first + i)
        at = first
    else:
        x = moveaxis(x, list(arrays), range(len(arrays)))
        x, at = _core.gather_nd(x, _as_rows(arrays.values())), 0
    place = first if runs == 1 else 0
    return moveaxis(x, range(at, at + rank), range(place, place + rank))


@dataclass(frozen=True)
class At:
    """`x.at`, or `x.at[key]`. Each method gives a changed copy of `x`, in its type."""

    x: Expr
    key: Any = ...

    def __getitem__(self, key: Any) -> "At":
        return At(self.x, key)

    def set(self, values: Operand) -> Expr:
        """Replaces the elements. Of repeated indices, the last wins."""
        items, parts = self._items, self._parts
        if len(parts) == 1 and (start := self._start_of(*parts[0])) is not None:
            ((axis, item),) = parts
            block = self._values_for(values)
            block = block if isinstance(item, slice) else expand_dims(block, axis)
            return _core.update_slice(self.x, start, block, axis)
        if len(items) == 1 and _is_mask(mask := items[0]) and mask.shape == self.x.shape:
            fill = convert(values, self.x.dtype)
            if fill.ndim == 0:
                return where(mask, fill, self.x)
        return self._scatter(values, "replace")

    def add(self, values: Operand) -> Expr:
        """Adds to the elements, once for each time that they are indexed."""
        return self._scatter(values, "add")

    def multiply(self, values: Operand) -> Expr:
        """As `add`, for products."""
        return self._scatter(values, "multiply")

    def max(self, values: Operand) -> Expr:
        """As `add`, for maxima."""
        return self._scatter(values, "max")

    def min(self, values: Operand) -> Expr:
        """As `add`, for minima."""
        return self._scatter(values, "min")

    @functools.cached_property
    def _items(self) -> tuple[Any, ...]:
        """The key, with its arrays as constants. Making one copies and hashes it."""
        return tuple(_as_items(self.key))

    @functools.cached_property
    def _parts(self) -> list[tuple[int, Any]]:
        """The axes that are not taken whole, with their items. Empty for a mask or a new axis."""
        items = list(self._items)
        if any(item is None or _is_mask(item) for item in items):
            return []
        return [part for part in enumerate(_spread(items, self.x)) if not _is_whole(part[1])]

    def _start_of(self, axis: int, item: Any) -> Any:
        """Where `item` starts, if it is a run of neighbours. Such a run can be written in place."""
        if isinstance(item, int | Dim):
            return _position(self.x, axis, item)
        if isinstance(item, Expr):
            return item if item.ndim == 0 else None
        if item.step is not None:
            return None
        return (
            _core.dims(self.x)[axis]
            - _core.dims(_slice(self.x, axis, slice(item.start, None)))[axis]
        )

    def _values_for(self, values: Operand) -> Expr:
        given, shape = convert(values, self.x.dtype), _core.dims(self.x[self._items])
        return broadcast_to(_core.squeeze(given, range(given.ndim - len(shape))), shape)

    def _scatter(
        self, values: Operand, combine: Literal["replace", "add", "multiply", "max", "min"]
    ) -> Expr:
        x, shape, block = self.x, _core.dims(self.x), self._values_for(values)
        arrays = dict(self._parts)
        if arrays and all(isinstance(item, Expr) for item in arrays.values()):
            if list(arrays) == list(range(len(arrays))):
                return _core.scatter_nd(x, _as_rows(arrays.values()), block, combine=combine)
            if len(arrays) == 1:
                ((axis, indices),) = arrays.items()
                block = reshape(block, (*shape[:axis], indices.size, *shape[axis + 1 :]))
                line = expand_dims(ravel(indices), range(1, x.ndim - axis))
                places = broadcast_to(line, _core.dims(block))
                return _core.scatter_elements(x, places, block, axis, combine=combine)
        places = ravel(reshape(_core.iota(math.prod(shape)), shape)[self._items])
        return reshape(
            _core.scatter_elements(ravel(x), places, ravel(block), combine=combine), shape
        )
