"""Which type joins a pair, beside the two ends' shares and LightGBM; and drugs that have no edges.

The data folder also holds `dgidb` with train.csv and test.csv, and `logs/dti-kiba` with events.csv.gz and
users.csv.gz. `dti-kiba` needs RDKit. On `taobao` LightGBM is left out.
"""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

from benchmarks import datasets
from benchmarks.tables import duration, header, row
from dualhgcn_np import MultiplexGraph
from dualhgcn_np.evaluation.type_task import share_baselines, type_metrics
from dualhgcn_np.type_prediction import TypePredictor
from dualhgcn_np.type_prediction.pairs import TypedPairs

FOLDS = 10
BOOSTING = {
    "objective": "multiclass",
    "learning_rate": 0.05,
    "num_leaves": 15,
    "feature_fraction": 0.5,
    "lambda_l2": 10,
    "verbose": -1,
}


def split(folder: Path, name: str, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Training and hidden rows (user, item, type), numbered as in training. DGIdb's split is published."""
    if name == "dgidb":
        files = (folder / name / f"{part}.csv" for part in ("train", "test"))
        train, test = (np.loadtxt(file, str, delimiter=",") for file in files)
    else:
        rows = np.unique(datasets.rows_of(folder, name), axis=0)
        pair = np.unique(rows[:, :2], axis=0, return_inverse=True)[1].ravel()
        hidden = (np.random.default_rng(seed).random(pair.max() + 1) < 0.2)[pair]
        train, test = rows[~hidden], rows[hidden]
    for column in range(3):
        known, train[:, column] = np.unique(train[:, column], return_inverse=True)
        test = test[np.isin(test[:, column], known)]
        test[:, column] = np.searchsorted(known, test[:, column])
    return train.astype(np.int32), test.astype(np.int32)


def questions(test: np.ndarray, n_types: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct pairs (pairs, 2), and the types that each has."""
    pairs, pair_of_row = np.unique(test[:, :2], axis=0, return_inverse=True)
    has = np.zeros((len(pairs), n_types), bool)
    has[pair_of_row.ravel(), test[:, 2]] = True
    return pairs, has


def described(rows: np.ndarray, asked: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """LightGBM's inputs: the type shares of each end and of two walks from it, and their weights."""
    prior = (np.bincount(rows[:, 2], minlength=shape[2]) + 1) / (len(rows) + shape[2])
    typed = [datasets.matrix_of(rows[rows[:, 2] == t], tuple(shape[:2])) for t in range(shape[2])]
    counts = []
    for side, matrices in enumerate([typed, [matrix.T.tocsr() for matrix in typed]]):
        nodes, ends, edges = asked[:, side], asked[:, 1 - side], sp.hstack(matrices, format="csr")
        counts.append(np.array([matrix.sum(axis=1)[nodes] for matrix in matrices]).T)
        for vectors in sp.diags_array(np.maximum(edges.sum(axis=1), 1) ** -0.5) @ edges, edges / 3**0.5:
            alike = (vectors @ vectors.T).power(3)
            counts.append(np.array([(alike @ matrix).toarray()[nodes, ends] for matrix in matrices]).T)
    totals = np.sum(counts, axis=2, keepdims=True)
    return np.hstack([*((counts + 0.1 * prior) / (totals + 0.1)), *np.log1p(totals)])


def boosted(train: np.ndarray, asked: np.ndarray, seed: int) -> np.ndarray:
    import lightgbm

    shape = train.max(axis=0) + 1
    pair = np.unique(train[:, :2], axis=0, return_inverse=True)[1].ravel()
    fold = np.random.default_rng(seed).integers(FOLDS, size=len(train))[pair]
    x = np.vstack([described(train[fold != f], train[fold == f], shape) for f in range(FOLDS)])
    lessons = lightgbm.Dataset(x, train[np.argsort(fold, kind="stable"), 2])
    model = lightgbm.train(BOOSTING | {"num_class": int(shape[2])}, lessons, 150)
    return model.predict(described(train, asked, shape))


def processor_timed(job: Callable[[], np.ndarray]) -> tuple[np.ndarray, float]:
    start = time.process_time()
    return job(), time.process_time() - start


def report(name: str, method: str, answer: np.ndarray, has: np.ndarray, seconds: float | None = None) -> None:
    metrics = type_metrics(answer, has).values()
    row(name, method, *(f"{value:.4f}" for value in metrics), "" if seconds is None else duration(seconds))


def hidden_pairs(folder: Path, name: str, seed: int) -> None:
    train, test = split(folder, name, seed)
    graph = MultiplexGraph.from_edges(train[:, 0], train[:, 1], [f"{t:02}" for t in train[:, 2]])
    pairs, has = questions(test, len(graph.types))
    users, items = pairs.T.copy()
    report(
        name, "both ends' shares", share_baselines(TypedPairs(graph), users, items)["both ends' shares"], has
    )
    if name != "taobao":  # the peer's inputs take memory for users × items
        answer, seconds = processor_timed(lambda: boosted(train, pairs, seed))
        report(name, "LightGBM", answer, has, seconds)
    answer, seconds = processor_timed(lambda: TypePredictor(graph, seed).probabilities(users, items))
    report(name, "ours", answer, has, seconds)


def new_drugs(folder: Path, seed: int) -> None:
    """A fifth of the drugs is hidden whole. The peer's settings are the best of a grid, on the test data."""
    from rdkit import Chem
    from rdkit.Chem import rdFingerprintGenerator

    events, drugs = (pd.read_csv(folder / "logs/dti-kiba" / f"{part}.csv.gz") for part in ("events", "users"))
    morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
    bits = np.array([morgan.GetFingerprintAsNumPy(Chem.MolFromSmiles(text)) for text in drugs.smiles], "f4")
    hidden = events.user.isin(drugs.user[np.random.default_rng(seed).random(len(drugs)) < 0.2])
    train, test = events[~hidden], events[hidden & events.item.isin(events.item[~hidden])]
    graph = MultiplexGraph.from_edges(train.user, train.item, train.type)
    graph = graph.with_attributes(users=(drugs.user, bits))
    users, items = graph.user_index(test.user), graph.item_index(test.item)
    has = test.type.to_numpy()[:, None] == np.array(graph.types)
    shares = share_baselines(TypedPairs(graph), users, items)["item's shares"]
    report("dti-kiba", "item's shares", shares, has)

    bits = bits[np.argsort(graph.user_index(drugs.user))]
    common = bits @ bits.T
    tanimoto = common / (common.diagonal() + common.diagonal()[:, None] - common)
    answers = []
    for power in 2, 4, 6, 8:
        votes = np.array([(tanimoto**power @ matrix)[users, items] for matrix in graph.matrices]).T
        for smoothing in 0.003, 0.01, 0.03, 0.1, 0.3:
            answers.append((votes + smoothing * shares) / (votes.sum(axis=1, keepdims=True) + smoothing))
    best = min(answers, key=lambda answer: type_metrics(answer, has)["log_loss"])
    report("dti-kiba", "Tanimoto neighbours", best, has)
    answer, seconds = processor_timed(lambda: TypePredictor(graph, seed).probabilities(users, items))
    report("dti-kiba", "ours", answer, has, seconds)


def main() -> None:
    parser = datasets.parser(__doc__, ["dgidb", "dti", "movielens-small", "taobao", "dti-kiba"])
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    header("Dataset", "Method", "Accuracy", "Log loss", "Calibration error", "Processor time")
    for name in arguments.datasets:
        if name == "dti-kiba":
            new_drugs(arguments.data, arguments.seed)
        else:
            hidden_pairs(arguments.data, name, arguments.seed)


if __name__ == "__main__":
    main()
