from __future__ import annotations

import operator
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np

from braze import _core


def _quotient(a: Any, b: Any) -> Any:
    return _core.divide_dims(a, b) if b > 0 else int(a) // int(b)


def _remainder(a: Any, b: Any) -> Any:
    return a - a // b * b


def _as_number(x: Any) -> Any:
    return int(x) if isinstance(x, Dim) else x


def _arithmetic(
    of_numbers: Callable[[Any, Any], Any], of_dims: Callable[[Any, Any], Any] | None = None
) -> tuple[Callable[[Dim, Any], Any], Callable[[Dim, Any], Any]]:
    """An operator and its reflection. Only `of_dims` keeps the formula."""

    def apply(a: Any, b: Any) -> Any:
        if of_dims and isinstance(a, Dim | Integral) and isinstance(b, Dim | Integral):
            return of_dims(a, b)
        if isinstance(a, Dim | Real) and isinstance(b, Dim | Real):
            return of_numbers(_as_number(a), _as_number(b))
        return NotImplemented

    return apply, lambda a, b: apply(b, a)


class Dim(_core.BaseDim):
    """A length that changes from call to call: a formula over dynamic axes and measured values.

    `+ - * // %` with integers give formulas, and a comparison holds the graph to its answer. Any
    other use as a number, such as `int(n)` or `n ** 0.5`, traces the function for each value.
    """

    __add__, __radd__ = _arithmetic(operator.add, _core.add_dims)
    __sub__, __rsub__ = _arithmetic(operator.sub, _core.subtract_dims)
    __mul__, __rmul__ = _arithmetic(operator.mul, _core.multiply_dims)
    __floordiv__, __rfloordiv__ = _arithmetic(operator.floordiv, _quotient)
    __mod__, __rmod__ = _arithmetic(operator.mod, _remainder)
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv)
    __pow__, __rpow__ = _arithmetic(operator.pow)
    __divmod__, __rdivmod__ = _arithmetic(divmod, lambda a, b: (a // b, a % b))
    __and__, __rand__ = _arithmetic(operator.and_)
    __or__, __ror__ = _arithmetic(operator.or_)
    __xor__, __rxor__ = _arithmetic(operator.xor)
    __lshift__, __rlshift__ = _arithmetic(operator.lshift)
    __rshift__, __rrshift__ = _arithmetic(operator.rshift)
    __lt__, __gt__ = _arithmetic(operator.lt, _core.dim_is_less)
    __ge__, __le__ = _arithmetic(operator.ge, lambda a, b: not _core.dim_is_less(a, b))
    __eq__ = _arithmetic(operator.eq, _core.dims_are_equal)[0]

    def __neg__(self) -> Any:
        return 0 - self

    def __pos__(self) -> Dim:
        return self

    def __abs__(self) -> Any:
        return -self if self < 0 else self

    def __invert__(self) -> Any:
        return -1 - self

    def __trunc__(self) -> Dim:
        return self

    def __round__(self, digits: int | None = None) -> Any:
        return self if digits is None else round(int(self), digits)

    def __bool__(self) -> bool:
        return not _core.dims_are_equal(self, 0)

    def __hash__(self) -> int:
        return hash(int(self))

    def __str__(self) -> str:
        return str(int(self))

    def __format__(self, specification: str) -> str:
        return format(int(self), specification)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.array(int(self), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        if any(isinstance(x, _core.BaseExpr) for x in args):
            return NotImplemented
        return getattr(ufunc, method)(*map(_as_number, args), **kwargs)
