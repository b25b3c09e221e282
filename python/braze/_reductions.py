"""Reductions, running sums and matrix products, with NumPy's result types."""

import builtins
from collections.abc import Callable, Sequence

import numpy as np

from braze import _core
from braze._elementwise import astype, sqrt
from braze._errors import UsageError
from braze._expr import Expr
from braze._indexing import diagonal
from braze._promotion import as_expr, kind_of, promote
from braze._views import broadcast_to, moveaxis, normalize_axes, pad, ravel
from braze.typing import DTypeLike, Integers, Operand


def _accumulated(x: Operand, dtype: DTypeLike | None) -> Expr:
    """Integers and bools add in 64 bits, unless a type is given."""
    x = as_expr(x)
    if dtype is None and kind_of(x.dtype) != "float":
        dtype = np.uint64 if np.dtype(x.dtype).kind == "u" else np.int64
    return x if dtype is None else astype(x, dtype)


def _averaged(x: Operand, dtype: DTypeLike | None) -> Expr:
    x = as_expr(x)
    if dtype is None and kind_of(x.dtype) != "float":
        dtype = np.float64
    return x if dtype is None else astype(x, dtype)


def sum(
    x: Operand,
    /,
    axis: Integers | None = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
    where: Operand | None = None,
) -> Expr:
    """Adds the elements for which `where` holds. Float error grows as in a pairwise sum."""
    x = _accumulated(x, dtype)
    if where is not None:
        x = _core.where(broadcast_to(where, _core.dims(x)), x, 0)
    return _core.sum(x, axis, keepdims=keepdims)


def prod(
    x: Operand,
    /,
    axis: Integers | None = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
) -> Expr:
    """Multiplies the elements."""
    return _core.product(_accumulated(x, dtype), axis, keepdims=keepdims)


def max(x: Operand, /, axis: Integers | None = None, *, keepdims: bool = False) -> Expr:
    """The greatest element. NaN gives NaN, and no elements give the type's lowest value."""
    return _core.reduce_max(x, axis, keepdims=keepdims)


def min(x: Operand, /, axis: Integers | None = None, *, keepdims: bool = False) -> Expr:
    """The least element. NaN gives NaN, and no elements give the type's highest value."""
    return _core.reduce_min(x, axis, keepdims=keepdims)


def any(x: Operand, /, axis: Integers | None = None, *, keepdims: bool = False) -> Expr:
    """Whether any element is not zero."""
    return max(astype(x, bool), axis, keepdims=keepdims)


def all(x: Operand, /, axis: Integers | None = None, *, keepdims: bool = False) -> Expr:
    """Whether no element is zero."""
    return min(astype(x, bool), axis, keepdims=keepdims)


def count_nonzero(x: Operand, /, axis: Integers | None = None, *, keepdims: bool = False) -> Expr:
    """How many elements are not zero."""
    return sum(astype(x, bool), axis, keepdims=keepdims)


def mean(
    x: Operand,
    /,
    axis: Integers | None = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
    where: Operand | None = None,
) -> Expr:
    """Averages the elements for which `where` holds. If it holds for none, the result is 0."""
    return _core.mean(_averaged(x, dtype), axis, keepdims, where)


def var(
    x: Operand,
    /,
    axis: Integers | None = None,
    dtype: DTypeLike | None = None,
    *,
    correction: float = 0,
    ddof: float = 0,
    keepdims: bool = False,
    where: Operand | None = None,
) -> Expr:
    """The squared distances from the mean, over `count - correction`. `ddof` is `correction`."""
    if correction and ddof:
        raise UsageError("var: correction and ddof are one option; give only one")
    return _core.variance(_averaged(x, dtype), axis, keepdims, where, correction or ddof)


def std(
    x: Operand,
    /,
    axis: Integers | None = None,
    dtype: DTypeLike | None = None,
    *,
    correction: float = 0,
    ddof: float = 0,
    keepdims: bool = False,
    where: Operand | None = None,
) -> Expr:
    """The square root of `var`."""
    return sqrt(
        var(x, axis, dtype, correction=correction, ddof=ddof, keepdims=keepdims, where=where)
    )


def argmax(
    x: Operand, /, axis: Integers | None = None, *, keepdims: bool = False, last: bool = False
) -> Expr:
    """The position of the first NaN, or else of the first greatest element, or of the `last`."""
    return _core.argmax(x, axis, keepdims, last)


def argmin(
    x: Operand, /, axis: Integers | None = None, *, keepdims: bool = False, last: bool = False
) -> Expr:
    """As `argmax`, for the least element."""
    return _core.argmin(x, axis, keepdims, last)


def _running(
    run: Callable[..., Expr], x: Expr, axis: int | None, initial: int | None, *options: bool
) -> Expr:
    if axis is None:
        x, axis = ravel(x), 0
    result = run(x, axis, *options)
    if initial is None:
        return result
    (axis,) = normalize_axes(axis, x.ndim)
    return pad(result, [(int(i == axis), 0) for i in range(x.ndim)], constant_values=initial)


