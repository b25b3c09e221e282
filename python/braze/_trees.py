"""Nested tuples, lists, dicts and dataclasses, as a list of leaves and a hashable structure."""

import dataclasses
from collections.abc import Iterator
from typing import Any, Final, NamedTuple, TypeAlias

import numpy as np

from braze._dim import Dim
from braze._errors import UsageError
from braze._expr import Expr

LEAF: Final = None


class Branch(NamedTuple):
    type: Any
    #: Those of a dict, or a dataclass's attributes.
    keys: tuple[Any, ...] | None
    children: tuple["Structure", ...]


class Fixed(NamedTuple):
    """What is neither a container nor data, such as a string. It is part of the structure."""

    type: Any
    value: Any


Structure: TypeAlias = Branch | Fixed | None

_LEAF_TYPES = frozenset({bool, int, float, np.ndarray, Expr, Dim})


def _attributes_of(instance: Any) -> dict[str, Any]:
    fields = {field.name: getattr(instance, field.name) for field in dataclasses.fields(instance)}
    return fields | getattr(instance, "__dict__", {})


def flatten(tree: Any, leaves: list[Any]) -> Structure:
    """Appends the arrays and numbers of `tree` to `leaves`."""
    kind = type(tree)
    if kind in (tuple, list) or (isinstance(tree, tuple) and hasattr(tree, "_fields")):
        return Branch(kind, None, tuple([flatten(item, leaves) for item in tree]))
    if isinstance(tree, dict):
        return Branch(dict, tuple(tree), tuple([flatten(item, leaves) for item in tree.values()]))
    if dataclasses.is_dataclass(kind):
        fields = _attributes_of(tree)
        return Branch(
            kind, tuple(fields), tuple([flatten(item, leaves) for item in fields.values()])
        )
    if kind in _LEAF_TYPES or hasattr(kind, "__dlpack__") or isinstance(tree, np.number | np.bool):
        leaves.append(tree)
        return LEAF
    return Fixed(kind, tree)


def unflatten(structure: Structure, leaves: Iterator[Any]) -> Any:
    if structure is LEAF:
        return next(leaves)
    if isinstance(structure, Fixed):
        return structure.value
    children = [unflatten(child, leaves) for child in structure.children]
    if structure.keys is None:
        return getattr(structure.type, "_make", structure.type)(children)
    items = dict(zip(structure.keys, children, strict=True))
    if structure.type is dict:
        return items
    instance = object.__new__(structure.type)  # Its own checks have run, on real values.
    for name, value in items.items():
        object.__setattr__(instance, name, value)
    return instance


def fixed_values(structure: Structure) -> list[Any]:
    if isinstance(structure, Branch):
        return [value for child in structure.children for value in fixed_values(child)]
    return [] if structure is LEAF else [structure.value]


def _steps(branch: Branch) -> Iterator[tuple[Any, Structure]]:
    return zip(branch.keys or range(len(branch.children)), branch.children, strict=True)


def paths(structure: Structure, root: str) -> list[str]:
    """How each leaf is reached, as in `x['a'][0]`."""
    if isinstance(structure, Branch):
        return [p for key, child in _steps(structure) for p in paths(child, f"{root}[{key!r}]")]
    return [root] if structure is LEAF else []


def leaves_as_in(structure: Structure, tree: Any, root: str) -> list[Any]:
    """The leaves of `tree`, whose dicts may be in another order, and whose tuples may be lists."""
    if not isinstance(structure, Branch):
        return [tree] if structure is LEAF else []
    if structure.keys is not None:
        tree = _attributes_of(tree) if dataclasses.is_dataclass(tree) else tree
        if not isinstance(tree, dict) or set(tree) != set(structure.keys):
            raise UsageError(f"{root} must be a dict with the keys {list(structure.keys)}")
    elif not isinstance(tree, tuple | list) or len(tree) != len(structure.children):
        raise UsageError(f"{root} must be a tuple of {len(structure.children)} items")
    return [
        leaf
        for key, child in _steps(structure)
        for leaf in leaves_as_in(child, tree[key], f"{root}[{key!r}]")
    ]
