"""What an item's attributes say: walks user → item → term → item, and for a new item, its nearest old ones.

A new item has attributes and no events. It borrows the events of its neighbours in the catalogue.
"""

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.kernels.marks import marks_for
from dualhgcn_np.kernels.terms import GATES, Mixes
from dualhgcn_np.kernels.walks import Edges, State, Step, reach_nodes, spread_weights
from dualhgcn_np.lazy import lazy
from dualhgcn_np.ranking.goal import WANTED
from dualhgcn_np.ranking.history import History, Queries
from dualhgcn_np.ranking.inputs.block import Block, narrowed, packed
from dualhgcn_np.ranking.inputs.counting import Count, Counter, channel_table, empty_state, leading_items
from dualhgcn_np.ranking.likeness import LEVELS, Likeness, levels, no_nodes
from dualhgcn_np.ranking.profiles import grouped

OWN_ITEMS = 512
NEIGHBOURS = 64
MEMBERS = 512  # read from one term
LINKS = 256  # read from one old item
OWN_TERMS = 24  # the most telling of a user's terms, from which candidates are sought
CANDIDATES = 48  # from the links, and as many from the terms
SLACK = 0.4  # a cosine that stands beside the neighbours' own, so that far neighbours do not count in full

# For each input: the powers of the mild and the strict cosine, and of the old item's degree.
LINKED = {
    "linked": (3, 3, 0),
    "linked, mild 2": (2, 0, 0),
    "linked, mild 6": (6, 0, 0),
    "linked, mild 16": (16, 0, 0),
    "linked, strict 2": (0, 2, 0),
    "linked, strict 6": (0, 6, 0),
    "linked, strict 16": (0, 16, 0),
    "linked, rare": (3, 3, -0.5),
    "linked, lately": (3, 3, 0),
}
AROUND = (
    "new",
    "mild nearest",
    "strict nearest",
    "crowd",
    "users",
    "log users",
    "sharp users",
    "demand",
    "expected users",
    "expected root",
)
WALKS = "mild", "strict", "root", "root lift"


class Catalogue(Block):
    name = "catalogue"

    def __init__(self, history: History) -> None:
        super().__init__(history)
        attributes, goal = history.graph.item_attributes, history.goal
        self._memories = {"terms": Count(largest=True)}
        if goal.timed or goal.target:
            self._memories["terms, lately"] = (
                Count(recency=1, largest=True) if goal.timed else Count(WANTED, largest=True)
            )
        names = [
            *LINKED,
            *AROUND,
            "borrowed",
            "expected",
            *(f"{memory}, {walk}" for memory in self._memories for walk in WALKS),
        ]
        useful = attributes is not None and attributes.width
        self.inputs = dict.fromkeys(names, 0.0) | {"linked": 0.5} if useful else {}

    @lazy
    def _terms(self) -> "_Terms":
        return _Terms(self.history)

    @lazy
    def _new(self) -> "_NewItems":
        return _NewItems(self.history, self._terms)

    @lazy
    def _counter(self) -> Counter:
        counts = list(self._memories.values())
        return Counter(self.history, counts[:1] * (len(LINKED) - 1) + counts[-1:])

    def _own(self, queries: Queries) -> State:
        """Each user's items, weighed for the inputs of `LINKED`."""
        return self._counter.of_pairs(queries, leading_items(queries, OWN_ITEMS))

    def _start(self, queries: Queries) -> tuple[State, Step]:
        own = queries.once(self._own)
        weights = own.weights * self._new.damping[own.nodes.values]
        return State(own.nodes, weights), self._new.links._replace(most=np.full(len(queries), LINKS))

    def propose(self, queries: Queries, allowed: np.ndarray | None) -> np.ndarray:
        """New items only: the other blocks find the old."""
        wanted = narrowed(self._terms.is_new, allowed)
        if not wanted.any():
            return super().propose(queries, allowed)
        n, new, marks = len(queries), self._new, marks_for(self._terms.likeness.size)
        (linked, sharing), telling = (
            np.empty((2, n, CANDIDATES), np.int32),
            np.empty((n, OWN_TERMS), np.int32),
        )
        reach_nodes(n, *queries.once(self._start), queries.known, new.scales[:, 0] * wanted, marks, linked)

        own, to_terms = queries.once(self._own), new.to_terms._replace(most=np.full(n, MEMBERS))
        reach_nodes(n, own, to_terms, no_nodes(n), new.telling, marks, telling)
        terms = empty_state(packed(telling))
        spread_weights(n, own, to_terms, marks, terms)
        terms.weights[:, 0] *= new.telling[terms.nodes.values]
        to_items = new.members._replace(most=np.full(n, MEMBERS))
        reach_nodes(n, terms, to_items, queries.known, new.promise * wanted, marks, sharing)
        return np.hstack([linked, sharing])

    def describe(self, queries: Queries, out: State) -> None:
        terms, own, items = self._terms, queries.once(self._own), out.nodes.values
        column, rows = len(LINKED) + len(AROUND), np.flatnonzero(terms.is_new[items])
        if len(rows):
            new, owners = self._new, np.searchsorted(out.nodes.stops, rows, "right")
            spread_weights(len(queries), *queries.once(self._start), marks_for(terms.likeness.size), out)
            places = new.places[items[rows]]
            out.weights[rows, : len(LINKED)] = np.log1p(
                out.weights[rows, : len(LINKED)] * new.scales[items[rows]]
            )
            out.weights[rows, len(LINKED) : column] = new.around[places]
            out.weights[rows, column : column + 2] = np.einsum(
                "ij,ikj->ik", queries.embeddings[owners], new.vectors[places]
            )
        else:
            out.weights[...] = 0
        for n, channel in enumerate((0, len(LINKED) - 1)[: len(self._memories)]):
            mixes = Mixes(own.nodes, np.ascontiguousarray(own.weights[:, channel]), terms.likeness.rows)
            walks = terms.likeness.products(mixes, out.nodes, terms.gates) * terms.scales[items]
            out.weights[:, column + 2 + n * GATES :][:, :GATES] = np.log1p(np.maximum(walks, 0))


