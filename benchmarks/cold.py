"""Catalogues, and nodes without events: the figures of docs/catalogues.md.

items   a fifth of the items lose their events, and are listed by their attributes, beside content models
cost    what a catalogue, or a column of noise, does to the lists of the log's last tenth, and to the fit
drugs   a fifth of the drugs of dti-kiba lose their assays, and keep Morgan fingerprints (needs RDKit)

Each log is a folder under logs/ with events.csv.gz and items.csv.gz. The peers need pandas and implicit.
"""

import resource
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

from benchmarks.datasets import parser
from benchmarks.tables import header, row
from dualhgcn_np import MultiplexGraph, Recommender
from dualhgcn_np.evaluation.lists import best_columns, list_metrics

LOGS = ["online-retail", "ml-100k", "amazon-beauty", "complete-journey"]
K, MOST_USERS = 10, 4000


def ndcg(lists: np.ndarray, hidden: sp.csr_array) -> float:
    return float(list_metrics(lists, hidden)["ndcg"].mean())


def matrix_of(users: np.ndarray, items: np.ndarray, shape: tuple[int, int]) -> sp.csr_array:
    return sp.csr_array((np.ones(len(users), np.float32), (users, items)), shape).sign()


def lists_of(model: Recommender, users: np.ndarray, **rules: object) -> np.ndarray:
    """For ids that are numbers, and ascending `users`."""
    table, lists = model.recommend(users, K, **rules), np.full((len(users), K), -1)
    lists[np.searchsorted(users, table["user"]), table["rank"] - 1] = table["item"]
    return lists


