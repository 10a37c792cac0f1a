"""How an item is doing: its popularity, its trend at several half-lives, its age, and its repeats."""

import numpy as np

from dualhgcn_np.embedding.search import DotProductIndex
from dualhgcn_np.kernels.timelines import NEW_PAIR, NEW_VISIT, NEWLY_MARKED
from dualhgcn_np.kernels.walks import State
from dualhgcn_np.lazy import lazy
from dualhgcn_np.ranking.goal import WANTED
from dualhgcn_np.ranking.history import History, Queries
from dualhgcn_np.ranking.inputs.block import Block
from dualhgcn_np.ranking.inputs.counting import Count, Counter, conversions, roles

TREND_RULE = {"users": -0.3, "users, 0.08": 0.35, "taken, 0.3": 0.2, "earliest": -0.25}


class Items(Block):
    name = "items"

    def __init__(self, history: History) -> None:
        super().__init__(history)
        goal = history.goal
        self._clocked = goal.clocked
        counts = {"users": Count(flag=NEW_PAIR), "takers": Count(WANTED, NEWLY_MARKED), "events": Count()}
        counts |= {name: Count(bit) for name, bit in roles(goal).items()} | conversions(goal)
        if goal.amounts:
            counts["amount"] = Count(amount_power=1)
        if goal.timed:
            counts |= {
                "taken": Count(WANTED, NEW_VISIT if goal.target is None else 0),
                "latest": Count(age_power=-1, largest=True, floor=0.05),
                "earliest": Count(age_power=1, largest=True, floor=0.02),
            }
            counts |= {
                f"users, {t}": Count(flag=NEW_PAIR, half_life=t, floor=0.3) for t in (0.02, 0.08, 0.3, 1.5)
            }
            counts |= {f"taken, {t}": Count(WANTED, half_life=t, floor=0.3) for t in (0.05, 0.3, 1.5)}
            counts["takers, 0.3"] = Count(WANTED, NEWLY_MARKED, half_life=0.3, floor=0.3)
        self._counts = counts
        self.inputs = dict.fromkeys([*counts, "activity of users"], 0.0) | (
            TREND_RULE if self._clocked else {}
        )

    @lazy
    def _table(self) -> np.ndarray:
        counter, profiles = Counter(self.history, self._counts), self.history.profiles
        table = counter.logs(counter.of_items(profiles))
        logs = np.log1p(np.diff(profiles.pair_starts))[profiles.pair_users]
        sums = np.bincount(profiles.graph.pairs.indices, logs, len(table))
        table[:, len(self._counts)] = sums / np.maximum(self.history.item_degrees, 1)
        return table

    @lazy
    def _trending(self) -> DotProductIndex:
        columns = [list(self._counts).index(name) for name in ("users, 0.08", "takers, 0.3")]
        return DotProductIndex(self._table[:, columns].sum(axis=1, keepdims=True))

    def propose(self, queries: Queries, allowed: np.ndarray | None) -> np.ndarray:
        if not self._clocked:
            return super().propose(queries, allowed)
        everyone = np.ones((len(queries), 1), np.float32)
        return self._trending.top(
            everyone, self.history.goal.effort.trending, queries.known, allowed, reach=1024
        )[0]

    def describe(self, queries: Queries, out: State) -> None:
        np.take(self._table, out.nodes.values, axis=0, out=out.weights, mode="clip")
