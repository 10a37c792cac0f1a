"""What sort of user asks: how active, how lately, how given to repeats, and how fond of popular items."""

import numpy as np

from dualhgcn_np.kernels.timelines import NEW_MOMENT, NEW_PAIR, NEWLY_MARKED
from dualhgcn_np.kernels.walks import State
from dualhgcn_np.lazy import lazy
from dualhgcn_np.ranking.goal import WANTED
from dualhgcn_np.ranking.history import History, Queries
from dualhgcn_np.ranking.inputs.block import Block
from dualhgcn_np.ranking.inputs.counting import Count, Counter, conversions, leading_items, roles


class Users(Block):
    name = "users"

    def __init__(self, history: History) -> None:
        super().__init__(history)
        goal = history.goal
        counts = {"items": Count(flag=NEW_PAIR), "had": Count(WANTED, NEWLY_MARKED), "events": Count()}
        counts |= {name: Count(bit) for name, bit in roles(goal).items()} | conversions(goal)
        if goal.amounts:
            counts["amount"] = Count(amount_power=1)
        if goal.clocked:
            counts |= {
                "taken": Count(WANTED),
                "latest": Count(age_power=-1, largest=True, floor=0.05),
                "earliest": Count(age_power=1, largest=True, floor=0.1),
                "items, 1": Count(flag=NEW_PAIR, half_life=1, floor=0.3),
                "events, 1": Count(half_life=1, floor=0.3),
                "moments": Count(flag=NEW_MOMENT),
            }
            counts |= {f"moments, {t}": Count(flag=NEW_MOMENT, half_life=t, floor=0.1) for t in (0.1, 0.5, 2)}
        self._counts = counts
        self.inputs = dict.fromkeys([*counts, "popularity of items"], 0.0)

    @lazy
    def _counter(self) -> Counter:
        return Counter(self.history, self._counts)

    def describe(self, queries: Queries, out: State) -> None:
        rows, own = self._counter.logs(self._counter.of_users(queries)), leading_items(queries, 256).nodes
        sizes = own.stops - own.starts
        logs = np.log1p(self.history.item_degrees[own.values])
        sums = np.bincount(np.repeat(np.arange(len(rows)), sizes), logs, len(rows))
        rows[:, len(self._counts)] = sums / np.maximum(sizes, 1)
        owners = np.repeat(np.arange(len(rows)), out.nodes.stops - out.nodes.starts)
        np.take(rows, owners, axis=0, out=out.weights, mode="clip")