def tf_idf(catalogue: pd.DataFrame) -> sp.csr_matrix:
    """The peers' terms: each column's words, or for numbers their tenths."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    documents = pd.Series([[] for _ in catalogue.index])
    for name, column in catalogue.drop(columns="item").items():
        numbers = pd.to_numeric(column, errors="coerce")
        if numbers.count() > 0.95 * column.count() and not name.endswith(("_id", "category")):
            column = pd.qcut(numbers, 10, labels=False, duplicates="drop").astype("Int64").astype(str)
        words = column.fillna("").str.lower().str.findall(r"\w+")
        documents += words.map(lambda cell, name=name: [f"{name}:{word}" for word in cell])
    return TfidfVectorizer(analyzer=list, min_df=2, max_features=4000, dtype=np.float32).fit_transform(
        documents
    )


def content_peers(
    seen: sp.csr_matrix, users: np.ndarray, old: sp.csr_matrix, new: sp.csr_matrix
) -> Iterator[tuple[str, np.ndarray]]:
    """Scores (users, new items) for each setting of each peer."""
    from implicit.als import AlternatingLeastSquares

    yield "similar words", (seen[users] @ old @ new.T).toarray()
    parts = [[], []]
    for part in np.array_split(np.arange(new.shape[0]), 20):
        cubes = np.square(cosines := old @ new[part].T.toarray()) * cosines
        for collected, alike in zip(parts, (cubes, np.square(cubes)), strict=True):
            collected.append(seen[users] @ alike)
    yield from (("similar words", np.hstack(collected)) for collected in parts)
    values, vectors = np.linalg.eigh((old.T @ old).toarray())
    als = AlternatingLeastSquares(128, 30, 10, iterations=10, random_state=0)
    als.fit(seen, show_progress=False)
    profiles, turned = seen[users] @ old @ vectors, (new @ vectors).T
    for ridge in (0.3, 3, 30):
        direct = (profiles / (values + ridge)) @ turned
        mapped = als.user_factors[users] @ (
            ((old.T @ als.item_factors).T @ vectors / (values + ridge)) @ turned
        )
        yield "ridge", direct
        yield "mapped ALS", mapped
        yield "ridge + ALS", direct / direct.std() + mapped / mapped.std()


def new_items(folder: Path, seed: int, with_peers: bool) -> None:
    events, catalogue = (pd.read_csv(folder / f"{part}.csv.gz", dtype=str) for part in ("events", "items"))
    catalogue = catalogue[catalogue.item.isin(events.item)].reset_index(drop=True)
    events = events[events.item.isin(catalogue.item)].drop_duplicates(["user", "item", "type"])
    events = events.assign(
        user=pd.factorize(events.user)[0], item=pd.Index(catalogue.item).get_indexer(events.item)
    )
    catalogue, rng = catalogue.assign(item=catalogue.index), np.random.default_rng(seed)
    is_new = rng.random(len(catalogue)) < 0.2
    new, shape = np.flatnonzero(is_new), (events.user.max() + 1, len(catalogue))
    shown, hidden = events[~is_new[events.item]], events[is_new[events.item]]
    users = np.sort(rng.permutation(np.intersect1d(shown.user, hidden.user))[:MOST_USERS])
    answers = matrix_of(hidden.user, hidden.item, shape)[users]

    best = dict.fromkeys(["similar words", "ridge", "mapped ALS", "ridge + ALS"], 0.0)
    if with_peers:
        terms, seen = tf_idf(catalogue), sp.csr_matrix(matrix_of(shown.user, shown.item, shape)[:, ~is_new])
        for name, scores in content_peers(seen, users, terms[~is_new], terms[is_new]):
            best[name] = max(
                best[name], ndcg(new[best_columns(scores + 1e-9 * rng.random(len(new)), K)], answers)
            )
    graph = MultiplexGraph.from_edges(shown.user, shown.item, shown.type).with_attributes(items=catalogue)
    model = Recommender(random_state=seed).fit(graph)
    ours, share = ndcg(lists_of(model, users, allowed=new), answers), is_new[lists_of(model, users)].mean()
    row(
        folder.name,
        *(f"{score:.4f}" if with_peers else "" for score in best.values()),
        f"{ours:.4f}",
        f"{share:.1%}",
    )


def cost(folder: Path, attributes: str, seed: int, until: float) -> list[float]:
    """Lists may hold any item that the model knows, and are judged on old items that the user has not had."""
    events, catalogue = (
        pd.read_csv(folder / f"{part}.csv.gz", dtype={"item": str}) for part in ("events", "items")
    )
    ids = pd.Index(catalogue.item).union(events.item.unique())
    events = events.assign(user=pd.factorize(events.user)[0], item=ids.get_indexer(events.item))
    catalogue = catalogue.assign(item=ids.get_indexer(catalogue.item))
    cut, end = events.time.quantile([0.9 * until, until])
    past, future = events[events.time <= cut], events[(events.time > cut) & (events.time <= end)]
    shape = events.user.max() + 1, len(ids)
    future = future[future.user.isin(past.user) & future.item.isin(past.item)]
    answers = matrix_of(future.user, future.item, shape) > matrix_of(past.user, past.item, shape)
    users = np.flatnonzero(np.diff(answers.indptr))
    graph, rng = (
        MultiplexGraph.from_edges(past.user, past.item, past.type, past.time),
        np.random.default_rng(seed),
    )
    noise = {"item": graph.item_ids, "shade": rng.choice([f"s{n}" for n in range(50)], graph.n_items)}
    small = graph.restricted(np.arange(graph.n_users) < 50, np.ones(graph.n_items, bool))
    Recommender(random_state=0).fit(small.with_attributes(items=noise))  # loads the kernels
    start, given = time.process_time(), {"none": None, "noise": noise, "real": catalogue}[attributes]
    model = Recommender(random_state=seed).fit(graph.with_attributes(items=given))
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    lists, among_old = lists_of(model, users), lists_of(model, users, allowed=graph.item_ids)
    scores = [ndcg(some, answers[users]) for some in (among_old, lists)]
    return [*scores, 1 - np.isin(lists, graph.item_ids).mean(), seconds, peak]


def new_drugs(folder: Path, seed: int) -> None:
    from rdkit import Chem
    from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator

    events, drugs = (pd.read_csv(folder / f"{part}.csv.gz") for part in ("events", "users"))
    morgan = GetMorganGenerator(radius=2, fpSize=2048)
    bits = np.array(
        [morgan.GetFingerprintAsNumPy(Chem.MolFromSmiles(text)) for text in drugs.smiles], np.float32
    )
    events = events.assign(
        user=pd.Index(drugs.user).get_indexer(events.user), item=pd.factorize(events.item)[0]
    )
    is_new, positive = np.random.default_rng(seed).random(len(drugs)) < 0.2, events[events.type == "binds"]
    binds = matrix_of(positive.user, positive.item, (len(drugs), events.item.max() + 1))
    users = np.flatnonzero(is_new & (np.diff(binds.indptr) > 0))

    shared, old = bits[users] @ bits[~is_new].T, binds[np.flatnonzero(~is_new)]
    tanimoto = shared / (bits[users].sum(axis=1)[:, None] + bits[~is_new].sum(axis=1) - shared)
    ranks = np.argsort(np.argsort(-tanimoto, axis=1), axis=1)
    neighbours = max(
        ndcg(
            best_columns((tanimoto**power * (ranks < count)) @ old + 1e-9 * old.sum(axis=0), K), binds[users]
        )
        for count in (5, 10, 20, 50, 200, len(drugs))
        for power in (1, 2, 3, 4, 6, 8)
    )
    popular = ndcg(best_columns(np.tile(old.sum(axis=0), (len(users), 1)), K), binds[users])
    shown = events[~is_new[events.user]]
    graph = MultiplexGraph.from_edges(shown.user, shown.item, shown.type)
    model = Recommender(target="binds", random_state=seed).fit(
        graph.with_attributes(users=(range(len(drugs)), bits))
    )
    row(seed, f"{popular:.4f}", f"{neighbours:.4f}", f"{ndcg(lists_of(model, users), binds[users]):.4f}")


def main() -> None:
    options = parser(__doc__, LOGS)
    options.add_argument("--part", choices=["items", "cost", "drugs"], default="items")
    options.add_argument("--seeds", type=int, nargs="+", default=[0])
    options.add_argument("--until", type=float, default=1.0, help="for cost: use only this share of each log")
    options.add_argument("--catalogues", nargs="+", default=["none", "noise", "real"], help="for cost")
    options.add_argument("--no-peers", action="store_true")
    arguments = options.parse_args()
    logs = arguments.data / "logs"
    if arguments.part == "drugs":
        header("Seed", "Popularity", "Tanimoto neighbours", "Ours")
        for seed in arguments.seeds:
            new_drugs(logs / "dti-kiba", seed)
        return
    if arguments.part == "items":
        header("Log", "Similar words", "Ridge", "Mapped ALS", "Ridge + ALS", "Ours", "New in open lists")
        for name, seed in product(arguments.datasets, arguments.seeds):
            new_items(logs / name, seed, not arguments.no_peers)
        return
    header("Log", "Catalogue", "Among old items", "In open lists", "New in them", "Fit, CPU s", "Peak MB")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:  # so that each fit has its own peak
        for name, given in product(arguments.datasets, arguments.catalogues):
            runs = [pool.submit(cost, logs / name, given, seed, arguments.until) for seed in arguments.seeds]
            means = np.mean([run.result() for run in runs], axis=0)
            row(name, given, *map(format, means, (".4f", ".4f", ".1%", ".1f", ".0f")))


if __name__ == "__main__":
    main()
