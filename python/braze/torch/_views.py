"""ATen's views, copies and factories. Most need only the shape that PyTorch has inferred."""

import itertools
from typing import Any

import numpy as np

import braze
from braze import Expr
from braze.torch._lowering import Result, cast, is_float, lowers, require
from braze.typing import Operand, Size


def along(x: Expr, dim: int, key: Any) -> tuple[Any, ...]:
    """The index that applies `key` to one axis of `x`."""
    return *[slice(None)] * (dim % x.ndim), key


@lowers("alias clone detach lift_fresh_copy scalar_tensor _to_copy")
def _same(_: Result, x: Operand, *_options: object) -> Operand:
    """At most the type changes, and every result is cast."""
    return x


@lowers("view _unsafe_view squeeze squeeze.dim squeeze.dims unsqueeze")
def _reshape(result: Result, x: Expr, *_options: object) -> Expr:
    return braze.reshape(x, result.shape)


@lowers("as_strided")
def _restride(result: Result, x: Expr, _shape: object, _strides: object, offset: Any) -> Expr:
    """A pool that ends in a mean uses this to say that its channels are last."""

    def layout(tensor: Any) -> list[str]:
        lengths = map(str, tensor.shape)
        return [
            n if n == "1" else f"{n} by {s}" for n, s in zip(lengths, tensor.stride(), strict=True)
        ]

    source = result.node.args[0].meta["val"]
    require(offset is None and layout(source) == layout(result.example), "where no element moves")
    return x


@lowers("expand")
def _expand(result: Result, x: Expr, *_options: object) -> Expr:
    return braze.broadcast_to(x, result.shape)


@lowers("view.dtype")
def _bitcast(result: Result, x: Expr, _dtype: object) -> Expr:
    return braze.bitcast(x, result.dtype)


@lowers("permute")
def _permute(_: Result, x: Expr, order: list[int]) -> Expr:
    return braze.transpose(x, order)


@lowers("t transpose.int")
def _transpose(_: Result, x: Expr, a: int = 0, b: int = -1) -> Expr:
    return braze.swapaxes(x, a, b) if x.ndim > 1 else x


@lowers("flip")
def _flip(_: Result, x: Expr, dims: list[int]) -> Expr:
    return braze.flip(x, dims) if x.ndim > 0 else x


@lowers("slice.Tensor")
def _slice(_: Result, x: Expr, dim: int, *bounds: Any) -> Expr:
    return x[along(x, dim, slice(*bounds))]


@lowers("select.int")
def _select(_: Result, x: Expr, dim: int, index: Size) -> Expr:
    return x[along(x, dim, index)]


@lowers("split_with_sizes")
def _split(_: Result, x: Expr, lengths: list[Size], dim: int) -> list[Expr]:
    return braze.split(x, list(itertools.accumulate(lengths))[:-1], dim)


@lowers("unfold")
def _unfold(_: Result, x: Expr, dim: int, size: int, step: int) -> Expr:
    return braze.sliding_window(x, size, dim, step=step)


lowers("diagonal")(lambda _, x, *options: braze.diagonal(x, *options))


@lowers("cat")
def _concat(result: Result, parts: list[Expr], dim: int) -> Expr:
    # An empty vector may stand beside tensors of any rank.
    kept = [cast(x, result.dtype) for x in parts if x.ndim == result.example.ndim]
    return braze.concat(kept, dim)


@lowers("repeat")
def _repeat(_: Result, x: Expr, counts: list[Size]) -> Expr:
    return braze.tile(x, counts)


lowers("tril")(lambda _, x, diagonal: braze.tril(x, diagonal))
lowers("triu")(lambda _, x, diagonal: braze.triu(x, diagonal))


def _pairs(x: Expr, amounts: list[Size]) -> list[tuple[Size, Size]]:
    """PyTorch lists the two ends of the last axis first."""
    pairs = list(zip(amounts[::2], amounts[1::2], strict=True))
    return [(0, 0)] * (x.ndim - len(pairs)) + pairs[::-1]


@lowers("constant_pad_nd")
def _pad(_: Result, x: Expr, amounts: list[Size], value: Any) -> Expr:
    fill = value if is_float(x) else cast(value, x.dtype)
    return braze.pad(x, _pairs(x, amounts), constant_values=fill) if amounts else x


def _pad_by(name: str, mode: Any) -> None:
    @lowers(f"{name}_pad1d {name}_pad2d {name}_pad3d")
    def lowering(_: Result, x: Expr, amounts: list[Size]) -> Expr:
        # braze crops first, and PyTorch last.
        pairs = _pairs(x, amounts)
        padded = braze.pad(x, [(max(begin, 0), max(end, 0)) for begin, end in pairs], mode)
        return braze.pad(padded, [(min(begin, 0), min(end, 0)) for begin, end in pairs])


_pad_by("reflection", "reflect")
_pad_by("replication", "edge")


@lowers("copy full full_like fill.Scalar fill.Tensor")
def _full(result: Result, _like: object, value: Any, *_options: object) -> Expr:
    return braze.broadcast_to(cast(value, result.dtype), result.shape)


@lowers("empty.memory_format empty_permuted empty_strided")
def _empty(result: Result, *_options: object) -> Expr:
    return braze.zeros(result.shape, result.dtype)


@lowers("arange.start_step")
def _arange(
    result: Result, start: Operand, _stop: object, step: Operand, *_options: object
) -> Expr:
    has_floats = isinstance(start, float) or isinstance(step, float)
    require(result.example.is_floating_point() or not has_floats, "from whole bounds to integers")
    return braze.iota(result.shape, dtype=np.float64 if has_floats else np.int64) * step + start
