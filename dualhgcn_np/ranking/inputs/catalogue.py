"""How much of an item's attributes the user's other items share: walks user → item → term → item."""

import numpy as np

from dualhgcn_np.kernels.terms import GATES, Mixes
from dualhgcn_np.kernels.walks import State
from dualhgcn_np.lazy import lazy
from dualhgcn_np.ranking.goal import WANTED
from dualhgcn_np.ranking.history import History, Queries
from dualhgcn_np.ranking.inputs.block import Block
from dualhgcn_np.ranking.inputs.counting import Count, Counter, leading_items
from dualhgcn_np.ranking.likeness import Likeness

WALKS = "mild", "strict", "root", "root lift"


class Catalogue(Block):
    name = "catalogue"
    most_own = 160  # of a user's items, the latest and strongest

    def __init__(self, history: History) -> None:
        super().__init__(history)
        attributes, goal = history.graph.item_attributes, history.goal
        self.memories = {"all": Count(largest=True)}
        if goal.timed:
            self.memories["recent"] = Count(recency=1, largest=True)
        elif goal.target:
            self.memories["had"] = Count(WANTED, largest=True)
        names = [f"{walk}, {memory}" for memory in self.memories for walk in WALKS]
        self.inputs = dict.fromkeys(names, 0.0) if attributes is not None and attributes.width else {}

    @lazy
    def likeness(self) -> Likeness:
        history = self.history
        assert history.graph.item_attributes is not None
        return Likeness(history.graph.item_attributes, history.vectors.directions, history.item_degrees)

    @lazy
    def gates(self) -> np.ndarray:
        """(terms, `WALKS`): a term's weight, over its number of old items or, for a lift, of their users."""
        degrees, members = self.history.item_degrees, abs(self.likeness.terms).T
        (mild, strict), items = self.likeness.weights.T, members @ (degrees > 0) + 1
        users = (members @ degrees + 10) / max(self.history.graph.active[0].sum(), 1)
        gates = 100 * mild / items, 100 * strict / items, 10 * strict / items**0.5, 2 * strict / users**0.5
        return np.column_stack(gates).astype(np.float32)

    @lazy
    def scales(self) -> np.ndarray:
        """(items, `WALKS`): so that an item gains nothing from having weighty terms."""
        return self.likeness.lengths[:, [0, 1, 1, 1]] ** -2

    @lazy
    def _counter(self) -> Counter:
        return Counter(self.history, self.memories)

    def own_items(self, queries: Queries) -> State:
        """Each user's items, with a weight for each of the `memories`."""
        return self._counter.of_pairs(queries, leading_items(queries, self.most_own))

    def describe(self, queries: Queries, out: State) -> None:
        own, scales = queries.once(self.own_items), self.scales[out.nodes.values]
        for n in range(len(self.memories)):
            mixes = Mixes(own.nodes, own.weights[:, n].copy(), self.likeness.rows)
            walks = self.likeness.products(mixes, out.nodes, self.gates) * scales
            out.weights[:, n * GATES : (n + 1) * GATES] = np.log1p(np.maximum(walks, 0))
