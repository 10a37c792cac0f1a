"""Items that users take together or one after the other."""

import math

import numpy as np

from dualhgcn_np.kernels.companions import ITEMS_PER_BLOCK, Companions, Timeline, Window, find_companions
from dualhgcn_np.kernels.marks import marks_for
from dualhgcn_np.kernels.threads import workers
from dualhgcn_np.kernels.timelines import NEW_VISIT
from dualhgcn_np.kernels.topk import Spans
from dualhgcn_np.ranking.profiles import Profiles, grouped

BETWEEN_USERS = 1_000  # moments; more than any window reaches


class Timelines:
    """Every user's visits to items, in order. Those of one moment are shuffled, so that ids give no order.

    A visit weighs its type's strength / (1 + age / `fading`).
    """

    def __init__(self, profiles: Profiles, fading: float) -> None:
        events, self.n_items = profiles.graph.events, profiles.graph.n_items
        strengths = profiles.scales.strengths[events.types]
        kept = np.flatnonzero((profiles.flags & NEW_VISIT > 0) & (strengths > 0))
        users, later = events.users[kept], profiles.later[kept]
        moments = np.zeros(len(kept), np.int64)
        np.cumsum(np.where(users[1:] != users[:-1], BETWEEN_USERS, later[1:] != later[:-1]), out=moments[1:])
        by_user = users.view(np.uint32) * np.uint32(0xC2B2AE35)
        if (moments[1:] == moments[:-1]).any():
            mixed = (events.items[kept].view(np.uint32) * np.uint32(0x9E3779B1) ^ by_user) * np.uint32(
                0x85EBCA6B
            )
            kept = kept[np.argsort(moments << 16 | mixed >> 16, kind="stable")]
        ages = profiles.traits[0][kept]
        weights = strengths[kept] / (1 + ages / np.float32(fading))
        self.timeline = Timeline(events.items[kept], moments, ages, weights)
        # Latest first, so that a bound keeps those, and among equals in no order of ids.
        ranks = (1024 * np.log2(1 + 16 * ages)).astype(np.uint16) + (by_user >> 26).astype(np.uint16)
        self.starts, self.visits = grouped(
            np.argsort(ranks, kind="stable"), self.timeline.items, self.n_items
        )

    def companions(
        self, items: np.ndarray, window: Window, visits: int, most: int, scales: np.ndarray
    ) -> Companions:
        """For each of `items`, its `most` best companions over its latest `visits`; see `find_companions`."""
        starts = self.starts[items]
        counts = np.minimum(self.starts[items + 1] - starts, visits)
        room = np.minimum(2 * max(window.reach, window.basket) * counts, most)
        bounds = np.concatenate([[0], np.cumsum(room)])
        out = Companions(bounds, np.empty(bounds[-1], np.int32), np.zeros((bounds[-1], 4), np.float32))
        find_companions(
            math.ceil(len(items) / ITEMS_PER_BLOCK),
            Spans(starts, starts + counts, self.visits),
            self.timeline,
            window,
            scales,
            marks_for(self.n_items),
            np.zeros((workers(), self.n_items, 4), np.float32),
            out,
        )
        return out
