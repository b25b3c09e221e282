"""The graphs that peers.py times, each written as a PyTorch user and as a JAX user would.

`workloads.py FOLDER` saves them there as ONNX models.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import torch
from jax import lax
from torch.nn import functional

Array = Any  # PyTorch's or JAX's.


@dataclass(frozen=True)
class Workload:
    shapes: list[tuple[int, ...]]
    in_torch: Callable[..., Any]
    in_jax: Callable[..., Any]
    dtype: str = "float32"


class Module(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *inputs: Array) -> Array:
        return self.function(*inputs)


def export(workload: Workload, path: Path) -> None:
    """The inputs are named x0, x1 and so on."""
    dtype = getattr(torch, workload.dtype)
    inputs = tuple(torch.zeros(shape, dtype=dtype) for shape in workload.shapes)
    names = [f"x{position}" for position in range(len(inputs))]
    module = Module(workload.in_torch).eval()
    torch.onnx.export(module, inputs, path, input_names=names, external_data=False, verbose=False)


def window(
    x: Array, first: float, combine: Callable[..., Any], size: int, stride: int, padding: int
) -> Array:
    ends = [(0, 0), (0, 0), (padding, padding), (padding, padding)]
    return lax.reduce_window(x, first, combine, (1, 1, size, size), (1, 1, stride, stride), ends)


def max_pool(x: Array, size: int, stride: int, padding: int) -> Array:
    return window(x, -jnp.inf, lax.max, size, stride, padding)


def avg_pool(x: Array, size: int, stride: int, padding: int) -> Array:
    return window(x, 0.0, lax.add, size, stride, padding) / (size * size)


def layer_norm(x: Array, gain: Array, bias: Array) -> Array:
    return (x - x.mean(-1, keepdims=True)) * lax.rsqrt(
        x.var(-1, keepdims=True) + 1e-5
    ) * gain + bias


def pyramid(x: Array, pool: Callable[..., Any], join: Callable[..., Any]) -> Array:
    levels = [x]
    for _ in range(3):
        levels.append(pool(levels[-1], 5, 1, 2))
    return join(levels, 1)


def rotate(q: Array, cos: Array, sin: Array, join: Callable[..., Any]) -> Array:
    half = q.shape[-1] // 2
    return q * cos + join([-q[..., half:], q[..., :half]], -1) * sin


WORKLOADS = {
    "Scale, shift, ReLU, max pool": Workload(
        [(6, 64, 128, 128), (64, 1, 1), (64, 1, 1)],
        lambda x, a, b: functional.max_pool2d((x * a + b).relu(), 3, 2, 1),
        lambda x, a, b: max_pool(jax.nn.relu(x * a + b), 3, 2, 1),
    ),
    "Average pool, 3×3": Workload(
        [(16, 256, 28, 28)],
        lambda x: functional.avg_pool2d(x, 3, 1, 1),
        lambda x: avg_pool(x, 3, 1, 1),
    ),
    "Box blur, 31×31": Workload(
        [(1, 3, 360, 640)],
        lambda x: functional.avg_pool2d(x, 31, 1, 15),
        lambda x: avg_pool(x, 31, 1, 15),
    ),
    "SiLU, three pools, concat": Workload(
        [(4, 256, 24, 24)],
        lambda x: pyramid(functional.silu(x), functional.max_pool2d, torch.cat),
        lambda x: pyramid(jax.nn.silu(x), max_pool, jnp.concatenate),
    ),
    "Leaky ReLU, reflect pad": Workload(
        [(4, 32, 160, 160)],
        lambda x: functional.pad(functional.leaky_relu(x, 0.1), (2, 2, 2, 2), "reflect"),
        lambda x: jnp.pad(jax.nn.leaky_relu(x, 0.1), [(0, 0), (0, 0), (2, 2), (2, 2)], "reflect"),
    ),
    "Residual add, ReLU": Workload(
        [(16, 128, 64, 64), (16, 128, 64, 64)],
        lambda x, skip: (x + skip).relu(),
        lambda x, skip: jax.nn.relu(x + skip),
    ),
    "Bias, GELU": Workload(
        [(384, 4096), (4096,)],
        lambda x, bias: functional.gelu(x + bias),
        lambda x, bias: jax.nn.gelu(x + bias, approximate=False),
    ),
    "SwiGLU in f16": Workload(
        [(192, 14336), (192, 14336)],
        lambda gate, up: functional.silu(gate) * up,
        lambda gate, up: jax.nn.silu(gate) * up,
        "float16",
    ),
    "Add, layer norm": Workload(
        [(1500, 1024), (1500, 1024), (1024,), (1024,)],
        lambda x, skip, gain, bias: functional.layer_norm(x + skip, (1024,), gain, bias),
        lambda x, skip, gain, bias: layer_norm(x + skip, gain, bias),
    ),
    "Biased softmax": Workload(
        [(16, 384, 384), (384, 384)],
        lambda x, bias: (x * 0.125 + bias).softmax(-1),
        lambda x, bias: jax.nn.softmax(x * 0.125 + bias),
    ),
    "Rotary embedding": Workload(
        [(16, 1024, 128), (1024, 128), (1024, 128)],
        lambda q, cos, sin: rotate(q, cos, sin, torch.cat),
        lambda q, cos, sin: rotate(q, cos, sin, jnp.concatenate),
    ),
    "Global pool, gate": Workload(
        [(16, 480, 14, 14)],
        lambda x: x * x.mean((2, 3), keepdim=True).sigmoid(),
        lambda x: x * jax.nn.sigmoid(x.mean((2, 3), keepdims=True)),
    ),
    "Channels last, ReLU": Workload(
        [(8, 96, 56, 56)],
        lambda x: x.relu().permute(0, 2, 3, 1).contiguous(),
        lambda x: jax.nn.relu(x).transpose(0, 2, 3, 1),
    ),
    "Transpose, add": Workload(
        [(1600, 2400), (2400, 1600)],
        lambda a, b: (a + b.T).contiguous(),
        lambda a, b: a + b.T,
    ),
}


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name, workload in WORKLOADS.items():
        export(workload, folder / f"{name}.onnx")
