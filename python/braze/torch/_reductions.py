"""ATen's reductions, running sums and orderings."""

from collections.abc import Callable
from typing import Any

import numpy as np

import braze
from braze import Expr
from braze._reductions import vector_norm
from braze.torch._lowering import Result, cast, lowers, require
from braze.typing import Size

Dims = int | list[int] | None


def _axes(x: Expr, dims: Dims) -> Dims:
    """An empty list means all, and a tensor of rank 0 may be reduced over an axis that it lacks."""
    return None if x.ndim == 0 or dims == [] else dims


def _over_dims(names: str, reduce: Callable[..., Expr], of_bools: Callable[..., Expr]) -> None:
    @lowers(names)
    def lowering(result: Result, x: Expr, dims: Any = None, keep: bool = False, *_: object) -> Expr:
        # The overloads without `dims` have a type in its place.
        axes = _axes(x, dims if isinstance(dims, int | list) else None)
        x = cast(x, result.dtype)
        return (of_bools if x.dtype == np.bool else reduce)(x, axes, keepdims=keep)


_over_dims("sum sum.dim_IntList", braze.sum, braze.any)
_over_dims("prod prod.dim_int", braze.prod, braze.all)
_over_dims("mean mean.dim", braze.mean, braze.mean)
_over_dims("amax max", braze.max, braze.max)
_over_dims("amin min", braze.min, braze.min)
_over_dims("logsumexp", braze.logsumexp, braze.logsumexp)


def _of_truths(name: str, reduce: Callable[..., Expr]) -> None:
    @lowers(f"{name} {name}.dim {name}.dims")
    def lowering(_: Result, x: Expr, dims: Dims = None, keep: bool = False) -> Expr:
        return reduce(x, dims if x.ndim > 0 else None, keepdims=keep)


_of_truths("any", braze.any)
_of_truths("all", braze.all)


def _extreme(name: str, reduce: Callable[..., Expr], find: Callable[..., Expr]) -> None:
    @lowers(f"arg{name}")
    def position(_: Result, x: Expr, dim: int | None, keep: bool) -> Expr:
        return find(x, _axes(x, dim), keepdims=keep)

    @lowers(f"{name}.dim")
    def both(result: Result, x: Expr, dim: int, keep: bool) -> list[Expr]:
        return [reduce(x, _axes(x, dim), keepdims=keep), position(result, x, dim, keep)]


_extreme("max", braze.max, braze.argmax)
_extreme("min", braze.min, braze.argmin)


@lowers("var.correction")
def _variance(_: Result, x: Expr, dims: Dims, correction: float | None, keep: bool) -> Expr:
    ddof = 1 if correction is None else correction
    return braze.var(x, _axes(x, dims), ddof=ddof, keepdims=keep)


@lowers("var_mean.correction")
def _variance_and_mean(result: Result, x: Expr, dims: Dims, ddof: Any, keep: bool) -> list[Expr]:
    return [_variance(result, x, dims, ddof, keep), braze.mean(x, _axes(x, dims), keepdims=keep)]


@lowers("linalg_vector_norm")
def _norm(result: Result, x: Expr, order: float, dims: Dims, keep: bool, _dtype: object) -> Expr:
    return vector_norm(cast(x, result.dtype), order, _axes(x, dims), keep)


def _running(name: str, run: Callable[..., Expr]) -> None:
    @lowers(name)
    def lowering(result: Result, x: Expr, dim: int, _dtype: object) -> Expr:
        return run(cast(x, result.dtype), dim) if x.ndim > 0 else x


_running("cumsum", braze.cumsum)
_running("cumprod", braze.cumprod)


@lowers("sort")
def _sort(_: Result, x: Expr, dim: int, descending: bool) -> list[Expr]:
    require(x.ndim > 0, "along an axis")
    positions = braze.argsort(x, dim, descending=descending)
    return [braze.take_along_axis(x, positions, dim, out_of_range="clamp"), positions]


@lowers("sort.stable")
def _sort_stably(result: Result, x: Expr, _stable: bool, dim: int, descending: bool) -> Any:
    return _sort(result, x, dim, descending)


@lowers("topk")
def _top_k(_: Result, x: Expr, k: Size, dim: int, largest: bool, _sorted: bool) -> Any:
    return braze.top_k(x, k, dim, descending=largest)
