"""What new users lose by not being trained on, and what an update loses against a fresh fit."""

import numpy as np

from benchmarks import datasets
from benchmarks.datasets import Task
from benchmarks.quality import fitted
from benchmarks.tables import header, row, timed
from dualhgcn_np import MultiplexGraph, Recommender
from dualhgcn_np.data.synthetic import generate_shop

LEFT_OUT = 0.1
NEW_EDGES = 0.05


def trimmed(graph: MultiplexGraph) -> MultiplexGraph:
    """Without the nodes that have no edge, which an export would not name."""
    users, items = (np.flatnonzero(graph.pairs.count_nonzero(axis=axis)) for axis in (1, 0))
    matrices = {
        name: matrix[users][:, items] for name, matrix in zip(graph.types, graph.matrices, strict=True)
    }
    return MultiplexGraph.from_matrices(matrices, users, items)


def as_lists(task: Task, table: dict[str, np.ndarray]) -> np.ndarray:
    top = np.full((task.train.n_users, task.k), -1)
    top[table["user"], table["rank"] - 1] = table["item"]
    return top


def measure(task: Task, seed: int) -> tuple[float, ...]:
    graph, rng = task.train, np.random.default_rng([seed, 1])
    top = fitted(task, seed)[1]
    fresh_seconds = timed(lambda: Recommender(target=task.target, random_state=seed).fit(graph))[1]

    new = rng.random(graph.n_users) < LEFT_OUT
    of_new = np.repeat(new, np.diff(graph.pairs.indptr))
    model = Recommender(target=task.target, random_state=seed).fit(trimmed(graph.without_pairs(of_new)))
    table = model.recommend(trimmed(graph.without_pairs(~of_new)), task.k)
    their_test = task.test.multiply(new[:, None]).tocsr()
    their_test.eliminate_zeros()
    as_new, as_known = (task.scores(lists, their_test)[1] for lists in (as_lists(task, table), top))

    late = rng.random(graph.pairs.nnz) < NEW_EDGES / (1 + NEW_EDGES)
    model = Recommender(target=task.target, random_state=seed).fit(trimmed(graph.without_pairs(late)))
    news = trimmed(graph.without_pairs(~late))
    seconds = timed(lambda: model.update(news))[1]
    updated = task.scores(as_lists(task, model.recommend(k=task.k)))[1]
    return as_new, as_known, updated, task.scores(top)[1], seconds, fresh_seconds


def main() -> None:
    parser = datasets.parser(__doc__, ["amazon", "movielens-small"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    arguments = parser.parse_args()
    Recommender(random_state=0).fit(generate_shop())  # compiles
    header("Dataset", "New users' NDCG", "NDCG after an update", "Time of an update")
    for name in arguments.datasets:
        runs = [measure(datasets.task_of(arguments.data, name, seed), seed) for seed in arguments.seeds]
        row(name, *(f"{ours / whole:.1%}" for ours, whole in np.mean(runs, axis=0).reshape(3, 2)))


if __name__ == "__main__":
    main()
