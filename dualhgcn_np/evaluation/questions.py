"""What every method is asked about a split: users to make lists for, and pairs to tell apart."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.evaluation.links import Examples, draw_examples, sample
from dualhgcn_np.evaluation.plan import Plan
from dualhgcn_np.evaluation.splits import MIN_TEST_PAIRS, Split, split_graph, times_of
from dualhgcn_np.graph.matrices import contains, from_keys
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.lazy import lazy

WORK = 500_000_000  # users × (items + pairs); beyond this, a sample of the users is tested
MIN_USERS = 2_000

# What a list may hold: items that the user has not had, those that they have had, or both.
NEW, REPEATS, ANY = "new", "repeats", "any"
SCOPES = {
    "ranking": NEW,
    "ranking_touched": NEW,
    "ranking_new": NEW,
    "ranking_repeats": REPEATS,
    "ranking_any": ANY,
}


class Answers(NamedTuple):
    """lists: for each scope, (users, ≤ k) items with −1 for an empty place. features: (pairs, f)."""

    lists: dict[str, np.ndarray]
    features: np.ndarray | None = None


@dataclass(frozen=True)
class Questions:
    """users: in order, those who are tested.
    hidden: for each table of `SCOPES` that has enough pairs, the right answers, (users, items).
    examples: for link prediction, by the way that the negatives are drawn.
    """

    split: Split
    users: np.ndarray
    hidden: dict[str, sp.csr_array]
    examples: dict[str, Examples]

    @property
    def k(self) -> int:
        return min(self.split.plan.k, self.split.train.n_items)

    @property
    def scopes(self) -> set[str]:
        return {SCOPES[table] for table in self.hidden}

    @lazy
    def keys(self) -> np.ndarray:
        """Sorted, the pairs that methods give features for."""
        parts = [keys for examples in self.examples.values() for keys in examples]
        return np.unique(np.concatenate([np.zeros(0, np.int64), *parts]))

    @lazy
    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The users and the items of `keys`."""
        return np.divmod(self.keys, self.split.train.n_items)


def ask(graph: MultiplexGraph, plan: Plan, repeat: int = 0) -> Questions:
    rng = np.random.default_rng(plan.seeds(repeat)[0])
    split = split_graph(graph, plan, rng)
    train, owners = split.train, split.test // split.train.n_items
    most_users = max(WORK // (train.n_items + train.pairs.nnz), MIN_USERS)
    users = sample(np.unique(owners), most_users, rng)
    keys = split.test[contains(users, owners)]
    new = keys[~split.is_repeat(keys)]
    examples = draw_examples(split, new, most_users, rng) if "links" in plan.tasks else {}
    groups = _groups(split, keys) if "lists" in plan.tasks else {}
    hidden = {table: from_keys(keys[mask], train.pairs.shape)[users] for table, mask in groups.items()}
    return Questions(split, users, hidden, examples)


def ask_earlier(split: Split, repeat: int = 0) -> Questions:
    """The same questions about the training part alone, for choosing settings."""
    plan = split.plan
    share = min(plan.test_share or 0.1, 0.2) if plan.in_time else 0.2
    if split.period and isinstance(plan.horizon, float):  # one horizon, unless that is much of the past
        times, now = times_of(split.train), split.train.latest
        share = float(np.clip(np.mean(times > now - plan.horizon), 0.01, 0.2))
    return ask(split.train, plan._replace(test_share=share, cutoff=None, seed=plan.seeds(repeat)[0]), repeat)


def _groups(split: Split, keys: np.ndarray) -> dict[str, np.ndarray]:
    """Which of the hidden pairs each table judges."""
    repeat, touched = split.is_repeat(keys), split.is_touched(keys)
    groups = {"ranking": ~repeat}
    if touched.sum() >= max(MIN_TEST_PAIRS, len(keys) / 100):
        groups |= {"ranking_touched": touched, "ranking_new": ~repeat & ~touched}
    if repeat.sum() >= MIN_TEST_PAIRS or (~repeat).sum() < MIN_TEST_PAIRS:
        groups |= {"ranking_repeats": repeat, "ranking_any": np.ones(len(keys), bool)}
    return {table: mask for table, mask in groups.items() if mask.sum() >= MIN_TEST_PAIRS}
