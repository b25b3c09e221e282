"""A run of nodes as one braze function."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import fx
from torch.utils.dlpack import to_dlpack

import braze
from braze import Expr, _core
from braze._interchange import aligned
from braze.torch._device import Target
from braze.torch._lowering import lower
from braze.torch._sizes import evaluate, shapes_by_values
from braze.torch._support import is_size
from braze.torch._weights import Packings

#: A symbol that is no input's length is passed as the length of an empty array, up to this value.
_LONGEST_SYMBOL = 2**40


@dataclass(frozen=True)
class Settings:
    """The `options` of `torch.compile`."""

    math: Literal["strict", "fast"] = "strict"
    pack_weights: bool = True

    def __post_init__(self) -> None:
        _core.Options(math=self.math)


def _memory_order(tensor: Any, examples: Mapping[Any, int]) -> list[int]:
    """Its axes, outermost first."""
    strides = [evaluate(stride, examples) for stride in tensor.stride()]
    lengths = [evaluate(length, examples) for length in tensor.shape]
    return sorted(range(tensor.ndim), key=lambda axis: (-strides[axis], -lengths[axis]))


@dataclass(frozen=True)
class Subgraph:
    nodes: list[fx.Node]
    weights: list[fx.Node]
    tensors: list[fx.Node]
    #: Those that it needs, and that are no length of its tensors.
    symbols: list[Any]
    #: The outputs that are allocated, and those that are written over the graph's inputs.
    fresh: list[fx.Node]
    in_place: list[fx.Node]
    device: torch.device


class Part:
    """Its results have the strides that PyTorch inferred, since the views after it rely on them."""

    def __init__(self, graph: Subgraph, examples: Mapping[Any, int], settings: Settings) -> None:
        self.graph, self.target = graph, Target(graph.device)
        self.options = self.target.options(settings.math)
        self.packings = Packings(self.make_function)
        #: A tensor and an axis for each formula that is a length of the tensors.
        self.lengths = {
            size.node.expr: (i, axis)
            for i, node in enumerate(graph.tensors)
            for axis, size in enumerate(node.meta["val"].shape)
            if isinstance(size, torch.SymInt)
        }
        results = [node.meta["val"] for node in graph.fresh]
        self.layouts = [(result.dtype, _memory_order(result, examples)) for result in results]
        self.shapes_for = functools.lru_cache(1024)(
            shapes_by_values(results, [*self.lengths, *graph.symbols])
        )

    def make_function(self, packed: Mapping[int, Any]) -> _core.Function:
        """It takes the tensors, the weights that are not `packed`, and two values a symbol."""
        graph = self.graph
        inputs = graph.tensors + [n for i, n in enumerate(graph.weights) if i not in packed]
        parameters = [(node.name, False) for node in inputs]
        axes = [
            (i, axis, str(size.node.expr))
            for i, node in enumerate(inputs)
            for axis, size in enumerate(node.meta["val"].shape)
            if isinstance(size, torch.SymInt)
        ]
        for symbol in graph.symbols:
            axes.append((len(parameters), 0, str(symbol)))
            parameters += [(str(symbol), False), (f"the rest of {symbol}", True)]
        return _core.Function.make(parameters, axes, self.options)

    def build(
        self, packed: Mapping[int, Any], exprs: Sequence[Expr], arguments: Sequence[Any]
    ) -> list[Expr]:
        graph, given = self.graph, iter(exprs)
        values: dict[fx.Node, Any] = {node: next(given) for node in graph.tensors}
        for i, node in enumerate(graph.weights):
            values[node] = braze.weight(to_dlpack(packed[i].cpu())) if i in packed else next(given)
        symbols = {formula: exprs[i].shape[axis] for formula, (i, axis) in self.lengths.items()}
        rests = arguments[len(arguments) - 2 * len(graph.symbols) + 1 :: 2]
        for symbol, carrier, rest in zip(graph.symbols, given, rests, strict=True):
            symbols[symbol] = carrier.shape[0] + rest

        def value_of(node: fx.Node) -> Any:
            return evaluate(node.meta["val"], symbols) if is_size(node) else values[node]

        for node in graph.nodes:
            _core.set_label(node.name)
            values[node] = lower(node, value_of, symbols)
        return [values[node] for node in graph.fresh + graph.in_place]

    def run(
        self, weights: list[Any], tensors: list[Any], numbers: list[int], targets: list[Any]
    ) -> list[Any]:
        packing = self.packings.find(weights)
        device = self.target.device
        arguments = [aligned(x) for x in tensors] + [aligned(weights[i]) for i in packing.unpacked]
        for number in numbers:
            length = number if 0 <= number <= _LONGEST_SYMBOL else 0
            arguments += torch.empty((length, 0), dtype=torch.bool, device=device), number - length
        shapes = self.shapes_for(
            *[tensors[i].size(axis) for i, axis in self.lengths.values()], *numbers
        )
        results = [
            torch.empty_permuted(shape, order, dtype=dtype, device=device)
            for shape, (dtype, order) in zip(shapes, self.layouts, strict=True)
        ] + [aligned(target) for target in targets]
        builder = functools.partial(self.build, packing.tensors)
        self.target.run(packing.function, builder, arguments, results)
        for i, target in enumerate(targets, len(shapes)):
            results[i] = target if results[i] is target else target.copy_(results[i])
            torch.autograd.graph.increment_version(target)
        return results
