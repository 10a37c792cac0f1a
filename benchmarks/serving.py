"""On Taobao: our embeddings beside ALS at the same width, one user's list, and what bounded search costs."""

import tempfile
from functools import partial
from itertools import product
from pathlib import Path
from unittest import mock

import numpy as np
import scipy.sparse as sp
from threadpoolctl import threadpool_limits

from benchmarks import datasets, peers, processes
from benchmarks.datasets import Task
from benchmarks.quality import by_dot_product, fitted
from benchmarks.tables import duration, header, median_seconds, row, timed
from dualhgcn_np import DualHGCN, load
from dualhgcn_np.embedding.validation import wanted_edges
from dualhgcn_np.ranking import candidates


def beside_als(task: Task) -> None:
    seen, users = sp.csr_matrix(wanted_edges(task.train, task.target)), np.arange(task.train.n_users)

    def als_run(settings: tuple[int, int, int], iterations: int) -> tuple[float, float, object]:
        als, seconds = timed(lambda: peers.fit_als(task.train, *settings, iterations))
        return task.scores(als.recommend(users, seen, N=task.k)[0])[1], seconds, als

    header("Embeddings of width 64", "NDCG@10", "Time to fit")
    best = max(peers.SAME_WIDTH_GRID, key=lambda settings: als_run(settings, 15)[0])
    for iterations in (3, 15):
        ndcg, seconds, als = als_run(best, iterations)
        row(f"ALS, {iterations} iterations", f"{ndcg:.4f}", duration(seconds))
    DualHGCN(epochs=2).fit(task.train)  # loads the kernels
    for target, epochs in product((task.target, None), (15, 30, None)):
        model = DualHGCN(target=target, epochs=epochs, random_state=0)
        seconds = timed(partial(model.fit, task.train))[1]
        name = f"Ours, {'with' if target else 'no'} target, {epochs or 'default'} epochs"
        row(name, f"{task.scores(by_dot_product(task, model))[1]:.4f}", duration(seconds))

    header("Top 10 for all users by dot product", "Time")
    row("Ours", duration(median_seconds(lambda: by_dot_product(task, model))))
    for threads in (1, 2):
        with threadpool_limits(threads, "blas"):
            row(
                f"implicit, BLAS on {threads}",
                duration(median_seconds(lambda: als.recommend(users, seen, N=task.k))),
            )


def one_user(task: Task) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.npz"
        fitted(task, 0)[0].save(path)
        model = load(path)
        times = [timed(lambda user=user: model.recommend([user]))[1] for user in model.user_ids_[::15]]
        header("One user's list", "Time")
        row("Median", duration(np.median(times)))
        row("99th percentile", duration(np.quantile(times, 0.99)))
        process = [processes.dualhgcn("recommend", path, "--users", 7)[0] for _ in range(5)]
        row("A whole process", duration(np.median(process)))


def bounded_search(folder: Path) -> None:
    """At ten million edges, the embeddings search 8% of 200,000 items. Here real datasets get that share."""
    header("NDCG", "All items searched", "8% of them")
    for name in ("amazon", "alibaba", "movielens-small", "taobao"):
        task, scores = datasets.task_of(folder, name, 0), []
        for share in (1, 0.08):
            with mock.patch.object(candidates, "SEARCHED_ITEMS", int(share * task.train.n_items)):
                scores.append(task.scores(fitted(task, 0)[1])[1])
        row(name, *(f"{score:.4f}" for score in scores))


def main() -> None:
    folder = datasets.parser(__doc__, []).parse_args().data
    task = datasets.task_of(folder, "taobao", 0)
    beside_als(task)
    one_user(task)
    bounded_search(folder)


if __name__ == "__main__":
    main()
