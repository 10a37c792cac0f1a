"""Users and items without events have small rankers of their own, so that they cost the others nothing."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from dualhgcn_np.embedding.fit import Fit
from dualhgcn_np.embedding.relevance import relevant_terms
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.kernels.listwise import Lists
from dualhgcn_np.kernels.randomness import draw_key
from dualhgcn_np.kernels.topk import Best, Spans, top_of_lists
from dualhgcn_np.lazy import lazy
from dualhgcn_np.ranking.examples import joined, training_lists
from dualhgcn_np.ranking.goal import Goal
from dualhgcn_np.ranking.history import History, Queries
from dualhgcn_np.ranking.inputs.block import narrowed, packed
from dualhgcn_np.ranking.inputs.new_items import new_items
from dualhgcn_np.ranking.lessons.cold import cold_lessons
from dualhgcn_np.ranking.rules import sift
from dualhgcn_np.ranking.scoring import RankerWeights, Scorer
from dualhgcn_np.ranking.training import train_ranker

# For each side's ranker: the block without which there is none, its own blocks, and its pull to their rule.
USERS, ITEMS = "new users", "new items"
RANKERS = {
    USERS: ("lookalikes", ("new users", "items"), 4.0),
    ITEMS: ("catalogue", ("new items", "users"), 30.0),
}
STRAYS = 16  # random candidates in a lesson's list, since the main ranker's are scored too
DOUBT = 0.3  # a new item's odds, beside those of a hidden old one: it may be one that nobody wants

# Of the places in lists of `LIST_LENGTH`, new items get at least a part of their share of the catalogue.
LEAST_PART, LEAST_SHARE_CAP = 0.2, 0.03
MOST_SHARE_FLOOR = 0.05  # and at most their share, or this
LIST_LENGTH = 10
SAMPLED_USERS = 200


class _LessonScorer(Scorer):
    def __init__(self, history: History, blocks: Iterable[str], rng: np.random.Generator) -> None:
        super().__init__(history, blocks)
        self._rng = rng

    def candidates(self, queries: Queries, allowed: np.ndarray | None, keep_seen: bool) -> np.ndarray:
        pool = np.flatnonzero(self.history.item_degrees if allowed is None else allowed).astype(np.int32)
        lists = (
            super().candidates(queries, allowed, keep_seen),
            self._rng.choice(pool, (len(queries), STRAYS)),
        )
        return sift(np.hstack(lists), self.history.graph.n_items, None)


def without_noise(blocks: Sequence[str], graph: MultiplexGraph) -> list[str]:
    """For the main ranker: without the block of a side whose attributes are all noise."""
    sides = {"lookalikes": "users", "catalogue": "items"}
    return [name for name in blocks if name not in sides or relevant_terms(graph, sides[name]).any()]


def with_cold_rankers(weights: RankerWeights, fit: Fit, goal: Goal, chosen: Sequence[str]) -> RankerWeights:
    """`weights`, with a ranker for each side that has attributes, and its block among the `chosen`."""
    rankers = {}
    for side, (name, (needed, blocks, prior)) in enumerate(RANKERS.items()):
        attributes = (fit.graph.user_attributes, fit.graph.item_attributes)[side]
        if needed not in chosen or attributes is None or not attributes.width:
            continue
        rng, shares = np.random.default_rng(draw_key(fit.seed, 3 + side)), []
        parts: list[Lists] = []
        for lesson in cold_lessons(fit, goal, side, rng):
            scorer = _LessonScorer(History(lesson.past, goal, lesson.vectors), blocks, rng)
            parts += training_lists(scorer, lesson, rng)
            shares += [] if lesson.allowed is None else [lesson.allowed.sum() / fit.graph.active[1].sum()]
        if parts:
            values = train_ranker(joined(parts), scorer.weights, rng, prior)
            if shares:  # from the log of an item's chance among the hidden items, to that among all
                values[-2, 0] += math.log(DOUBT * np.mean(shares))
            rankers[name] = RankerWeights(scorer.inputs, values)
    return weights._replace(cold=rankers)


def _best_scores(scorer: Scorer, queries: Queries, allowed: np.ndarray) -> np.ndarray:
    """By that scorer's own ranker alone."""
    items, shape = packed(Scorer.candidates(scorer, queries, allowed, False)), (len(queries), LIST_LENGTH)
    best = Best(np.empty(shape, np.float32), np.empty(shape, np.int32))
    top_of_lists(len(queries), items, Scorer.score(scorer, queries, items), best)
    return best.scores


