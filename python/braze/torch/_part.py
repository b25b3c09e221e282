"""A run of nodes as one braze function."""

import ctypes
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from torch import fx
from torch.utils.dlpack import to_dlpack

import braze
from braze import Expr, _core
from braze._interchange import to_torch
from braze.torch._lowering import lower
from braze.torch._sizes import evaluate
from braze.torch._support import is_size
from braze.torch._weights import Packings

#: A symbol that is no input's length is passed as the length of an empty array, up to this value.
_LONGEST_SYMBOL = 2**40


@functools.cache
def _pytorch_pool() -> int:
    """Kernels run on PyTorch's threads, since two pools that spin would slow each other."""
    address = ctypes.cast(ctypes.CDLL(torch._C.__file__).torch_parallel_for, ctypes.c_void_p).value
    return address or 0


@dataclass(frozen=True)
class Settings:
    """The `options` of `torch.compile`."""

    math: Literal["strict", "fast"] = "strict"
    pack_weights: bool = True

    def __post_init__(self) -> None:
        self.options()

    def options(self) -> _core.Options:
        # Dynamo compiles again if the number of threads changes.
        threads = min(torch.get_num_threads(), 256)
        return _core.Options(threads=threads, math=self.math, parallel_for=_pytorch_pool())


def _memory_order(tensor: Any, examples: Mapping[Any, int]) -> list[int] | None:
    """Its axes, outermost first, unless it is row-major."""
    strides = [evaluate(stride, examples) for stride in tensor.stride()]
    lengths = [evaluate(length, examples) for length in tensor.shape]
    order = sorted(range(tensor.ndim), key=lambda axis: (-strides[axis], -lengths[axis]))
    long_axes = [axis for axis in order if lengths[axis] > 1]
    return None if long_axes == sorted(long_axes) else order


class Part:
    """Its results have the strides that PyTorch inferred, since the views after it rely on them."""

    def __init__(
        self,
        nodes: list[fx.Node],
        weights: list[fx.Node],
        tensors: list[fx.Node],
        symbols: list[Any],
        outputs: list[fx.Node],
        examples: Mapping[Any, int],
        settings: Settings,
    ) -> None:
        self.nodes, self.weights, self.tensors = nodes, weights, tensors
        self.symbols, self.outputs = symbols, outputs
        self.orders = [_memory_order(node.meta["val"], examples) for node in outputs]
        self.inverses = [order and np.argsort(order).tolist() for order in self.orders]
        self.options = settings.options()
        self.packings = Packings(self.make_function)

    def make_function(self, packed: Mapping[int, Any]) -> _core.Function:
        """It takes the tensors, the weights that are not `packed`, and two values a symbol."""
        inputs = self.tensors + [n for i, n in enumerate(self.weights) if i not in packed]
        parameters = [(node.name, False) for node in inputs]
        axes = [
            (i, axis, str(size.node.expr))
            for i, node in enumerate(inputs)
            for axis, size in enumerate(node.meta["val"].shape)
            if isinstance(size, torch.SymInt)
        ]
        for symbol in self.symbols:
            axes.append((len(parameters), 0, str(symbol)))
            parameters += [(str(symbol), False), (f"the rest of {symbol}", True)]
        return _core.Function.make(parameters, axes, self.options)

    def build(
        self, packed: Mapping[int, Any], exprs: Sequence[Expr], arguments: Sequence[Any]
    ) -> list[Expr]:
        given = iter(exprs)
        values: dict[fx.Node, Any] = {node: next(given) for node in self.tensors}
        symbols = {
            size.node.expr: length
            for node, x in values.items()
            for size, length in zip(node.meta["val"].shape, x.shape, strict=True)
            if isinstance(size, torch.SymInt)
        }
        for i, node in enumerate(self.weights):
            values[node] = braze.weight(to_dlpack(packed[i])) if i in packed else next(given)
        rests = arguments[len(arguments) - 2 * len(self.symbols) + 1 :: 2]
        for symbol, carrier, rest in zip(self.symbols, given, rests, strict=True):
            symbols[symbol] = carrier.shape[0] + rest

        def value_of(node: fx.Node) -> Any:
            return evaluate(node.meta["val"], symbols) if is_size(node) else values[node]

        for node in self.nodes:
            _core.set_label(node.name)
            values[node] = lower(node, value_of, symbols)
        return [
            braze.transpose(values[node], order) if order else values[node]
            for node, order in zip(self.outputs, self.orders, strict=True)
        ]

    def run(self, weights: list[Any], tensors: list[Any], numbers: list[int]) -> list[Any]:
        packing = self.packings.find(weights)
        arguments = [to_dlpack(x) for x in tensors]
        arguments += [to_dlpack(weights[i]) for i in packing.unpacked]
        for number in numbers:
            length = number if 0 <= number <= _LONGEST_SYMBOL else 0
            arguments += np.empty((length, 0), bool), number - length
        results = packing.function.call(functools.partial(self.build, packing.tensors), arguments)
        return [
            to_torch(result).permute(inverse) if inverse else to_torch(result)
            for result, inverse in zip(results, self.inverses, strict=True)
        ]
