"""The back end of `torch.compile(model, backend="braze")`, for inference."""

import functools
import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import fx
from torch._decomp import core_aten_decompositions
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.aot_autograd import make_boxed_func

from braze._errors import UsageError
from braze.torch import _elementwise, _indexing, _layers, _reductions, _views  # noqa: F401
from braze.torch._lowering import LOWERINGS
from braze.torch._part import Settings
from braze.torch._partition import partition

__all__ = ["backend"]

_log = logging.getLogger("braze")


@functools.cache
def _decompositions() -> dict[Any, Any]:
    """Into core ATen. A random operator stays whole, so that it draws what eager mode would."""
    return {
        operator: decomposition
        for operator, decomposition in core_aten_decompositions().items()
        if str(operator) not in LOWERINGS and torch.Tag.nondeterministic_seeded not in operator.tags
    }


def _needs_gradients(module: fx.GraphModule) -> bool:
    """Whether any value that the graph makes records its history."""
    given = {
        id(node.meta.get("example_value")) for node in module.graph.find_nodes(op="placeholder")
    }
    values = (node.meta.get("example_value") for node in module.graph.nodes)
    return any(getattr(value, "grad_fn", None) and id(value) not in given for value in values)


def _as_it_is(module: fx.GraphModule, _inputs: Sequence[Any]) -> Any:
    return make_boxed_func(module.forward)


def _compile(settings: Settings, module: fx.GraphModule, _inputs: Sequence[Any]) -> Any:
    facts = torch._guards.TracingContext.get().fw_metadata
    weights = {i for i in facts.static_input_indices if not facts.input_info[i].mutates_data}
    outer, lacking = partition(module, weights if settings.pack_weights else set(), settings)
    if lacking:
        _log.warning("braze: these operators run in PyTorch: %s", ", ".join(lacking))
    return make_boxed_func(outer.forward)


def backend(
    module: fx.GraphModule,
    example_inputs: Sequence[Any],
    *,
    mode: str | None = None,
    options: Mapping[str, Any] | None = None,
) -> Callable[..., Any]:
    """Compiles a graph of Dynamo's. PyTorch finds this function by the name "braze".

    `options` may have `math`, as for `braze.jit`, and `pack_weights`. If that is false, parameters
    and buffers are read afresh by each call, as other inputs are.
    """
    if mode is not None:
        raise UsageError(f"torch.compile: mode {mode!r} is Inductor's; braze takes only options")
    settings = Settings(**(options or {}))
    if _needs_gradients(module):
        _log.warning(
            "braze: this graph needs gradients, so it runs in PyTorch; for inference, call the "
            "model under torch.no_grad()"
        )
        forward: Callable[..., Any] = module.forward
        return forward
    compiled: Callable[..., Any] = aot_autograd(
        fw_compiler=_as_it_is,
        inference_compiler=functools.partial(_compile, settings),
        decompositions=_decompositions(),
        keep_inference_input_mutations=True,
    )(module, example_inputs)
    return compiled
