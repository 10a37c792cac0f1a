"""What the user has already done with this very item: how often, how lately, how much, and in which types."""

from dualhgcn_np.kernels.timelines import NEW_PAIR, NEW_VISIT
from dualhgcn_np.kernels.walks import State
from dualhgcn_np.lazy import lazy
from dualhgcn_np.ranking.goal import WANTED
from dualhgcn_np.ranking.history import History, Queries
from dualhgcn_np.ranking.inputs.block import Block
from dualhgcn_np.ranking.inputs.counting import Count, Counter, roles


class Pairs(Block):
    name = "pairs"

    def __init__(self, history: History) -> None:
        super().__init__(history)
        goal = history.goal
        counts = {
            "any": Count(flag=NEW_PAIR),
            "had": Count(WANTED, largest=True),
            "events": Count(),
            "promise": Count(promise_power=1, floor=0.02),
            "best promise": Count(promise_power=1, largest=True, floor=0.02),
            "worst promise": Count(promise_power=-0.5, largest=True),
        }
        counts |= {name: Count(bit) for name, bit in roles(goal).items()}
        if goal.amounts:
            counts["amount"] = Count(amount_power=1)
        if goal.timed:
            counts |= {
                "visits": Count(flag=NEW_VISIT),
                "latest": Count(age_power=-1, largest=True, floor=0.02),
                "latest had": Count(WANTED, age_power=-1, largest=True, floor=0.02),
                "earliest": Count(age_power=1, largest=True, floor=0.1),
                "place": Count(recency=1, largest=True, floor=0.003),
                "places": Count(flag=NEW_VISIT, recency=0.5, floor=0.05),
                "promise, lately": Count(promise_power=1, half_life=0.5, floor=0.005),
            }
            counts |= {f"visits, {t}": Count(flag=NEW_VISIT, half_life=t, floor=0.1) for t in (0.1, 0.5, 2)}
            counts |= {
                f"{name}, lately": Count(bit, half_life=0.5, floor=0.1) for name, bit in roles(goal).items()
            }
        self._counts = counts
        self.inputs = dict.fromkeys(counts, 0.0) | {"promise": 0.4, "any": 1.0}
        if goal.timed:
            self.inputs |= {"had": -1.4, "latest": 0.1, "visits, 0.5": 0.3}

    @lazy
    def _counter(self) -> Counter:
        return Counter(self.history, self._counts)

    def describe(self, queries: Queries, out: State) -> None:
        self._counter.logs(self._counter.of_pairs(queries, out))
