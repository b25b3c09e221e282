"""`jit`.

A C++ function takes a fixed list of arrays and numbers. So a Python function has a *variant* for
each structure of its arguments, and each choice of those that are static. Within a variant, C++
finds the program by types, shapes and static values.
"""

import enum
import functools
import inspect
import sys
import types
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypeVar, overload

import numpy as np

from braze import _core, _trees
from braze._creation import asarray
from braze._dim import Dim
from braze._errors import UsageError
from braze._expr import Expr, asked_numbers
from braze._interchange import count_writes, exportable, like_arguments
from braze._promotion import is_number
from braze._trees import LEAF, Structure

Stage: TypeAlias = Literal["graph", "lowered", "fused", "loops", "llvm", "asm", "dot"]
#: For each parameter, by its name or position, some axes, or a name for each.
DynamicAxes: TypeAlias = Mapping[Any, int | Sequence[int] | Mapping[int, str]]
_Result = TypeVar("_Result")
#: What a function may return beside arrays. Any other object might hide one.
_PLAIN_RESULTS = types.NoneType, str, bytes, enum.Enum, np.dtype, type
_UNTRACED = _trees.Fixed(None, None)


class _Retrace(Exception):
    """A trace has shown that its call belongs to another variant."""


class _Form:
    """What is known of the calls whose arguments have one structure."""

    def __init__(self, function: "Function", structure: Any) -> None:
        self.structure = structure
        #: The positions of the leaves that are static by request, and of those that are if they
        #: are numbers, because a trace needed their values.
        self.static: set[int] = set()
        self.asked: set[int] = set()
        #: Whether the structure of the results has been seen to depend on shapes or values.
        self.results_vary = False
        args, kwargs = structure.children
        self.is_plain = not kwargs.children and all(child is LEAF for child in args.children)
        self.names: list[str] = []
        self.dynamic_axes: list[tuple[int, int, str]] = []
        for name, aliases, argument in function._name_arguments(structure):
            first = len(self.names)
            self.names += _trees.paths(argument, name)
            leaves = range(first, len(self.names))
            if aliases & function._static:
                self.static.update(leaves)
            for alias in aliases & function._dynamic_axes.keys():
                axes = function._dynamic_axes[alias]
                self.dynamic_axes += [(i, axis, axes[axis]) for i in leaves for axis in axes]


class _Variant:
    """A C++ function, and its builder."""

    def __init__(self, function: "Function", form: _Form, static: frozenset[int]) -> None:
        self.body, self.form, self.static = function.__wrapped__, form, static
        self.is_for_one_shape = form.results_vary
        self.results: Structure = _UNTRACED
        parameters = [(name, i in static) for i, name in enumerate(form.names)]
        self.native = _core.Function.make(parameters, form.dynamic_axes, function._options)

    def __call__(self, inputs: Sequence[Expr], leaves: Sequence[Any]) -> list[Expr]:
        asked: set[int] = set()
        traced, exprs = list(leaves), iter(inputs)
        for i, leaf in enumerate(leaves):
            if i not in self.static:
                traced[i] = expr = next(exprs)
                if is_number(leaf):
                    expr._numbers, expr._is_argument = frozenset({i}), True
                if isinstance(leaf, bool):  # No operator could tell us of `flag is True`.
                    asked.add(i)
        args, kwargs = _trees.unflatten(self.form.structure, iter(traced))
        outer = asked_numbers.set(asked)
        try:
            result = None if asked else self.body(*args, **kwargs)
        except Exception:
            if not asked:
                raise
        finally:
            asked_numbers.reset(outer)
        if asked:
            self.form.asked |= asked
            raise _Retrace

        outputs: list[Any] = []
        results = _trees.flatten(result, outputs)
        others = [x for x in _trees.fixed_values(results) if not isinstance(x, _PLAIN_RESULTS)]
        if others or not outputs:
            raise UsageError(
                "jit: the function must return arrays, or tuples, lists, dicts and dataclasses of "
                f"them, not {others[0] if others else result!r}"
            )
        if self.results is _UNTRACED:
            self.results = results
        elif self.results != results:
            if self.is_for_one_shape:
                raise UsageError(
                    "jit: the structure of the results cannot depend on data, "
                    "or on a length that an export keeps"
                )
            self.form.results_vary = True
            raise _Retrace
        return [asarray(output) for output in outputs]

    def rebuild(self, results: Iterable[Any]) -> Any:
        return _trees.unflatten(self.results, iter(results))


def _describe(leaf: Any, is_static: bool) -> Any:
    if is_number(leaf):
        return repr(leaf) if is_static else type(leaf)
    return str(leaf.dtype), tuple(leaf.shape), is_static and np.asarray(leaf).tobytes()


