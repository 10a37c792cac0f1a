"""The baselines that know the time. Each takes the settings that did best on the period before the test."""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.evaluation.baselines import normalized
from dualhgcn_np.evaluation.lists import BATCH, Scorer, answers_by_scores, list_metrics
from dualhgcn_np.evaluation.questions import ANY, NEW, REPEATS, Answers, Questions, ask_earlier
from dualhgcn_np.evaluation.splits import Split, TooSmall, times_of
from dualhgcn_np.graph.clock import NEXT, extent
from dualhgcn_np.kernels.vectors import aligned_zeros
from dualhgcn_np.nn.sparse import SparseMatrix

REACH = 10  # events of one user, within which two items are co-visited
LATEST_EVENTS = 200  # of each user, for co-visits
MOST_EVENTS = 3_000_000  # of all users, for co-visits, which hold each one REACH times
MOST_STEPS = 2_000  # from one item; those with a smaller share of its weight are dropped
_MAIN_TABLE = {NEW: "ranking", REPEATS: "ranking_repeats", ANY: "ranking_any"}


class Past:
    """The training events but those of avoided types, in order of user and time.

    ages: shares of the log's `span`. later: how many events the user has at later times.
    weights: a type that is n times rarer than the commonest counts √n times, and at most 5.
    """

    def __init__(self, split: Split) -> None:
        train, events = split.train, split.train.events
        kept = ~split.plan.avoided(train)[events.types]
        self.users, self.items, types, times = (column[kept] for column in (*events[:3], times_of(train)))
        self.shape, self.wanted = train.pairs.shape, split.plan.wanted(train)[types]
        start, now = extent(times)
        self.span = now - start or 1.0
        self.ages = (now - times).clip(0) / self.span
        counts = np.bincount(types)
        self.weights = np.sqrt((counts.max() / counts[types]).clip(max=25))
        self.moments = np.cumsum(np.append(0, (np.diff(self.users) != 0) | (np.diff(times) != 0)))
        self.later = np.cumsum(np.bincount(self.users))[self.users]
        self.later -= np.cumsum(np.bincount(self.moments))[self.moments]
        self.tie_break = 1e-12 * self.trend(0.1)

    def faded(self, half_life: float) -> np.ndarray:
        return np.asarray(np.exp2(-(self.ages / half_life).clip(max=40)))

    def trend(self, half_life: float) -> np.ndarray:
        """(items,) fading counts, in which a type that is not wanted counts a tenth."""
        weights = self.faded(half_life) * np.where(self.wanted, 1, 0.1)
        return np.bincount(self.items, weights, self.shape[1]).astype(np.float32)

    def matrix(self, weights: np.ndarray) -> sp.csr_array:
        """(users, items), the sum of each pair's events."""
        kept = weights > 0
        return sp.csr_array(
            (weights[kept].astype(np.float32), (self.users[kept], self.items[kept])), self.shape
        )

    def profile(self, memory: float, most: float = np.inf) -> sp.csr_array:
        """Each user's `most` latest events. One with `memory` later events counts half."""
        return self.matrix(self.weights / (1 + self.later / memory) * (self.later < most))


def trending(past: Past, half_life: float) -> Scorer:
    """What sells now."""
    trend = past.trend(half_life)
    return lambda users: np.tile(trend, (len(users), 1))


def own_history(past: Past, half_life: float) -> Scorer:
    """The user's own items by their fading counts, and after them what is trending."""
    own, trend = past.matrix(past.weights * past.faded(half_life)), 0.3 * np.log1p(past.trend(0.05))
    own.data = np.log(own.data) + 40
    return lambda users: own[users].toarray() + trend


def co_visits(past: Past, half_life: float, memory: float) -> Scorer:
    """What was visited near the user's latest items. What came after them counts twice what came before."""
    weights, first, second, values = past.weights * past.faded(half_life), [], [], []
    oldest = np.quantile(past.ages, min(MOST_EVENTS / len(past.ages), 1))
    recent = (past.later < LATEST_EVENTS) & (past.ages <= oldest)
    for gap in range(1, REACH + 1):
        near = np.flatnonzero((past.users[gap:] == past.users[:-gap]) & recent[:-gap])
        first.append(past.items[near])
        second.append(past.items[near + gap])
        values.append((weights[near + gap] / gap**0.5).astype(np.float32))
    ends = np.concatenate(first), np.concatenate(second)
    follows = sp.csr_array((np.concatenate(values), ends), (past.shape[1],) * 2)
    return _walk(past, past.profile(memory, LATEST_EVENTS), follows + 0.5 * follows.T)


