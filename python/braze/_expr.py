"""The operators and methods of a traced array. Each forwards to the function of its name."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from types import ModuleType
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

import braze
from braze import _core
from braze._errors import UsageError
from braze.typing import DTypeLike, Integers, Operand, Size

#: The positions of the arguments whose values the function that is being traced has asked for.
asked_numbers: ContextVar[set[int]] = ContextVar("asked_numbers")

_Operator = Callable[["Expr", Operand], "Expr"]


def _is_as_in_python(name: str, operands: tuple[Any, ...]) -> bool:
    """Whether NumPy's operation on these numbers gives what Python's does, overflow aside."""
    if any(isinstance(x, bool) or getattr(x, "dtype", None) == np.bool for x in operands):
        return False
    if name == "pow":  # Python's negative power of an integer is a float.
        return isinstance(operands[1], float) or (type(operands[1]) is int and operands[1] >= 0)
    return "shift" not in name


def _operate(name: str, *operands: Any) -> Expr:
    """An operator. On Python's numbers alone it gives one, and follows Python's rules."""
    exprs = [x for x in operands if isinstance(x, Expr)]
    are_numbers = all(map(braze._promotion.is_weak, operands))
    repeats = any(isinstance(x, Sequence) for x in operands)  # As `[x] * n` does.
    if repeats or (are_numbers and not _is_as_in_python(name, operands)):
        for x in exprs:
            x._ask_if_number()
    result: Expr = getattr(braze, name)(*operands)
    if are_numbers:
        result = _core.to_expr(result)
        result._numbers = frozenset().union(*(x._numbers for x in exprs))
    return result


def _operators(name: str) -> tuple[_Operator, _Operator, _Operator]:
    """`a + b`, `b + a` and `a += b`. The last keeps the type of `a`, but makes a new value."""

    def in_place(a: Expr, b: Operand) -> Expr:
        result = _operate(name, a, b)
        if a._numbers:
            return result
        kind_of = braze._promotion.kind_of
        if kind_of(result.dtype) != kind_of(a.dtype):
            raise TypeError(f"{name}: cannot store {result.dtype} in {a.dtype} in place")
        if _core.dims(result) != _core.dims(a):
            raise UsageError(f"{name}: cannot store shape {result.shape} in {a.shape} in place")
        return result if result.dtype == a.dtype else result.astype(a.dtype)

    return lambda a, b: _operate(name, a, b), lambda a, b: _operate(name, b, a), in_place


def _unary(name: str) -> Callable[[Expr], Expr]:
    return lambda x: _operate(name, x)


def _method(name: str) -> Callable[..., Expr]:
    def method(*args: Any, **kwargs: Any) -> Expr:
        result: Expr = getattr(braze, name)(*args, **kwargs)
        return result

    method.__name__, method.__doc__ = name, f"As `braze.{name}`."
    return method


def _spread(given: tuple[Any, ...]) -> Any:
    """NumPy's methods take a shape either whole or as separate arguments."""
    return given[0] if len(given) == 1 else given


