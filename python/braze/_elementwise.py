"""Operations on each element, with NumPy's broadcasting and type promotion."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from braze import _core
from braze._expr import Expr
from braze._promotion import (
    Value,
    apply,
    as_expr,
    as_value,
    common_type,
    convert,
    is_weak,
    kind_of,
    type_for,
)
from braze.typing import DType, DTypeLike, Operand

_Operation = Callable[..., Expr]
_BOOL = np.dtype(bool)


class Unary(Protocol):
    def __call__(self, x: Operand, /) -> Expr: ...


class Binary(Protocol):
    def __call__(self, x1: Operand, x2: Operand, /) -> Expr: ...


def _named(function: Any, name: str, doc: str) -> Any:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    return function


def _unary(like: np.ufunc, operation: _Operation, doc: str, name: str = "") -> Unary:
    """`operation`, in the type that NumPy would give the operand of `like`."""

    def function(x: Operand, /) -> Expr:
        values = [as_value(x)]
        return apply(operation, values, type_for(like, values))

    named: Unary = _named(function, name or like.__name__, doc)
    return named


def _binary(
    like: np.ufunc, operation: _Operation, doc: str, of_bools: _Operation | None = None
) -> Binary:
    def function(x1: Operand, x2: Operand, /) -> Expr:
        values = [as_value(x1), as_value(x2)]
        dtype = type_for(like, values)
        return apply(of_bools if of_bools and dtype == _BOOL else operation, values, dtype)

    named: Binary = _named(function, like.__name__, doc)
    return named


def _of_floats(operation: _Operation) -> _Operation:
    """Leaves integers and bools as they are."""
    return lambda x: operation(x) if kind_of(x.dtype) == "float" else x


def _of_exprs(operation: _Operation) -> _Operation:
    """Turns a number into an `Expr` of the other operand's type."""

    def with_exprs(a: Value, b: Value) -> Expr:
        dtype = next(x.dtype for x in (a, b) if isinstance(x, Expr))
        return operation(convert(a, dtype), convert(b, dtype))

    return with_exprs


def _floor_divide(a: Expr, b: Expr) -> Expr:
    left = _core.rem(a, b)
    is_over = astype((left != 0) & ((left < 0) != (b < 0)), a.dtype)
    if kind_of(a.dtype) == "integer":
        return _core.divide(a, b) - is_over
    # The rounded quotient may be a whole number that the exact one is not, as for `1 // 0.1`.
    return where(b == 0, a / b, copysign(_core.round((a - left) / b) - is_over, a / b))


def _sign_bit(x: Expr) -> Expr:
    return _core.bitcast(x, f"i{2 if isinstance(x.dtype, str) else x.dtype.itemsize}") < 0


def _log_add_exp(a: Expr, b: Expr) -> Expr:
    # The difference of two equal infinities is NaN.
    return maximum(a, b) + log1p(exp(-abs(where(a == b, 0, a - b))))


add = _binary(np.add, _core.add, "`x1 + x2`. Integers wrap.", _core.bitwise_or)
subtract = _binary(np.subtract, _core.subtract, "`x1 - x2`.")
multiply = _binary(np.multiply, _core.multiply, "`x1 * x2`.", _core.bitwise_and)
divide = _binary(np.divide, _core.divide, "`x1 / x2`, which is a float.")
floor_divide = _binary(
    np.floor_divide, _of_exprs(_floor_divide), "`x1 // x2`. An integer by 0 is 0."
)
remainder = _binary(np.remainder, _core.mod, "`x1 % x2`, with the sign of `x2`.")
fmod = _binary(np.fmod, _core.rem, "The remainder with the sign of `x1`.")
pow = _binary(np.power, _core.pow, "`x1 ** x2`. An integer's negative power truncates.")
maximum = _binary(np.maximum, _core.maximum, "The greater of each pair. NaN gives NaN.")
minimum = _binary(np.minimum, _core.minimum, "The lesser of each pair. NaN gives NaN.")
atan2 = _binary(np.arctan2, _core.atan2, "The angle of the point `(x2, x1)`.")
hypot = _binary(np.hypot, _core.hypot, "`sqrt(x1 ** 2 + x2 ** 2)`, without overflow.")
logaddexp = _binary(np.logaddexp, _of_exprs(_log_add_exp), "`log(exp(x1) + exp(x2))`.")
copysign = _binary(
    np.copysign,
    _of_exprs(lambda a, b: where(_sign_bit(b), -abs(a), abs(a))),
    "The magnitude of `x1` with the sign of `x2`.",
)
bitwise_and = _binary(np.bitwise_and, _core.bitwise_and, "`x1 & x2`.")
bitwise_or = _binary(np.bitwise_or, _core.bitwise_or, "`x1 | x2`.")
bitwise_xor = _binary(np.bitwise_xor, _core.bitwise_xor, "`x1 ^ x2`.")
bitwise_left_shift = _binary(np.left_shift, _core.shift_left, "`x1 << x2`.")
bitwise_right_shift = _binary(np.right_shift, _core.shift_right, "`x1 >> x2`.")

