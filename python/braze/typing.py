"""The types that braze's functions take and give, for annotations."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, Protocol, SupportsIndex, TypeAlias, Union

import numpy as np
import numpy.typing as npt

if TYPE_CHECKING:
    from braze._dim import Dim
    from braze._expr import Expr


class SupportsDLPack(Protocol):
    """An array of any library that follows DLPack."""

    def __dlpack__(self) -> Any: ...


Number: TypeAlias = bool | int | float
Array: TypeAlias = npt.NDArray[Any] | np.generic | SupportsDLPack
Size: TypeAlias = Union[int, "Dim"]
#: An array or a nested list becomes a constant.
Operand: TypeAlias = Union["Expr", "Dim", Number, Array, Sequence[Any]]
#: A shape or some axes: one integer, or several.
Integers: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
#: A mode, an amount for every end, one for each axis, or a beginning and an end for each axis.
Padding: TypeAlias = Literal["valid", "same_upper", "same_lower"] | int | Sequence[Integers]
DType: TypeAlias = np.dtype[Any] | Literal["bfloat16"]
DTypeLike: TypeAlias = npt.DTypeLike