class Expr(_core.BaseExpr):
    """An array inside a function under `jit`: a type, a shape, and how to compute it.

    It is immutable, and otherwise behaves as a NumPy array does. `bool(x)` and `int(x)` make the
    call compute `x` and read it, so `if` and `while` may depend on data.
    """

    #: If it is made of Python numbers alone, the positions of those that are arguments.
    _numbers: frozenset[int] = frozenset()
    _is_argument = False

    __add__, __radd__, __iadd__ = _operators("add")
    __sub__, __rsub__, __isub__ = _operators("subtract")
    __mul__, __rmul__, __imul__ = _operators("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floor_divide")
    __mod__, __rmod__, __imod__ = _operators("remainder")
    __pow__, __rpow__, __ipow__ = _operators("pow")
    __matmul__, __rmatmul__, __imatmul__ = _operators("matmul")
    __and__, __rand__, __iand__ = _operators("bitwise_and")
    __or__, __ror__, __ior__ = _operators("bitwise_or")
    __xor__, __rxor__, __ixor__ = _operators("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _operators("bitwise_left_shift")
    __rshift__, __rrshift__, __irshift__ = _operators("bitwise_right_shift")
    __lt__, __gt__ = _operators("less")[:2]
    __le__, __ge__ = _operators("less_equal")[:2]
    __neg__, __pos__ = _unary("negative"), _unary("positive")
    __abs__, __invert__ = _unary("abs"), _unary("bitwise_invert")

    all, any = _method("all"), _method("any")
    argmax, argmin, argsort = _method("argmax"), _method("argmin"), _method("argsort")
    clip, round = _method("clip"), _method("round")
    cumprod, cumsum = _method("cumprod"), _method("cumsum")
    max, mean, min = _method("max"), _method("mean"), _method("min")
    prod, std, sum, var = _method("prod"), _method("std"), _method("sum"), _method("var")
    copy, flatten, ravel = _method("asarray"), _method("ravel"), _method("ravel")
    repeat, squeeze = _method("repeat"), _method("squeeze")
    diagonal, dot, trace = _method("diagonal"), _method("dot"), _method("trace")
    swapaxes, take = _method("swapaxes"), _method("take")

    def __eq__(self, other: Any) -> Expr:  # type: ignore[override]
        return _operate("equal", self, other) if _is_operand(other) else NotImplemented

    def __ne__(self, other: Any) -> Expr:  # type: ignore[override]
        return _operate("not_equal", self, other) if _is_operand(other) else NotImplemented

    def __divmod__(self, other: Operand) -> tuple[Expr, Expr]:
        return self // other, self % other

    def __rdivmod__(self, other: Operand) -> tuple[Expr, Expr]:
        return _operate("floor_divide", other, self), _operate("remainder", other, self)

    def nonzero(self) -> tuple[Expr, ...]:
        """As `braze.nonzero`."""
        return braze.nonzero(self)

    @property
    def size(self) -> Size:
        """The number of elements."""
        count: Size = math.prod(self.shape)
        return count

    @property
    def T(self) -> Expr:
        """With the axes reversed."""
        return braze.transpose(self)

    @property
    def mT(self) -> Expr:
        """With the last two axes exchanged."""
        return braze.matrix_transpose(self)

    @property
    def at(self) -> braze._indexing.At:
        """`x.at[key].set(values)` is a copy of `x` after `x[key] = values`."""
        return braze._indexing.At(self)

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> Expr:
        """As `braze.astype`."""
        return braze.astype(self, dtype, copy=copy)

    def reshape(self, *shape: Integers) -> Expr:
        """As `braze.reshape`."""
        return braze.reshape(self, _spread(shape))

    def transpose(self, *axes: Integers | None) -> Expr:
        """As `braze.transpose`."""
        return braze.transpose(self, _spread(axes) if axes else None)

    def __getitem__(self, key: Any) -> Expr:
        return braze._indexing.index(self, key)

    def __setitem__(self, key: Any, values: Operand) -> NoReturn:
        raise TypeError("a traced array cannot be assigned to; write x = x.at[key].set(values)")

    def __len__(self) -> int:
        if self.ndim == 0:
            raise TypeError("an array of rank 0 has no length")
        return int(self.shape[0])

    def __iter__(self) -> Iterator[Expr]:
        return (self[i] for i in range(len(self)))

    def __contains__(self, value: Operand) -> bool:
        return bool(braze.any(self == value))

    def __copy__(self) -> Expr:
        return self

    def __deepcopy__(self, memo: object) -> Expr:
        return self

    def _ask_if_number(self) -> None:
        """Ends this trace, so that the next has the value."""
        if self._numbers:
            asked_numbers.get(set()).update(self._numbers)
            raise TypeError("the value of this number is known only at run time")

    def __bool__(self) -> bool:
        self._ask_if_number()
        return bool(_core.measure(self.astype(bool), 0))

    def __index__(self) -> int:
        self._ask_if_number()
        if braze._promotion.kind_of(self.dtype) != "integer" or self.ndim != 0:
            raise TypeError(f"only an integer of rank 0 is an index, not {self!r}")
        return int(self)

    def __int__(self) -> int:
        self._ask_if_number()
        return int(_core.measure(self.astype(np.int64)))

    def __float__(self) -> float:
        self._ask_if_number()
        raise TypeError("a traced array has no value yet; use braze's functions on it")

    def __trunc__(self) -> int:
        return int(self)

    def __str__(self) -> str:
        self._ask_if_number()
        return repr(self)

    def __format__(self, specification: str) -> str:
        return format(str(self), specification)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> NoReturn:
            if not name.startswith("_") and (hasattr(int, name) or hasattr(float, name)):
                self._ask_if_number()
            raise AttributeError(f"a traced array has no attribute {name!r}")

    def __round__(self, digits: int | None = None) -> Expr:
        self._ask_if_number()
        return braze.round(self, digits or 0)

    def __hash__(self) -> int:
        self._ask_if_number()
        raise TypeError("a traced array is not hashable")

    def __array__(self, dtype: Any = None, copy: Any = None) -> NoReturn:
        self._ask_if_number()
        raise TypeError(
            "a traced array has no elements yet; use braze's functions on it, and index a NumPy "
            "array as braze.asarray(table)[x]"
        )

    def __array_namespace__(self, *, api_version: str | None = None) -> ModuleType:
        return braze

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        if method != "__call__":
            return NotImplemented
        return self.__array_function__(ufunc, (), args, kwargs)

    def __array_function__(
        self, function: Callable[..., Any], types: Any, args: Any, kwargs: dict[str, Any]
    ) -> Any:
        if all(map(braze._promotion.is_weak, args)):
            self._ask_if_number()
        if function is np.linalg.norm:
            return braze.norm(*args, **kwargs)
        # `numpy.resize` and the functions of `numpy.fft` differ from their namesakes here.
        is_ours = getattr(np, function.__name__, None) is function and function is not np.resize
        if not is_ours or "out" in kwargs:
            return NotImplemented
        ours = getattr(braze, function.__name__, None)
        return ours(*args, **kwargs) if ours else NotImplemented

    def __repr__(self) -> str:
        return f"Expr({self.dtype}, shape={self.shape})"


def _is_operand(x: object) -> bool:
    return not (x is None or x is Ellipsis or isinstance(x, str))
