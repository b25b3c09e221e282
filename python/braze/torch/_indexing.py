"""ATen's gathers and scatters."""

from typing import Any

import numpy as np

import braze
from braze import Expr
from braze.torch._lowering import Result, cast, lowers, require
from braze.torch._views import along
from braze.typing import Size


def _from_the_start(indices: Expr) -> Expr:
    """Makes a negative index an error, where braze would count it from the end."""
    return braze.where(indices < 0, np.iinfo(np.dtype(indices.dtype)).max, indices)


def _as_vectors(*tensors: Expr) -> list[Expr]:
    """PyTorch lets a tensor of rank 0 have an axis to index."""
    return [x.reshape(1) if x.ndim == 0 else x for x in tensors]


def _cropped(x: Expr, like: Expr, whole: int | None = None) -> Expr:
    """The beginning of `x`, as long as `like` along each axis but `whole`."""
    return x[tuple(slice(None if i == whole else n) for i, n in enumerate(like.shape))]


@lowers("embedding")
def _embedding(_: Result, table: Expr, indices: Expr, *_options: object) -> Expr:
    return braze.gather(table, _from_the_start(indices))


@lowers("index_select")
def _index_select(result: Result, x: Expr, dim: int, indices: Expr) -> Expr:
    x, indices = _as_vectors(x, indices)
    return braze.gather(x, _from_the_start(indices), dim).reshape(result.shape)


@lowers("gather")
def _gather(result: Result, x: Expr, dim: int, indices: Expr, _sparse: bool) -> Expr:
    x, indices = _as_vectors(x, indices)
    source = _cropped(x, indices, dim % x.ndim)
    return braze.take_along_axis(source, _from_the_start(indices), dim).reshape(result.shape)


def _key(indices: list[Expr | None]) -> tuple[Any, ...]:
    require(all(i is None or i.dtype in (np.int32, np.int64) for i in indices), "without masks")
    return tuple(slice(None) if i is None else i for i in indices)


@lowers("index.Tensor _unsafe_index.Tensor")
def _index(_: Result, x: Expr, indices: list[Expr | None]) -> Expr:
    return x[_key(indices)]


@lowers("index_put _unsafe_index_put")
def _index_put(_: Result, x: Expr, indices: list[Any], values: Expr, accumulates: bool) -> Expr:
    values = cast(values, x.dtype)
    if len(indices) == 1 and indices[0].dtype == np.bool and values.size == 1:
        mask = braze.expand_dims(indices[0], range(indices[0].ndim, x.ndim))
        return braze.where(mask, x + values.reshape(()) if accumulates else values.reshape(()), x)
    target = x.at[_key(indices)]
    return target.add(values) if accumulates else target.set(values)


def _scatter(x: Expr, dim: int, indices: Expr, source: Any, combine: Any) -> Expr:
    target, indices = _as_vectors(x, indices)
    values = _cropped(_as_vectors(source)[0], indices) if isinstance(source, Expr) else source
    changed = braze.scatter_elements(
        target, _from_the_start(indices), cast(values, x.dtype), dim, combine=combine
    )
    return changed.reshape(x.shape)


@lowers("scatter.src scatter.value")
def _scatter_values(_: Result, x: Expr, dim: int, indices: Expr, source: Any) -> Expr:
    return _scatter(x, dim, indices, source, "replace")


@lowers("scatter_add")
def _scatter_add(_: Result, x: Expr, dim: int, indices: Expr, source: Expr) -> Expr:
    return _scatter(x, dim, indices, source, "add")


@lowers("scatter_reduce.two")
def _scatter_reduce(
    _: Result, x: Expr, dim: int, indices: Expr, source: Expr, reduce: str, include_self: bool
) -> Expr:
    require(include_self, "with include_self")
    names = {"sum": "add", "prod": "multiply", "amax": "max", "amin": "min", "mean": "mean"}
    return _scatter(x, dim, indices, source, names[reduce])


@lowers("slice_scatter")
def _slice_scatter(_: Result, x: Expr, values: Expr, dim: int, *bounds: Any) -> Expr:
    start, stop, step = bounds
    return x.at[along(x, dim, slice(start, stop, None if step == 1 else step))].set(values)


@lowers("select_scatter")
def _select_scatter(_: Result, x: Expr, values: Expr, dim: int, index: Size) -> Expr:
    return x.at[along(x, dim, index)].set(values)
