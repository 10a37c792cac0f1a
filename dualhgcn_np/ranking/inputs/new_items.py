"""The inputs for a new item, which has attributes and no events: it borrows those of old items like it."""

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.kernels.marks import marks_for
from dualhgcn_np.kernels.walks import Edges, State, Step, reach_nodes, spread_weights
from dualhgcn_np.lazy import lazy
from dualhgcn_np.ranking.history import History, Queries
from dualhgcn_np.ranking.inputs.block import narrowed, packed
from dualhgcn_np.ranking.inputs.catalogue import Catalogue
from dualhgcn_np.ranking.inputs.counting import channel_table, empty_state
from dualhgcn_np.ranking.likeness import LEVELS, Likeness, largest, levels, no_nodes
from dualhgcn_np.ranking.profiles import grouped

NEIGHBOURS = 128  # and half as many in a large catalogue
LARGE_CATALOGUE = 32_768
MEMBERS = 512  # read from one term
LINKS = 256  # read from one old item
OWN_TERMS = 24  # the most telling of a user's terms, from which candidates are sought
CANDIDATES = 48  # from the links, and as many from the terms
SLACK = 0.4  # a cosine that stands beside the neighbours' own, so that far neighbours do not count in full

# The weighted share of the item's neighbours that the user has. A neighbour's weight has these powers of the
# mild cosine, the strict cosine and its degree. The last input reads the user's second memory.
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
AROUND = "mild nearest", "strict nearest", "crowd", "users", "log users", "nearest's users", "demand", "terms"
EXPECTED = "expected log users", "expected root users"
SCORES = "borrowed score", "expected score"


def new_items(history: History) -> np.ndarray:
    """A bool for each item of a graph that has attributes of items."""
    assert history.graph.item_attributes is not None
    return np.asarray((history.item_degrees == 0) & (np.diff(history.graph.item_attributes.terms.indptr) > 0))


class NewItems(Catalogue):
    """Proposes and describes new items only."""

    name = "new items"
    most_own = 1024

    def __init__(self, history: History) -> None:
        super().__init__(history)
        self._first = len(self.inputs)
        if self.inputs:
            self.inputs |= dict.fromkeys([*LINKED, *AROUND, *EXPECTED, *SCORES], 0.0)
            self.inputs |= {"linked": 0.5, "root, all": 0.5}

    @lazy
    def _new(self) -> "_Neighbourhoods":
        return _Neighbourhoods(self.history, self.likeness)

    @lazy
    def _term_steps(self) -> tuple[Step, np.ndarray, Step]:
        """From items to their terms; how much each term tells; and from terms to new items."""
        members = self.likeness.members(self._new.by_promise)
        telling = self.gates[:, 1] * (np.diff(members.edges.starts) > 0)
        return self.likeness.step(self.likeness.terms), telling, members

    def _start(self, queries: Queries) -> tuple[State, Step]:
        own = queries.once(self.own_items)
        weights = self._new.damping[own.nodes.values]
        weights[:, : len(LINKED) - 1] *= own.weights[:, :1]
        weights[:, len(LINKED) - 1] *= own.weights[:, len(self.memories) - 1]
        return State(own.nodes, weights), self._new.links._replace(most=np.full(len(queries), LINKS))

    def propose(self, queries: Queries, allowed: np.ndarray | None) -> np.ndarray:
        n, known, marks = len(queries), queries.known, marks_for(self.likeness.size)
        linked, sharing = np.empty((2, n, CANDIDATES), np.int32)
        reach_nodes(n, *queries.once(self._start), known, narrowed(self._new.reach, allowed), marks, linked)

        own, (to_terms, telling, to_items) = queries.once(self.own_items), self._term_steps
        to_terms, to_items = (step._replace(most=np.full(n, MEMBERS)) for step in (to_terms, to_items))
        reach_nodes(n, own, to_terms, no_nodes(n), telling, marks, best := np.empty((n, OWN_TERMS), np.int32))
        spread_weights(n, own, to_terms, marks, terms := empty_state(packed(best)))
        terms.weights[:, 0] *= telling[terms.nodes.values]
        reach_nodes(n, terms, to_items, known, narrowed(self.scales[:, 1].copy(), allowed), marks, sharing)
        return np.hstack([linked, sharing])

    def describe(self, queries: Queries, out: State) -> None:
        new, places = self._new, self._new.places[out.nodes.values]
        spread_weights(len(queries), *queries.once(self._start), marks_for(self.likeness.size), out)
        linked = np.log1p(out.weights[:, : len(LINKED)] * new.scales[places])
        users = queries.embeddings.repeat(out.nodes.stops - out.nodes.starts, axis=0)
        scores = np.einsum("ij,ikj->ik", users, new.vectors[places])
        out.weights[:, self._first : len(self.inputs)] = np.hstack([linked, new.around[places], scores])
        super().describe(queries, out)


class _Neighbourhoods:
    """links: from each old item to the new ones that it is near, labelled by the two cosines.
    scales, around, vectors: by a new item's place among the new, what turns the sums of `LINKED` into
        percentages; `AROUND` and `EXPECTED`; and two embeddings, its neighbours' mean and a regression's.
    """

    def __init__(self, history: History, likeness: Likeness) -> None:
        degrees, n_items, is_new = history.item_degrees, history.graph.n_items, new_items(history)
        new, self.places = np.flatnonzero(is_new).astype(np.int32), np.cumsum(is_new) - 1
        count = NEIGHBOURS // 2 if n_items > LARGE_CATALOGUE else NEIGHBOURS
        near, cosines = likeness.neighbours(likeness.terms[new], new, count, MEMBERS)
        (mild, strict), powers = levels(cosines).T, np.array(list(LINKED.values()))
        low, high = (channel_table([LEVELS**power for power in column]) for column in powers.T[:2])

        starts, order = grouped(np.argsort(510 - mild - strict, kind="stable"), near.values, n_items)
        edges = Edges(starts, new.repeat(near.stops - near.starts)[order], (mild | strict << 8)[order])
        self.links = Step(edges, np.zeros(0, np.int64), low, high)
        self.damping = channel_table([(np.maximum(degrees, 1) / 10) ** power for power in powers[:, 2]])

        bounds = np.append(near.starts, len(near.values))
        weights = [
            sp.csr_array((low[mild, n] * high[strict, n], near.values, bounds), (len(new), n_items))
            for n in range(len(LINKED))
        ]
        totals = np.column_stack([matrix @ np.ones(n_items, np.float32) for matrix in weights])
        totals += SLACK ** powers[:, :2].sum(axis=1)
        self.scales, self.reach = 100 / totals, np.zeros(n_items, np.float32)
        self.reach[new] = self.scales[:, 0]

        def mean(values: np.ndarray, n: int = 0) -> np.ndarray:
            return np.asarray((weights[n] @ values).T / totals[:, n]).T

        users, vectors = np.log1p(mean(degrees)), history.vectors.items.astype(np.float32)
        sizes = np.log1p(degrees), np.sqrt(degrees / degrees[degrees > 0].mean())
        expected = likeness.regressed(np.column_stack([*sizes, vectors]), new)
        around = [
            largest(near, cosines),
            np.log(totals[:, 0]),
            users,
            mean(sizes[0]),
            np.log1p(mean(degrees, 3)),
        ]
        around += [np.log1p(mean(history.demand)), np.log(np.diff(likeness.terms.indptr)[new])]
        self.around = np.column_stack([*around, expected[:, :2]]).astype(np.float32)
        self.vectors = np.stack([mean(vectors), expected[:, 2:]], axis=1)
        self.by_promise = new[np.argsort(-users, kind="stable")]
