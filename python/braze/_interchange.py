"""What DLPack does not carry between braze and PyTorch."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np


def _is_torch(array: Any) -> bool:
    return isinstance(array, getattr(sys.modules.get("torch"), "Tensor", ()))


def aligned(tensor: Any) -> Any:
    """A tensor that is mapped from a safetensors file may start at any byte, and is then copied."""
    return tensor if tensor.data_ptr() % tensor.itemsize == 0 else tensor.clone()


def exportable(array: Any) -> Any:
    """PyTorch exports the memory of a lazily negated tensor without its sign."""
    return aligned(array.resolve_neg()) if _is_torch(array) else array


def count_writes(arrays: Iterable[Any]) -> None:
    """Lets PyTorch notice that a tensor has changed, as it would after its own operators."""
    if tensors := [array for array in arrays if _is_torch(array)]:
        sys.modules["torch"].autograd.graph.increment_version(tensors)


def like_arguments(results: Sequence[Any], arguments: Iterable[Any]) -> Sequence[Any]:
    """A caller who passed PyTorch's tensors gets such tensors back."""
    if not any(map(_is_torch, arguments)):
        return results
    torch = sys.modules["torch"]
    return [
        torch.from_numpy(x) if isinstance(x, np.ndarray) else x and torch.from_dlpack(x)
        for x in results
    ]
