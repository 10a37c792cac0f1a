"""Peers that use time: six simple ones, and their candidates reordered by LightGBM.

A simple peer takes a past and its settings, and gives a function from users to the scores of all items.
Half-lives are shares of the log's span, and a memory is a number of events.
"""

from collections.abc import Iterator

import lightgbm
import numpy as np
import pandas as pd
import scipy.sparse as sp

from benchmarks.peers import EASE_MAX_ITEMS, Scorer, ease_weights, fit_als
from benchmarks.periods import K, Lists, Past, Period, cut

CANDIDATES = 40  # from each peer of the first stage, in each mode
LAMBDARANK = {
    "objective": "lambdarank", "learning_rate": 0.05, "num_leaves": 15, "min_data_in_leaf": 100,
    "feature_fraction": 0.5, "lambda_l2": 10, "max_bin": 63, "verbose": -1,
}  # fmt: skip


def trending(past: Past, half_life: float) -> Scorer:
    trend = past.trend(half_life)
    return lambda users: np.tile(trend, (len(users), 1))


def own_history(past: Past, half_life: float) -> Scorer:
    """Recently viewed, and buy it again."""
    own, trend = past.matrix(past.rarity * past.decayed(half_life)), past.trend(0.05)
    own.data = np.log(own.data) + 30
    return lambda users: own[users].toarray() + 0.3 * np.log1p(trend)


def neighbours(past: Past, half_life: float, memory: float) -> Scorer:
    """What similar users did lately."""
    seen, profile = past.matrix(past.rarity).sign(), past.profile(memory)
    rows, columns = (sp.diags(np.maximum(seen.getnnz(axis=a), 1) ** -0.5, dtype=np.float32) for a in (1, 0))
    overlap, lately = (
        (rows @ seen @ columns).T.tocsr(),
        past.matrix(past.rarity * past.decayed(half_life)).sqrt(),
    )

    def scorer(users: np.ndarray) -> np.ndarray:
        similar = (profile[users] @ overlap).power(2)
        similar = sp.diags(1 / np.maximum(np.asarray(similar.sum(axis=1)).ravel(), 1e-9)) @ similar
        return (similar @ lately).toarray()

    return scorer


def covisits(past: Past, half_life: float, memory: float, reach: int = 10) -> Scorer:
    """What follows, within a few events of one user, the items that this user touched last."""
    order = np.argsort(past.user, kind="stable")
    user, item, weight = past.user[order], past.item[order], (past.rarity * past.decayed(half_life))[order]
    follows = sp.csr_matrix((past.shape[1],) * 2, dtype=np.float32)
    for gap in range(1, reach + 1):
        same = np.flatnonzero(user[gap:] == user[:-gap])
        follows += sp.csr_matrix(
            (weight[same + gap] / gap**0.5, (item[same], item[same + gap])), follows.shape
        )
    follows = follows + 0.5 * follows.T
    follows = sp.diags((np.asarray(follows.sum(axis=1)).ravel() + 1) ** -0.7) @ follows
    latest = past.profile(memory).power(2)
    return lambda users: (latest[users] @ follows).toarray()


def ease(past: Past, half_life: float, ridge: float) -> Scorer:
    weights, profile = ease_weights(past.matrix(past.decayed(half_life)).minimum(1), ridge), past.profile(10)
    return lambda users: profile[users] @ weights


def als(past: Past, half_life: float, alpha: float) -> Scorer:
    model = fit_als(past.matrix(past.rarity * past.decayed(half_life)).log1p(), alpha=alpha, iterations=10)
    return lambda users: model.user_factors[users] @ model.item_factors.T


GRIDS = {
    "Trending": (trending, [(0.01,), (0.05,), (0.3,)]),
    "Own history": (own_history, [(0.02,), (0.1,), (0.5,)]),
    "Neighbours": (neighbours, [(0.03, 3), (0.03, 100), (0.3, 3), (0.3, 100)]),
    "Co-visits": (covisits, [(0.1, 1), (0.1, 30), (1.0, 1), (1.0, 30)]),
    "EASE": (ease, [(0.3, 200)]),
    "ALS": (als, [(0.1, 30), (1.0, 10)]),
}
FIRST_STAGE = (
    (trending, 0.03), (own_history, 0.05), (own_history, 0.5), (neighbours, 0.03, 3), (neighbours, 0.3, 100),
    (covisits, 1.0, 1), (covisits, 0.1, 30), (als, 0.3, 20),
)  # fmt: skip


