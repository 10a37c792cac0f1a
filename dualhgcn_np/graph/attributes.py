"""Attributes and labels, attached to nodes by id and never by row order."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.ids import IdIndex, as_ids, kind_of, quote, quote_some
from dualhgcn_np.graph.limits import MAX_WIDTH, require_at_most, require_memory

log = logging.getLogger("dualhgcn_np")


@dataclass(frozen=True, eq=False)
class Attributes:
    """values: (n, f) float64 in node order, zero where unknown. known: (n,) bool. names: if given."""

    values: np.ndarray
    known: np.ndarray
    names: tuple[str, ...] = ()

    def take(self, nodes: np.ndarray) -> "Attributes":
        """The rows at these positions. -1 gives a node without attributes."""
        known = (nodes >= 0) & self.known[nodes]
        return Attributes(self.values[nodes] * known[:, None], known, self.names)

    def ordered_like(self, other: "Attributes", side: str) -> "Attributes":
        """With the columns in the order of `other`'s, where both have names."""
        if not (self.names and other.names) or self.names == other.names:
            return self
        if sorted(self.names) != sorted(other.names) or len(set(self.names)) < len(self.names):
            raise InputError(
                f"the new {side} attributes have the columns {quote_some(self.names, 10)}, "
                f"but the old have {quote_some(other.names, 10)}"
            )
        return Attributes(self.values[:, list(map(self.names.index, other.names))], self.known, other.names)


class NamedRows(tuple[np.ndarray, np.ndarray]):
    """A pair (ids, matrix) that also knows the names of its columns, as a data frame would."""

    columns: tuple[str, ...] = ()


def match_ids(index: IdIndex, ids: np.ndarray, what: str) -> np.ndarray:
    """Each id's node, or -1. Reports ids that are no node and nodes that have no id, and refuses no match."""
    side, nodes = index.side, index.ids
    places = index.positions(ids, "ignore")
    if not (places >= 0).any():
        raise InputError(
            f"no id of the {side} {what} is in the graph: they are {kind_of(ids)} ({quote_some(ids)}), "
            f"and the graph's {side} ids are {kind_of(nodes)} ({quote_some(nodes)})"
        )
    if len(unknown := ids[places < 0]):
        log.warning(
            f"{side} {what}: ignored {len(unknown):,} of {len(ids):,} rows, "
            f"whose ids have no edges ({quote_some(unknown)})"
        )
    if len(absent := np.delete(nodes, places[places >= 0])):
        log.warning(f"{len(absent):,} of {len(nodes):,} {side}s have no {what} ({quote_some(absent)})")
    return places


def as_attribute_rows(given: Any, side: str) -> tuple[np.ndarray, np.ndarray]:
    """Check a pair (ids, matrix), and return it as ids and an (n, f) float64 array."""
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise InputError(f"{side} attributes must be a pair (ids, matrix), so that each row has an id")
    ids, matrix = as_ids(given[0], side), given[1]
    if sp.issparse(matrix):
        require_memory(16.0 * matrix.shape[0] * matrix.shape[-1], f"the {side} attributes")
        matrix = matrix.toarray()
    try:
        if np.iscomplexobj(matrix):
            raise TypeError("some are complex")
        rows = np.ma.filled(np.ma.asarray(matrix, dtype=np.float64), np.nan)
    except (ValueError, TypeError) as error:
        raise InputError(f"{side} attributes must be a table of numbers, with no nulls: {error}") from None
    rows = rows[:, None] if rows.ndim == 1 else rows
    if rows.ndim != 2 or len(rows) != len(ids) or not rows.size:
        raise InputError(f"{side} attributes need one row per id: {len(ids):,} ids, but shape {rows.shape}")
    require_at_most(rows.shape[1], MAX_WIDTH, f"columns of {side} attributes")
    for row, column in np.argwhere(~np.isfinite(rows))[:1]:
        raise InputError(
            f"the attributes of {side} {quote(ids[row])} hold NaN or infinity (row {row}, column {column}, "
            f"from 0); fill in the value, or leave that {side} out"
        )
    return ids, np.asarray(rows)


def align_attributes(index: IdIndex, given: Any) -> Attributes:
    """Put the rows of a pair (ids, matrix) in node order."""
    ids, rows = as_attribute_rows(given, index.side)
    require_memory(8.0 * len(index.ids) * rows.shape[1], f"the {index.side} attributes")
    places = match_ids(index, ids, "attributes")
    if (places < 0).any():
        ids, rows, places = ids[places >= 0], rows[places >= 0], places[places >= 0]
    values = np.zeros((len(index.ids), rows.shape[1]))
    values[places] = rows
    counts = np.bincount(places, minlength=len(values))
    repeated = np.flatnonzero(counts[places] > 1)
    for row in repeated[(values[places[repeated]] != rows[repeated]).any(axis=1)][:1]:
        raise InputError(f"{index.side} {quote(ids[row])} has two different rows of attributes; keep one")
    columns = given.columns if isinstance(given, NamedRows) else getattr(given[1], "columns", ())
    return Attributes(values, counts > 0, tuple(str(name).strip().casefold() for name in columns))


def merge_attributes(
    old: Attributes | None, new: Attributes | None, places: np.ndarray, n_nodes: int, side: str
) -> Attributes | None:
    """Old rows stay first, and new rows go to `places`, where they replace old ones."""
    widths = [part.values.shape[1] for part in (old, new) if part is not None]
    if not widths:
        return None
    if widths[0] != widths[-1]:
        raise InputError(f"the new {side} attributes have {widths[1]} columns, but the old have {widths[0]}")
    if old is not None and new is not None:
        new = new.ordered_like(old, side)
    values, known = np.zeros((n_nodes, widths[0])), np.zeros(n_nodes, bool)
    if old is not None:
        values[: len(old.known)], known[: len(old.known)] = old.values, old.known
    if new is not None:
        values[places[new.known]], known[places[new.known]] = new.values[new.known], True
    return Attributes(values, known, next(part.names for part in (old, new) if part is not None))
