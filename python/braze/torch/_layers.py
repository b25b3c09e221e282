"""ATen's products, convolutions, pools, normalisations and attention."""

import math
from typing import Any

import numpy as np

import braze
from braze import Expr
from braze.torch._lowering import Result, cast, is_float, lowers, require


@lowers("mm bmm mv dot")
def _product(_: Result, a: Expr, b: Expr) -> Expr:
    return a @ b


@lowers("addmm baddbmm addmv")
def _add_product(_: Result, bias: Expr, a: Expr, b: Expr, beta: Any, alpha: Any) -> Expr:
    if not is_float(a):
        beta, alpha = int(beta), int(alpha)
    product = a @ b if alpha == 1 else (a @ b) * alpha
    if beta == 0:  # Then even a NaN in the bias is ignored.
        return product
    return product + (bias if beta == 1 else bias * beta)


def _per_channel(values: Expr, like: Expr) -> Expr:
    return braze.expand_dims(values, range(1, like.ndim - 1))


@lowers("convolution")
def _convolution(_: Result, x: Expr, weights: Expr, bias: Expr | None, *options: Any) -> Expr:
    strides, padding, dilations, is_transposed, output_padding, groups = options
    shared = {"strides": strides, "padding": padding, "dilations": dilations, "groups": groups}
    if is_transposed:
        y = braze.conv_transpose(x, weights, output_padding=output_padding, **shared)
    else:
        y = braze.conv(x, weights, **shared)
    return y if bias is None else y + _per_channel(bias, y)


def _attention(q: Expr, k: Expr, v: Expr, *options: Any) -> list[Expr | None]:
    dropout, causal, mask, scale = options
    require(dropout == 0, "without dropout")
    queries, keys = q.shape[-2], k.shape[-2]
    if causal and queries != keys:
        # PyTorch puts the first query with the first key, and braze the last with the last.
        is_seen = braze.tril(braze.ones((queries, keys), bool))
        mask, causal = is_seen if mask is None else braze.where(is_seen, mask, -math.inf), False
    return [braze.attention(q, k, v, mask=mask, causal=causal, scale=scale)]


@lowers("_scaled_dot_product_flash_attention_for_cpu")
def _cpu_attention(_: Result, q: Expr, k: Expr, v: Expr, *options: Any) -> list[Expr | None]:
    return _attention(q, k, v, *options)


@lowers("_scaled_dot_product_flash_attention")
def _flash_attention(_: Result, q: Expr, k: Expr, v: Expr, *options: Any) -> list[Expr | None]:
    dropout, causal, _debug, scale = options
    require(not causal or q.shape[-2] == k.shape[-2], "for as many causal queries as keys")
    return _attention(q, k, v, dropout, causal, None, scale)


@lowers("_scaled_dot_product_efficient_attention _scaled_dot_product_cudnn_attention")
def _biased_attention(_: Result, q: Expr, k: Expr, v: Expr, *options: Any) -> list[Expr | None]:
    mask, _log_sum_exp, dropout, causal, *_debug, scale = options
    return _attention(q, k, v, dropout, causal, mask, scale)


@lowers("_softmax")
def _softmax(result: Result, x: Expr, dim: int, _widens: bool) -> Expr:
    return braze.softmax(cast(x, result.dtype), dim if x.ndim > 0 else None)


@lowers("_log_softmax")
def _log_softmax(result: Result, x: Expr, dim: int, _widens: bool) -> Expr:
    return braze.log_softmax(cast(x, result.dtype), dim if x.ndim > 0 else None)


def _with_parameters(x: Expr, *parameters: Expr | None) -> list[Any]:
    """All in one type. Half floats may have parameters in float32."""
    dtype = braze.result_type(x, *(p for p in parameters if p is not None))
    return [None if value is None else cast(value, dtype) for value in (x, *parameters)]