def batches(users: np.ndarray) -> list[np.ndarray]:
    return np.array_split(users, len(users) // 256 + 1)


def best(scores: np.ndarray, count: int) -> np.ndarray:
    top = np.argpartition(-scores, count, axis=1)[:, :count]
    return np.take_along_axis(top, np.argsort(-np.take_along_axis(scores, top, 1), kind="stable"), 1)


def simple_lists(period: Period, scorer: Scorer) -> Lists:
    lists, tie_break = {"any": [], "new": []}, 1e-9 * period.past.trend(0.1)
    for users in batches(period.users):
        scores = scorer(users) + tie_break
        if "any" in period.modes:
            lists["any"].append(best(scores, K))
        scores[period.past.had[users].nonzero()] = -np.inf
        lists["new"].append(best(scores, K))
    return {mode: np.concatenate(lists[mode]) for mode in period.modes}


def simple_peers(period: Period) -> Iterator[tuple[str, dict[str, float]]]:
    """Each peer's NDCG by mode, with the setting that is best on the hidden events, which favours it."""
    for name, (peer, grid) in GRIDS.items():
        if peer is not ease or period.past.shape[1] <= EASE_MAX_ITEMS:
            runs = [period.ndcg(simple_lists(period, peer(period.past, *settings))) for settings in grid]
            yield name, {mode: max(run[mode] for run in runs) for mode in period.modes}


def descriptions(past: Past) -> tuple[list[sp.csr_matrix], np.ndarray, np.ndarray]:
    """The second stage's inputs that describe a pair, a user and an item."""
    types = [past.type == t for t in range(past.type.max() + 1)]
    pairs = past.events.assign(age=past.age + 1, later=past.later + 1.0).groupby(["user", "item"])
    facts = pairs.agg(
        last=("age", "min"), first=("age", "max"), later=("later", "min"), visits=("time", "nunique")
    )
    facts["overdue"] = (facts["last"] - 1) * (facts.visits - 1) / (facts["first"] - facts["last"] + 1e-6)
    where = facts.index.get_level_values(0), facts.index.get_level_values(1)
    of_pair = [sp.csr_matrix((facts[name], where), past.shape, np.float32) for name in facts] + [past.had]
    of_pair += [past.matrix(t * past.decayed(life)) for t in types for life in (0.05, 10)]
    of_node = []
    for name, nodes, size in zip(("user", "item"), (past.user, past.item), past.shape, strict=True):
        sums = [np.bincount(nodes, t * past.decayed(life), size) for t in types for life in (0.01, 0.1, 10)]
        summary = facts.groupby(name).agg({"last": "min", "first": "max", "visits": "mean"})
        of_node.append(np.c_[np.array(sums).T, summary.reindex(range(size))].astype(np.float32))
    return of_pair, of_node[0], np.c_[of_node[1], past.trend(0.02) / (past.trend(0.3) + 1)]


def candidates(period: Period, modes: list[str]) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each batch of users: users, items and the second stage's inputs, with a row for each pair."""
    past = period.past
    scorers = [peer(past, *settings) for peer, *settings in FIRST_STAGE]
    of_pair, of_user, of_item = descriptions(past)
    for users in batches(period.users):
        scores, had = [scorer(users) for scorer in scorers], past.had[users].nonzero()
        chosen = np.zeros((len(users), past.shape[1]), bool)
        for matrix in scores:
            fresh = matrix.copy()
            fresh[had] = -np.inf
            for view in (matrix, fresh) if "any" in modes else (fresh,):
                np.put_along_axis(chosen, np.argpartition(-view, CANDIDATES)[:, :CANDIDATES], True, 1)
        row, item = chosen.nonzero()
        columns = [matrix[row, item] for matrix in scores]
        columns += [pd.Series(column).groupby(row).rank(ascending=False).to_numpy() for column in columns]
        columns += [np.asarray(matrix[users[row], item]).ravel() for matrix in of_pair]
        yield users[row], item, np.c_[np.array(columns, np.float32).T, of_user[users[row]], of_item[item]]


def two_stage(period: Period) -> Lists:
    """A ranker for each mode, which learns from the two periods before this one."""

    def table(part: Period) -> tuple[np.ndarray, ...]:
        user, item, x = map(np.concatenate, zip(*candidates(part, period.modes), strict=True))
        return user, item, x, *(np.asarray(m[user, item]).ravel() > 0 for m in (part.past.had, part.future))

    last = cut(period.past.events, period.past.shape, 1 / 9)
    lessons = table(last), table(cut(last.past.events, period.past.shape, 1 / 8))
    (users, items, inputs, owned, _), lists = table(period), {}
    for mode in period.modes:
        parts, rng = [], np.random.default_rng(0)
        for user, _, x, had, hit in lessons:
            keep = (hit | (rng.random(len(hit)) < 0.4)) & (~had | (mode == "any"))
            keep &= np.isin(user, user[hit & keep])
            parts.append((x[keep], hit[keep], np.unique(user[keep], return_counts=True)[1]))
        x, hit, sizes = map(np.concatenate, zip(*parts, strict=True))
        ranker = lightgbm.train(LAMBDARANK, lightgbm.Dataset(x, hit, group=sizes), 150)
        scores = np.where(owned & (mode == "new"), -np.inf, ranker.predict(inputs))
        starts, order = np.searchsorted(users, period.users), np.lexsort((-scores, users))
        lists[mode] = items[order][starts[:, None] + np.arange(K)]
    return lists
