"""Every feature through Python and the command line, on a small and a large generated shop.

Beside each stands a peer or a bound on the large shop: the least that the same job could plausibly cost.
"""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.utils.extmath import randomized_svd

from benchmarks import peers, processes
from benchmarks.tables import duration, header, median_seconds, row, timed
from dualhgcn_np import DualHGCN, MultiplexGraph, Recommender, evaluate, load, read_edges
from dualhgcn_np.data.export import write_embeddings
from dualhgcn_np.data.synthetic import generate_shop

SHOPS = (2_000, 800, 40_000), (80_000, 20_000, 1_000_000)
Job = Callable[[], Any]


class Feature(NamedTuple):
    python: Job
    command: list[Any] | None
    peer_name: str
    peer: Job


def features(size: tuple[int, int, int], folder: Path) -> dict[str, Feature]:
    graph = generate_shop(*size)
    edges, saved, out = (
        processes.write_edges(graph, folder / "edges.csv"),
        folder / "model.npz",
        folder / "out",
    )
    columns = [column.to_numpy(object) for _, column in pd.read_csv(edges).items()]
    model, als = Recommender(random_state=0).fit(graph), peers.fit_als(graph, 64, 30, 10)
    model.save(saved)
    user, item, seen = graph.user_ids[7], graph.item_ids[7], sp.csr_matrix(graph.pairs)
    visit = MultiplexGraph.from_edges(["guest"] * 10, graph.item_ids[:10], "view")
    day = graph.without_pairs(np.random.default_rng(0).random(graph.pairs.nnz) > 0.05)
    visit_file, day_file = (processes.write_edges(g, folder / f"{n}.csv") for n, g in enumerate((visit, day)))
    pairs = [column[:20_000] for column in columns[:2]]
    pd.DataFrame(dict(zip(("user", "item"), pairs, strict=True))).to_csv(folder / "pairs.csv", index=False)
    vectors = model.user_ids_, model.user_embeddings_, model.item_ids_, model.item_embeddings_
    frame = pd.DataFrame(np.vstack(vectors[1::2]))
    with np.load(saved) as file:
        arrays = dict(file)

    def pandas_graph() -> None:
        users, items, types = (pd.factorize(column)[0] for column in columns)
        for t in range(3):
            sp.csr_array((np.ones((types == t).sum()), (users[types == t], items[types == t])))

    def als_fit() -> None:
        peers.fit_als(graph, 64, 30, 10)

    return {
        "Read": Feature(
            lambda: read_edges(edges),
            ["inspect", edges],
            "pandas, text only",
            lambda: pd.read_csv(edges, dtype=str),
        ),
        "Build a graph": Feature(
            lambda: MultiplexGraph.from_edges(*columns), None, "pandas and SciPy", pandas_graph
        ),
        "Initial features": Feature(
            lambda: DualHGCN(epochs=0).fit(graph),
            None,
            "scikit-learn's SVD",
            lambda: randomized_svd(seen, 62, n_iter=5),
        ),
        "Fit embeddings": Feature(lambda: DualHGCN(random_state=0).fit(graph), None, "ALS", als_fit),
        "Fit a recommender": Feature(
            lambda: Recommender(random_state=0).fit(graph), ["fit", edges, "-o", out], "ALS", als_fit
        ),
        "One list": Feature(
            lambda: model.recommend([user]),
            ["recommend", saved, "--users", user],
            "ALS",
            lambda: als.recommend(7, seen[7]),
        ),
        "All lists": Feature(
            model.recommend,
            ["recommend", saved, "-o", out],
            "ALS",
            lambda: als.recommend(np.arange(size[0]), seen),
        ),
        "A new user's list": Feature(
            lambda: model.recommend(visit),
            ["recommend", saved, "--events", visit_file],
            "ALS",
            lambda: als.recommend(7, seen[7], recalculate_user=True),
        ),
        "Score 20,000 pairs": Feature(
            lambda: model.score_pairs(*pairs),
            ["score", saved, folder / "pairs.csv"],
            "our lists for their users",
            lambda: model.recommend(pairs[0]),
        ),
        "Explain": Feature(
            lambda: model.explain(user, item),
            ["explain", saved, user, item],
            "ALS",
            lambda: als.explain(7, seen, 7),
        ),
        "Similar items": Feature(
            lambda: model.similar_items(item),
            ["similar", saved, "--item", item],
            "ALS",
            lambda: als.similar_items(7),
        ),
        "Load and update, 5%": Feature(
            lambda: load(saved).update(day), ["update", saved, day_file, "-o", out], "ALS anew", als_fit
        ),
        "Evaluate embeddings once": Feature(
            lambda: evaluate(graph, DualHGCN(), repeats=1),
            None,
            "our fit",
            lambda: DualHGCN(random_state=0).fit(graph),
        ),
        "Save": Feature(
            lambda: model.save(out), None, "NumPy, no flush", lambda: np.savez(folder / "plain.npz", **arrays)
        ),
        "Load": Feature(lambda: load(saved), None, "NumPy, no checks", lambda: dict(np.load(saved))),
        "Export CSV": Feature(
            lambda: write_embeddings(folder / "z.csv", *vectors),
            ["embed", saved, "-o", folder / "z.csv"],
            "pandas",
            lambda: frame.to_csv(out),
        ),
    }


def seconds_of(job: Job) -> float:
    """The first run stands if it is long. Otherwise it only warms up."""
    first = timed(job)[1]
    return first if first > 2 else median_seconds(job, 3 if first > 0.1 else 51)


def main() -> None:
    header("Start", "Time")
    for name, words in {
        "`dualhgcn --help`": ["-m", "dualhgcn_np", "--help"],
        "Import `Recommender`": ["-c", "from dualhgcn_np import Recommender"],
        "Import Numba and SciPy alone": ["-c", "import numba, scipy.sparse"],
    }.items():
        row(name, duration(np.median([processes.python(*words)[0] for _ in range(5)])))
    header("Feature", "Small", "Large", "Small, command", "Large, command", "Peer or bound, large")
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as two:
        small, large = map(features, SHOPS, (Path(one), Path(two)))
        for name, last in large.items():
            both = small[name], last
            python = [duration(seconds_of(feature.python)) for feature in both]
            commands = [duration(processes.dualhgcn(*f.command)[0]) if f.command else "" for f in both]
            row(name, *python, *commands, f"{last.peer_name}: {duration(seconds_of(last.peer))}")


if __name__ == "__main__":
    main()
