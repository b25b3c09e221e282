"""ONNX models: as a session that stands in for ONNX Runtime's, or inside a function under `jit`."""

import functools
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from braze import _core
from braze._errors import UsageError
from braze._expr import Expr
from braze.typing import Operand

__all__ = ["InferenceSession", "Model", "NodeArg", "SessionOptions", "get_available_providers"]

Source: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview

_PROVIDER = "CPUExecutionProvider"
_PLAIN = (list, tuple, bool, int, float)
#: Where ONNX's name for a type is not NumPy's.
_TYPE_NAMES = {"float32": "float", "float64": "double", "None": "undefined"}


@dataclass(frozen=True)
class NodeArg:
    """An input or an output, as the model declares it."""

    name: str
    #: Such as "tensor(float)".
    type: str
    #: For each axis, its length, the name of its symbol, or `None`.
    shape: list[int | str | None]


def _describe(ports: list[Any]) -> list[NodeArg]:
    return [
        NodeArg(name, f"tensor({_TYPE_NAMES.get(str(dtype), dtype)})", shape)
        for name, dtype, shape in ports
    ]


class Model:
    """A model that has been read and checked.

    Args:
        path_or_bytes: A path, or the bytes of a binary file.
        map_external_data: Whether to memory-map external data instead of reading it. Those files
            must not change while the model, or anything made from it, exists.
    """

    def __init__(self, path_or_bytes: Source, *, map_external_data: bool = False) -> None:
        self._source: str | bytes
        self._map_external_data = bool(map_external_data)
        self._static_inputs: tuple[str, ...] = ()
        if isinstance(path_or_bytes, str | os.PathLike):
            self._native = _core.OnnxModel.load(os.fsencode(path_or_bytes), self._map_external_data)
            self._source = os.path.abspath(path_or_bytes)
        elif isinstance(path_or_bytes, bytes | bytearray | memoryview):
            self._source = bytes(path_or_bytes)
            self._native = _core.OnnxModel.parse(self._source)
        else:
            raise TypeError(f"expected a path or bytes, not {type(path_or_bytes).__name__}")

    def __reduce__(self) -> tuple[Any, ...]:
        return _reload, (self._source, self._map_external_data, self._static_inputs)

    def with_static_input(self, name: str) -> "Model":
        """The same model, in which each value of this input builds a graph of its own.

        An If or a Loop that reads it is then decided once, and an export takes it as a constant.
        """
        model = object.__new__(Model)
        vars(model).update(vars(self))
        model._native = self._native.with_static_input(name)
        model._static_inputs += (name,)
        return model

    def get_inputs(self) -> list[NodeArg]:
        """The inputs, in order. One that has an initializer is a constant, and is left out."""
        return _describe(self._native.inputs())

    def get_outputs(self) -> list[NodeArg]:
        """The outputs, in order."""
        return _describe(self._native.outputs())

    def apply(self, *inputs: Operand) -> tuple[Expr, ...]:
        """Inside `jit`, builds the model, so that what surrounds it fuses with it."""
        return self._native.apply(inputs)


def _reload(source: Source, map_external_data: bool, static_inputs: Sequence[str]) -> Model:
    model = Model(source, map_external_data=map_external_data)
    return functools.reduce(Model.with_static_input, static_inputs, model)


@dataclass(slots=True)
class SessionOptions:
    """Of ONNX Runtime's options, the one that means something here."""

    #: The most threads that a run may use. 0 is the default of `jit`.
    intra_op_num_threads: int = 0


def get_available_providers() -> list[str]:
    """The CPU's provider."""
    return [_PROVIDER]


def _threads_of(options: Any) -> int:
    """Refuses any other field of ONNX Runtime's own options that has been changed."""
    defaults = type(options)()
    for name in dir(defaults):
        if name.startswith("_") or name == "intra_op_num_threads":
            continue
        if not callable(default := getattr(defaults, name)) and getattr(options, name) != default:
            raise UsageError(
                f"InferenceSession: braze has no use for sess_options.{name}; leave it unset"
            )
    return int(options.intra_op_num_threads)


