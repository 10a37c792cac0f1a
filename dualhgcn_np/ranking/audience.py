"""Which users an item should be offered to."""

import numpy as np

from dualhgcn_np.embedding.search import DotProductIndex
from dualhgcn_np.graph.matrices import keep_entries
from dualhgcn_np.kernels.topk import Best, Spans, top_of_lists
from dualhgcn_np.ranking.batches import slices
from dualhgcn_np.ranking.inputs.block import packed
from dualhgcn_np.ranking.rules import sift
from dualhgcn_np.ranking.serving import Server, empty_lists, first_passing

CANDIDATES = 1000  # from each of three sources
HALF_LIFE = 3.0
ACTIVITY = 0.85
PAIRS_PER_BATCH = 1 << 22


class Audience:
    """The ranker gives the item's share of what a user takes, so the user's log activity is added."""

    def __init__(self, server: Server) -> None:
        self.server, profiles = server, server.history.profiles
        events = profiles.graph.events
        weights = profiles.scales.strengths[events.types]
        if server.history.goal.clocked:
            weights = weights * 0.5 ** (profiles.traits[0] / HALF_LIFE)
        counts = np.bincount(events.users, weights, profiles.graph.n_users)
        self.activity = ACTIVITY * np.log(counts + 1, dtype=np.float32) * bool(server.scorer)
        self._by_embedding = DotProductIndex(server.history.vectors.users)
        self._by_activity = DotProductIndex(counts.astype(np.float32)[:, None])
        self._banned = {
            keep_seen: keep_entries(profiles.graph.pairs, marks).T.tocsr()
            for keep_seen, marks in ((True, profiles.avoided), (False, profiles.avoided | profiles.had))
        }

    def top(self, items: np.ndarray, k: int, allowed: np.ndarray | None, keep_seen: bool) -> Best:
        """Later places come from more candidates, so that a longer list begins with the shorter one."""
        count, n_users = CANDIDATES, self.server.history.graph.n_users
        out = self._best(items, min(k, count), count, allowed, keep_seen)
        while count < k:
            count = min(4 * count, n_users)
            more = self._best(items, min(k, count), count, allowed, keep_seen)
            out = first_passing(
                Best(*map(np.hstack, zip(out, more, strict=True))), min(k, count), n_users, None
            )
        return out._replace(scores=np.minimum.accumulate(out.scores, axis=1))

    def _best(
        self, items: np.ndarray, k: int, count: int, allowed: np.ndarray | None, keep_seen: bool
    ) -> Best:
        out = empty_lists(len(items), k)
        for part in slices(len(items), PAIRS_PER_BATCH // (3 * count) + 1):
            users = packed(self._candidates(items[part], count, allowed, keep_seen))
            scores = self.server.score_pairs(users.values, np.repeat(items[part], users.stops - users.starts))
            scores = (scores + self.activity[users.values]).astype(np.float32)
            top_of_lists(len(users.starts), users, scores, Best(out.scores[part], out.indices[part]))
        return out

    def _candidates(
        self, items: np.ndarray, count: int, allowed: np.ndarray | None, keep_seen: bool
    ) -> np.ndarray:
        """The item's latest users, those whose embeddings like it most, and the most active."""
        history, rows = self.server.history, self._banned[keep_seen][items]
        banned = Spans(
            rows.indptr[:-1].astype(np.int64), rows.indptr[1:].astype(np.int64), rows.indices.astype(np.int32)
        )
        edges = history.profiles.by_item
        entries = edges.starts[items, None] + np.arange(count)
        own = (
            edges.nodes.take(entries, mode="clip") if len(edges.nodes) else np.zeros(entries.shape, np.int32)
        )
        usable = (entries < edges.starts[items + 1, None]) & (True if allowed is None else allowed[own])
        lists = [
            np.where(usable, own, np.int32(-1)),
            self._by_embedding.top(history.vectors.items[items], count, banned, allowed)[0],
            self._by_activity.top(np.ones((len(items), 1)), count, banned, allowed)[0],
        ]
        return sift(np.hstack(lists), history.graph.n_users, banned)
