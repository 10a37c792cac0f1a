"""The multiplex bipartite graph: two sets of nodes, and one sparse matrix for each type of edge."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.attributes import Attributes, align_attributes, merge_attributes
from dualhgcn_np.graph.edge_types import ONLY_TYPE, factorize_types, find_type, type_key, type_name
from dualhgcn_np.graph.ids import IdIndex, as_column, check_text, distinct_ids, factorize, shown
from dualhgcn_np.graph.limits import MAX_TYPES, require_at_most
from dualhgcn_np.graph.matrices import (
    PerType,
    canonical,
    entry_keys,
    entry_rows,
    from_keys,
    group_edges,
    keep_entries,
    union,
)
from dualhgcn_np.graph.times import as_times
from dualhgcn_np.lazy import lazy

Coded = tuple[Any, np.ndarray]  # distinct values, and each row's position among them


@dataclass(frozen=True, eq=False, repr=False)
class MultiplexGraph:
    """Typed edges between users and items. Build one with `from_edges`, `from_matrices` or `read_edges`.

    A graph never changes: methods return a new one, which shares what arrays it can.

    user_ids, item_ids: ids as given, all integers or all text. Position n is row or column n everywhere.
    types, matrices: for each type its name, and a (users, items) CSR array with sorted int32 indices
        and float32 ones.
    row_counts, times: None, or for each type an array beside `matrices[t].indices`: how many input rows
        gave the edge, and the earliest of their times.
    skipped: rows of the input that had a blank id.
    """

    user_ids: np.ndarray
    item_ids: np.ndarray
    types: tuple[str, ...]
    matrices: tuple[sp.csr_array, ...]
    row_counts: PerType | None = None
    times: PerType | None = None
    user_attributes: Attributes | None = None
    item_attributes: Attributes | None = None
    skipped: int = 0

    @classmethod
    def from_edges(cls, users: Any, items: Any, types: Any = None, times: Any = None) -> "MultiplexGraph":
        """Build from columns of equal length: lists, arrays, or pandas or Polars columns.

        `types` may also be one name for all edges. `times` are numbers, dates or ISO text. Nodes and types
        are sorted, so the order of rows does not matter.
        """
        given = {"users": users, "items": items, "types": None if isinstance(types, str) else types}
        given["times"] = times
        columns = {
            name: as_column(column, name)
            for name, column in given.items()
            if column is not None or name in ("users", "items")
        }
        n_rows = len(columns["users"])
        if any(len(column) != n_rows for column in columns.values()):
            lengths = ", ".join(f"{len(column):,} {name}" for name, column in columns.items())
            raise InputError(f"the columns must be of equal length, but there are {lengths}")
        if not n_rows:
            raise InputError("there are no edges: the columns are empty")
        if "types" in columns:
            typed = factorize_types(columns["types"])
        else:
            typed = _type_names([ONLY_TYPE if types is None else types]), np.zeros(n_rows, np.int32)
        seconds = None if times is None else as_times(columns["times"])
        return from_codes(
            factorize(columns["users"], "user"), factorize(columns["items"], "item"), typed, seconds
        )

    @classmethod
    def from_matrices(
        cls, matrices: Mapping[Any, Any], user_ids: Any = None, item_ids: Any = None
    ) -> "MultiplexGraph":
        """Build from {type: (users, items) matrix}. Each nonzero is an edge, and ids default to 0, 1, 2..."""
        if not isinstance(matrices, Mapping) or not matrices:
            raise InputError('pass a dict from each type to its matrix, such as {"view": a, "buy": b}')
        types = _type_names(list(matrices))
        checked = tuple(map(canonical, matrices.values(), types))
        if len({matrix.shape for matrix in checked}) > 1:
            shapes = ", ".join(f"{name} {matrix.shape}" for name, matrix in zip(types, checked, strict=True))
            raise InputError(f"all matrices must have one shape, users by items, but they are: {shapes}")
        if not any(matrix.nnz for matrix in checked):
            raise InputError("there are no edges: every matrix is empty")
        ids = []
        for side, given, size in zip(("user", "item"), (user_ids, item_ids), checked[0].shape, strict=True):
            ids.append(np.arange(size, dtype=np.int64) if given is None else distinct_ids(given, side))
            if len(ids[-1]) != size:
                raise InputError(
                    f"there are {len(ids[-1]):,} {side} ids, but the matrices have {size:,} {side}s"
                )
        return cls(ids[0], ids[1], types, checked)

    @property
    def n_users(self) -> int:
        return len(self.user_ids)

    @property
    def n_items(self) -> int:
        return len(self.item_ids)

    @property
    def n_edges(self) -> int:
        """Distinct (user, item, type) triples."""
        return sum(int(matrix.nnz) for matrix in self.matrices)

    @lazy
    def pairs(self) -> sp.csr_array:
        """The pairs that have an edge of any type, in the same form as `matrices`."""
        return union(self.matrices)

    @lazy
    def user_lookup(self) -> IdIndex:
        return IdIndex(self.user_ids, "user")

    @lazy
    def item_lookup(self) -> IdIndex:
        return IdIndex(self.item_ids, "item")

    def user_index(self, ids: Any, missing: str = "raise") -> np.ndarray:
        """int32 positions of users. With missing="ignore", an unknown id gives -1."""
        return self.user_lookup.positions(ids, missing)

    def item_index(self, ids: Any, missing: str = "raise") -> np.ndarray:
        """int32 positions of items. With missing="ignore", an unknown id gives -1."""
        return self.item_lookup.positions(ids, missing)

    def type_index(self, name: Any) -> int:
        """The position of a type, in any letter case."""
        return find_type(self.types, name)

    def with_attributes(self, users: Any = None, items: Any = None) -> "MultiplexGraph":
        """Attach a pair (ids, matrix) to either side or both. Rows are matched by id, in any order."""
        graph = self
        if users is not None:
            graph = replace(graph, user_attributes=align_attributes(self.user_lookup, users))
        if items is not None:
            graph = replace(graph, item_attributes=align_attributes(self.item_lookup, items))
        return graph

    def with_matrices(
        self, matrices: Sequence[sp.csr_array], types: Sequence[str] | None = None
    ) -> "MultiplexGraph":
        """The same nodes and attributes with other edges, which must already be in canonical form."""
        names = self.types if types is None else tuple(types)
        return replace(self, types=names, matrices=tuple(matrices), row_counts=None, times=None, skipped=0)

    def with_edges(self, keep: Sequence[np.ndarray]) -> "MultiplexGraph":
        """The same nodes, and the edges that `keep` marks: for each type, a bool beside its `indices`."""

        def kept(arrays: PerType | None) -> PerType | None:
            return arrays and tuple(array[mask] for array, mask in zip(arrays, keep, strict=True))

        matrices = tuple(map(keep_entries, self.matrices, keep))
        return replace(self, matrices=matrices, row_counts=kept(self.row_counts), times=kept(self.times))

    def without_pairs(self, hidden: np.ndarray, type: Any = None) -> "MultiplexGraph":
        """Drop the pairs that `hidden` marks (a bool per entry of `pairs`), from all types or from one."""
        hidden = np.asarray(hidden)
        if hidden.dtype != bool or hidden.shape != (self.pairs.nnz,):
            raise InputError(f"hidden must hold one bool for each of the {self.pairs.nnz:,} pairs")
        only = None if type is None else self.type_index(type)
        return self.with_edges(
            [
                ~hidden[places] if only in (None, t) else np.ones(len(places), bool)
                for t, places in enumerate(self.pair_positions)
            ]
        )

    @lazy
    def pair_positions(self) -> PerType:
        """For each type, where each of its edges stands among the entries of `pairs`."""
        keys = entry_keys(self.pairs)
        return tuple(np.searchsorted(keys, entry_keys(matrix)).astype(np.int32) for matrix in self.matrices)

    def merged_with(self, other: "MultiplexGraph") -> "MultiplexGraph":
        """The union of nodes, types and edges. This graph's nodes and types keep their positions.

        Attributes of `other` replace older ones. Times and row counts are kept if both graphs have them.
        """
        user_ids, users = self.user_lookup.extended(other.user_ids)
        item_ids, items = self.item_lookup.extended(other.item_ids)
        known = set(map(type_key, self.types))
        types = _type_names([*self.types, *(name for name in other.types if type_key(name) not in known)])
        places = [*range(len(self.types)), *(find_type(types, name) for name in other.types)]

        def joined(mine: PerType | None, theirs: PerType | None) -> np.ndarray | None:
            return None if mine is None or theirs is None else np.concatenate(mine + theirs)

        counts = joined(self.row_counts, other.row_counts)
        edges = group_edges(
            np.concatenate(
                [*map(entry_rows, self.matrices), *(users[entry_rows(m)] for m in other.matrices)]
            ),
            np.concatenate(
                [*(m.indices for m in self.matrices), *(items[m.indices] for m in other.matrices)]
            ),
            np.repeat(places, [matrix.nnz for matrix in self.matrices + other.matrices]),
            (len(user_ids), len(item_ids), len(types)),
            joined(self.times, other.times),
            counts,
        )
        return MultiplexGraph(
            user_ids,
            item_ids,
            types,
            edges.matrices,
            None if counts is None else edges.row_counts,
            edges.times,
            merge_attributes(self.user_attributes, other.user_attributes, users, len(user_ids), "user"),
            merge_attributes(self.item_attributes, other.item_attributes, items, len(item_ids), "item"),
            self.skipped + other.skipped,
        )

    def summary(self) -> dict[str, Any]:
        """What `dualhgcn inspect --json` shows. `str(graph)` says the same in one line."""
        rows = sum(int(counts.sum()) for counts in self.row_counts) if self.row_counts else self.n_edges
        return {
            "users": self.n_users,
            "items": self.n_items,
            "edges": self.n_edges,
            "types": {name: int(matrix.nnz) for name, matrix in zip(self.types, self.matrices, strict=True)},
            "duplicates": rows - self.n_edges,
            "skipped": self.skipped,
        }

    def __str__(self) -> str:
        facts = self.summary()
        types = [f"{shown(name)}: {n:,}" for name, n in facts["types"].items()]
        listed = ", ".join(types if len(types) <= 10 else [*types[:8], f"and {len(types) - 8} more types"])
        users, items, edges, duplicates = (
            f"{facts[name]:,} {name[:-1] if facts[name] == 1 else name}"
            for name in ("users", "items", "edges", "duplicates")
        )
        return f"{users}, {items}, {edges} ({listed}), {duplicates}, {self.skipped:,} skipped"

    def __repr__(self) -> str:
        return f"<MultiplexGraph: {self}>"

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}  # without the caches


def from_codes(
    users: Coded, items: Coded, types: Coded, times: np.ndarray | None = None, skipped: int = 0
) -> MultiplexGraph:
    """Build a graph from columns that are already checked and numbered."""
    sizes = len(users[0]), len(items[0]), len(types[0])
    edges = group_edges(users[1], items[1], types[1], sizes, times)
    return MultiplexGraph(users[0], items[0], types[0], *edges, skipped=skipped)


def edgeless(user_ids: np.ndarray, item_ids: np.ndarray, type: str) -> MultiplexGraph:
    """Nodes with checked ids, to merge into another graph."""
    return MultiplexGraph(
        user_ids, item_ids, (type,), (from_keys(np.zeros(0, np.int64), (len(user_ids), len(item_ids))),)
    )


def _type_names(given: Sequence[Any]) -> tuple[str, ...]:
    require_at_most(len(given), MAX_TYPES, "edge types")
    names = tuple(map(type_name, given))
    check_text(names, "type")
    for position, name in enumerate(names):
        if find_type(names[: position + 1], name) < position:
            raise InputError(f"the type {name!r} is given twice: types match in any letter case")
    return names
