"""What a block of inputs is."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from dualhgcn_np.kernels.topk import Spans
from dualhgcn_np.kernels.walks import State
from dualhgcn_np.ranking.history import History, Queries


class Block(ABC):
    """Up to 32 numbers for each pair of a query and a candidate item, all from one `History`.

    A model file keeps the ranker's weights under the names of the block and of each input. An input that
    is added later has no weight in older files, and so no effect.
    """

    name: ClassVar[str]
    inputs: dict[str, float]  # each input's name, in the order of the columns, and its weight before training

    def __init__(self, history: History) -> None:
        """Must be cheap, and set `inputs`, which is empty if the block has nothing to say of this log."""
        self.history = history

    def propose(self, queries: Queries, allowed: np.ndarray | None) -> np.ndarray:
        """(queries, any) int32 candidates among the `allowed` items, with −1 for an empty place."""
        return np.zeros((len(queries), 0), np.int32)

    @abstractmethod
    def describe(self, queries: Queries, out: State) -> None:
        """Fills a row of `out.weights` (pairs, 32) for each candidate of `out.nodes`.

        A row must not depend on which other queries or candidates there are.
        """


def packed(lists: np.ndarray) -> Spans:
    """The rows of a matrix without their −1s, one after the other."""
    filled = lists >= 0
    stops = np.cumsum(counts := filled.sum(axis=1))
    return Spans(stops - counts, stops, lists[filled])


def narrowed(scales: np.ndarray, allowed: np.ndarray | None) -> np.ndarray:
    return scales if allowed is None else scales * allowed
