"""The time of one user's list; and on Taobao, our embeddings beside ALS at the same width."""

import tempfile
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from benchmarks import datasets, peers, processes
from benchmarks.datasets import Task
from benchmarks.periods import last_period
from benchmarks.quality import by_dot_product
from benchmarks.tables import duration, header, median_seconds, row, timed
from benchmarks.warming import warm_up
from dualhgcn_np import DualHGCN, Recommender, load

REQUESTS = 1000


def one_user(folder: Path, name: str) -> None:
    if (folder / "logs" / name).exists():
        past = last_period(folder, name).past
        events, target = past.table(), past.target
    else:
        task = datasets.task_of(folder, name, 0)
        events, target = task.train, task.target
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "model.npz"
        Recommender(target=target, random_state=0).fit(events).save(path)
        model = load(path)
        users = np.random.default_rng(0).choice(model.user_ids_, 1 + REQUESTS)
        first, *times = [timed(lambda user=user: model.recommend([user]))[1] for user in users]
        process = np.median([processes.dualhgcn("recommend", path, "--users", users[0])[0] for _ in range(3)])
    row(name, *map(duration, (*np.quantile(times, [0.5, 0.99]), first, process)))


def beside_als(task: Task) -> None:
    seen, users = sp.csr_matrix(task.seen), np.arange(task.train.n_users)
    counts = peers.event_counts(task.train)

    def als_run(settings: tuple[int, int, int], iterations: int) -> tuple[float, float, float]:
        als, fit = timed(lambda: peers.fit_als(counts, *settings, iterations))
        top, lists = peers.als_lists(als, seen, users, task.k)
        return task.scores(top)[1], fit, lists

    def report(name: str, ndcg: float, *seconds: float) -> None:
        row(name, f"{ndcg:.4f}", *map(duration, seconds))

    header("Embeddings of width 64", f"NDCG@{task.k}", "Time to fit", "All lists by dot product")
    runs = {settings: als_run(settings, 15) for settings in peers.SAME_WIDTH_GRID}
    best = max(runs, key=runs.get)
    report("ALS, 3 iterations", *als_run(best, 3))
    report("ALS, its default 15", *runs[best])
    for name, target in (("`DualHGCN()`", None), ('`DualHGCN(target="buy")`', task.target)):
        model = DualHGCN(dim=64, target=target, random_state=0)
        fit = timed(lambda model=model: model.fit(task.train))[1]
        lists = median_seconds(lambda model=model: by_dot_product(task, model), 3)
        report(name, task.scores(by_dot_product(task, model))[1], fit, lists)


def main() -> None:
    parser = datasets.parser(__doc__, ["taobao", "online-retail"])
    parser.add_argument("--no-peers", action="store_true", help="only one user's list")
    arguments = parser.parse_args()
    warm_up()
    header("One user's list", "Median", "99th percentile", "The first after loading", "A whole process")
    for name in arguments.datasets:
        one_user(arguments.data, name)
    if "taobao" in arguments.datasets and not arguments.no_peers:
        beside_als(datasets.task_of(arguments.data, "taobao", 0))


if __name__ == "__main__":
    main()
