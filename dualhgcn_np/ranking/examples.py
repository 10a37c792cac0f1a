"""The ranker's training lists: a user's answers beside a weighted sample of the other candidates."""

from collections.abc import Iterator

import numpy as np

from dualhgcn_np.graph.matrices import contains, entry_keys
from dualhgcn_np.kernels.listwise import Inputs, Lists
from dualhgcn_np.nn.ranker import score
from dualhgcn_np.ranking.inputs.block import packed
from dualhgcn_np.ranking.lessons.lesson import Lesson
from dualhgcn_np.ranking.scoring import USERS_PER_BATCH, Scorer, slices

POSITIVES = 16  # about the most for one list
NEGATIVES = 32
FLATTEN = 0.5
USER_POWER = 0.75
ANCHOR = 0.02
REPEAT_LISTS = 0.1  # the least share of the users who also get a list with what they have


def training_lists(scorer: Scorer, lesson: Lesson, rng: np.random.Generator) -> Iterator[Lists]:
    """Lists of what the user has not had; and where there are times, lists in which repeats compete too."""
    history = scorer.history
    pairs, timed = history.graph.pairs, history.goal.timed
    for part in slices(len(lesson.users), USERS_PER_BATCH):
        users = lesson.users[part]
        queries, answers = history.users(users), lesson.answers[users]
        _, owners, entries = queries.entries(history.profiles.pair_starts)
        had_keys = (owners * pairs.shape[1] + pairs.indices[entries])[history.profiles.had[entries]]
        answer_keys = entry_keys(answers)
        repeats = contains(had_keys, answer_keys)

        items = packed(scorer.candidates(queries, lesson.allowed, keep_seen=timed))
        x = scorer.describe(queries, items)
        owners = np.repeat(np.arange(len(users)), items.stops - items.starts)
        keys = owners * pairs.shape[1] + items.values
        places = np.searchsorted(answer_keys[:-1], keys)
        worth = np.where(answer_keys[places] == keys, answers.data[places], 0)
        appeal = np.exp(FLATTEN * score(scorer.weights, x).clip(-60, 60), dtype=float)

        owner_of_answer = answer_keys // pairs.shape[1]
        new = ~contains(had_keys, keys)
        share = max(min(4 * repeats.mean(), 1), REPEAT_LISTS)
        with_repeats = (rng.random(len(users)) < share)[owners]
        lists = (new, ~repeats, ANCHOR), (with_repeats, repeats | True, 0)
        for rows, asked, anchor in lists[: 1 + (timed and not lesson.whole)]:
            for value in np.unique(answers.data):
                if timed or lesson.whole:
                    counts = np.bincount(
                        owner_of_answer[asked & (answers.data >= value)], minlength=len(users)
                    )
                else:  # a user's share of a fold is mostly chance, and the degree says more
                    counts = 1 + np.bincount(had_keys // pairs.shape[1], minlength=len(users))
                weights = lesson.weight * value * np.maximum(counts, 1.0) ** -USER_POWER
                chosen = np.flatnonzero(rows & ((worth == value) | (worth < min(value, 1))))
                yield _sampled(
                    x, chosen, owners[chosen], worth[chosen] == value, appeal[chosen], weights, anchor, rng
                )


def _sampled(
    x: Inputs,
    rows: np.ndarray,
    owners: np.ndarray,
    positive: np.ndarray,
    appeal: np.ndarray,
    weights: np.ndarray,
    anchor: float,
    rng: np.random.Generator,
) -> Lists:
    """A list for each owner who has both a positive and a negative among the `rows`.

    A negative is kept with a chance that grows with its appeal. Every row's offset is −log of that chance, a
    positive's too, which keeps the sampled softmax unbiased.
    """
    n = len(weights)
    chances = np.minimum(1, NEGATIVES * appeal / np.bincount(owners, appeal, n)[owners])
    thinning = np.maximum(np.bincount(owners[positive], minlength=n) / POSITIVES, 1)
    kept = np.flatnonzero(rng.random(len(rows)) < np.where(positive, 1 / thinning[owners], chances))
    sizes, positives = (np.bincount(owners[part], minlength=n) for part in (kept, kept[positive[kept]]))
    usable = (positives > 0) & (positives < sizes)
    kept = kept[usable[owners[kept]]]
    kept = kept[np.argsort(2 * owners[kept] + ~positive[kept], kind="stable")]
    columns = [block[rows[kept], :width] for block, width in zip(*x, strict=True)]
    padding = np.zeros((len(kept), -x.widths.sum() % 4), np.float32)
    return Lists(
        np.hstack([*columns, padding]),
        -np.log(chances[kept]).astype(np.float32),
        np.concatenate([[0], np.cumsum(sizes[usable])]),
        positives[usable],
        (thinning * weights)[usable],
        np.full(usable.sum(), float(anchor)),
    )


def joined(parts: list[Lists]) -> Lists:
    """Empties `parts` as it goes, so that the rows are never held twice."""
    _, offsets, _, *by_list = (
        np.concatenate(column) for column in zip(*(p._replace(x=p.bounds) for p in parts), strict=True)
    )
    bounds = np.cumsum(np.concatenate([[0], *(np.diff(part.bounds) for part in parts)]))
    x, stop = np.empty((bounds[-1], parts[0].x.shape[1]), np.float32), bounds[-1]
    while parts:
        rows = parts.pop().x
        x[stop - len(rows) : stop], stop = rows, stop - len(rows)
    return Lists(x, offsets, bounds, *by_list)
