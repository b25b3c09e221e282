"""The table of ATen operators, and the building of one node by it.

A lowering takes the node's `Result`, and then every argument of the operator's schema in order,
with an `Expr` for each tensor. What it returns is cast to the result's type. It declines by raising
`UsageError`, as braze's operations do, and by returning `None` for a result that it does not make.
"""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np
import torch
from torch import fx

import braze
from braze import Expr, UsageError
from braze._promotion import kind_of
from braze.torch._sizes import evaluate
from braze.typing import DType, Size

_NAMES = "bool uint8 uint16 uint32 uint64 int8 int16 int32 int64 float16 float32 float64"
DTYPES: dict[Any, DType] = {getattr(torch, name): np.dtype(name) for name in _NAMES.split()}
DTYPES[torch.bfloat16] = braze.bfloat16

Lowering = Callable[..., Any]
#: By the operator's name, as in "aten.add.Tensor".
LOWERINGS: dict[str, Lowering] = {}


def lowers(names: str) -> Callable[[Lowering], Lowering]:
    """Lists a lowering under each of the ATen `names`. The overload "default" may be left out."""

    def register(lowering: Lowering) -> Lowering:
        for name in names.split():
            LOWERINGS[f"aten.{name}" if "." in name else f"aten.{name}.default"] = lowering
        return lowering

    return register


def require(condition: object, what: str) -> None:
    if not condition:
        raise UsageError(f"braze lowers it only {what}")


def is_float(x: Expr) -> bool:
    return kind_of(x.dtype) == "float"


def cast(x: Any, dtype: DType) -> Expr:
    """Unlike `astype`, it does not round a half float that has the type already."""
    if isinstance(x, Expr) and x.dtype == dtype:
        return x
    expr = braze.asarray(x)
    if is_float(expr) and dtype in (np.uint8, np.int8, np.int16, np.uint16):
        expr = expr.astype(np.int64)  # PyTorch wraps into these types, where braze saturates.
    return expr.astype(dtype)


@dataclass(frozen=True)
class Result:
    """What PyTorch has inferred of a node's first result."""

    node: fx.Node
    symbols: Mapping[Any, Any]

    @property
    def example(self) -> Any:
        value = self.node.meta["val"]
        return value[0] if isinstance(value, tuple | list) else value

    @property
    def dtype(self) -> DType:
        return DTYPES[self.example.dtype]

    @property
    def shape(self) -> list[Size]:
        return [evaluate(size, self.symbols) for size in self.example.shape]

    def operand(self, x: Any) -> Any:
        """`x` in the result's type. A number stays one, so that half floats keep it exact."""
        return (
            x
            if x is None or isinstance(x, int | float) and self.dtype != np.bool
            else cast(x, self.dtype)
        )


def lower(node: fx.Node, value_of: Callable[[fx.Node], Any], symbols: Mapping[Any, Any]) -> Any:
    """An `Expr`, or a list of them. It has None for each result that the lowering leaves out."""
    args, kwargs = fx.node.map_arg((node.args, node.kwargs), value_of)
    if node.target is operator.getitem:
        return args[0][args[1]]
    rest = node.target._schema.arguments[len(args) :]
    args = (*args, *(kwargs.get(argument.name, argument.default_value) for argument in rest))
    made, examples = LOWERINGS[str(node.target)](Result(node, symbols), *args), node.meta["val"]
    if not isinstance(examples, tuple | list):
        return cast(made, DTYPES[examples.dtype])
    return [
        None if x is None else cast(x, DTYPES[example.dtype])
        for x, example in zip_longest(made, examples)
    ]