def _statistics(x: Expr, axes: Any, epsilon: float, keepdims: bool) -> list[Expr]:
    """The mean and the reciprocal deviation, which PyTorch returns for its gradients."""
    wide = x if x.dtype == np.float64 else cast(x, np.dtype(np.float32))
    variance = wide.var(axes, keepdims=keepdims)
    return [wide.mean(axes, keepdims=keepdims), braze.rsqrt(variance + epsilon)]


@lowers("native_layer_norm")
def _layer_norm(_: Result, x: Expr, shape: list[Any], *options: Any) -> list[Expr]:
    (x, scale, bias), epsilon = _with_parameters(x, *options[:2]), options[2]
    axes = range(-len(shape), 0)
    y = braze.layer_norm(x, axes, scale=scale, bias=bias, epsilon=epsilon)
    return [y, *_statistics(x, axes, epsilon, keepdims=True)]


@lowers("native_group_norm")
def _group_norm(_: Result, x: Expr, scale: Any, bias: Any, *options: Any) -> list[Expr]:
    batch, channels, pixels, groups, epsilon = options
    x, scale, bias = _with_parameters(x, scale, bias)
    y = braze.group_norm(x, groups, scale=scale, bias=bias, epsilon=epsilon)
    rows = x.reshape(batch, groups, channels // groups * pixels)
    return [y, *_statistics(rows, -1, epsilon, keepdims=False)]


@lowers("_native_batch_norm_legit_no_training")
def _batch_norm(_: Result, x: Expr, *options: Any) -> list[Expr]:
    x, scale, bias, mean, variance = _with_parameters(x, *options[:4])
    y = braze.batch_norm(x, mean, variance, scale=scale, bias=bias, epsilon=options[5])
    return [y, braze.zeros(0), braze.zeros(0)]


@lowers("_native_batch_norm_legit.no_stats")
def _norm_of_batch(_: Result, x: Expr, scale: Any, bias: Any, *options: Any) -> list[Expr]:
    """With the batch's own statistics. An instance norm comes to this."""
    x, scale, bias = _with_parameters(x, scale, bias)
    rows = x.swapaxes(0, 1)[None]
    y = braze.instance_norm(rows, scale=scale, bias=bias, epsilon=options[2])[0].swapaxes(0, 1)
    return [y, *_statistics(x, (0, *range(2, x.ndim)), options[2], keepdims=False)]


def _define_pools(rank: int) -> None:
    def window(kernel: list[int], strides: list[int], padding: list[int]) -> Any:
        return kernel * rank if len(kernel) == 1 else kernel, strides or kernel, padding

    @lowers(f"max_pool{rank}d_with_indices")
    def max_pool(_: Result, x: Expr, *options: Any) -> list[Expr]:
        places, more = window(*options[:3]), {"dilations": options[3], "ceil_mode": options[4]}
        _values, indices = braze.max_pool_with_indices(x, *places, **more)
        return [braze.max_pool(x, *places, **more), indices % math.prod(x.shape[-rank:])]

    @lowers(f"avg_pool{rank}d")
    def avg_pool(_: Result, x: Expr, *options: Any) -> Expr:
        ceil_mode, counts_padding, divisor = options[3:]
        require(divisor is None, "without divisor_override")
        more = {"ceil_mode": ceil_mode, "count_include_pad": counts_padding}
        return braze.avg_pool(x, *window(*options[:3]), **more)

    lowers(f"_adaptive_avg_pool{rank}d")(lambda _, x, size: braze.adaptive_avg_pool(x, size))

    @lowers(f"adaptive_max_pool{rank}d")
    def adaptive_max_pool(_: Result, x: Expr, size: list[int]) -> list[Expr | None]:
        return [braze.adaptive_max_pool(x, size), None]


_define_pools(2)
_define_pools(3)


@lowers("grid_sampler_2d grid_sampler_3d")
def _grid_sample(_: Result, x: Expr, grid: Expr, mode: int, outside: int, aligns: bool) -> Expr:
    modes: Any = "linear", "nearest", "cubic"
    outsides: Any = "zeros", "border", "reflection"
    return braze.grid_sample(
        x, grid, modes[mode], padding_mode=outsides[outside], align_corners=aligns
    )
