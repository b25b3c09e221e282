"""PyTorch's symbolic sizes as braze's."""

import functools
import math
import operator
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
from torch.utils._sympy import functions

SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)

#: What keeps a formula, by the name of its class in SymPy or PyTorch.
_FORMULAS: dict[str, Callable[..., Any]] = {
    "Add": lambda *terms: functools.reduce(operator.add, terms),
    "Mul": lambda *factors: math.prod(factors),
    "Max": max,
    "Min": min,
    functions.FloorDiv.__name__: operator.floordiv,
    functions.CleanDiv.__name__: operator.floordiv,
    functions.Mod.__name__: operator.mod,
    functions.PythonMod.__name__: operator.mod,
}


def formulas_in(value: Any) -> Iterator[Any]:
    """Those of a symbolic number, or of the shapes of some tensors."""
    if isinstance(value, SYMBOLIC):
        yield value.node.expr
    elif isinstance(value, torch.Tensor | tuple | list):
        for item in value.shape if isinstance(value, torch.Tensor) else value:
            yield from formulas_in(item)


def symbols_in(value: Any) -> set[Any]:
    return {symbol for formula in formulas_in(value) for symbol in formula.free_symbols}


def _evaluate(formula: Any, symbols: Mapping[Any, Any]) -> Any:
    if formula in symbols:
        return symbols[formula]
    if formula.is_Integer:
        return int(formula)
    if formula.is_Pow and formula.exp.is_Integer and formula.exp > 0:
        return math.prod([_evaluate(formula.base, symbols)] * int(formula.exp))
    if combine := _FORMULAS.get(type(formula).__name__):
        operands = [_evaluate(operand, symbols) for operand in formula.args]
        # A `Dim` is divided only by positive numbers.
        if combine not in (operator.floordiv, operator.mod) or operands[1] > 0:
            return combine(*operands)
    number = formula.subs({symbol: int(symbols[symbol]) for symbol in formula.free_symbols})
    return (
        bool(number) if number.is_Boolean else int(number) if number.is_Integer else float(number)
    )


def evaluate(size: Any, symbols: Mapping[Any, Any]) -> Any:
    """A number or a `Dim`, given one for each symbol. A rare formula specialises the graph."""
    return _evaluate(size.node.expr, symbols) if isinstance(size, SYMBOLIC) else size


def shapes_by_values(tensors: list[Any], formulas: list[Any]) -> Callable[..., list[list[int]]]:
    """The function from a value for each of `formulas` to the shapes of `tensors`."""
    shapes = [[n.node.expr if isinstance(n, SYMBOLIC) else n for n in x.shape] for x in tensors]
    distinct = set(formulas_in(tensors))

    def find_shapes(*values: int) -> list[list[int]]:
        symbols = dict(zip(formulas, values, strict=True))
        lengths = {formula: _evaluate(formula, symbols) for formula in distinct}
        return [[n if type(n) is int else lengths[n] for n in shape] for shape in shapes]

    return find_shapes
