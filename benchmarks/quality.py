"""The default recommender and its embeddings beside the peers on random splits, and what each part adds."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from benchmarks import ablation, datasets, peers
from benchmarks.datasets import Task
from benchmarks.tables import geometric_mean, header, row, timed
from benchmarks.warming import warm_up
from dualhgcn_np import DualHGCN, MultiplexGraph, Recommender
from dualhgcn_np.embedding.search import DotProductIndex

SAME_WIDTH = "als, width 64"


def fitted(task: Task, seed: int, without: tuple[str, ...] = ()) -> tuple[Recommender, np.ndarray]:
    model = Recommender(target=task.target, without=without, random_state=seed).fit(task.train)
    return model, model.top_items(np.arange(task.train.n_users), task.k)[0]


def by_dot_product(task: Task, model: DualHGCN) -> np.ndarray:
    seen = task.seen
    return DotProductIndex(model.item_embeddings_).top(model.user_embeddings_, task.k, seen)[0]


def without_types(task: Task) -> Task:
    """One type for all pairs. A target stays apart from the others, since lists must leave it out."""
    wanted = task.train.type_mask(task.target)
    masks = {task.target or "any": wanted, "other": ~wanted}
    matrices = {name: task.train.pairs_of(mask) for name, mask in masks.items() if mask.any()}
    return replace(task, train=MultiplexGraph.from_matrices(matrices))


def measure(
    task: Task, seed: int, with_peers: bool, ablate: list[str]
) -> dict[str, tuple[float, ...] | None]:
    """Recall, NDCG and perhaps seconds, by method."""
    (model, top), seconds = timed(lambda: fitted(task, seed))
    results = {
        "ours": (*task.scores(top), seconds),
        "embeddings alone": task.scores(by_dot_product(task, model.embedding_)),
    }
    for name in ablate:
        run = fitted(without_types(task), seed) if name == "types" else fitted(task, seed, (name,))
        results[f"without {name}"] = task.scores(run[1])
    if task.target is not None:
        touched = task.test * task.train.pairs
        results["ours, touched before"] = task.scores(top, touched)
        results["ours, new"] = task.scores(top, task.test - touched)
    if with_peers:
        results |= {peer.__name__: peers.best_of(task, peer(task)) for peer in peers.PEERS}
        results[SAME_WIDTH] = peers.best_of(task, peers.als(task, peers.SAME_WIDTH_GRID))
    return results


def print_ratios(means: dict[str, dict[str, np.ndarray]], names: list[str], ablate: list[str]) -> None:
    def ndcg(method: str) -> np.ndarray:
        return np.array([means[method][name][1] if name in means[method] else 0 for name in names])

    if SAME_WIDTH in means:
        ratios = ndcg("ours") / np.max([ndcg(SAME_WIDTH), *(ndcg(p.__name__) for p in peers.PEERS)], axis=0)
        header("NDCG", *names, "Geometric mean")
        row("Ours to the best peer", *(f"{ratio:.3f}" for ratio in (*ratios, geometric_mean(ratios))))
    ablation.print_gains(names, {name: ndcg("ours") / ndcg(f"without {name}") for name in ablate})


def main() -> None:
    parser = datasets.parser(__doc__, [*datasets.SMALL, "taobao"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--no-peers", action="store_true")
    ablation.add_option(parser, "types")
    arguments = parser.parse_args()
    warm_up()
    means = defaultdict(dict)
    for name in arguments.datasets:
        runs = defaultdict(list)
        for seed in arguments.seeds:
            task = datasets.task_of(arguments.data, name, seed)
            new_split = name != "taobao" or seed == arguments.seeds[0]
            for method, result in measure(
                task, seed, new_split and not arguments.no_peers, arguments.ablate
            ).items():
                if result:
                    runs[method].append(result)
        for method, results in runs.items():
            means[method][name] = np.mean(results, axis=0)
    for place, (title, style) in enumerate([("Recall", ".4f"), ("NDCG", ".4f"), ("Seconds", ".1f")]):
        header(title, *arguments.datasets)
        for method, by_name in means.items():
            results = [by_name.get(name, ())[place:] for name in arguments.datasets]
            if any(map(len, results)):
                row(method, *(format(result[0], style) if len(result) else "" for result in results))
    print_ratios(means, arguments.datasets, arguments.ablate)


if __name__ == "__main__":
    main()
