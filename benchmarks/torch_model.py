"""An ONNX model as the PyTorch calls that one would write for it, on any device."""

from collections.abc import Callable
from functools import partial
from typing import Any

import onnx
import torch
from torch import Tensor, fx
from torch.nn import functional

DTYPES = {
    onnx.TensorProto.BOOL: torch.bool,
    onnx.TensorProto.FLOAT: torch.float32,
    onnx.TensorProto.FLOAT16: torch.float16,
    onnx.TensorProto.UINT8: torch.uint8,
}


def pad(x: Tensor, pads: list[int], value: float = 0, mode: bytes = b"constant") -> Tensor:
    """PyTorch lists both ends of each axis from the last, and stops at the first that is padded."""
    rank = len(pads) // 2
    ends = [pads[axis + side] for axis in reversed(range(rank)) for side in (0, rank)]
    while ends[-2:] == [0, 0]:
        del ends[-2:]
    return functional.pad(x, ends, mode.decode(), value if mode == b"constant" else None)


def pool(
    name: str, x: Tensor, kernel_shape: list[int], strides: list[int], pads: list[int]
) -> Tensor:
    """PyTorch pads both ends alike. Its ceil mode stands in for more padding at the far end."""
    rank = len(kernel_shape)
    options = {"count_include_pad": False} if name == "avg" else {}
    return getattr(functional, f"{name}_pool{rank}d")(
        x, kernel_shape, strides, pads[:rank], ceil_mode=pads[rank:] > pads[:rank], **options
    )


def layer_norm(x: Tensor, scale: Tensor, bias: Tensor, axis: int, epsilon: float) -> Tensor:
    return functional.layer_norm(x, x.shape[axis:], scale, bias, epsilon)


OPERATORS: dict[str, Callable[..., Any]] = {
    "Add": torch.add,
    "AveragePool": partial(pool, "avg"),
    "Cast": lambda x, to: x.to(DTYPES[to]),
    "Clip": torch.clamp,
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "Div": torch.div,
    "Gelu": functional.gelu,
    "HardSwish": functional.hardswish,
    "LayerNormalization": layer_norm,
    "LeakyRelu": lambda x, alpha: functional.leaky_relu(x, alpha),
    "Log": torch.log,
    "MaxPool": partial(pool, "max"),
    "Mul": lambda a, b: a * b,
    "Neg": torch.neg,
    "Pad": pad,
    "ReduceMean": lambda x, axes, keepdims: x.mean(axes, keepdim=bool(keepdims)),
    "ReduceSum": lambda x, axes, keepdims: x.sum(axes, keepdim=bool(keepdims)),
    "Relu": torch.relu,
    "Reshape": torch.reshape,
    "Round": torch.round,
    "Sigmoid": torch.sigmoid,
    "Softmax": lambda x, axis: x.softmax(axis),
    "Split": lambda x, axis, num_outputs: x.chunk(num_outputs, axis),
    "Sqrt": torch.sqrt,
    "Sub": lambda a, b: a - b,
    "Tanh": torch.tanh,
    "Transpose": lambda x, perm: x.permute(perm),
    "Where": torch.where,
}


def to_function(model: onnx.ModelProto) -> Callable[..., list[Tensor]]:
    """Straight-line Python, whose outputs are dense as braze's are. Initializers are literals."""
    code = fx.Graph()
    tracer = fx.proxy.GraphAppendingTracer(code)
    values = {t.name: onnx.numpy_helper.to_array(t).tolist() for t in model.graph.initializer}
    for position, declared in enumerate(model.graph.input):
        values[declared.name] = fx.Proxy(code.placeholder(f"input_{position}"), tracer)
    for node in model.graph.node:
        options = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
        result = OPERATORS[node.op_type](*[values[name] for name in node.input], **options)
        results = [result[i] for i in range(len(node.output))] if node.output[1:] else [result]
        values.update(zip(node.output, results, strict=True))
    code.output([values[output.name].contiguous().node for output in model.graph.output])
    forward: Callable[..., list[Tensor]] = fx.GraphModule({}, code).forward
    return forward


def random_inputs(model: onnx.ModelProto) -> list[Tensor]:
    """Normal floats, or zeros and ones, as in `braze bench`."""
    tensors = []
    for declared in (value.type.tensor_type for value in model.graph.input):
        normal = torch.randn([axis.dim_value for axis in declared.shape.dim])
        dtype = DTYPES[declared.elem_type]
        tensors.append((normal if dtype.is_floating_point else normal > 0).to(dtype))
    return tensors
