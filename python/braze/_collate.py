from collections.abc import Mapping, Sequence, Sized
from typing import Any, Literal, NamedTuple

import numpy as np

from braze import _core
from braze._errors import UsageError
from braze._interchange import exportable, like_arguments
from braze.typing import Integers, Number


class Batch(NamedTuple):
    """Arrays copied side by side."""

    #: The samples, along a new first axis.
    values: Any
    #: The lengths after truncation: `[samples]` for one ragged axis, else `[samples, axes]`.
    lengths: Any
    #: False where the batch is padded, if a mask was asked for.
    mask: Any


class Collator:
    """Pads and stacks samples. It is a `collate_fn` for PyTorch's `DataLoader`.

    Arrays and lists of numbers become a `Batch` or, if they are stacked without a mask, a plain
    array. Numbers become a vector. Tuples and dicts are collated field by field, and anything else
    stays a list. If any array is PyTorch's, so are all the results.

    Args:
        mode: How long a batch is along its ragged axes. "pad_to_fixed" is `max_length`.
        pad_value: The value of the padding, which must fit the type of every padded field.
        max_length: Longer samples are truncated. One length, or one for each ragged axis.
        side: Where the padding goes.
        multiple_of: The padded length is rounded up to a multiple of this.
        ragged_axes: The axes of a sample along which samples may differ.
        mask: Whether to make `Batch.mask`.
        threads: As for `jit`.
    """

    def __init__(
        self,
        mode: Literal["stack", "pad_to_longest", "pad_to_fixed"] = "pad_to_longest",
        *,
        pad_value: Number | np.generic = 0,
        max_length: Integers | None = None,
        side: Literal["right", "left"] = "right",
        multiple_of: int = 1,
        ragged_axes: Integers = 0,
        mask: bool = False,
        threads: int = 0,
    ) -> None:
        limits = () if max_length is None else max_length
        padding = pad_value.item() if isinstance(pad_value, np.generic) else pad_value
        self.__setstate__((mode, padding, limits, side, multiple_of, ragged_axes, mask, threads))

    def __getstate__(self) -> tuple[Any, ...]:
        return self._options

    def __setstate__(self, options: tuple[Any, ...]) -> None:
        self._options = options
        self._native = _core.Collator(*options)

    def __call__(self, samples: Sequence[Any]) -> Any:
        """The batch of `samples`, which all have one structure."""
        if len(samples) == 0:
            raise UsageError("collate: there are no samples")
        return self._collate(list(samples), _arrays_in(samples[0]))

    def _collate(self, samples: list[Any], arrays: list[Any]) -> Any:
        first = samples[0]
        if isinstance(first, Mapping):
            if any(not isinstance(s, Mapping) or s.keys() != first.keys() for s in samples):
                raise UsageError(f"collate: some sample's keys are not {list(first)}")
            return {key: self._collate([s[key] for s in samples], arrays) for key in first}
        if all(_is_scalar(sample) for sample in samples):
            return like_arguments([np.asarray(samples)], arrays)[0]
        if all(_is_vector(sample) or _is_array(sample) for sample in samples):
            return self._batch(samples, arrays)
        # A list that holds arrays or containers is a record, as a tuple is.
        is_record = isinstance(first, list) and any(_is_array(x) or _is_container(x) for x in first)
        if isinstance(first, tuple) or is_record:
            if any(not isinstance(s, Sized) or len(s) != len(first) for s in samples):
                raise UsageError(f"collate: some sample does not have {len(first)} fields")
            fields = [self._collate(list(field), arrays) for field in zip(*samples, strict=True)]
            return getattr(type(first), "_make", type(first))(fields)
        if any(_is_scalar(sample) or _is_array(sample) for sample in samples):
            kinds = sorted({type(sample).__name__ for sample in samples})
            raise UsageError(f"collate: one field has values of the types {', '.join(kinds)}")
        return samples

    def _batch(self, samples: list[Any], arrays: list[Any]) -> Any:
        """Each sample is an array, or a list of numbers."""
        vectors = {i: np.asarray(x) for i, x in enumerate(samples) if isinstance(x, list)}
        types = {vector.dtype for vector in vectors.values() if vector.size}
        dtype = np.result_type(*types) if types else np.int64
        samples = [
            vectors[i].astype(dtype, copy=False) if i in vectors else exportable(x)
            for i, x in enumerate(samples)
        ]
        if samples[0].ndim == 0:
            return like_arguments(Collator("stack")._native(samples), arrays)[0]
        batch = Batch(*like_arguments(self._native(samples), arrays))
        return batch.values if self._options[0] == "stack" and batch.mask is None else batch


def _is_scalar(x: object) -> bool:
    return isinstance(x, int | float | np.number | np.bool)


def _is_vector(x: object) -> bool:
    """A list of numbers, as a tokenizer gives."""
    return isinstance(x, list) and all(map(_is_scalar, x))


def _is_array(x: object) -> bool:
    return hasattr(x, "__dlpack__")


def _is_container(x: object) -> bool:
    return isinstance(x, Mapping | tuple | list)


def _arrays_in(sample: Any) -> list[Any]:
    fields = sample.values() if isinstance(sample, Mapping) else sample
    if _is_container(sample):
        return [array for field in fields for array in _arrays_in(field)]
    return [sample]
