"""`export`."""

import inspect
import operator
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from braze import _core
from braze._errors import UsageError
from braze._interchange import exportable
from braze._jit import Function, _Variant
from braze.onnx import InferenceSession, Model


@dataclass(frozen=True)
class ExportedLibrary:
    """What `export` wrote."""

    header: Path
    archive: Path
    weights: Path
    #: Whether a call needs the weights file, or they are built in too.
    needs_weights: bool
    #: The classes of sizes that were compiled for, on all the CPUs together.
    plans: int
    #: If the function rejects some sizes within the ranges, one of them and the reason.
    rejected_sizes: str


def _count(value: int, what: str) -> int:
    if not 0 <= operator.index(value) < 2**63:
        raise UsageError(f"export: {what} is {value}, which is out of range")
    return int(value)


def _range_of(symbol: str, ends: tuple[int, int]) -> tuple[str, int, int]:
    if not isinstance(ends, tuple | list) or len(ends) != 2:
        raise TypeError(f"export: dims[{symbol!r}] is {ends!r}; expected (min, max)")
    least, most = (_count(end, f"an end of dims[{symbol!r}]") for end in ends)
    return symbol, least, most


def export(
    function: Callable[..., Any] | Model | InferenceSession,
    /,
    *args: Any,
    name: str,
    output_dir: str | os.PathLike[str] = ".",
    kwargs: Mapping[str, Any] | None = None,
    dims: Mapping[str, tuple[int, int]] | None = None,
    cpus: str | Sequence[str] = (),
    max_built_in_bytes: int | None = None,
) -> ExportedLibrary:
    """Compiles a function or a model into a C library that needs neither Python nor braze.

    Args:
        function: A function under `jit`, a plain one, or an ONNX model or session.
        args, kwargs: The arguments of a call. Only their types and shapes matter, unless they are
            static. The C function takes the others' arrays in order, and then the results'.
        name: That of the C function. The files are `NAME.h`, `libNAME.a` and `NAME.weights`.
        output_dir: Where they go.
        dims: The least and the greatest length of named dynamic axes, as `{"batch": (1, 8)}`. Each
            becomes an argument. Other axes keep the lengths that they have in `args`.
        cpus: LLVM's names for CPUs, of which the library runs the best that it can. By default
            it is for this one.
        max_built_in_bytes: Weights of at most this size, 16 KiB by default, are built in.
    """
    options = _core.ExportOptions(
        str(name),
        os.fsencode(output_dir),
        [_range_of(symbol, ends) for symbol, ends in (dims or {}).items()],
        cpus.split(",") if isinstance(cpus, str) else list(cpus),
        None if max_built_in_bytes is None else _count(max_built_in_bytes, "max_built_in_bytes"),
    )

    def write(variant: _Variant, leaves: list[Any]) -> _core.ExportedLibrary:
        return variant.native.export(variant, [exportable(leaf) for leaf in leaves], options)

    if isinstance(function, Model):
        function = InferenceSession(function)
    if isinstance(function, InferenceSession):
        inputs = [input.name for input in function.get_inputs()]
        feed = dict(zip(inputs, args, strict=False))
        if len(args) > len(inputs) or feed.keys() & (kwargs or {}).keys():
            raise TypeError(f"export: expected one argument for each of the inputs {inputs}")
        leaves = function._arrays_in({**feed, **(kwargs or {})}, "export")
        written = function._function.export(None, leaves, options)
    else:
        jitted = function if isinstance(function, Function) else Function(function)
        # The C function takes its arguments in the order of the parameters.
        bound = inspect.signature(jitted).bind(*args, **kwargs) if kwargs else None
        written = jitted._serve(bound.args if bound else args, bound.kwargs if bound else {}, write)

    folder = Path(output_dir)
    files = folder / f"{name}.h", folder / f"lib{name}.a", folder / f"{name}.weights"
    return ExportedLibrary(*files, written.needs_weights, written.plans, written.rejected_sizes)
