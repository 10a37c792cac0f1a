"""The default recommender and its embeddings beside the peers, and what each of its parts adds."""

from collections import defaultdict
from dataclasses import replace
from unittest import mock

import numpy as np

from benchmarks import datasets, peers
from benchmarks.datasets import Task
from benchmarks.tables import header, row, timed
from dualhgcn_np import DualHGCN, MultiplexGraph, Recommender
from dualhgcn_np.data.synthetic import generate_shop
from dualhgcn_np.embedding.fitting import Fit, Fitter
from dualhgcn_np.embedding.search import DotProductIndex
from dualhgcn_np.embedding.validation import wanted_edges
from dualhgcn_np.graph.matrices import union


def fitted(task: Task, seed: int) -> tuple[Recommender, np.ndarray]:
    model = Recommender(target=task.target, random_state=seed).fit(task.train)
    return model, model.top_items(np.arange(task.train.n_users), task.k)[0]


def by_dot_product(task: Task, model: DualHGCN) -> np.ndarray:
    seen = wanted_edges(task.train, task.target)
    return DotProductIndex(model.item_embeddings_).top(model.user_embeddings_, task.k, seen)[0]


def without_types(task: Task) -> Task:
    """One type for all pairs. A target stays apart from the others, since lists must leave it out."""
    graph = task.train
    if task.target is None:
        return replace(task, train=graph.with_matrices([graph.pairs], ["any"]))
    wanted = wanted_edges(graph, task.target)
    others = union(tuple(matrix for matrix in graph.matrices if matrix is not wanted))
    return replace(task, train=graph.with_matrices([wanted, others], [task.target, "other"]))


def popularity_alone(_: Fit, graph: MultiplexGraph) -> tuple[np.ndarray, np.ndarray]:
    """Embeddings with no direction, whose dot product is the log of the item's degree."""
    users, items = (np.zeros((n, 4), np.float32) for n in graph.pairs.shape)
    users[:, 2], items[:, 2] = 1, np.log1p(graph.pairs.sum(axis=0))
    return users, items


def lists_without_embeddings(task: Task, seed: int) -> np.ndarray:
    def untrained(fitter: Fitter, *arguments) -> Fit:
        graph = arguments[-1]
        return Fit(graph, fitter.settings, fitter.seed, {}, np.zeros((1, 3)), *popularity_alone(None, graph))

    with (
        mock.patch.multiple(Fitter, fit=untrained, repeat=untrained),
        mock.patch.object(Fit, "embed", popularity_alone),
    ):
        return fitted(task, seed)[1]


def measure(task: Task, seed: int, with_peers: bool) -> dict[str, tuple[float, ...] | None]:
    """Recall, NDCG and perhaps seconds, by method."""
    (model, top), seconds = timed(lambda: fitted(task, seed))
    results = {
        "ours": (*task.scores(top), seconds),
        "embeddings alone": task.scores(by_dot_product(task, model.embedding_)),
        "no embeddings": task.scores(lists_without_embeddings(task, seed)),
        "no types": task.scores(fitted(without_types(task), seed)[1]),
    }
    if task.target is not None:
        touched = task.test * task.train.pairs
        results["ours, touched before"] = task.scores(top, touched)
        results["ours, new"] = task.scores(top, task.test - touched)
    if with_peers:
        results |= {peer.__name__: peers.best_of(task, peer(task)) for peer in peers.PEERS}
        results["als, width 64"] = peers.best_of(task, peers.als(task, peers.SAME_WIDTH_GRID))
    return results


def main() -> None:
    parser = datasets.parser(__doc__, [*datasets.SMALL, "taobao"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    arguments = parser.parse_args()
    Recommender(random_state=0).fit(generate_shop()).recommend()  # compiles
    means = defaultdict(dict)
    for name in arguments.datasets:
        runs = defaultdict(list)
        for seed in arguments.seeds:
            new_split = name != "taobao" or seed == arguments.seeds[0]
            for method, result in measure(
                datasets.task_of(arguments.data, name, seed), seed, new_split
            ).items():
                runs[method] += [result] if result else []
        for method, results in runs.items():
            means[method][name] = np.mean(results, axis=0) if results else ()
    for place, (title, style) in enumerate([("Recall", ".4f"), ("NDCG", ".4f"), ("Seconds", ".1f")]):
        header(title, *arguments.datasets)
        for method, by_name in means.items():
            results = [by_name.get(name, ())[place:] for name in arguments.datasets]
            if any(map(len, results)):
                row(method, *(format(result[0], style) if len(result) else "" for result in results))


if __name__ == "__main__":
    main()
