from __future__ import annotations

import operator
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

from braze import _core


def _remainder(a: Any, b: Any) -> Any:
    return a - a // b * b


def _arithmetic(
    of_numbers: Callable[[Any, Any], Any], of_dims: Callable[[Any, Any], Any] | None = None
) -> tuple[Callable[[Dim, Any], Any], Callable[[Dim, Any], Any]]:
    """An operator and its reflection. Only `of_dims` keeps the formula."""

    def apply(a: Any, b: Any) -> Any:
        if of_dims and isinstance(a, Dim | Integral) and isinstance(b, Dim | Integral):
            return of_dims(a, b)
        if isinstance(a, Dim | Real) and isinstance(b, Dim | Real):
            return of_numbers(*(int(x) if isinstance(x, Dim) else x for x in (a, b)))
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
    __floordiv__, __rfloordiv__ = _arithmetic(operator.floordiv, _core.divide_dims)
    __mod__, __rmod__ = _arithmetic(operator.mod, _remainder)
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv)
    __pow__, __rpow__ = _arithmetic(operator.pow)
    __lt__, __gt__ = _arithmetic(operator.lt, _core.dim_is_less)
    __ge__, __le__ = _arithmetic(operator.ge, lambda a, b: not _core.dim_is_less(a, b))
    __eq__ = _arithmetic(operator.eq, _core.dims_are_equal)[0]

    def __neg__(self) -> Any:
        return 0 - self

    def __abs__(self) -> Any:
        return -self if self < 0 else self

    def __bool__(self) -> bool:
        return not _core.dims_are_equal(self, 0)

    def __hash__(self) -> int:
        return hash(int(self))
