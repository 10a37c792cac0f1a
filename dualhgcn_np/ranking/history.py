"""All that is known at one moment, and the users who ask for lists at that moment."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from dualhgcn_np.embedding.search import DotProductIndex
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.kernels.topk import Spans
from dualhgcn_np.lazy import lazy
from dualhgcn_np.ranking.goal import WANTED, Goal
from dualhgcn_np.ranking.profiles import Profiles, Scales

TREND_HALF_LIFE = 0.3


class Vectors(NamedTuple):
    """Embeddings of users and items, and the items' directions: of length 1, and without biases."""

    users: np.ndarray
    items: np.ndarray
    directions: np.ndarray


@dataclass(eq=False)
class Queries:
    """Query n is the user rows[n] of `profiles`, who is user selves[n] of the history, or −1 if new.

    forbidden: None, or a (queries, items) CSR matrix of items that only that query may not get.
    """

    profiles: Profiles
    rows: np.ndarray
    selves: np.ndarray
    embeddings: np.ndarray
    forbidden: Any = None
    _memo: dict[Any, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, chosen: np.ndarray | slice) -> "Queries":
        forbidden = None if self.forbidden is None else self.forbidden[chosen]
        return Queries(
            self.profiles, self.rows[chosen], self.selves[chosen], self.embeddings[chosen], forbidden
        )

    def once(self, compute: Callable[["Queries"], Any]) -> Any:
        """compute(self), kept: a block often needs the same to propose and to describe."""
        if compute not in self._memo:
            self._memo[compute] = compute(self)
        return self._memo[compute]

    def entries(
        self, starts: np.ndarray, most: int | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The first `most` entries of each query's row of a CSR layout: (bounds, owning queries, entries)."""
        firsts = starts[self.rows]
        lengths = starts[self.rows + 1] - firsts
        lengths = lengths if most is None else np.minimum(lengths, most)
        bounds = np.zeros(len(self) + 1, np.int64)
        np.cumsum(lengths, out=bounds[1:])
        owners = np.repeat(np.arange(len(self)), lengths)
        return bounds, owners, (firsts - bounds[:-1])[owners] + np.arange(bounds[-1])

    @property
    def strangers(self) -> np.ndarray:
        """Whether a query has neither an event nor attributes."""
        starts, attributes = self.profiles.pair_starts, self.profiles.graph.user_attributes
        described = False if attributes is None else attributes.known[self.rows]
        return np.asarray((starts[self.rows] == starts[self.rows + 1]) & ~np.bool_(described))

    @lazy
    def known(self) -> Spans:
        """Ascending: the items that the user has any event with, or may not get. No search proposes them."""
        profiles = self.profiles
        if self.forbidden is not None:
            return self._with_forbidden(np.ones(len(profiles.had), bool))
        starts = profiles.pair_starts
        return Spans(starts[self.rows], starts[self.rows + 1], profiles.graph.pairs.indices)

    def banned(self, keep_seen: bool) -> Spans:
        """Ascending: the items that a list leaves out."""
        return self._with_forbidden(self.profiles.avoided, *[self.profiles.had] * (not keep_seen))

    def _with_forbidden(self, *marks: np.ndarray) -> Spans:
        _, owners, pairs = self.entries(self.profiles.pair_starts)
        n_items, marked = self.profiles.graph.n_items, np.logical_or.reduce([mark[pairs] for mark in marks])
        owners, items = owners[marked], self.profiles.graph.pairs.indices[pairs[marked]]
        if self.forbidden is not None:
            more = self.forbidden.tocoo()
            keys = np.union1d(owners * n_items + items, more.row.astype(np.int64) * n_items + more.col)
            owners, items = keys // n_items, (keys % n_items).astype(np.int32)
        bounds = np.searchsorted(owners, np.arange(len(self) + 1))
        return Spans(bounds[:-1], bounds[1:], items)


class History:
    """The events of `graph`, seen from the moment `now`, or else from the log's end. It never changes."""

    def __init__(self, graph: MultiplexGraph, goal: Goal, vectors: Vectors, now: float | None = None) -> None:
        self.goal, self.vectors = goal, vectors
        self.profiles = Profiles(graph, goal, Scales.of(graph, goal, now))
        self.graph = self.profiles.graph

    def users(self, positions: np.ndarray) -> Queries:
        positions = positions.astype(np.int32)
        return Queries(self.profiles, positions, positions, self.vectors.users[positions])

    def visitors(self, users: MultiplexGraph, selves: np.ndarray, embeddings: np.ndarray) -> Queries:
        """`users` has this history's items and types, and all of its own users' events."""
        profiles = Profiles(users, self.goal, self.profiles.scales)
        return Queries(
            profiles, np.arange(users.n_users, dtype=np.int32), selves.astype(np.int32), embeddings
        )

    @lazy
    def item_degrees(self) -> np.ndarray:
        return np.bincount(self.graph.pairs.indices, minlength=self.graph.n_items).astype(np.float32)

    @lazy
    def demand(self) -> np.ndarray:
        """Each item's wanted pairs. With a clock they fade: what sells now, and not what sold ever."""
        profiles = self.profiles
        weights = (profiles.bits & WANTED > 0).astype(float)
        if self.goal.clocked:
            ages = profiles.traits[0][profiles.last]
            weights *= 0.5 ** (ages / TREND_HALF_LIFE) + 1e-3 / (1 + ages)
        return np.bincount(self.graph.pairs.indices, weights, self.graph.n_items).astype(np.float32)

    @lazy
    def index(self) -> DotProductIndex:
        """The items' embeddings, those in most demand first, so that a bounded search keeps them."""
        return DotProductIndex(self.vectors.items, np.lexsort((-self.item_degrees, -self.demand)))
