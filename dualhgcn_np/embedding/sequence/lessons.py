"""What training asks: at each moment of a user, the wanted items, from the moments before."""

import math
from typing import NamedTuple

import numpy as np

from dualhgcn_np.embedding.sequence.histories import WINDOW, Histories
from dualhgcn_np.graph.events import runs
from dualhgcn_np.graph.sorting import begins_run, sort_keys
from dualhgcn_np.kernels.fading import Chains
from dualhgcn_np.kernels.softmax import Questions, Spans

RUN = 32  # moments of one user that are asked together, and share the cost of reading the past
RECENT = 50  # an epoch asks about so many of each user's latest moments
LEAST_CHANCE = 0.1  # and at least this share of the earlier ones
LEAST_REPLAY = 0.05  # an update's epoch repeats at least this share of an ordinary one
FEW_REPEATS = 0.05  # below this share of repeats, an item that a user has had is no negative
REMEMBERED = 1024  # and that holds for at least so many of the user's latest items


def chances(to_last: np.ndarray) -> np.ndarray:
    """How often an epoch asks a moment, by how many of its user's follow it.

    Busy users' early moments would else drown everyone's latest, which are most like the next.
    """
    return np.asarray(np.clip(RECENT / (to_last + 1), LEAST_CHANCE, 1))


class Batch(NamedTuple):
    """One step's moments, a row for each."""

    users: np.ndarray
    chains: Chains
    questions: Questions


class Lessons:
    """The moments that have an event of a `wanted` type, but for each user's first.

    For each: its user, its first event (`ends`, where the past ends), and its span of `items`, which are
    those of the wanted events.
    """

    def __init__(self, histories: Histories, wanted: np.ndarray, n_items: int) -> None:
        self.histories, events = histories, histories.events
        is_wanted = wanted[events.types]
        self.items, before = events.items[is_wanted], np.concatenate([[0], np.cumsum(is_wanted)])
        bounds = np.append(np.flatnonzero(histories.later), len(is_wanted))
        users, starts, stops = events.users[bounds[:-1]], before[bounds[:-1]], before[bounds[1:]]
        asked = (stops > starts) & (bounds[:-1] > histories.starts[users])
        self.users, self.ends = users[asked], bounds[:-1][asked]
        self.starts, self.stops = starts[asked], stops[asked]
        self._to_last = np.cumsum(np.bincount(self.users))[self.users] - np.arange(len(self.users)) - 1

        pairs = events.users[is_wanted] * np.int64(n_items) + self.items
        sort_keys(pairs, len(histories.starts) * n_items)
        self.known_starts = self.starts
        if np.count_nonzero(begins_run([pairs])) >= (1 - FEW_REPEATS) * len(pairs):
            remembered = (self.starts // REMEMBERED - 1) * REMEMBERED
            self.known_starts = np.maximum(before[histories.starts[self.users]], remembered)

        self._chances = chances(self._to_last)
        self.per_epoch, self._new = math.ceil(self._chances.sum()), np.zeros(len(self.ends), bool)

    def favour_after(self, counts: np.ndarray) -> float:
        """Makes each epoch ask all that follows a user's first `counts` events. Returns that share of all.

        As many older moments are repeated beside them, so that what was learned is kept.
        """
        self._new = self.ends >= (self.histories.starts[:-1] + counts)[self.users]
        self._chances[self._new], new = np.inf, int(np.count_nonzero(self._new))
        self.per_epoch = min(new + math.ceil(max(new, LEAST_REPLAY * self.per_epoch)), len(self.ends))
        return new / max(len(self.ends), 1)

    def order(self, rng: np.random.Generator) -> np.ndarray:
        """One epoch's moments, drawn and shuffled in runs. A run has the chance of its last moment."""
        shifts = rng.integers(RUN, size=len(self.histories.starts))
        firsts = np.flatnonzero(
            begins_run([self.users, self._new, (self._to_last + shifts[self.users]) // RUN])
        )
        bounds = np.append(firsts, len(self.users))
        drawn = np.argsort(rng.random(len(firsts)) / self._chances[bounds[1:] - 1], kind="stable")
        enough = np.searchsorted(np.cumsum(np.diff(bounds)[drawn]), self.per_epoch) + 1
        return runs(bounds, rng.permutation(drawn[:enough]))[0][: self.per_epoch]

    def batch(self, moments: np.ndarray) -> Batch:
        """Each of a moment's n answers weighs 1/√n, so that big baskets do not drown the others."""
        users, ends = self.users[moments], self.ends[moments]
        follows = np.zeros(len(moments), bool)
        follows[1:] = (np.diff(moments) == 1) & (np.diff(users) == 0) & (np.diff(ends) <= WINDOW)
        starts, stops = self.starts[moments], self.stops[moments]
        bounds = np.concatenate([[0], np.cumsum(counts := stops - starts)])
        items = self.items[np.repeat(starts - bounds[:-1], counts) + np.arange(bounds[-1])]
        answers = Spans(bounds[:-1], bounds[1:], items)
        known = Spans(self.known_starts[moments], stops, self.items)
        weights = counts**-0.5 / np.sqrt(counts).sum()
        return Batch(users, self.histories.chains(users, ends, follows), Questions(answers, known, weights))