class _Terms:
    """The walks through terms. Each divides by the term's size: its old items, their users, or nothing."""

    def __init__(self, history: History) -> None:
        attributes, degrees = history.graph.item_attributes, history.item_degrees
        assert attributes is not None
        self.likeness = likeness = Likeness(attributes, history.vectors.directions, degrees)
        self.is_new = (degrees == 0) & (np.diff(likeness.terms.indptr) > 0)
        members, (mild, strict) = abs(likeness.terms).T, likeness.weights.T
        items, users = (
            members @ (degrees > 0) + 1,
            (members @ degrees + 10) / max(history.graph.active[0].sum(), 1),
        )
        gates = (
            mild / items / 0.01,
            strict / items / 0.01,
            strict / np.sqrt(items) / 0.1,
            strict / np.sqrt(users) / 0.5,
        )
        self.gates = np.column_stack(gates).astype(np.float32)
        self.scales = likeness.lengths[:, [0, 1, 1, 1]] ** -2


class _NewItems:
    """links: from each old item to the new ones that it is near, labelled by the two cosines.
    around, vectors: for each new item, the inputs of `AROUND`, and the mean of its neighbours' embeddings.
    """

    def __init__(self, history: History, terms: _Terms) -> None:
        likeness, degrees, n_items = terms.likeness, history.item_degrees, history.graph.n_items
        new = np.flatnonzero(terms.is_new).astype(np.int32)
        self.places = np.cumsum(terms.is_new) - 1
        near, cosines = likeness.neighbours(likeness.terms[new], new, NEIGHBOURS, MEMBERS)
        mild, strict = levels(cosines).T
        powers = np.array(list(LINKED.values()))
        low, high = (channel_table([LEVELS**power for power in column]) for column in powers.T[:2])
        bounds, owners = np.append(near.starts, len(near.values)), np.repeat(new, near.stops - near.starts)

        def shares(channel: int) -> tuple[sp.csr_array, np.ndarray]:
            weights = sp.csr_array(
                (low[mild, channel] * high[strict, channel], near.values, bounds), (len(new), n_items)
            )
            return weights, weights @ np.ones(n_items, np.float32) + np.float32(
                SLACK ** powers[channel, :2].sum()
            )

        self.scales = np.zeros((n_items, len(LINKED)), np.float32)
        self.scales[new] = np.column_stack([100 / shares(channel)[1] for channel in range(len(LINKED))])
        self.damping = channel_table([np.maximum(degrees, 1) ** power * 10**-power for power in powers[:, 2]])
        order = np.argsort(510 - mild - strict, kind="stable")
        starts, order = grouped(order, near.values, n_items)
        self.links = Step(
            Edges(starts, owners[order], (mild | strict << 8)[order]), np.zeros(0, np.int64), low, high
        )

        (weights, totals), (sharp, sharp_totals) = shares(0), shares(3)
        nearest = (
            sp.csr_array((column, near.values, bounds), weights.shape).max(axis=1).toarray().ravel()
            for column in cosines.T.copy()
        )
        users = np.log1p(weights @ degrees / totals)
        around = [np.ones(len(new)), *nearest, np.log(totals), users, weights @ np.log1p(degrees) / totals]
        around += [np.log1p(sharp @ degrees / sharp_totals), np.log1p(weights @ history.demand / totals)]
        usual = degrees[degrees > 0].mean()
        values = np.column_stack([np.log1p(degrees), np.sqrt(degrees / usual), history.vectors.items])
        expected = likeness.regressed(values.astype(np.float32), new)
        self.around = np.column_stack([*around, expected[:, :2]]).astype(np.float32)
        borrowed = weights @ history.vectors.items / totals[:, None]
        self.vectors = np.stack([borrowed, expected[:, 2:]], axis=1).astype(np.float32)

        self.to_terms = likeness.step(likeness.terms, np.zeros(0, np.int64))
        self.members = likeness.members(new[np.argsort(-users, kind="stable")])
        self.telling = terms.gates[:, 1] * (np.diff(self.members.edges.starts) > 0)
        self.promise = terms.scales[:, 1].copy()