negative = _unary(np.negative, _core.negate, "`-x`.")
positive = _unary(np.positive, lambda x: x, "`+x`.")
abs: Unary = _unary(
    np.absolute, lambda x: x if x.dtype == _BOOL else _core.abs(x), "The magnitude."
)
sign = _unary(np.sign, _core.sign, "-1, 0 or 1. NaN stays NaN.")
signbit = _unary(np.signbit, _sign_bit, "Whether the sign is negative, as that of -0.0 is.")
square = _unary(np.square, lambda x: _core.multiply(x, x), "`x * x`.")
reciprocal = _unary(np.reciprocal, lambda x: _core.divide(1, x), "`1 / x`, in the type of `x`.")
bitwise_invert = _unary(np.invert, _core.bitwise_not, "`~x`.")
floor = _unary(np.floor, _of_floats(_core.floor), "Rounds down.")
ceil = _unary(np.ceil, _of_floats(_core.ceil), "Rounds up.")
trunc = _unary(np.trunc, _of_floats(_core.trunc), "Rounds towards zero.")
rint = _unary(np.rint, _core.round, "Rounds to the nearest whole float, and ties to even.")
isnan = _unary(np.isnan, _core.is_nan, "Whether each element is NaN.")
isinf = _unary(np.isinf, _core.is_inf, "Whether each element is an infinity.")
isfinite = _unary(
    np.isfinite, lambda x: ~(_core.is_nan(x) | _core.is_inf(x)), "Neither `isnan` nor `isinf`."
)
sqrt = _unary(np.sqrt, _core.sqrt, "The square root.")
rsqrt = _unary(np.sqrt, _core.rsqrt, "`1 / sqrt(x)`.", "rsqrt")
erf = _unary(np.exp, _core.erf, "The error function.", "erf")
exp = _unary(np.exp, _core.exp, "`e ** x`.")
exp2 = _unary(np.exp2, _core.exp2, "`2 ** x`.")
expm1 = _unary(np.expm1, _core.expm1, "`exp(x) - 1`, accurate near 0.")
log = _unary(np.log, _core.log, "The natural logarithm.")
log2 = _unary(np.log2, _core.log2, "The logarithm to base 2.")
log10 = _unary(np.log10, _core.log10, "The logarithm to base 10.")
log1p = _unary(np.log1p, _core.log1p, "`log(1 + x)`, accurate near 0.")
sin = _unary(np.sin, _core.sin, "The sine of radians.")
cos = _unary(np.cos, _core.cos, "The cosine of radians.")
tan = _unary(np.tan, _core.tan, "The tangent of radians.")
asin = _unary(np.arcsin, _core.asin, "The inverse sine.")
acos = _unary(np.arccos, _core.acos, "The inverse cosine.")
atan = _unary(np.arctan, _core.atan, "The inverse tangent.")
sinh = _unary(np.sinh, _core.sinh, "The hyperbolic sine.")
cosh = _unary(np.cosh, _core.cosh, "The hyperbolic cosine.")
tanh = _unary(np.tanh, _core.tanh, "The hyperbolic tangent.")
asinh = _unary(np.arcsinh, _core.asinh, "The inverse hyperbolic sine.")
acosh = _unary(np.arccosh, _core.acosh, "The inverse hyperbolic cosine.")
atanh = _unary(np.arctanh, _core.atanh, "The inverse hyperbolic tangent.")


def _holding_type(x: Value, beside: Value) -> DType:
    """An integer type for `x`: its own or, for a weak one, that of `beside` if it surely fits."""
    if isinstance(x, Expr):
        return x.dtype
    if not isinstance(x, int):
        return np.dtype(np.int64)
    if isinstance(beside, Expr) and kind_of(beside.dtype) == "integer":
        limits = np.iinfo(np.dtype(beside.dtype))
        if limits.min <= x <= limits.max:
            return beside.dtype
    return np.dtype(np.int64 if x < 2**63 else np.uint64)


def _comparison(like: np.ufunc, operation: _Operation, symbol: str) -> Binary:
    def function(x1: Operand, x2: Operand, /) -> Expr:
        a, b = values = [as_value(x1), as_value(x2)]
        if any(kind_of(common_type([x])) != "integer" for x in values):
            dtype = common_type(values)
            # Arithmetic keeps a number beside half floats exact, but a comparison must round it.
            return operation(
                *(astype(x, dtype) if is_weak(x) else convert(x, dtype) for x in values)
            )
        # Integers compare exactly, whatever their types.
        types = [_holding_type(a, b), _holding_type(b, a)]
        if (common := np.result_type(*types)).kind != "f":
            return apply(operation, values, common)
        a, b = map(convert, values, types)
        unsigned = operation(astype(a, np.uint64), astype(b, np.uint64))
        return where(a < 0, bool(like(0, 1)), where(b < 0, bool(like(1, 0)), unsigned))

    named: Binary = _named(function, like.__name__, f"`x1 {symbol} x2`.")
    return named


