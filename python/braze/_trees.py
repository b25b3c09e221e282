"""Nested tuples, lists and dicts, as a flat list of leaves and a hashable structure."""

from collections.abc import Iterator
from typing import Any, Final, NamedTuple, TypeAlias

import numpy as np

from braze._dim import Dim
from braze._errors import UsageError
from braze._expr import Expr

LEAF: Final = None


class Branch(NamedTuple):
    type: Any
    #: Those of a dict.
    keys: tuple[Any, ...] | None
    children: tuple["Structure", ...]


class Fixed(NamedTuple):
    """What is neither a container nor data, such as a string. It is part of the structure."""

    type: Any
    value: Any


Structure: TypeAlias = Branch | Fixed | None

_LEAF_TYPES = frozenset({bool, int, float, np.ndarray, Expr, Dim})


def flatten(tree: Any, leaves: list[Any]) -> Structure:
    """Appends the arrays and numbers of `tree` to `leaves`."""
    kind = type(tree)
    if kind in (tuple, list) or (isinstance(tree, tuple) and hasattr(tree, "_fields")):
        return Branch(kind, None, tuple([flatten(item, leaves) for item in tree]))
    if isinstance(tree, dict):
        return Branch(dict, tuple(tree), tuple([flatten(item, leaves) for item in tree.values()]))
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
    if structure.keys is not None:
        return dict(zip(structure.keys, children, strict=True))
    return getattr(structure.type, "_make", structure.type)(children)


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
        if not isinstance(tree, dict) or set(tree) != set(structure.keys):
            raise UsageError(f"{root} must be a dict with the keys {list(structure.keys)}")
    elif not isinstance(tree, tuple | list) or len(tree) != len(structure.children):
        raise UsageError(f"{root} must be a tuple of {len(structure.children)} items")
    return [
        leaf
        for key, child in _steps(structure)
        for leaf in leaves_as_in(child, tree[key], f"{root}[{key!r}]")
    ]