def _new_users(queries: Queries) -> np.ndarray:
    starts = queries.profiles.pair_starts
    return np.asarray((starts[queries.rows] == starts[queries.rows + 1]) & ~queries.strangers)


class ColdScorer(Scorer):
    """Hands each pair that has a new item, or else a new user, to that side's ranker."""

    def __init__(self, history: History, blocks: Iterable[str], weights: RankerWeights) -> None:
        super().__init__(history, blocks, weights)
        self._cold = {name: Scorer(history, own.inputs, own) for name, own in (weights.cold or {}).items()}

    @lazy
    def _new_items(self) -> np.ndarray | None:
        is_new = new_items(self.history) if ITEMS in self._cold else None
        return is_new if is_new is not None and is_new.any() else None

    @lazy
    def _lift(self) -> float:
        """What is added to a new item's score, so that they are neither absent from the lists nor flood them.

        It is 0 if their share of the places in some users' lists is within bounds, and else just enough.
        """
        assert self._new_items is not None
        users, share = np.flatnonzero(self.history.graph.active[0]), self._new_items.mean()
        queries = self.history.users(users[:: 1 + len(users) // SAMPLED_USERS])
        new = _best_scores(self._cold[ITEMS], queries, self._new_items)
        old = _best_scores(self, queries, ~self._new_items)[:, ::-1]
        # The n-th new item enters a list by passing the n-th old one from its end.
        usable = np.isfinite(new) & np.isfinite(old)
        gaps = np.sort(old[usable] - new[usable])
        least = int(new.size * min(LEAST_PART * share, LEAST_SHARE_CAP))
        most = int(new.size * max(share, MOST_SHARE_FLOOR))
        return float(
            np.clip(
                0, gaps[least] if 0 < least < len(gaps) else None, gaps[most] if most < len(gaps) else np.inf
            )
        )

    def candidates(self, queries: Queries, allowed: np.ndarray | None, keep_seen: bool) -> np.ndarray:
        lists = [super().candidates(queries, allowed, keep_seen)]
        if self._new_items is not None and narrowed(self._new_items, allowed).any():
            lists.append(self._cold[ITEMS].candidates(queries, allowed, False))
        if USERS in self._cold and (is_new := _new_users(queries)).any():
            lists.append(self._cold[USERS].candidates(queries, allowed, False))
            lists[-1][~is_new] = -1
        return lists[0] if len(lists) == 1 else sift(np.hstack(lists), self.history.graph.n_items, None)

    def score(self, queries: Queries, items: Spans) -> np.ndarray:
        scores = super().score(queries, items)
        if USERS in self._cold:
            self._rescore(
                USERS, queries, items, _new_users(queries).repeat(items.stops - items.starts), scores
            )
        if self._new_items is not None and (chosen := self._new_items[items.values]).any():
            self._rescore(ITEMS, queries, items, chosen, scores)
            scores[chosen] += self._lift
        return scores

    def _rescore(
        self, name: str, queries: Queries, items: Spans, chosen: np.ndarray, scores: np.ndarray
    ) -> None:
        if chosen.any():
            before = np.concatenate([[0], np.cumsum(chosen)])
            own = Spans(before[items.starts], before[items.stops], items.values[chosen])
            scores[chosen] = self._cold[name].score(queries, own)
