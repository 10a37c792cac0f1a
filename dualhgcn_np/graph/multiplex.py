"""The multiplex bipartite graph: two sets of nodes, and the typed events between them."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.amounts import as_amounts, usual_amounts
from dualhgcn_np.graph.attributes import Attributes, attach, merge_attributes
from dualhgcn_np.graph.clock import extent
from dualhgcn_np.graph.edge_types import ONLY_TYPE, checked_names, factorize_types, find_type, match_types
from dualhgcn_np.graph.events import Events, Pairing, pairing, runs
from dualhgcn_np.graph.ids import IdIndex, as_column, distinct_ids, factorize, quote_some, shown
from dualhgcn_np.graph.limits import MAX_EDGES, MAX_TYPES, require_at_most, require_memory
from dualhgcn_np.graph.matrices import canonical, entry_rows, from_keys, keep_entries
from dualhgcn_np.graph.merging import combined
from dualhgcn_np.graph.sorting import begins_run
from dualhgcn_np.graph.times import as_times
from dualhgcn_np.lazy import lazy

log = logging.getLogger("dualhgcn_np")

Coded = tuple[Any, np.ndarray]  # distinct values, and each row's position among them


@dataclass(frozen=True, eq=False, repr=False)
class MultiplexGraph:
    """Typed events between users and items. Build one with `from_edges`, `from_matrices` or `read_edges`.

    An *edge* is a distinct (user, item, type), and a *pair* a distinct (user, item).
    A node may have no event. A graph never changes: methods return a new one, which shares what it can.

    user_ids, item_ids: ids as given, all integers or all text. Position n is row or column n everywhere.
    dated: the times are seconds since 1970 in UTC, and not plain numbers.
    skipped: rows of the input that had a blank id.
    columns: the column that each role was read from, by name or number, and None if it was left out.
    time_format, type_separator: how those columns were read. Later files are read in the same way.
    """

    user_ids: np.ndarray
    item_ids: np.ndarray
    types: tuple[str, ...]
    events: Events
    dated: bool = False
    user_attributes: Attributes | None = None
    item_attributes: Attributes | None = None
    skipped: int = 0
    columns: Mapping[str, str | int | None] = field(default_factory=dict)
    time_format: str | None = None
    type_separator: str | None = None

    @classmethod
    def from_edges(
        cls, users: Any, items: Any, types: Any = None, times: Any = None, amounts: Any = None
    ) -> "MultiplexGraph":
        """Build from columns of equal length: lists, arrays, or pandas or Polars columns.

        `types` may also be one name for all edges. `times` are numbers, dates or text. Nodes and types
        are sorted, so the order of rows does not matter.
        """
        given = {"users": users, "items": items, "types": None if isinstance(types, str) else types}
        given |= {"times": times, "amounts": amounts}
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
            typed = checked_names([ONLY_TYPE if types is None else types]), np.zeros(n_rows, np.int32)
        moments, dated = (None, False) if times is None else as_times(columns["times"])
        return from_codes(
            factorize(columns["users"], "user"),
            factorize(columns["items"], "item"),
            typed,
            moments,
            None if amounts is None else as_amounts(columns["amounts"], typed[1]),
            dated=dated,
        )

    @classmethod
    def from_matrices(
        cls, matrices: Mapping[Any, Any], user_ids: Any = None, item_ids: Any = None
    ) -> "MultiplexGraph":
        """Build from {type: (users, items) matrix}. Each nonzero is an edge, and ids default to 0, 1, 2..."""
        if not isinstance(matrices, Mapping) or not matrices:
            raise InputError('pass a dict from each type to its matrix, such as {"view": a, "buy": b}')
        types = checked_names(list(matrices))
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
        return from_codes(
            (ids[0], np.concatenate([entry_rows(matrix) for matrix in checked])),
            (ids[1], np.concatenate([matrix.indices for matrix in checked])),
            (types, np.repeat(np.arange(len(types)), [matrix.nnz for matrix in checked])),
        )

    @property
    def n_users(self) -> int:
        return len(self.user_ids)

    @property
    def n_items(self) -> int:
        return len(self.item_ids)

    @property
    def n_events(self) -> int:
        return len(self.events.users)

    @property
    def n_edges(self) -> int:
        return int(self.edges_per_type.sum())

    @lazy
    def user_starts(self) -> np.ndarray:
        """(n_users + 1,) int64: user u has the events from user_starts[u] to user_starts[u + 1]."""
        return np.asarray(
            self.events.users.searchsorted(np.arange(self.n_users + 1, dtype=np.int32)), np.int64
        )

    @lazy
    def active(self) -> tuple[np.ndarray, np.ndarray]:
        """Whether each user has an event, and whether each item has."""
        return np.diff(self.user_starts) > 0, np.bincount(self.events.items, minlength=self.n_items) > 0

    @lazy
    def latest(self) -> float:
        """The log's present moment, which stray dates far ahead do not move. 0 without times."""
        return 0.0 if self.events.times is None or not self.n_events else extent(self.events.times)[1]

    @lazy
    def usual_amounts(self) -> np.ndarray:
        """The median amount of each type, for events that come without one. 1 where there is none."""
        if self.events.amounts is None:
            return np.ones(len(self.types), np.float32)
        return usual_amounts(self.events.types, self.events.amounts, len(self.types))

    @lazy
    def _pairing(self) -> Pairing:
        return pairing(self.events, (self.n_users, self.n_items))

    @property
    def pairs(self) -> sp.csr_array:
        """The pairs that have an event: (users, items) CSR with sorted int32 indices and float32 ones."""
        return self._pairing.pairs

    @property
    def pair_of_event(self) -> np.ndarray:
        """Each event's int32 position among the entries of `pairs`."""
        return self._pairing.of_event

    def pairs_with(self, mask: np.ndarray) -> np.ndarray:
        """For each entry of `pairs`, whether it has an event of a type that `mask` marks."""
        return _marked(self.pair_of_event[mask[self.events.types]], self.pairs.nnz)

    def pairs_of(self, mask: np.ndarray) -> sp.csr_array:
        """The pairs that have an event of a type that `mask` marks, in the form of `pairs`."""
        return self.pairs if mask.all() else keep_entries(self.pairs, self.pairs_with(mask))

    def _edge_keys(self) -> list[np.ndarray]:
        """For each type, the increasing keys user × n_items + item of its edges."""
        cells, events = self.n_users * self.n_items, self.events
        keys = (events.types.astype(np.int64) * self.n_users + events.users) * self.n_items + events.items
        keys.sort()
        keys = keys[begins_run([keys])]
        cuts = np.searchsorted(keys, np.arange(1, len(self.types)) * cells)
        return [part - t * cells for t, part in enumerate(np.split(keys, cuts))]

    @lazy
    def edges_per_type(self) -> np.ndarray:
        return np.array([len(keys) for keys in self._edge_keys()])

    @lazy
    def matrices(self) -> tuple[sp.csr_array, ...]:
        """The edges of each type, in the form of `pairs`. They take memory for types × users."""
        require_memory(
            4.0 * len(self.types) * self.n_users, f"a matrix for each of {len(self.types):,} types"
        )
        return tuple(from_keys(keys, (self.n_users, self.n_items)) for keys in self._edge_keys())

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

    def type_mask(self, names: Any = None) -> np.ndarray:
        """A bool for each type: True for one name or several, or with None for all."""
        if names is None:
            return np.ones(len(self.types), bool)
        names = [names] if np.isscalar(names) else as_column(names, "types")
        return _marked(np.array([self.type_index(name) for name in names], int), len(self.types))

    def with_attributes(self, users: Any = None, items: Any = None) -> "MultiplexGraph":
        """Attach a table with a column of ids, or a pair (ids, matrix), to either side or both.

        Rows are matched by id, in any order. An id that the graph lacks becomes a node without events.
        """
        changes: dict[str, Any] = {}
        if users is not None:
            changes["user_ids"], changes["user_attributes"] = attach(self.user_lookup, users)
        if items is not None:
            changes["item_ids"], changes["item_attributes"] = attach(self.item_lookup, items)
        return replace(self, **changes)

    def with_events(self, keep: np.ndarray) -> "MultiplexGraph":
        """The same nodes, types and attributes, and the events that `keep` marks with a bool for each."""
        rows = np.flatnonzero(_checked_marks(keep, self.n_events, "events"))
        graph = replace(self, events=self.events.take(rows))
        vars(graph).update({name: value for name, value in vars(self).items() if name.endswith("_lookup")})
        if "_pairing" in vars(self):  # spares the cut a sort
            of_event = self.pair_of_event[rows]
            left = _marked(of_event, self.pairs.nnz)
            vars(graph)["_pairing"] = Pairing(keep_entries(self.pairs, left), _positions(left)[of_event])
        return graph

    def without_pairs(self, hidden: np.ndarray, type: Any = None) -> "MultiplexGraph":
        """Drop the pairs that `hidden` marks (a bool per entry of `pairs`), from all types or from some."""
        hidden = _checked_marks(hidden, self.pairs.nnz, "pairs")
        return self.with_events(~(hidden[self.pair_of_event] & self.type_mask(type)[self.events.types]))

    def with_types(self, keep: np.ndarray) -> "MultiplexGraph":
        """The same nodes, with only the types that `keep` marks and their events."""
        events = self.events.take(_checked_marks(keep, len(self.types), "types")[self.events.types])
        types = tuple(name for name, kept in zip(self.types, keep, strict=True) if kept)
        return replace(self, types=types, events=events._replace(types=_positions(keep)[events.types]))

    def restricted(self, users: np.ndarray, items: np.ndarray) -> "MultiplexGraph":
        """The nodes that a bool for each marks, with their attributes and the events among them."""
        users, items = (
            _checked_marks(users, self.n_users, "users"),
            _checked_marks(items, self.n_items, "items"),
        )
        events = self.events.take(users[self.events.users] & items[self.events.items])
        return replace(
            self,
            user_ids=self.user_ids[users],
            item_ids=self.item_ids[items],
            events=events._replace(
                users=_positions(users)[events.users], items=_positions(items)[events.items]
            ),
            user_attributes=self.user_attributes and self.user_attributes.take(np.flatnonzero(users)),
            item_attributes=self.item_attributes and self.item_attributes.take(np.flatnonzero(items)),
        )

    def merged_with(self, other: "MultiplexGraph") -> "MultiplexGraph":
        """The union of nodes, types and events. This graph's nodes and types keep their positions.

        An event that this graph has is not counted again, and this graph decides whether there are times and
        amounts: see merging.py. Attributes of `other` replace older ones.
        """
        user_ids, users = self.user_lookup.extended(other.user_ids)
        item_ids, items = self.item_lookup.extended(other.item_ids)
        types, arriving = self.types, other.events
        if other.n_events:
            places = match_types(types, other.types)
            types += checked_names([other.types[t] for t in np.flatnonzero(places < 0)])
            require_at_most(len(types), MAX_TYPES, "edge types")
            places[places < 0] = np.arange(len(self.types), len(types))
            arriving = Events(
                users[arriving.users], items[arriving.items], places[arriving.types], *arriving[3:]
            )
        return replace(
            self,
            user_ids=user_ids,
            item_ids=item_ids,
            types=types,
            events=combined(self, self.events, arriving, other.dated),
            user_attributes=merge_attributes(
                self.user_attributes, other.user_attributes, users, len(user_ids), "user"
            ),
            item_attributes=merge_attributes(
                self.item_attributes, other.item_attributes, items, len(item_ids), "item"
            ),
            skipped=self.skipped + other.skipped,
        )

    def users_with_events(self, visit: "MultiplexGraph") -> "MultiplexGraph":
        """The users of `visit` over this graph's items and types, with their old events as well as the new.

        It costs time in proportion to those users' events, and not to this graph.
        """
        users, arriving = self.user_index(visit.user_ids, "ignore"), visit.events
        returning = (users >= 0).nonzero()[0]
        rows, lengths = runs(self.user_starts, users[returning])
        old = self.events.take(rows)._replace(users=returning.astype(np.int32).repeat(lengths))
        if visit.n_events:
            items, types = self.item_index(visit.item_ids, "ignore"), match_types(self.types, visit.types)
            arriving = Events(arriving.users, items[arriving.items], types[arriving.types], *arriving[3:])
            if types.max() < 0:
                self.type_index(visit.types[0])  # refuses: with no known type at all, it is a mistake
            for what, names, places in (("items", visit.item_ids, items), ("types", visit.types, types)):
                if places.min() < 0:
                    unknown = [names[n] for n in np.flatnonzero(places < 0)]
                    log.warning(f"ignored the events of unknown {what}: {quote_some(unknown)}")
                    arriving = arriving.take(getattr(arriving, what) >= 0)
        attributes = self.user_attributes and merge_attributes(
            self.user_attributes.take(users), visit.user_attributes, np.arange(len(users)), len(users), "user"
        )
        events = combined(self, old, arriving, visit.dated)
        return MultiplexGraph(
            visit.user_ids, self.item_ids, self.types, events, self.dated, attributes, self.item_attributes
        )

    def summary(self) -> dict[str, Any]:
        """The counts that `dualhgcn inspect --json` shows. `str(graph)` says the same in one line."""
        return {
            "users": self.n_users,
            "items": self.n_items,
            "edges": self.n_edges,
            "types": dict(zip(self.types, self.edges_per_type.tolist(), strict=True)),
            "duplicates": self.n_events - self.n_edges,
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
    users: Coded,
    items: Coded,
    types: Coded,
    times: np.ndarray | None = None,
    amounts: np.ndarray | None = None,
    **details: Any,
) -> MultiplexGraph:
    """Build a graph from columns that are checked and numbered. `details` are its other fields, by name."""
    require_at_most(len(users[1]), MAX_EDGES, "events")
    events = Events(
        users[1].astype(np.int32, copy=False),
        items[1].astype(np.int32, copy=False),
        types[1].astype(np.int32, copy=False),
        None if times is None else times.astype(np.float64, copy=False),
        None if amounts is None else amounts.astype(np.float32, copy=False),
    )
    return MultiplexGraph(users[0], items[0], tuple(types[0]), events.sorted(), **details)


def edgeless(user_ids: np.ndarray, item_ids: np.ndarray, type: str) -> MultiplexGraph:
    """Nodes with checked ids, to merge into another graph."""
    return MultiplexGraph(user_ids, item_ids, (type,), Events.none())


def _marked(positions: np.ndarray, size: int) -> np.ndarray:
    marks = np.zeros(size, bool)
    marks[positions] = True
    return marks


def _positions(keep: np.ndarray) -> np.ndarray:
    """Where each marked entry stands once the others are gone."""
    return np.asarray(np.cumsum(keep, dtype=np.int32) - 1)


def _checked_marks(marks: np.ndarray, size: int, what: str) -> np.ndarray:
    marks = np.asarray(marks)
    if marks.dtype != bool or marks.shape != (size,):
        raise InputError(f"give one bool for each of the {size:,} {what}")
    return marks