def _parameters_of(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except ValueError:  # It is written in C++, as braze's own layers are.
        return [inspect.Parameter("args", inspect.Parameter.VAR_POSITIONAL)]


def _name_axes(axes: int | Sequence[int] | Mapping[int, str]) -> Mapping[int, str]:
    if isinstance(axes, Mapping):
        return axes
    if isinstance(axes, str):
        raise TypeError(
            f"jit: dynamic_axes has the name {axes!r} without an axis; write {{0: {axes!r}}}"
        )
    return dict.fromkeys(axes if isinstance(axes, Iterable) else [axes], "")


class Function(_core.Dispatcher):
    """A function under `jit`. Any number of threads may call it at once.

    A call with `out=`, which has the structure of the results, writes them there.
    """

    __wrapped__: Callable[..., Any]
    _Retrace = _Retrace

    def __init__(
        self,
        function: Callable[..., Any],
        static: Iterable[str | int] = (),
        dynamic_axes: DynamicAxes | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__()
        functools.update_wrapper(self, function, updated=())
        self._static = frozenset(static)
        self._dynamic_axes = {key: _name_axes(axes) for key, axes in (dynamic_axes or {}).items()}
        self._settings = dict(options or {})
        self._options = _core.Options(**self._settings)

        parameters = _parameters_of(function)
        self._positional = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
        self._rest = next((p.name for p in parameters if p.kind == p.VAR_POSITIONAL), "args")
        self._owns_out = any(p.name == "out" for p in parameters)
        if not any(p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in parameters):
            known = {*(p.name for p in parameters), *range(len(self._positional))}
            if unknown := (self._static | self._dynamic_axes.keys()) - known:
                raise UsageError(f"jit: the function has no parameter {next(iter(unknown))!r}")

        self._forms: dict[Structure, _Form] = {}
        self._variants: dict[Any, _Variant] = {}
        #: For the base class: the latest variant whose arguments were positional leaves.
        self._plain: tuple[_core.Function, _Variant, Callable[..., Any] | None] | None = None
        self._is_timed = False

    def _dispatch(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        out = None if self._owns_out else kwargs.pop("out", None)
        result = self._serve(args, kwargs, functools.partial(self._call, out))
        if out is not None and result is not out:
            raise UsageError(
                "jit: a call with traced arguments cannot write to out; use its result"
            )
        return result

    def _call(self, out: Any, variant: _Variant, leaves: list[Any]) -> Any:
        leaves = [exportable(leaf) for leaf in leaves]
        if out is None:
            return variant.rebuild(like_arguments(variant.native.call(variant, leaves), leaves))
        given: list[Any] = []
        _trees.flatten(out, given)
        if len(given) != 1 or isinstance(out, dict):
            if variant.results is _UNTRACED:
                variant.native.kernel_count(variant, leaves)
            given = _trees.leaves_as_in(variant.results, out, "out")
        variant.native.run(variant, leaves, given)
        count_writes(given)
        return out

    def _serve(
        self,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        request: Callable[[_Variant, list[Any]], _Result],
    ) -> _Result:
        leaves: list[Any] = []
        structure = _trees.flatten((args, kwargs), leaves)
        if any(isinstance(leaf, Expr | Dim) for leaf in leaves):
            self._ask_for_statics(structure, leaves)
            inlined: _Result = self.__wrapped__(*args, **kwargs)
            return inlined
        while True:
            variant = self._variant_for(structure, leaves)
            try:
                result = request(variant, leaves)
            except _Retrace:
                self._plain = None
                continue
            if variant.form.is_plain and not (self._owns_out or variant.is_for_one_shape):
                rebuild = None if variant.results is LEAF else variant.rebuild
                self._plain = variant.native, variant, rebuild
            return result

    def _ask_for_statics(self, structure: Structure, leaves: list[Any]) -> None:
        """A static parameter gets a value even when its function is called by another."""
        for i in _Form(self, structure).static:
            if isinstance(leaves[i], Expr):
                leaves[i]._ask_if_number()

    def _variant_for(self, structure: Structure, leaves: list[Any]) -> _Variant:
        try:
            form = self._forms.get(structure)
        except TypeError as error:
            raise TypeError(
                f"jit: an argument must be an array, a number, a tuple, list or dict of them, or "
                f"hashable; got an {error}"
            ) from None
        form = form or self._remember(self._forms, structure, _Form(self, structure))
        static = frozenset(
            form.static.union([i for i in tuple(form.asked) if is_number(leaves[i])])
        )
        key: tuple[Any, ...] = form, static
        if form.results_vary:
            key += tuple(_describe(leaf, i in static) for i, leaf in enumerate(leaves))
        variant = self._variants.get(key)
        if variant is None:
            variant = self._remember(self._variants, key, _Variant(self, form, static))
            variant.native.set_timing(self._is_timed)
        return variant

    def _remember(self, cache: dict[Any, _Result], key: Any, value: _Result) -> _Result:
        """Of threads that add one key together, all get the first's value."""
        for oldest in list(cache)[: max(len(cache) + 1 - self._options.max_signatures, 0)]:
            cache.pop(oldest, None)
        return cache.setdefault(key, value)

    def _name_arguments(self, call: Any) -> Iterable[tuple[str, set[str | int], Structure]]:
        """Each argument's name, the keys by which options may name it, and its structure."""
        args, kwargs = call.children
        for i, argument in enumerate(args.children):
            if i < len(self._positional):
                yield self._positional[i], {self._positional[i], i}, argument
            else:
                yield f"{self._rest}[{i - len(self._positional)}]", {self._rest, i}, argument
        for name, argument in zip(kwargs.keys, kwargs.children, strict=True):
            position = [i for i, other in enumerate(self._positional) if other == name]
            yield name, {name, *position}, argument

    def kernel_count(self, /, *args: Any, **kwargs: Any) -> int:
        """How many kernels a call with these arguments runs. It compiles them, and runs none."""
        return self._serve(args, kwargs, lambda v, leaves: v.native.kernel_count(v, leaves))

    def dump(self, stage: Stage, /, *args: Any, **kwargs: Any) -> str:
        """The text of a stage of compilation, for a call with these arguments."""
        return self._serve(args, kwargs, lambda v, leaves: v.native.dump(v, leaves, stage))

    def cache_stats(self) -> _core.CacheStats:
        """How many calls found their signature, and how many plans were made."""
        return _core.cache_stats([variant.native for variant in list(self._variants.values())])

    def metrics(self) -> str:
        """Tables for people to read: each kernel's work, and why each plan was made."""
        variants = [v for v in list(self._variants.values()) if v.results is not _UNTRACED]
        return "\n".join(variant.native.metrics() for variant in variants)

    def set_timing(self, on: bool) -> None:
        """Whether calls time their kernels, for `metrics`."""
        self._is_timed = on
        for variant in list(self._variants.values()):
            variant.native.set_timing(on)

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> str | tuple[Any, ...]:
        """By its name, as a function is, if that finds it. Nothing that is compiled travels."""
        name = getattr(self, "__qualname__", "")
        found: object = sys.modules.get(self.__module__)
        for part in name.split("."):
            found = getattr(found, part, None)
        if found is self:
            return name
        return Function, (self.__wrapped__, self._static, self._dynamic_axes, self._settings)

    def __repr__(self) -> str:
        return f"braze.jit({self.__wrapped__!r})"


@overload
def jit(
    function: Callable[..., Any],
    /,
    *,
    static_argnames: str | Iterable[str] = ...,
    static_argnums: int | Iterable[int] = ...,
    dynamic_axes: DynamicAxes | None = ...,
    threads: int = ...,
    math: Literal["strict", "fast"] = ...,
    fuse: bool = ...,
    max_signatures: int = ...,
    device: str = ...,
) -> Function: ...
@overload
def jit(
    *,
    static_argnames: str | Iterable[str] = ...,
    static_argnums: int | Iterable[int] = ...,
    dynamic_axes: DynamicAxes | None = ...,
    threads: int = ...,
    math: Literal["strict", "fast"] = ...,
    fuse: bool = ...,
    max_signatures: int = ...,
    device: str = ...,
) -> Callable[[Callable[..., Any]], Function]: ...
def jit(
    function: Callable[..., Any] | None = None,
    /,
    *,
    static_argnames: str | Iterable[str] = (),
    static_argnums: int | Iterable[int] = (),
    dynamic_axes: DynamicAxes | None = None,
    threads: int = 0,
    math: Literal["strict", "fast"] = "strict",
    fuse: bool = True,
    max_signatures: int = _core.Options().max_signatures,
    device: str = "cpu",
) -> Any:
    """Compiles a function of arrays, which is traced once for each set of types and shapes.

    Its arguments and results are arrays and numbers, or tuples, lists and dicts of them. What it
    captures is frozen when it is traced. A number is passed at run time, unless the function needs
    its value. Any other argument, such as a string, must be hashable, and is traced for each value.
    An object that is hashed by its identity, as `self` usually is, is frozen as a capture is.

    Args:
        static_argnames, static_argnums: Parameters that the function gets as they are. It is
            traced for each of their values. A static array has at most 4,096 elements.
        dynamic_axes: Axes whose new lengths need no new trace, as `{"x": {0: "batch"}}` or
            `{"x": [0, 1]}`. Axes that share a name must be equally long.
        threads: The most threads that a call may use. 0 is `BRAZE_THREADS`, or the process's CPUs.
        math: "fast" allows transcendental functions an error of 1e-4.
        fuse: If false, each operation is a kernel of its own.
        max_signatures: How many signatures stay compiled.
        device: "cpu", "cuda", "cuda:N" or "cuda-emulator". Arrays must be there already.
    """
    names = [static_argnames] if isinstance(static_argnames, str) else static_argnames
    positions = [static_argnums] if isinstance(static_argnums, int) else static_argnums
    static: list[str | int] = [*names, *positions]
    options = {
        "threads": threads,
        "math": math,
        "fuse": fuse,
        "max_signatures": max_signatures,
        "device": device,
    }
    make = functools.partial(Function, static=static, dynamic_axes=dynamic_axes, options=options)
    return make if function is None else make(function)