equal = _comparison(np.equal, _core.equal, "==")
not_equal = _comparison(np.not_equal, _core.not_equal, "!=")
less = _comparison(np.less, _core.less, "<")
less_equal = _comparison(np.less_equal, _core.less_equal, "<=")
greater = _comparison(np.greater, _core.greater, ">")
greater_equal = _comparison(np.greater_equal, _core.greater_equal, ">=")


def astype(x: Operand, dtype: DTypeLike, /, *, copy: bool = True) -> Expr:
    """Converts. A float becomes an integer by truncating and saturating, with NaN as 0.

    A traced array is immutable, so `copy` makes no difference.
    """
    return _core.cast(x, dtype)


def logical_not(x: Operand, /) -> Expr:
    """Whether each element is zero."""
    return ~astype(x, bool)


def logical_and(x1: Operand, x2: Operand, /) -> Expr:
    """Whether neither is zero."""
    return astype(x1, bool) & astype(x2, bool)


def logical_or(x1: Operand, x2: Operand, /) -> Expr:
    """Whether either is not zero."""
    return astype(x1, bool) | astype(x2, bool)


def logical_xor(x1: Operand, x2: Operand, /) -> Expr:
    """Whether exactly one is zero."""
    return astype(x1, bool) ^ astype(x2, bool)


def where(condition: Operand, x1: Operand, x2: Operand, /) -> Expr:
    """`x1` where `condition` is not zero, and `x2` elsewhere. Both are computed."""
    values = [as_value(x1), as_value(x2)]
    dtype, test = common_type(values), astype(condition, bool)
    if all(map(is_weak, values)):
        values = [astype(convert(x, dtype), dtype) for x in values]
    return apply(lambda a, b: _core.where(test, a, b), values, dtype)


def _within(bound: Operand | None, dtype: DType) -> Operand | None:
    """A weak integer may lie outside the type that it bounds."""
    if bound is None or not is_weak(value := as_value(bound)) or common_type([value]) != np.int64:
        return bound
    limits = np.iinfo(np.dtype(dtype))
    if isinstance(value, int):
        return sorted([limits.min, value, limits.max])[1]
    return astype(
        maximum(minimum(value, limits.max if limits.bits < 64 else 2**63 - 1), limits.min), dtype
    )


def clip(
    x: Operand,
    /,
    min: Operand | None = None,
    max: Operand | None = None,
    *,
    a_min: Operand | None = None,
    a_max: Operand | None = None,
) -> Expr:
    """`minimum(maximum(x, min), max)`. Either bound may be absent, or go by NumPy's older name."""
    x, min, max = as_expr(x), a_min if min is None else min, a_max if max is None else max
    if kind_of(x.dtype) == "integer":
        min, max = _within(min, x.dtype), _within(max, x.dtype)
    if min is None:
        return x if max is None else minimum(x, max)
    if max is None:
        return maximum(x, min)
    values = [x, as_value(min), as_value(max)]
    return apply(_core.clip, values, common_type(values))


def round(x: Operand, /, decimals: int = 0) -> Expr:
    """Rounds to the nearest multiple of `10 ** -decimals`, and ties to even."""
    x = as_expr(x)
    if decimals < 0:
        return astype(rint(x / 10.0**-decimals) * 10.0**-decimals, x.dtype)
    if kind_of(x.dtype) != "float":
        return x
    return rint(x * 10.0**decimals) / 10.0**decimals if decimals else rint(x)


def isclose(x1: Operand, x2: Operand, /, rtol: float = 1e-5, atol: float = 1e-8) -> Expr:
    """Whether `x1` is within `atol + rtol * abs(x2)` of `x2`, or the same infinity."""
    x2 = multiply(x2, 1.0)
    return (abs(subtract(x1, x2)) <= atol + rtol * abs(x2)) & isfinite(x2) | equal(x1, x2)


def nan_to_num(
    x: Operand, /, *, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Expr:
    """Replaces NaN and the infinities, the latter by default with the type's extreme values."""
    x = as_expr(x)
    if kind_of(x.dtype) != "float":
        return x
    most = (2 - 2**-7) * 2.0**127 if isinstance(x.dtype, str) else float(np.finfo(x.dtype).max)
    ends = where(
        x > 0,
        convert(most if posinf is None else posinf, x.dtype),
        -most if neginf is None else neginf,
    )
    return where(isnan(x), nan, where(isinf(x), ends, x))