def what_follows(past: Past, memory: float) -> Scorer:
    """What came directly after the user's last items, in anyone's events."""
    shape = past.moments[-1] + 1, past.shape[1]
    sizes = np.bincount(past.moments)[past.moments]
    place = np.arange(len(sizes)) - np.searchsorted(past.moments, past.moments)
    kept = place < 5 * REACH  # or two huge baskets would fill the matrix
    baskets = sp.csr_array((np.float32(sizes[kept] ** -0.5), (past.moments[kept], past.items[kept])), shape)
    followed = np.unique(past.moments[past.later > 0])
    return _walk(past, past.profile(memory, REACH), baskets[followed].T @ baskets[followed + 1])


def _walk(past: Past, profile: sp.csr_array, steps: sp.sparray) -> Scorer:
    """One step from the user's items, in which busy items say less."""
    steps = sp.csr_array(steps)
    sums = np.repeat(steps.sum(axis=1), np.diff(steps.indptr))
    steps.data *= (steps.data * MOST_STEPS >= sums) * (sums + 1) ** -0.7
    steps.eliminate_zeros()
    return lambda users: (profile[users] @ steps).toarray() + past.tie_break


def similar_users(past: Past, half_life: float, memory: float) -> Scorer:
    """What users did lately, by the square of their overlap with this one."""
    pairs, profile = past.matrix(past.weights), past.profile(memory).sqrt()
    unit = normalized(pairs)
    lately = sp.csr_array(past.matrix(past.weights * past.faded(half_life)).sqrt().T)
    to_users, to_items = SparseMatrix(unit, np.float32), SparseMatrix(lately, np.float32)
    at_users, at_items = (aligned_zeros((size, BATCH), np.float32) for size in past.shape)

    def scores(users: np.ndarray) -> np.ndarray:
        at_items[:, : len(users)] = profile[users].T.toarray(order="C")
        at_items[:, len(users) :] = 0
        to_items.multiply(np.square(to_users.multiply(at_items, at_users), out=at_users), at_items)
        return np.asarray(np.add(at_items.T[: len(users)], past.tie_break, order="C"))

    return scores


class Rule(NamedTuple):
    """grid: the values of each setting. The first ones are used if the past is too small to choose by."""

    scorer: Callable[..., Scorer]
    grid: dict[str, tuple[float, ...]]

    def choices(self) -> list[dict[str, float]]:
        return [dict(zip(self.grid, values, strict=True)) for values in product(*self.grid.values())]


RULES = {
    "trending": Rule(trending, {"half_life": (0.03, 0.003, 0.01, 0.1, 0.3)}),
    "own history": Rule(own_history, {"half_life": (0.1, 0.02, 0.5)}),
    "co-visits": Rule(co_visits, {"half_life": (0.1, 1.0), "memory": (30, 1)}),
    "similar users": Rule(similar_users, {"half_life": (0.03, 0.3), "memory": (100, 3)}),
}
NEXT_RULES = {"what usually follows": Rule(what_follows, {"memory": (0.01, 0.3, 2)})} | RULES
_OWN_HISTORY = {NEW: "recently viewed", REPEATS: "buy it again", ANY: "buy it again"}

Tuned = dict[str, dict[str, dict[str, float]]]  # method → scope → setting → value


def rule_answers(questions: Questions) -> tuple[dict[str, Answers], Tuned]:
    """Each rule's lists, and the settings behind them, with half-lives in the unit of the times."""
    split, rules = questions.split, NEXT_RULES if questions.split.plan.protocol == NEXT else RULES
    past, chosen = Past(split), _tune(split, rules)
    answers: dict[str, Answers] = {}
    tuned: Tuned = {}
    for name, rule in rules.items():
        places = {scope: chosen.get((name, scope), 0) for scope in sorted(questions.scopes)}
        if rule.scorer is own_history and past.wanted.all():  # all that was viewed is a repeat
            places.pop(NEW, None)
        choices = {place: rule.choices()[place] for place in places.values()}
        lists = {n: answers_by_scores(questions, rule.scorer(past, **c)).lists for n, c in choices.items()}
        for scope, place in places.items():
            method, settings = _OWN_HISTORY[scope] if rule.scorer is own_history else name, choices[place]
            answers.setdefault(method, Answers({})).lists[scope] = lists[place][scope]
            tuned.setdefault(method, {})[scope] = {
                setting: value * past.span if setting == "half_life" else value
                for setting, value in settings.items()
            }
    return answers, tuned


def _tune(split: Split, rules: dict[str, Rule]) -> dict[tuple[str, str], int]:
    """For each rule and scope, which of its choices has the best NDCG within the training part."""
    try:
        earlier = ask_earlier(split)
    except TooSmall:
        return {}
    past, chosen = Past(earlier.split), {}
    for name, rule in rules.items():
        answers = [answers_by_scores(earlier, rule.scorer(past, **choice)) for choice in rule.choices()]
        for scope in earlier.scopes:
            hidden = earlier.hidden[_MAIN_TABLE[scope]]
            scores = [list_metrics(one.lists[scope], hidden)["ndcg"].mean() for one in answers]
            chosen[name, scope] = int(np.argmax(scores))
    return chosen
