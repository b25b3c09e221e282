"""Cuts a graph into braze's parts, and the operators that run in PyTorch between them.

Nodes get stages: even ones run in PyTorch, and each odd one is a part. A view belongs to no stage.
Whatever reads it makes it again, so a part sees through to its weights, and a view that leaves
braze is a true view of its base, as in eager mode.
"""

import operator
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import torch
from torch import fx

from braze.torch._device import device_of
from braze.torch._part import Part, Settings, Subgraph
from braze.torch._sizes import evaluate, formulas_in, symbols_in
from braze.torch._support import find_lowered, is_size, is_view


def _find_symbols(graph: fx.Graph) -> dict[Any, tuple[fx.Node, int | None, int]]:
    """For each symbol of the inputs: an input that has it, the axis if any, and its example."""
    found: dict[Any, tuple[fx.Node, int | None, int]] = {}
    for node in graph.find_nodes(op="placeholder"):
        value = node.meta.get("val")
        sizes = enumerate(value.shape) if isinstance(value, torch.Tensor) else [(None, value)]
        for axis, size in sizes:
            if isinstance(size, torch.SymInt) and size.node.expr.is_Symbol and size.node.has_hint():
                found.setdefault(size.node.expr, (node, axis, size.node.hint))
    return found


def _writes(node: fx.Node) -> bool:
    return isinstance(node.target, torch._ops.OpOverload) and node.target._schema.is_mutable


