"""What every method is asked about a split: pairs to tell apart, and users to make lists for."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.embedding.validation import wanted_edges
from dualhgcn_np.errors import InputError
from dualhgcn_np.evaluation.splits import MIN_TEST_PAIRS, Split
from dualhgcn_np.graph.matrices import contains
from dualhgcn_np.lazy import lazy

WORK = 500_000_000  # users × (items + pairs); beyond this, a sample of the users is tested
MIN_USERS = 2_000
MAX_POSITIVES = 50_000
_ROUNDS = 40  # of drawing again what was rejected


class Answers(NamedTuple):
    """features: (pairs, f) for the link classifier. lists: (users, ≤ k) items, −1 for an empty place."""

    features: np.ndarray | None
    lists: np.ndarray | None


@dataclass(frozen=True)
class Questions:
    """Pairs are keys, as in `Split`.

    keys: sorted, the pairs that methods give features for.
    contests: for each kind of negative, (positive keys, negative keys).
    hidden: sorted, the test pairs of the users who are tested.
    list_users: those users, in order. The `paper` protocol has no lists, so there it is empty.
    """

    split: Split
    keys: np.ndarray
    contests: dict[str, tuple[np.ndarray, np.ndarray]]
    hidden: np.ndarray
    list_users: np.ndarray
    k: int

    @lazy
    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The users and the items of `keys`."""
        return np.divmod(self.keys, self.split.train.n_items)

    @property
    def seen(self) -> sp.csr_array:
        """The pairs that lists leave out."""
        return wanted_edges(self.split.train, self.split.target)


def ask(split: Split, k: int, rng: np.random.Generator) -> Questions:
    train, n_items = split.train, split.train.n_items
    most_users = max(WORK // (n_items + train.pairs.nnz), MIN_USERS)
    users = _sample(np.unique(split.test // n_items), most_users, rng)
    hidden = split.test[contains(users, split.test // n_items)]
    positives = _sample(hidden, MAX_POSITIVES, rng)
    if split.protocol == "paper":
        contests = {"uniform": (positives, _negatives_per_node(positives, split.test, n_items, rng))}
        users = users[:0]
    else:
        anyone = rng.choice(_sample(np.arange(train.n_users), most_users, rng), (_ROUNDS, len(positives)))
        negatives = _first_absent(anyone * n_items + rng.integers(n_items, size=anyone.shape), split.known)
        contests = {
            "uniform": (positives, negatives),
            "matched": _swapped(positives, split.known, n_items, rng),
        }
    contests = {name: sets for name, sets in contests.items() if min(map(len, sets)) >= MIN_TEST_PAIRS}
    if "uniform" not in contests:
        raise InputError("the graph is too dense to evaluate: nearly every user has an edge with every item")
    keys = np.unique(np.concatenate([keys for sets in contests.values() for keys in sets]))
    return Questions(split, keys, contests, hidden, users, min(k, n_items))


def _sample(values: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    return values if len(values) <= most else np.sort(rng.choice(values, most, replace=False))


def _first_absent(draws: np.ndarray, forbidden: np.ndarray) -> np.ndarray:
    """From each column of `draws` (rounds, n), the first key that is not forbidden, if there is one."""
    found, columns = [], np.arange(draws.shape[1])
    for keys in draws:
        rejected = contains(forbidden, keys[columns])
        found.append(keys[columns[~rejected]])
        columns = columns[rejected]
    return np.concatenate(found)


def _negatives_per_node(
    positives: np.ndarray, test: np.ndarray, n_items: int, rng: np.random.Generator
) -> np.ndarray:
    """Two for each node of the positives, the other end uniform over those nodes, and never a test pair."""
    users, items = (np.repeat(np.unique(ends), 2) for ends in np.divmod(positives, n_items))
    by_user = users * n_items + rng.choice(items, (_ROUNDS, len(users)))
    by_item = rng.choice(users, (_ROUNDS, len(items))) * n_items + items
    return _first_absent(np.hstack([by_user, by_item]), test)


def _swapped(
    positives: np.ndarray, known: np.ndarray, n_items: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Couples of positives swap their items, unless that forms a known pair.

    Returns the positives that found a partner, and their negatives. Every node occurs equally often in both.
    """
    matched, negatives, waiting = [], [], positives
    for _ in range(_ROUNDS):
        waiting = rng.permutation(waiting)
        couples = waiting[: len(waiting) // 2 * 2].reshape(-1, 2)
        items = couples % n_items
        swaps = couples - items + items[:, ::-1]
        accepted = ~contains(known, swaps).any(axis=1)
        matched.append(couples[accepted].ravel())
        negatives.append(swaps[accepted].ravel())
        waiting = np.append(couples[~accepted], waiting[couples.size :])
    return np.concatenate(matched), np.concatenate(negatives)
