"""What new users lose by not being trained on, and what an update loses against a fresh fit.

A log with times is replayed: the last 30 days before its hidden tenth come as one update each. Every figure
is a share of what a fresh fit on everything gives.
"""

import numpy as np

from benchmarks import datasets
from benchmarks.datasets import Task
from benchmarks.future import lists_from
from benchmarks.periods import Period, last_period
from benchmarks.tables import header, row, timed
from benchmarks.warming import warm_up
from dualhgcn_np import MultiplexGraph, Recommender

LEFT_OUT = 0.1
NEW_EDGES = 0.05
DAYS, DAY = 30, 86_400


def trimmed(graph: MultiplexGraph) -> MultiplexGraph:
    """Without the nodes that have no edge, which an export would not name."""
    return graph.restricted(*graph.active)


def as_lists(task: Task, table: dict[str, np.ndarray]) -> np.ndarray:
    return datasets.lists_of(table, np.arange(task.train.n_users), task.k)


def measure(task: Task, seed: int) -> tuple[float, ...]:
    graph, rng = task.train, np.random.default_rng([seed, 1])
    model, fresh_seconds = timed(lambda: Recommender(target=task.target, random_state=seed).fit(graph))
    top = model.top_items(np.arange(graph.n_users), task.k)[0]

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


def replay(period: Period, seed: int) -> np.ndarray:
    """(modes + 1, 2): NDCG by mode and seconds, for a model that is updated daily and for a fresh one."""
    events = period.past.table()
    days_ago = (events.time.max() - events.time) // DAY
    fresh, fresh_seconds = timed(
        lambda: Recommender(target=period.past.target, random_state=seed).fit(events)
    )
    model = Recommender(target=period.past.target, random_state=seed).fit(events[days_ago >= DAYS])
    days = events[days_ago < DAYS].groupby(days_ago, sort=False)
    seconds = np.mean([timed(lambda day=day: model.update(day))[1] for _, day in days])
    scores = [list(period.ndcg(lists_from(each, period)).values()) for each in (model, fresh)]
    return np.vstack([np.transpose(scores), [seconds, fresh_seconds]])


def main() -> None:
    parser = datasets.parser(__doc__, ["amazon", "movielens-small", "online-retail"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    arguments = parser.parse_args()
    logs = [name for name in arguments.datasets if (arguments.data / "logs" / name).exists()]
    warm_up()
    if others := [name for name in arguments.datasets if name not in logs]:
        header("Dataset", "New users' NDCG", "NDCG after an update", "Time of an update")
    for name in others:
        runs = [measure(datasets.task_of(arguments.data, name, seed), seed) for seed in arguments.seeds]
        row(name, *(f"{ours / whole:.1%}" for ours, whole in np.mean(runs, axis=0).reshape(3, 2)))
    if logs:
        header(f"After {DAYS} days of updates", "NDCG, new items", "NDCG, any item", "Time of an update")
    for name in logs:
        period = last_period(arguments.data, name)
        means = np.mean([replay(period, seed) for seed in arguments.seeds], axis=0)
        *scores, time = (f"{ours / whole:.1%}" for ours, whole in means)
        row(name, *[*scores, ""][:2], time)


if __name__ == "__main__":
    main()