class _Partitioner:
    def __init__(self, module: fx.GraphModule, weights: set[int], settings: Settings) -> None:
        self.graph, self.settings = module.graph, settings
        self.symbols = _find_symbols(self.graph)
        self.examples = {symbol: example for symbol, (_, _, example) in self.symbols.items()}
        self.device = device_of(self.graph)
        self.lowered = find_lowered(self.graph, self.examples, self.device)
        self.views = {node for node in self.lowered if is_view(node)}
        inputs = self.graph.find_nodes(op="placeholder")
        lasting = [*(inputs[i] for i in weights), *self.graph.find_nodes(op="get_attr")]
        self.weights = {node for node in lasting if not symbols_in(node.meta.get("val"))}
        #: The numbers that the inputs determine. Like views, they belong to no stage.
        self.formulas = {
            node
            for node in self.graph.nodes
            if node.op == "call_function"
            and is_size(node)
            and symbols_in(node.meta["val"]) <= self.symbols.keys()
        }
        self.readers: dict[fx.Node, list[fx.Node]] = defaultdict(list)
        self.outer = fx.Graph()
        self.copies: dict[fx.Node, fx.Node] = {}

    def sources(self, node: fx.Node) -> Iterator[fx.Node]:
        """The nodes with stages that `node` reads, perhaps through views."""
        for source in node.all_input_nodes:
            if source in self.views:
                yield from self.sources(source)
            elif source not in self.formulas:
                yield source

    def assign_stages(self) -> dict[fx.Node, int]:
        stages: dict[fx.Node, int] = {}
        # Nothing moves across an operator that writes to memory.
        deadlines: dict[fx.Node, int] = {}
        last_write = last_in_pytorch = last = 0
        for node in self.graph.nodes:
            if node in self.views or node in self.formulas:
                continue
            stage = last_write
            for source in self.sources(node):
                stage = max(stage, stages[source])
                self.readers[source].append(node)
            if node in self.lowered:
                stages[node] = stage | 1
            elif node.op in ("placeholder", "get_attr"):
                stages[node] = 0
            else:  # These keep their order, since they may draw random numbers.
                stage = max(stage, last if _writes(node) else last_in_pytorch)
                stages[node] = last_in_pytorch = stage + stage % 2
            if _writes(node):
                last_write = stages[node]
                deadlines.update(dict.fromkeys(stages.keys() - deadlines.keys(), last_write))
            last = max(last, stages[node])
        # A node moves to the last part that can have it, so that it fuses with what reads it.
        for node in reversed(stages):
            if node in self.lowered and self.readers[node]:
                needed = min(
                    deadlines.get(node, last), *map(stages.__getitem__, self.readers[node])
                )
                stages[node] = (needed - 1) | 1
        for node in stages:
            if node in self.lowered and node.target is operator.getitem:
                stages[node] = stages[node.args[0]]
        return stages

    def copy_of(self, node: fx.Node) -> fx.Node:
        """`node` in the outer graph. Views and formulas are added when they are first needed."""
        if node in self.formulas and node not in self.copies:
            self.copies[node] = self.formula(node)
        elif node not in self.copies:
            self.copies[node] = self.outer.node_copy(node, self.copy_of)
        return self.copies[node]

    def symbol(self, symbol: Any) -> fx.Node:
        source, axis, _ = self.symbols[symbol]
        if axis is None:
            return self.copy_of(source)
        return self.outer.call_method("size", (self.copy_of(source), axis))

    def formula(self, node: fx.Node) -> fx.Node:
        """Computed from the inputs, since the tensor that it measured may not exist."""
        value = node.meta["val"]
        names = list(symbols_in(value))

        def compute_size(*numbers: int) -> Any:
            return evaluate(value, dict(zip(names, numbers, strict=True)))

        return self.outer.call_function(compute_size, tuple(map(self.symbol, names)))

    def overwritten_by(self, node: fx.Node, stages: dict[fx.Node, int]) -> fx.Node | None:
        """The copy of `node` into an input, if its part may as well write it there itself."""
        copies = [reader for reader in self.readers[node] if reader not in self.lowered]
        if len(copies) != 1 or copies[0].target is not torch.ops.aten.copy_.default:
            return None
        target, source = copies[0].args[:2]
        ours, theirs = node.meta["val"], target.meta["val"]
        is_alike = ours.dtype == theirs.dtype and str(ours.shape) == str(theirs.shape)
        is_read_later = any(
            stages[r] > stages[node] for r in self.readers[target] if r is not copies[0]
        )
        is_direct = source is node and target.op == "placeholder"
        return copies[0] if is_direct and is_alike and not is_read_later else None

    def add_part(self, members: list[fx.Node], stages: dict[fx.Node, int]) -> None:
        inside = set(members)
        outputs = [n for n in members if any(r not in inside for r in self.readers[n])]
        nodes: dict[fx.Node, None] = {}
        inputs: dict[fx.Node, None] = {}
        needed: set[Any] = set()

        def add(node: fx.Node) -> None:
            needed.update(symbols_in(node.meta["val"]))
            if node in nodes or is_size(node):
                return
            if node in inside or node in self.views:
                for source in node.all_input_nodes:
                    add(source)
                nodes[node] = None
            else:
                inputs[node] = None

        for member in members:
            add(member)
        weights = [node for node in inputs if node in self.weights]
        tensors = [node for node in inputs if node not in self.weights]
        symbols = list(needed.difference(formulas_in([n.meta["val"] for n in tensors])))
        copies = {node: copy for node in outputs if (copy := self.overwritten_by(node, stages))}
        fresh = [node for node in outputs if node not in copies]
        graph = Subgraph(list(nodes), weights, tensors, symbols, fresh, list(copies), self.device)
        part = Part(graph, self.examples, self.settings)

        def run_braze(*arguments: Any) -> Any:
            return part.run(*arguments)

        arguments = (
            [self.copy_of(node) for node in weights],
            [self.copy_of(node) for node in tensors],
            [self.symbol(symbol) for symbol in symbols],
            [self.copy_of(copy.args[0]) for copy in copies.values()],
        )
        results = self.outer.call_function(run_braze, arguments)
        for i, output in enumerate([*fresh, *copies]):
            self.copies[output] = self.outer.call_function(operator.getitem, (results, i))
        self.copies.update({copy: self.copies[node] for node, copy in copies.items()})


def partition(
    module: fx.GraphModule, weights: set[int], settings: Settings
) -> tuple[fx.GraphModule, list[str]]:
    """A module that calls the parts, and the names of the operators that it runs itself.

    `weights` has the positions of the inputs that seldom change.
    """
    module.graph.eliminate_dead_code()
    partitioner = _Partitioner(module, weights, settings)
    by_stage = defaultdict(list)
    stages = partitioner.assign_stages()
    for node, stage in stages.items():
        by_stage[stage].append(node)
    lacking = set()
    for stage in sorted(by_stage):
        if stage % 2 == 1:
            partitioner.add_part(by_stage[stage], stages)
            continue
        for node in by_stage[stage]:
            partitioner.copy_of(node)
            is_write_back = node.target is torch.ops.aten.copy_.default
            if isinstance(node.target, torch._ops.OperatorBase) and not is_write_back:
                lacking.add(str(node.target))
    return fx.GraphModule(module, partitioner.outer), sorted(lacking)
