"""The network's score, and how near the item's embedding is to those of the user's other items."""

import numpy as np

from dualhgcn_np.kernels.cosines import Compared, compare_items
from dualhgcn_np.kernels.marks import marks_for
from dualhgcn_np.kernels.vectors import padded_copy
from dualhgcn_np.kernels.walks import State, take_logs
from dualhgcn_np.lazy import lazy
from dualhgcn_np.ranking.goal import WANTED
from dualhgcn_np.ranking.history import History, Queries
from dualhgcn_np.ranking.inputs.block import Block
from dualhgcn_np.ranking.inputs.counting import Count, Counter, channel_table, leading_items, roles

SEARCHED_ITEMS = 16_384  # so that no step grows as users × items; other blocks reach the less popular ones
COMPARED_ITEMS = 256


class Embeddings(Block):
    name = "embeddings"

    def __init__(self, history: History) -> None:
        super().__init__(history)
        goal = history.goal
        groups = {"any": Count(largest=True)}
        if goal.timed:
            groups |= {"recent": Count(recency=0.5, largest=True), "last": Count(recency=2, largest=True)}
            groups |= {"had": Count(WANTED, largest=True)} if goal.target else {}
        else:
            groups |= {name: Count(bit, largest=True) for name, bit in roles(goal).items()}
        self._groups, self._floors = groups, channel_table([[1.0]] * len(groups))
        names = [f"{measure}, {group}" for measure in ("near", "nearest") for group in groups]
        self.inputs = dict.fromkeys([*names, "score"], 0.0)
        self.inputs |= (
            {"score": 0.3, "near, recent": 0.1} if goal.timed else {"score": 0.55, "nearest, any": 0.5}
        )

    @lazy
    def _tables(self) -> tuple[Counter, np.ndarray, np.ndarray]:
        _, items, directions = self.history.vectors
        directions = np.ascontiguousarray(directions, np.float32)
        return Counter(self.history, self._groups), padded_copy(items, np.float32), directions

    def propose(self, queries: Queries, allowed: np.ndarray | None) -> np.ndarray:
        count = self.history.goal.effort.embedded
        return self.history.index.top(queries.embeddings, count, queries.known, allowed, SEARCHED_ITEMS)[0]

    def describe(self, queries: Queries, out: State) -> None:
        counter, items, directions = self._tables
        own = counter.of_pairs(queries, leading_items(queries, COMPARED_ITEMS))
        vectors = Compared(padded_copy(queries.embeddings, np.float32), items, directions)
        compare_items(len(queries), own, len(self._groups), vectors, marks_for(len(items)), out)
        take_logs(len(queries), out, self._floors)
