"""The benchmarks' real datasets, and their splits.

The data folder holds `dti`, `amazon`, `alibaba-s` and `alibaba` as `load_dataset` reads them; `taobao` with
view.txt, cart.txt, buy.txt and test.txt; `movielens-small` with ratings.csv; and under `logs`, the
logs with times that periods.py reads.
"""

import argparse
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from dualhgcn_np import MultiplexGraph

PAPER_FILES = {
    "dti": "DTI.txt",
    "amazon": "amazon_edges.txt",
    "alibaba-s": "alibaba_s.txt",
    "alibaba": "alibaba_edges.txt",
}
SMALL = [*PAPER_FILES, "movielens-small"]
FUNNEL = "view", "cart", "buy"


def parser(description: str | None, names: list[str]) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=description)
    folder = os.environ.get("DUALHGCN_DATA")
    result.add_argument("--data", type=Path, default=folder, required=not folder, help="or set DUALHGCN_DATA")
    result.add_argument("datasets", nargs="*", default=names, help=f"default: {' '.join(names)}")
    return result


def rows_of(folder: Path, name: str) -> np.ndarray:
    """(rows, 3): user, item and type, each numbered from 0. A MovieLens type is the rating, rounded up."""
    if name == "taobao":
        parts = (np.loadtxt(folder / name / f"{kind}.txt", dtype=int) - 1 for kind in FUNNEL)
        return np.concatenate([np.c_[rows, np.full(len(rows), t)] for t, rows in enumerate(parts)])
    if name == "movielens-small":
        table = np.ceil(
            np.loadtxt(folder / name / "ratings.csv", delimiter=",", skiprows=1, usecols=(0, 1, 2))
        )
    else:
        table = np.loadtxt(folder / name / PAPER_FILES[name], dtype=str, delimiter="\t", usecols=(0, 1, 2))
    return np.column_stack([np.unique(column, return_inverse=True)[1] for column in table.T])


def matrix_of(rows: np.ndarray, shape: tuple[int, int]) -> sp.csr_array:
    return (sp.csr_array((np.ones(len(rows)), (rows[:, 0], rows[:, 1])), shape) > 0).astype(np.float32)


def graph_of(rows: np.ndarray, shape: tuple[int, int] | None = None) -> MultiplexGraph:
    shape = shape or (rows[:, 0].max() + 1, rows[:, 1].max() + 1)
    types = np.unique(rows[:, 2])
    return MultiplexGraph.from_matrices({f"t{t}": matrix_of(rows[rows[:, 2] == t], shape) for t in types})


def list_scores(top: np.ndarray, test: Any) -> tuple[float, float]:
    """Recall and NDCG of lists (rows, k), over the rows of `test` that have a pair. −1 is an empty place."""
    wanted, k = np.diff(test.indptr), top.shape[1]
    rows = np.flatnonzero(wanted)
    hits = (test[rows[:, None], top[rows].clip(0)].toarray() > 0) & (top[rows] >= 0)
    discounts = 1 / np.log2(np.arange(k) + 2)
    ideal = np.cumsum(discounts)[np.minimum(wanted[rows], k) - 1]
    return float((hits.sum(axis=1) / wanted[rows]).mean()), float((hits @ discounts / ideal).mean())


def lists_of(table: Any, users: np.ndarray, k: int) -> np.ndarray:
    """(users, k) items from a table of recommendations, whose ids are numbers. `users` is sorted."""
    top = np.full((len(users), k), -1)
    top[np.searchsorted(users, table["user"]), np.asarray(table["rank"]) - 1] = table["item"]
    return top


@dataclass
class Task:
    train: MultiplexGraph
    test: sp.csr_array
    k: int
    target: str | None = None

    @property
    def seen(self) -> sp.csr_array:
        """The pairs that lists leave out."""
        return self.train.pairs_of(self.train.type_mask(self.target))

    def scores(self, top: np.ndarray, test: sp.csr_array | None = None) -> tuple[float, float]:
        """Recall and NDCG of lists (users, k), over the users that have a test pair."""
        return list_scores(top, self.test if test is None else test)


def task_of(folder: Path, name: str, seed: int) -> Task:
    """Taobao has a published split. Elsewhere half of the pairs are hidden, with all their types."""
    rows = rows_of(folder, name)
    if name == "taobao":
        test = np.loadtxt(folder / name / "test.txt", dtype=int) - 1
        shape = tuple(np.maximum(rows[:, :2].max(axis=0), test.max(axis=0)) + 1)
        return Task(graph_of(rows, shape), matrix_of(test, shape), 10, "t2")
    pairs, pair_of_row = np.unique(rows[:, :2], axis=0, return_inverse=True)
    hidden = np.random.default_rng(seed).permutation(len(pairs)) < len(pairs) // 2
    train, test = rows[~hidden[pair_of_row.ravel()]], pairs[hidden]
    for side in (0, 1):  # a node with no training edge is unknown to every method
        known, train[:, side] = np.unique(train[:, side], return_inverse=True)
        test = test[np.isin(test[:, side], known)]
        test[:, side] = np.searchsorted(known, test[:, side])
    graph = graph_of(train)
    return Task(graph, matrix_of(test, graph.pairs.shape), 20)
