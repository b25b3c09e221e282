"""Loops whose body is traced and compiled once. A Python loop would be unrolled.

The state, the items and the outputs are arrays, or tuples, lists and dicts of them. The state keeps
its structure, types and shapes. A Python number that starts it is an int64 or a float64.
"""

from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex

from braze import _core, _trees
from braze._creation import asarray
from braze._errors import UsageError
from braze._expr import Expr
from braze._promotion import as_value, convert, is_weak
from braze._views import LAST

Body = Callable[[Any, Any], tuple[Any, Any]]


def _run(
    name: str,
    native: Callable[..., tuple[Sequence[Expr], Sequence[Expr]]],
    body: Body,
    initial: Any,
    *more: Any,
) -> tuple[Any, Any]:
    leaves: list[Any] = []
    of_state = _trees.flatten(initial, leaves)
    of_outputs: _trees.Structure = None

    def step(state: Sequence[Expr], other: Any) -> tuple[list[Any], list[Any]]:
        nonlocal of_outputs
        result = body(_trees.unflatten(of_state, iter(state)), other)
        if not isinstance(result, tuple) or len(result) != 2:
            raise UsageError(f"{name}: the body must return (state, outputs), not {result!r}")
        after = map(as_value, _trees.leaves_as_in(of_state, result[0], f"{name}: the next state"))
        outputs: list[Any] = []
        of_outputs = _trees.flatten(result[1], outputs)
        pairs = zip(after, state, strict=True)
        return [convert(new, old.dtype) if is_weak(new) else new for new, old in pairs], outputs

    state, outputs = native(step, [asarray(leaf) for leaf in leaves], *more)
    return _trees.unflatten(of_state, iter(state)), _trees.unflatten(of_outputs, iter(outputs))


def scan(body: Body, initial: Any, sequences: Any, *, reverse: bool = False) -> tuple[Any, Any]:
    """Steps along the first axis of `sequences`.

    `body(state, items)` returns the next state and the step's outputs, which may be `None`. The
    result is the last state, and the outputs stacked along a new first axis.
    """
    leaves: list[Any] = []
    structure = _trees.flatten(sequences, leaves)

    def with_items(state: Any, items: Sequence[Expr]) -> tuple[Any, Any]:
        return body(state, _trees.unflatten(structure, iter(items)))

    return _run("scan", _core.scan, with_items, initial, leaves, reverse)


def loop(body: Body, initial: Any, steps: SupportsIndex) -> tuple[Any, Any]:
    """As `scan`, for a number of `steps`. The body takes the state and the number of the step."""
    return _run("loop", _core.loop, body, initial, steps)


def loop_while(body: Body, initial: Any, max_steps: SupportsIndex = LAST) -> tuple[Any, Any]:
    """As `loop`, for as long as the first array of the state, a bool of rank 0, is true."""
    return _run("loop_while", _core.loop_while, body, initial, max_steps)
