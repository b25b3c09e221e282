"""Where a graph runs."""

import ctypes
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import fx
from torch.utils._pytree import tree_leaves
from torch.utils.dlpack import to_dlpack

from braze import _core


@functools.cache
def _pytorch_pool() -> int:
    """Kernels run on PyTorch's threads, since two pools that spin would slow each other."""
    address = ctypes.cast(ctypes.CDLL(torch._C.__file__).torch_parallel_for, ctypes.c_void_p).value
    return address or 0


def device_of(graph: fx.Graph) -> torch.device:
    """The first GPU that it has a tensor on, or else the CPU."""
    values = tree_leaves([node.meta.get("val") for node in graph.nodes])
    gpus = (x.device for x in values if isinstance(x, torch.Tensor) and x.is_cuda)
    return next(gpus, torch.device("cpu"))


@dataclass(frozen=True)
class Target:
    """The device of a part's tensors."""

    device: torch.device

    def options(self, math: Literal["strict", "fast"]) -> _core.Options:
        if self.device.type == "cuda":
            return _core.Options(math=math, device=str(self.device))
        # Dynamo compiles again if the number of threads changes.
        threads = min(torch.get_num_threads(), 256)
        return _core.Options(threads=threads, math=math, parallel_for=_pytorch_pool())

    def run(
        self,
        function: _core.Function,
        builder: Callable[..., Any],
        arguments: Sequence[Any],
        results: Sequence[Any],
    ) -> None:
        """On a GPU, the work joins PyTorch's current stream. Integers are passed as they are."""
        is_gpu = self.device.type == "cuda"
        function.run(
            builder,
            [x if isinstance(x, int) else to_dlpack(x) for x in arguments],
            [to_dlpack(x) for x in results],
            torch.cuda.current_stream(self.device).cuda_stream if is_gpu else 0,
        )
