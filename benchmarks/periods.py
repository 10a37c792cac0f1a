"""A real log, cut at one moment into a past to learn from and a future to be judged on.

A log is logs/NAME/events.csv.gz in the data folder, with the columns user, item, type and time. The last
tenth of its events is hidden. Up to 4,000 users with a past are judged on their hidden events of the target
type, on items with a past, by NDCG@10 and in two modes:

    new   only items that the user has never had in the target type; lists leave out the others
    any   repeats count too, and lists leave out nothing; only where 5% of the hidden pairs are repeats
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

from benchmarks.datasets import list_scores
from dualhgcn_np.lazy import lazy

TARGETS = "buy", "purchase", "transaction"  # the first that a log has; or else all its events
K, MOST_USERS = 10, 4000

Lists = dict[str, np.ndarray]  # for each mode, (judged users, K) items, with −1 for an empty place


class Past:
    """Events in the order of time: numbered user, item and type, the type's `name`, `wanted` and `time`."""

    def __init__(self, events: pd.DataFrame, shape: tuple[int, int]) -> None:
        self.events, self.shape = events, shape
        self.user, self.item, self.type, self.wanted, times = (
            events[name].to_numpy() for name in ("user", "item", "type", "wanted", "time")
        )
        # Ages are shares of the log's span. The earliest 1% of events does not stretch it.
        self.age = (times.max() - times) / max(times.max() - np.quantile(times, 0.01), 1)
        self.later = events.groupby("user").cumcount(ascending=False).to_numpy()  # the user's later events
        counts = np.bincount(self.type)
        self.rarity = (counts.max() / counts[self.type]).clip(max=25) ** 0.5

    @property
    def target(self) -> str | None:
        return None if self.wanted.all() else self.events.name[self.wanted].iloc[0]

    def table(self) -> pd.DataFrame:
        """What our recommender is given."""
        return self.events.assign(type=self.events.name)[["user", "item", "type", "time"]]

    def matrix(self, weights: np.ndarray) -> sp.csr_matrix:
        matrix = sp.csr_matrix((weights, (self.user, self.item)), self.shape, np.float32)
        matrix.eliminate_zeros()
        return matrix

    def decayed(self, half_life: float) -> np.ndarray:
        return np.maximum(0.5 ** (self.age / half_life), 1e-12)

    def profile(self, memory: float) -> sp.csr_matrix:
        """Each user's events, the latest strongest."""
        return self.matrix(self.rarity / (1 + self.later / memory)).sqrt()

    def trend(self, half_life: float) -> np.ndarray:
        weights = self.decayed(half_life) * np.where(self.wanted, 1, 0.1)
        return np.bincount(self.item, weights, self.shape[1]).astype(np.float32)

    @lazy
    def had(self) -> sp.csr_matrix:
        return self.matrix(self.wanted * 1.0).sign()


@dataclass
class Period:
    past: Past
    future: sp.csr_matrix  # (users, items), in the target type

    def truth(self, mode: str) -> sp.csr_matrix:
        truth = self.future - self.future.multiply(self.past.had) if mode == "new" else self.future
        return sp.csr_matrix(truth > 0)

    @lazy
    def users(self) -> np.ndarray:
        active = np.flatnonzero(self.future.getnnz(axis=1))
        return np.sort(np.random.default_rng(0).permutation(active)[:MOST_USERS])

    @lazy
    def modes(self) -> list[str]:
        return ["new", "any"] if self.truth("new").nnz < 0.95 * self.future.nnz else ["new"]

    def ndcg(self, lists: Lists) -> dict[str, float]:
        return {mode: list_scores(lists[mode], self.truth(mode)[self.users])[1] for mode in self.modes}


def cut(events: pd.DataFrame, shape: tuple[int, int], share: float = 0.1) -> Period:
    moment = min(np.quantile(events.time, 1 - share, method="lower"), events.time.max() - 1)
    past, future = events[events.time <= moment], events[(events.time > moment) & events.wanted]
    future = future[future.user.isin(past.user) & future.item.isin(past.item)]
    hidden = sp.csr_matrix((np.ones(len(future)), (future.user, future.item)), shape).sign()
    return Period(Past(past, shape), hidden)


def last_period(folder: Path, name: str, until: float = 1.0) -> Period:
    """`until` is the share of the log's events to use."""
    as_text = dict.fromkeys(("user", "item", "type"), str)
    events = pd.read_csv(folder / "logs" / name / "events.csv.gz", dtype=as_text)
    events = events[events.time <= np.quantile(events.time, until)].sort_values("time", kind="stable")
    target = next((name for name in TARGETS if (events.type == name).any()), None)
    events = events.assign(wanted=events.type == target if target else True, name=events.type)
    for column in as_text:
        events[column] = pd.factorize(events[column])[0]  # by first appearance, so the past's come first
    past = cut(events, (events.user.max() + 1, events.item.max() + 1)).past
    return cut(events, (past.user.max() + 1, past.item.max() + 1))
