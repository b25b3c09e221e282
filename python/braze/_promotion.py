"""NumPy's type promotion, by asking NumPy. The C++ API never mixes types, so operands are cast.

Python's numbers are weak: they take the type of the array beside them, if that is of their kind.
So are a `Dim`, a number that is an argument, and what operators make of those alone.
"""

from collections.abc import Callable, Sequence
from enum import Enum
from typing import Any, Final, Literal, TypeAlias, TypeGuard

import numpy as np

from braze import _core
from braze._dim import Dim
from braze._expr import Expr
from braze.typing import DType, Number, Operand

bfloat16: Final = "bfloat16"

Value: TypeAlias = Expr | Dim | Number


def kind_of(dtype: DType) -> Literal["bool", "integer", "float"]:
    if isinstance(dtype, str) or dtype.kind == "f":
        return "float"
    return "bool" if dtype.kind == "b" else "integer"


def is_number(x: object) -> TypeGuard[Number]:
    return type(x) in (bool, int, float)


def has_traced(x: object) -> bool:
    """Whether `x` is an `Expr` or a `Dim`, or nested lists that hold one."""
    return isinstance(x, Expr | Dim) or (isinstance(x, list | tuple) and any(map(has_traced, x)))


def as_value(x: Operand) -> Value:
    if isinstance(x, Enum):
        return as_value(x.value)
    return x if isinstance(x, Expr | Dim) or is_number(x) else _core.to_expr(x)


def as_expr(x: Operand) -> Expr:
    """Unlike `_core.to_expr`, which makes a new handle, it keeps a weak value weak."""
    return x if isinstance(x, Expr) else _core.to_expr(x)


def is_weak(x: object) -> bool:
    return bool(x._numbers) if isinstance(x, Expr) else is_number(x) or isinstance(x, Dim)


def _stand_in(x: Value) -> Any:
    """What NumPy promotes as it would `x`. It lacks bfloat16, so float16 stands for that."""
    if isinstance(x, Expr):
        if x._numbers:
            return {"bool": np.dtype(bool), "integer": 0, "float": 0.0}[kind_of(x.dtype)]
        return np.dtype(np.float16) if isinstance(x.dtype, str) else x.dtype
    return np.dtype(bool) if isinstance(x, bool) else 0.0 if isinstance(x, float) else 0


def _restore_bfloat16(dtype: np.dtype[Any], values: Sequence[Value]) -> DType:
    if dtype != np.float16:
        return dtype
    names = {str(x.dtype) for x in values if isinstance(x, Expr)}
    if bfloat16 not in names:
        return dtype
    return np.dtype(np.float32) if "float16" in names else bfloat16


def common_type(values: Sequence[Value]) -> DType:
    return _restore_bfloat16(np.result_type(*map(_stand_in, values)), values)


def type_for(ufunc: np.ufunc, values: Sequence[Value]) -> DType:
    """The type in which NumPy would compute `ufunc`."""
    given = [x if isinstance(x, np.dtype) else type(x) for x in map(_stand_in, values)]
    return _restore_bfloat16(ufunc.resolve_dtypes((*given, None))[0], values)


def convert(x: Operand, dtype: DType) -> Expr:
    """A weak integer must fit an integer type, and anything else is cast."""
    if is_number(x):
        kind = kind_of(dtype)
        return _core.filled(
            (), x if kind == "float" else int(x) if kind == "integer" else bool(x), dtype
        )
    expr = as_expr(x)
    if expr.dtype == dtype:
        return _core.to_expr(expr)
    if expr._is_argument and kind_of(dtype) == kind_of(expr.dtype):
        # Beside a typed operand, the call checks that an integer fits, and half floats stay exact.
        return _core.multiply(expr, _core.filled((), 1, dtype))
    return _core.cast(expr, dtype)


def promote(operands: Sequence[Operand]) -> list[Expr]:
    values = [as_value(x) for x in operands]
    dtype = common_type(values)
    return [convert(x, dtype) for x in values]


def apply(operation: Callable[..., Expr], values: Sequence[Value], dtype: DType) -> Expr:
    """Calls an elementwise `operation` in `dtype`. At least one of its operands is an `Expr`."""
    keeps_numbers = not all(map(is_number, values))
    return operation(*(x if keeps_numbers and is_number(x) else convert(x, dtype) for x in values))
