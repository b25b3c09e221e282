"""Results come back as NumPy arrays or, to a caller who passed PyTorch's, as PyTorch's tensors."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np


def to_torch(result: Any) -> Any:
    torch = sys.modules["torch"]
    return torch.from_numpy(result) if isinstance(result, np.ndarray) else torch.from_dlpack(result)


def like_arguments(results: Sequence[Any], arguments: Iterable[Any]) -> Sequence[Any]:
    tensor_type = getattr(sys.modules.get("torch"), "Tensor", ())
    if any(isinstance(argument, tensor_type) for argument in arguments):
        return [result if result is None else to_torch(result) for result in results]
    return results
