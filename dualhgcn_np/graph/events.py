"""The table of events, from which every matrix, split and subgraph derives."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.graph.matrices import from_keys
from dualhgcn_np.graph.sorting import begins_run, sort_keys, sort_order


class Events(NamedTuple):
    """One row for each event, with repeats kept. A graph's are sorted by (user, time, item, type, amount).

    users, items, types: int32 positions. times: float64. amounts: float32, finite, of either sign.
    """

    users: np.ndarray
    items: np.ndarray
    types: np.ndarray
    times: np.ndarray | None = None
    amounts: np.ndarray | None = None

    @classmethod
    def none(cls) -> "Events":
        return cls(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.int32))

    def take(self, rows: np.ndarray | slice) -> "Events":
        """The rows at these positions, or those that a bool for each marks."""
        return Events._make(None if column is None else column[rows] for column in self)

    def joined(self, other: "Events") -> "Events":
        """These rows and then those of `other`, which has the same columns."""
        return Events._make(
            None if mine is None or theirs is None else np.concatenate((mine, theirs))
            for mine, theirs in zip(self, other, strict=True)
        )

    def sort_columns(self) -> list[np.ndarray]:
        columns = self.users, self.times, self.items, self.types, self.amounts
        return [column for column in columns if column is not None]

    def sorted(self) -> "Events":
        return self.take(sort_order(self.sort_columns()))


class Pairing(NamedTuple):
    """pairs: the (users, items) that have an event. of_event: each event's int32 position among them."""

    pairs: sp.csr_array
    of_event: np.ndarray


def pairing(events: Events, shape: tuple[int, int]) -> Pairing:
    keys = events.users.astype(np.int64)
    keys *= shape[1]
    keys += events.items
    order = sort_keys(keys, shape[0] * shape[1])
    first = begins_run([keys])
    of_event = np.empty(len(keys), np.int32)
    of_event[order] = np.cumsum(first, dtype=np.int32) - 1
    return Pairing(from_keys(keys[first], shape), of_event)


def runs(starts: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the `chosen` runs one after another, and the length of each. Run n begins at starts[n]."""
    ends = starts[chosen + 1]
    lengths = ends - starts[chosen]
    shifts = (ends - lengths.cumsum()).repeat(lengths)
    return shifts + np.arange(len(shifts)), lengths