def cumulative_sum(
    x: Operand,
    /,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    *,
    include_initial: bool = False,
    exclusive: bool = False,
    reverse: bool = False,
) -> Expr:
    """The running sum, which may leave out each element itself, or run from the end."""
    initial = 0 if include_initial else None
    return _running(_core.cumsum, _accumulated(x, dtype), axis, initial, exclusive, reverse)


def cumulative_prod(
    x: Operand,
    /,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    *,
    include_initial: bool = False,
    exclusive: bool = False,
    reverse: bool = False,
) -> Expr:
    """As `cumulative_sum`, for products."""
    initial = 1 if include_initial else None
    return _running(_core.cumprod, _accumulated(x, dtype), axis, initial, exclusive, reverse)


def _contract(contraction: Callable[..., Expr], operands: Sequence[Operand]) -> Expr:
    exprs = promote(operands)
    if kind_of(exprs[0].dtype) == "bool":
        return contraction(*(astype(x, np.int64) for x in exprs)) != 0
    return contraction(*exprs)


def _check_summed(name: str, x1: Expr, axis1: int, x2: Expr, axis2: int) -> None:
    """`einsum` would broadcast a summed axis of length 1, where NumPy's other products raise."""
    if _core.dims(x1)[axis1] != _core.dims(x2)[axis2]:
        raise UsageError(
            f"{name}: axis {axis1} of shape {x1.shape} and axis {axis2} of shape {x2.shape} are "
            "summed together; expected equal lengths"
        )


def matmul(x1: Operand, x2: Operand, /) -> Expr:
    """`x1 @ x2`. The last two axes are matrices, and the others broadcast."""
    return _contract(_core.matmul, [x1, x2])


def einsum(subscripts: str, /, *operands: Operand, optimize: object = False) -> Expr:
    """As in `einsum("bhqd,bhkd->bhqk", q, k)`. Whatever `optimize` is, they join left to right."""
    return _contract(lambda *exprs: _core.einsum(subscripts, exprs), operands)


def tensordot(x1: Operand, x2: Operand, /, axes: int | Sequence[Integers] = 2) -> Expr:
    """Sums products over the last `axes` of `x1` and the first of `x2`, or over listed axes."""
    x1, x2 = as_expr(x1), as_expr(x2)
    if not isinstance(axes, Sequence):
        axes = range(-axes, 0), range(axes)
    left, right = normalize_axes(axes[0], x1.ndim), normalize_axes(axes[1], x2.ndim)
    first = [chr(ord("a") + i) for i in range(x1.ndim)]
    second = [chr(ord("A") + i) for i in range(x2.ndim)]
    for i, j in zip(left, right, strict=True):
        _check_summed("tensordot", x1, i, x2, j)
        second[j] = first[i]
    kept = [name for name in first + second if (name in first) != (name in second)]
    return einsum(f"{''.join(first)},{''.join(second)}->{''.join(kept)}", x1, x2)


def dot(x1: Operand, x2: Operand, /) -> Expr:
    """As NumPy's: the last axis of `x1` meets the only axis of `x2`, or the one before its last."""
    x1, x2 = as_expr(x1), as_expr(x2)
    if x1.ndim == 0 or x2.ndim == 0:
        return x1 * x2
    return tensordot(x1, x2, (-1, builtins.max(x2.ndim - 2, 0)))


def outer(x1: Operand, x2: Operand, /) -> Expr:
    """The product of each element of `x1` with each of `x2`, as a matrix."""
    return ravel(x1)[:, None] * ravel(x2)


def vecdot(x1: Operand, x2: Operand, /, *, axis: int = -1) -> Expr:
    """The dot products of the vectors along `axis`. The other axes broadcast."""
    x1, x2 = moveaxis(x1, axis, -1), moveaxis(x2, axis, -1)
    _check_summed("vecdot", x1, -1, x2, -1)
    return einsum("...i,...i->...", x1, x2)


def trace(x: Operand, /, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Expr:
    """The sum of `diagonal`."""
    return sum(diagonal(x, offset, axis1, axis2), -1)


def norm(
    x: Operand, /, ord: float | None = None, axis: Integers | None = None, keepdims: bool = False
) -> Expr:
    """As `numpy.linalg.norm` for vectors. Over several axes it is only the Euclidean norm."""
    x = _averaged(x, None)
    if ord is not None and (x.ndim if axis is None else len(normalize_axes(axis, x.ndim))) != 1:
        raise UsageError(f"norm: ord is {ord}, which braze takes only over one axis")
    return vector_norm(x, 2 if ord is None else ord, axis, keepdims)


def vector_norm(x: Expr, ord: float, axis: Integers | None, keepdims: bool) -> Expr:
    """Of floats, with all of `axis` as one vector."""
    if ord in (1, 2):
        return (_core.l1_norm if ord == 1 else _core.l2_norm)(x, axis, keepdims=keepdims)
    if ord in (np.inf, -np.inf):
        return (max if ord > 0 else min)(abs(x), axis, keepdims=keepdims)
    if ord == 0:
        return sum(x != 0, axis, x.dtype, keepdims=keepdims)
    return sum(abs(x) ** ord, axis, keepdims=keepdims) ** (1 / ord)