def _check_providers(providers: Sequence[Any], options: Sequence[Any]) -> None:
    names = [provider if isinstance(provider, str) else provider[0] for provider in providers]
    if names and _PROVIDER not in names:
        raise UsageError(f"InferenceSession: braze has only {_PROVIDER}, not {names}")
    if options and len(options) != len(names):
        raise UsageError("InferenceSession: provider_options must have an item for each provider")
    given = [provider for provider in providers if not isinstance(provider, str)]
    if any(
        name == _PROVIDER and value for name, value in [*given, *zip(names, options, strict=False)]
    ):
        raise UsageError(f"InferenceSession: {_PROVIDER} takes no options")
    if others := [name for name in names if name != _PROVIDER]:
        warnings.warn(f"braze has no {', '.join(others)}, and runs on the CPU", stacklevel=3)


_State: TypeAlias = tuple[Model, int, Literal["strict", "fast"], str]


class InferenceSession:
    """Runs a model, as ONNX Runtime's class of this name does. Threads may share a session.

    Args:
        path_or_bytes: The model.
        sess_options: braze's or ONNX Runtime's. Only `intra_op_num_threads` may be set.
        providers: They must include the CPU's. Others give a warning.
        provider_options: The CPU's must be empty.
        threads, math, device: As for `braze.jit`. NumPy arrays are copied to a GPU, and back.
    """

    def __init__(
        self,
        path_or_bytes: Source | Model,
        sess_options: Any = None,
        providers: Sequence[str | tuple[str, Mapping[str, Any]]] | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        *,
        threads: int = 0,
        math: Literal["strict", "fast"] = "strict",
        device: str = "cpu",
    ) -> None:
        _check_providers(providers or (), provider_options or ())
        asked = 0 if sess_options is None else _threads_of(sess_options)
        if threads and asked and threads != asked:
            raise UsageError("InferenceSession: threads and intra_op_num_threads differ")
        model = path_or_bytes if isinstance(path_or_bytes, Model) else Model(path_or_bytes)
        self.__setstate__((model, threads or asked, math, device))

    def __getstate__(self) -> _State:
        return self._state

    def __setstate__(self, state: _State) -> None:
        self._model, threads, math, self._device = self._state = state
        options = _core.Options(threads=threads, math=math, device=self._device)
        self._function = self._model._native.function(options)
        self._types = {name: dtype for name, dtype, _ in self._model._native.inputs()}
        self._positions = {output.name: i for i, output in enumerate(self.get_outputs())}

    def get_inputs(self) -> list[NodeArg]:
        """As `Model.get_inputs`."""
        return self._model.get_inputs()

    def get_outputs(self) -> list[NodeArg]:
        """As `Model.get_outputs`."""
        return self._model.get_outputs()

    def get_providers(self) -> list[str]:
        """The CPU's provider."""
        return get_available_providers()

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: None = None,
    ) -> list[Any]:
        """The named outputs, or all, as NumPy arrays. All are computed, whichever are named.

        An input is an array of its declared type, or a list or a number, which is converted.
        """
        if run_options is not None:
            raise UsageError("run: braze has no use for run_options; pass None")
        inputs = self._arrays_in(input_feed, "run")
        if unknown := [name for name in output_names or () if name not in self._positions]:
            raise UsageError(
                f"run: there is no output {unknown[0]!r}; the outputs are {list(self._positions)}"
            )
        results = (
            self._function.call(None, inputs)
            if self._device == "cpu"
            else self._call_on_gpu(inputs)
        )
        return (
            [results[self._positions[name]] for name in output_names] if output_names else results
        )

    def _call_on_gpu(self, inputs: list[Any]) -> list[Any]:
        """Static inputs stay on the CPU."""
        limits = self._model._native.most_static_elements()
        moved = [
            _core.to_device(x, self._device)
            if isinstance(x, np.ndarray | np.generic) and x.size > limit
            else x
            for x, limit in zip(inputs, limits, strict=True)
        ]
        return [_core.to_device(y, "cpu") for y in self._function.call(None, moved)]

    def _arrays_in(self, feed: Mapping[str, Any], operation: str) -> list[Any]:
        """One for each input, in order."""
        if feed.keys() != self._types.keys():
            missing = [name for name in self._types if name not in feed]
            unknown = [name for name in feed if name not in self._types]
            given = "input_feed" if operation == "run" else "the call"
            cause = f"{given} lacks {missing}" if missing else f"there is no input {unknown[0]!r}"
            raise UsageError(f"{operation}: {cause}; the inputs are {list(self._types)}")
        return [
            np.asarray(value, dtype) if type(value := feed[name]) in _PLAIN else value
            for name, dtype in self._types.items()
        ]

    def metrics(self) -> str:
        """Tables for people to read: each kernel's work, and why each plan was made."""
        return self._function.metrics()
