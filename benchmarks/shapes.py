"""The cost for each unit of work on inputs that nothing was tuned to, against a plain generated shop's.

Arguments choose among the inputs, as in `python -m benchmarks.shapes 'width 16'`.
"""

import sys

import numpy as np

from benchmarks import datasets
from benchmarks.tables import header, median_seconds, row
from benchmarks.work import default_work, paper_work
from dualhgcn_np import DualHGCN, MultiplexGraph, Recommender
from dualhgcn_np.data.synthetic import generate_shop

USERS, ITEMS, EDGES = 8_000, 4_000, 150_000


def cases() -> dict[str, tuple[MultiplexGraph, dict]]:
    shop, rng = generate_shop(USERS, ITEMS, EDGES), np.random.default_rng(0)
    users, items = shop.pairs.nonzero()
    types = rng.integers(3, size=len(users))

    def graph(*columns: np.ndarray) -> MultiplexGraph:
        return datasets.graph_of(np.column_stack(columns))

    def skewed(count: int) -> np.ndarray:
        return (count ** rng.random(EDGES)).astype(int) - 1  # a node's chance is 1 / its rank

    hub = np.r_[users, :USERS, [0] * ITEMS], np.r_[items, [0] * USERS, :ITEMS]
    return {
        "plain": (shop, {}),
        "skewed degrees": (graph(skewed(USERS), skewed(ITEMS), rng.integers(3, size=EDGES)), {}),
        "a hub on each side": (graph(*hub, np.resize(types, len(hub[0]))), {}),
        "1 type": (graph(users, items, 0 * types), {}),
        "30 types": (graph(users, items, rng.integers(30, size=len(users))), {}),
        **{f"width {dim}": (shop, {"dim": dim}) for dim in (16, 50, 128)},
        "float64": (shop, {"dtype": "float64"}),
    }


def costs(graph: MultiplexGraph, settings: dict) -> list[float]:
    """Seconds for each unit of an epoch of either preset, and for each user's list."""
    results = []
    for preset, work in (("paper", paper_work), ("default", default_work)):
        model = DualHGCN(preset=preset, init="svd", epochs=12, random_state=0, **settings).fit(graph)
        results.append(np.median(model.history_["seconds"]) / work(graph, model.settings_).units)
    recommender = Recommender(DualHGCN(epochs=1, **settings), random_state=0).fit(graph)
    return [*results, median_seconds(recommender.recommend, 2) / graph.n_users]


def main() -> None:
    header("Input", "Paper's epoch", "Default epoch", "Lists")
    inputs = cases()
    plain = inputs.pop("plain")
    for name in sys.argv[1:] or inputs:
        ratios = np.median([np.divide(costs(*inputs[name]), costs(*plain)) for _ in range(3)], axis=0)
        row(name, *(f"{ratio:.1f}×" for ratio in ratios))


if __name__ == "__main__":
    main()
