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

from braze.torch._part import Part, Settings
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


class _Partitioner:
    def __init__(self, module: fx.GraphModule, weights: set[int], settings: Settings) -> None:
        self.graph, self.settings = module.graph, settings
        self.symbols = _find_symbols(self.graph)
        self.examples = {symbol: example for symbol, (_, _, example) in self.symbols.items()}
        self.lowered = find_lowered(self.graph, self.examples)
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
        readers, latest = self.readers, 0
        for node in self.graph.nodes:
            if node in self.views or node in self.formulas:
                continue
            stage = 0
            for source in self.sources(node):
                stage = max(stage, stages[source])
                readers[source].append(node)
            if node in self.lowered:
                stages[node] = stage | 1
            elif node.op in ("placeholder", "get_attr"):
                stages[node] = 0
            else:  # These keep their order, since they may draw random numbers.
                stages[node] = latest = max(latest, stage + stage % 2)
        # A node moves to the last part that can have it, so that it fuses with what reads it.
        for node in reversed(stages):
            if node in self.lowered and readers[node]:
                stages[node] = (min(stages[reader] for reader in readers[node]) - 1) | 1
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

    def add_part(self, members: list[fx.Node]) -> None:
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
        part = Part(list(nodes), weights, tensors, symbols, outputs, self.examples, self.settings)

        def run_braze(*arguments: Any) -> Any:
            return part.run(*arguments)

        arguments = (
            [*map(self.copy_of, weights)],
            [*map(self.copy_of, tensors)],
            [*map(self.symbol, symbols)],
        )
        results = self.outer.call_function(run_braze, arguments)
        for i, output in enumerate(outputs):
            self.copies[output] = self.outer.call_function(operator.getitem, (results, i))


def partition(
    module: fx.GraphModule, weights: set[int], settings: Settings
) -> tuple[fx.GraphModule, list[str]]:
    """A module that calls the parts, and the names of the operators that it runs itself.

    `weights` has the positions of the inputs that seldom change.
    """
    module.graph.eliminate_dead_code()
    partitioner = _Partitioner(module, weights, settings)
    by_stage = defaultdict(list)
    for node, stage in partitioner.assign_stages().items():
        by_stage[stage].append(node)
    lacking = set()
    for stage in sorted(by_stage):
        if stage % 2 == 1:
            partitioner.add_part(by_stage[stage])
            continue
        for node in by_stage[stage]:
            partitioner.copy_of(node)
            if isinstance(node.target, torch._ops.OperatorBase):
                lacking.add(str(node.target))
    return fx.GraphModule(module, partitioner.outer), sorted(lacking)
