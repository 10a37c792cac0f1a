"""Nestings of lists, tuples and dicts, seen as a flat dict of path -> array."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from dualhgcn_np.errors import InputError

Arrays = dict[str, np.ndarray]


class Tree:
    """One nesting. A path reads as Python does: `layers[1]['b']` in a dict, `x[0]` in a list, `x` alone."""

    def __init__(self, nested: Any, root: str = "x") -> None:
        self.root = root
        self.leaves: Arrays = {}
        self._nesting = self._take_apart(nested, None)

    def build(self, leaves: Arrays) -> Any:
        """The same nesting around other arrays."""
        return self._nesting.build(leaves)

    def flatten(self, nested: Any, what: str) -> Arrays:
        """The arrays of something that should be nested alike. What is missing or None is left out."""
        return {path: real_array(leaf, f"{what} {path!r}") for path, leaf in self.parts(nested, what)}

    def parts(self, nested: Any, what: str) -> Iterator[tuple[str, Any]]:
        return self._match(self._nesting, nested, None, what)

    def _take_apart(self, nested: Any, path: str | None) -> "_Leaf | _Branch":
        if nested is None:
            return _Leaf(None)
        if _is_branch(nested):
            parts = {
                key: self._take_apart(each, self._path(path, nested, key)) for key, each in _items(nested)
            }
            return _Branch(dict if isinstance(nested, Mapping) else type(nested), parts)
        path = self.root if path is None else path
        if path in self.leaves:
            raise InputError(f"two arrays have the path {path!r}: rename one")
        self.leaves[path] = real_array(nested, repr(path))
        return _Leaf(path)

    def _match(self, like: Any, nested: Any, path: str | None, what: str) -> Iterator[tuple[str, Any]]:
        if nested is None:
            return
        name = self.root if path is None else path
        if isinstance(like, _Branch):
            in_order = isinstance(nested, list | tuple) or (isinstance(nested, np.ndarray) and nested.ndim)
            if not (isinstance(nested, Mapping) if like.container is dict else in_order):
                raise InputError(
                    f"{what} must return a {like.container.__name__} for {name}, not {type(nested).__name__}"
                )
            for key, each in _items(nested):
                yield from self._match(like.parts.get(key), each, self._path(path, nested, key), what)
        elif like is None and _is_branch(nested):  # an extra part, to be reported by its arrays
            for key, each in _items(nested):
                yield from self._match(None, each, self._path(path, nested, key), what)
        else:
            yield name, nested

    def _path(self, path: str | None, branch: Any, key: Any) -> str:
        if path is None and isinstance(branch, Mapping):
            return key
        return f"{self.root if path is None else path}[{key!r}]"


class _Leaf:
    def __init__(self, path: str | None) -> None:
        self.path = path

    def build(self, leaves: Arrays) -> np.ndarray | None:
        return None if self.path is None else leaves[self.path]


class _Branch:
    def __init__(self, container: type, parts: "dict[Any, _Leaf | _Branch]") -> None:
        self.container, self.parts = container, parts

    def build(self, leaves: Arrays) -> Any:
        parts = {key: part.build(leaves) for key, part in self.parts.items()}
        if self.container is dict:
            return parts
        return getattr(self.container, "_make", self.container)(parts.values())  # _make: a named tuple


def _items(branch: Any) -> Any:
    return branch.items() if isinstance(branch, Mapping) else enumerate(branch)


def _is_branch(value: Any) -> bool:
    return isinstance(value, Mapping | list | tuple) and _written_shape(value) is None


def _written_shape(value: Any) -> tuple[int, ...] | None:
    """The shape of an array that is written as plain numbers, like [[1, 2], [3, 4]]. Otherwise None."""
    if isinstance(value, int | float | complex | np.number):
        return ()
    shapes = {_written_shape(each) for each in value} if type(value) in (list, tuple) else set()
    shape = shapes.pop() if len(shapes) == 1 else None
    return None if shape is None else (len(value), *shape)


def real_array(value: Any, what: str) -> np.ndarray:
    """A copy of `value`, in float64 unless it is a narrower float."""
    try:
        array = np.asarray(value)
    except ValueError:
        raise InputError(f"{what} must be one array, not a {type(value).__name__} of unlike parts") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{what} must hold real numbers, not {type(value).__name__} of {array.dtype}")
    return array.astype(array.dtype if is_narrow(array) else np.float64, order="C")


def is_narrow(array: np.ndarray) -> bool:
    return array.dtype.kind == "f" and array.dtype.itemsize < 8
