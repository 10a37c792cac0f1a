"""Users and items without events have small rankers of their own, so that they cost the others nothing."""

import math
from collections.abc import Iterable

import numpy as np

from dualhgcn_np.embedding.fit import Fit
from dualhgcn_np.kernels.randomness import draw_key
from dualhgcn_np.kernels.topk import Best, Spans, top_of_lists
from dualhgcn_np.lazy import lazy
from dualhgcn_np.ranking.examples import joined, training_lists
from dualhgcn_np.ranking.goal import Goal
from dualhgcn_np.ranking.history import History, Queries
from dualhgcn_np.ranking.inputs.block import narrowed, packed
from dualhgcn_np.ranking.inputs.new_items import new_items
from dualhgcn_np.ranking.lessons.cold import cold_lessons
from dualhgcn_np.ranking.lessons.lesson import Lesson, vectors_of
from dualhgcn_np.ranking.rules import sift
from dualhgcn_np.ranking.scoring import RankerWeights, Scorer
from dualhgcn_np.ranking.training import train_ranker

# For each side's ranker: the block without which there is none, and its own blocks.
USERS, ITEMS = "new users", "new items"
RANKERS = {
    USERS: ("lookalikes", ("new users", "items")),
    ITEMS: ("catalogue", ("new items", "users")),
}
PRIOR = 4.0  # weaker than the main ranker's, since these have few inputs
DOUBT = 0.3  # a new item's odds, beside those of a hidden old one: it may be one that nobody wants
LEAST_PLACES = 0.2  # in lists of `LIST_LENGTH`, as a share of the places that their number would give them
LIST_LENGTH = 10
CROWD = 0.25
SAMPLED_USERS = 200


def with_cold_rankers(weights: RankerWeights, fit: Fit, goal: Goal) -> RankerWeights:
    """`weights`, with a ranker for each side that has attributes."""
    rankers = {}
    for side, (name, (needed, blocks)) in enumerate(RANKERS.items()):
        if needed not in weights.inputs:
            continue
        rng, parts, last = np.random.default_rng(draw_key(fit.seed, 3 + side)), [], None
        for lesson in cold_lessons(fit, goal, side, rng):
            last = lesson, Scorer(History(lesson.past, goal, lesson.vectors), blocks)
            parts += (part for part in training_lists(last[1], lesson, rng) if len(part.positives))
        if parts and last:
            lesson, scorer = last
            scorer.weights[...] = train_ranker(joined(parts), scorer.weights, rng, PRIOR)
            if name == ITEMS:
                old = Scorer(History(fit.graph, goal, vectors_of(fit, fit.graph)), weights.inputs, weights)
                scorer.weights[-2, 0] += _level(lesson, scorer, old, rng)
            rankers[name] = RankerWeights(scorer.inputs, np.array(scorer.weights))
    return weights._replace(cold=rankers)


def _level(lesson: Lesson, new: Scorer, old: Scorer, rng: np.random.Generator) -> float:
    """What to add to a new item's score, which is the log of its chance among a lesson's hidden items.

    That is the log of their share of all items, with some `DOUBT`. Where old items are so sure a bet that
    lists would then hold next to no new one, it is as much as gives them their `LEAST_PLACES`.
    """
    assert lesson.allowed is not None
    users, share = (
        rng.permutation(lesson.users)[:SAMPLED_USERS],
        lesson.allowed.sum() / old.history.graph.active[1].sum(),
    )
    hidden, known = (
        _best_scores(new, users, lesson.allowed),
        _best_scores(old, users, old.history.graph.active[1]),
    )
    rivals = known[:, ::-1]  # the n-th new item enters a list by passing the n-th old one from its end
    usable = np.isfinite(hidden) & np.isfinite(rivals)
    gaps, places = np.sort(rivals[usable] - hidden[usable]), int(LEAST_PLACES * share * hidden.size)
    return max(math.log(DOUBT * share), float(gaps[places]) if places < len(gaps) else -math.inf)


def _best_scores(scorer: Scorer, users: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    queries, shape = scorer.history.users(users), (len(users), LIST_LENGTH)
    items, best = (
        packed(scorer.candidates(queries, allowed, False)),
        Best(np.empty(shape, np.float32), np.empty(shape, np.int32)),
    )
    top_of_lists(len(users), items, scorer.score(queries, items), best)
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
    def _crowding(self) -> float:
        """However many new items there are, together they weigh no more than `CROWD` of the old number."""
        old = np.count_nonzero(self.history.item_degrees)
        return math.log(max(int(np.sum(self._new_items)) / (CROWD * old), 1))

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
        if self._new_items is not None:
            self._rescore(ITEMS, queries, items, chosen := self._new_items[items.values], scores)
            scores[chosen] -= self._crowding
        return scores

    def _rescore(
        self, name: str, queries: Queries, items: Spans, chosen: np.ndarray, scores: np.ndarray
    ) -> None:
        if chosen.any():
            before = np.concatenate([[0], np.cumsum(chosen)])
            own = Spans(before[items.starts], before[items.stops], items.values[chosen])
            scores[chosen] = self._cold[name].score(queries, own)
