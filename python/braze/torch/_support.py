"""Which nodes braze takes. Each is built once on stand-ins, so a lowering needs no predicate."""

import logging
import operator
from collections.abc import Mapping
from typing import Any

import torch
from torch import fx
from torch._prims_common import is_non_overlapping_and_dense_or_false

import braze
from braze import _core
from braze.torch._lowering import DTYPES, LOWERINGS, lower, require
from braze.torch._sizes import SYMBOLIC, evaluate, symbols_in

_log = logging.getLogger("braze")


def is_size(node: fx.Node) -> bool:
    return isinstance(node.meta.get("val"), SYMBOLIC)


def is_view(node: fx.Node) -> bool:
    target = node.args[0].target if node.target is operator.getitem else node.target
    return isinstance(target, torch._ops.OpOverload) and target.is_view


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, tuple | list) else [value]


def _check(value: Any, examples: Mapping[Any, int], device: torch.device) -> None:
    require(symbols_in(value) <= examples.keys(), "where no size depends on data")
    if not isinstance(value, SYMBOLIC):
        require(isinstance(value, torch.Tensor), "for tensors")
        require(value.layout == torch.strided, "for dense tensors")
        require(value.device == device, f"for tensors on {device}")
        require(value.dtype in DTYPES and not value.is_neg(), f"for other types than {value.dtype}")


def _try_lowering(node: fx.Node, examples: Mapping[Any, int], device: torch.device) -> None:
    def shape_of(tensor: Any) -> tuple[int, ...]:
        return tuple(evaluate(size, examples) for size in tensor.shape)

    def stand_in(source: fx.Node) -> Any:
        _check(value := source.meta.get("val"), examples, device)
        if isinstance(value, SYMBOLIC):
            return evaluate(value, examples)
        return braze.zeros(shape_of(value), DTYPES[value.dtype])

    results = _as_list(node.meta.get("val"))
    is_tuple = isinstance(node.meta.get("val"), tuple | list)
    used = {user.args[1] for user in node.users} if is_tuple else {0}
    for i in used | {0}:
        _check(results[i], examples, device)
    made = _as_list(lower(node, stand_in, examples))
    for i in used:
        require(made[i] is not None, f"where result {i} is not used")
        require(made[i].shape == shape_of(results[i]), "for other shapes")
        # A part's results have no gaps, and only these operators could tell.
        if not is_view(node) and any("as_strided" in str(user.target) for user in node.users):
            require(is_non_overlapping_and_dense_or_false(results[i]), "for a result without gaps")


def find_lowered(
    graph: fx.Graph, examples: Mapping[Any, int], device: torch.device
) -> set[fx.Node]:
    """`examples` has a value for each symbol that the graph's inputs determine."""
    lowered: set[fx.Node] = set()

    def try_each() -> None:
        for node in graph.nodes:
            if node.target is operator.getitem and node.args[0] in lowered:
                lowered.add(node)
            elif node.op == "call_function" and str(node.target) in LOWERINGS:
                _core.set_label(node.name)
                try:
                    _try_lowering(node, examples, device)
                    lowered.add(node)
                except (ValueError, TypeError, IndexError, OverflowError) as refusal:
                    _log.debug("braze: %s runs in PyTorch: %s", node.target, refusal)

    _core.rehearse(try_each)
    return lowered
