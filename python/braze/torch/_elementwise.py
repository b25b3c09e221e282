"""ATen's elementwise operators. PyTorch's promotion is known already, from the result's type."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import fx

import braze
from braze import Expr
from braze.torch._lowering import DTYPES, Result, cast, is_float, lowers, require


def _in_result_type(names: str, operation: Callable[..., Any]) -> None:
    lowers(names)(lambda result, *args: operation(*map(result.operand, args)))


def _in_own_types(names: str, operation: Callable[..., Any]) -> None:
    lowers(names)(lambda _, *args: operation(*args))


for _name in (
    "abs acos acosh asin asinh atan atan2 atanh bitwise_not ceil cos cosh erf exp exp2 expm1 "
    "floor hypot log log10 log1p log2 logaddexp maximum minimum mish reciprocal relu round "
    "rsqrt sigmoid silu sin sinh sqrt tan tanh trunc"
).split():
    _in_result_type(_name, getattr(braze, _name))

for _name in ("isinf isnan logical_and logical_not logical_or logical_xor signbit").split():
    _in_own_types(_name, getattr(braze, _name))

for _name in ("bitwise_and bitwise_or bitwise_xor copysign fmod remainder").split():
    _in_result_type(f"{_name}.Tensor {_name}.Scalar", getattr(braze, _name))

_in_result_type("neg", braze.negative)
_in_result_type("mul.Tensor mul.Scalar", braze.multiply)
_in_result_type("div.Tensor div.Scalar", braze.divide)
_in_result_type("floor_divide", braze.floor_divide)
_in_result_type("pow.Tensor_Tensor pow.Scalar", braze.pow)
_in_result_type("clamp clamp.Tensor hardtanh", braze.clip)
_in_result_type("clamp_min clamp_min.Tensor", braze.maximum)
_in_result_type("clamp_max clamp_max.Tensor", braze.minimum)
_in_result_type("hardswish", braze.hard_swish)
_in_result_type("hardsigmoid", lambda x: braze.hard_sigmoid(x, 1 / 6))
_in_result_type("_prelu_kernel", braze.prelu)
_in_result_type("bitwise_left_shift.Tensor __lshift__.Tensor __lshift__.Scalar", braze.left_shift)
_in_result_type("bitwise_right_shift.Tensor __rshift__.Tensor __rshift__.Scalar", braze.right_shift)


def _scaled(result: Result, x: Any, alpha: Any) -> Any:
    x = result.operand(x)
    if isinstance(alpha, int | float) and alpha == 1:
        return x
    return cast(x, result.dtype) * result.operand(alpha)


@lowers("add.Tensor add.Scalar")
def _add(result: Result, a: Any, b: Any, alpha: Any) -> Expr:
    return braze.add(result.operand(a), _scaled(result, b, alpha))


@lowers("sub.Tensor sub.Scalar")
def _subtract(result: Result, a: Any, b: Any, alpha: Any) -> Expr:
    return braze.subtract(result.operand(a), _scaled(result, b, alpha))


@lowers("div.Tensor_mode div.Scalar_mode")
def _divide(result: Result, a: Any, b: Any, rounding: str | None) -> Expr:
    a, b = cast(a, result.dtype), result.operand(b)
    if rounding is None:
        return braze.divide(a, b)
    if rounding == "floor":
        return braze.floor_divide(a, b)
    return braze.trunc(a / b) if is_float(a) else braze.floor_divide(a - braze.fmod(a, b), b)


@lowers("pow.Tensor_Scalar")
def _power(result: Result, x: Expr, exponent: Any) -> Expr:
    # PyTorch takes these as roots, which differ from powers at minus infinity.
    roots = {0.5: braze.sqrt, -0.5: braze.rsqrt}
    if isinstance(exponent, float) and exponent in roots:
        return roots[exponent](result.operand(x))
    return braze.pow(result.operand(x), result.operand(exponent))


@lowers("sign sgn")
def _sign(_: Result, x: Expr) -> Expr:
    return x if x.dtype == np.bool else braze.where(braze.isnan(x), 0, braze.sign(x))


@lowers("where.self")
def _where(result: Result, condition: Expr, a: Any, b: Any) -> Expr:
    return braze.where(condition, result.operand(a), result.operand(b))


@lowers("gelu")
def _gelu(_: Result, x: Expr, approximate: Any) -> Expr:
    return braze.gelu(x, approximate)


@lowers("leaky_relu")
def _leaky_relu(_: Result, x: Expr, slope: float) -> Expr:
    return braze.leaky_relu(x, slope)


@lowers("elu")
def _elu(_: Result, x: Expr, alpha: float, scale: float, input_scale: float) -> Expr:
    if input_scale == 1:
        return braze.selu(x, alpha, scale)
    return braze.where(x > 0, x * scale, braze.expm1(x * input_scale) * (alpha * scale))


@lowers("softplus")
def _softplus(_: Result, x: Expr, beta: float, threshold: float) -> Expr:
    require(is_float(x), "for floats")
    return braze.where(x * beta > threshold, x, braze.softplus(x * beta) / beta)


def _comparison(name: str, compare: Callable[[Any, Any], Expr]) -> None:
    @lowers(f"{name}.Tensor {name}.Scalar")
    def lowering(result: Result, a: Any, b: Any) -> Expr:
        examples = fx.node.map_arg(result.node.args, lambda node: node.meta["val"])
        plain = {torch.SymInt: 0, torch.SymFloat: 0.0, torch.SymBool: False}
        dtype = DTYPES[torch.result_type(*(plain.get(type(x), x) for x in examples))]
        return compare(cast(a, dtype), cast(b, dtype))


_comparison("eq", braze.equal)
_comparison("ne", braze.not_equal)
_comparison("lt", braze.less)
_comparison("le", braze.less_equal)
_comparison("gt", braze.greater)
_comparison("ge", braze.greater_equal)
