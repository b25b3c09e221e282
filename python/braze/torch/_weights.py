"""Parameters and buffers as a function's constants, for as long as they stay the same.

One graph may serve many modules, such as the layers of a model, so each set of weights has its own
function. PyTorch counts the writes to a tensor, but not those through `.data` or NumPy. Samples of
its memory catch most of those, except on a GPU, where reading them would wait for the stream.
"""

import weakref
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import torch
from torch.utils.dlpack import to_dlpack

from braze import _core
from braze._interchange import aligned

#: A weight that has twice changed within this many calls is passed as an input from then on.
_FEWEST_CALLS = 16

MakeFunction = Callable[[Mapping[int, Any]], _core.Function]


def _stamps(weights: Iterable[Any]) -> list[tuple[int, int]]:
    return [(weight.data_ptr(), weight._version) for weight in weights]


def _bytes_of(weight: Any) -> Any:
    """From its first element to its last."""
    steps = zip(weight.shape, weight.stride(), strict=True)
    span = 1 + sum((length - 1) * stride for length, stride in steps) if weight.numel() else 0
    return weight.detach().as_strided([span], [1]).view(torch.uint8)


class Packing:
    """A function, and the state of the weights that it was built from."""

    def __init__(self, weights: Sequence[Any], packed: list[int], make: MakeFunction) -> None:
        self.packed = packed
        self.unpacked = sorted(set(range(len(weights))).difference(packed))
        # These keep the memory alive, but not the parameters themselves.
        self.tensors = {i: aligned(weights[i].detach()) for i in packed}
        self.samples = _core.Samples(
            [to_dlpack(_bytes_of(weights[i])) for i in packed if weights[i].is_cpu]
        )
        self.stamps = _stamps(weights[i] for i in packed)
        self.function = make(self.tensors)
        self.calls = 0
        self.watchers: list[weakref.ref[Any]] = []

    def changed(self, weights: Sequence[Any]) -> set[int]:
        stamps = _stamps([weights[i] for i in self.packed] if self.unpacked else weights)
        found = self.samples.changed()
        if stamps != self.stamps:
            found += [i for i, stamp in enumerate(stamps) if stamp != self.stamps[i]]
        return {self.packed[i] for i in found}


class Packings:
    """Those of one part. Each ends when one of its weights changes or is destroyed."""

    def __init__(self, make: MakeFunction) -> None:
        self._make = make
        self._by_identity: dict[tuple[int, ...], Packing] = {}
        self._early_changes: Counter[int] = Counter()
        #: The positions whose weights are not packed any more, and so do not choose the packing.
        self._restless: set[int] = set()

    def find(self, weights: Sequence[Any]) -> Packing:
        key = self._key(weights)
        packing = self._by_identity.get(key)
        if packing is not None and (changed := packing.changed(weights)):
            self._end(key, changed)
            return self.find(weights)
        if packing is None:
            # A tensor that was made in inference mode does not count its writes.
            packed = [i for i, w in enumerate(weights) if key[i] and not w.is_inference()]
            packing = self._by_identity[key] = Packing(weights, packed, self._make)
            packing.watchers = [self._watch(weights[i], key, i) for i in range(len(key)) if key[i]]
        packing.calls += 1
        return packing

    def _key(self, weights: Sequence[Any]) -> tuple[int, ...]:
        identities = list(map(id, weights))
        for i in tuple(self._restless):
            identities[i] = 0
        return tuple(identities)

    def _watch(self, weight: Any, key: tuple[int, ...], position: int) -> weakref.ref[Any]:
        # A strong reference to `self` would keep the packed weights until a garbage collection.
        end = weakref.WeakMethod(self._end)
        return weakref.ref(weight, lambda _: (method := end()) and method(key, {position}))

    def _end(self, key: tuple[int, ...], changed: set[int]) -> None:
        packing = self._by_identity.pop(key, None)
        if packing is not None and packing.calls < _FEWEST_CALLS:
            self._early_changes.update(changed)
            if restless := {i for i in changed if self._early_changes[i] >= 2}:
                self._restless |= restless
                self._by_identity.clear()
