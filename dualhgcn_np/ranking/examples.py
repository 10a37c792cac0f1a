"""The ranker's training lists: a user's answers beside a weighted sample of the other candidates."""

from collections.abc import Iterator

import numpy as np

from dualhgcn_np.graph.matrices import contains, entry_keys
from dualhgcn_np.kernels.listwise import Inputs, Lists
from dualhgcn_np.kernels.topk import Spans
from dualhgcn_np.nn.ranker import score
from dualhgcn_np.ranking.batches import in_batches
from dualhgcn_np.ranking.inputs.block import packed
from dualhgcn_np.ranking.lessons.lesson import Lesson
from dualhgcn_np.ranking.scoring import Scorer

POSITIVES = 16  # about the most for one list
NEGATIVES = 32
FLATTEN = 0.5
USER_POWER = 0.75
ANCHOR = 0.02
REPEAT_LISTS = 0.1  # the least share of the users who also get a list with what they have


def training_lists(scorer: Scorer, lesson: Lesson, rng: np.random.Generator) -> list[Lists]:
    """Lists of what the user has not had; and where there are times, lists in which repeats compete too."""
    key = int(rng.integers(2**63))

    def lists_of(part: slice) -> list[Lists]:
        return list(_lists(scorer, lesson, lesson.users[part], np.random.default_rng([key, part.start])))

    return [
        lists for batch in in_batches(lists_of, len(lesson.users)) for lists in batch if len(lists.positives)
    ]


def _lists(scorer: Scorer, lesson: Lesson, users: np.ndarray, rng: np.random.Generator) -> Iterator[Lists]:
    history, n = scorer.history, len(users)
    pairs, timed, n_items = history.graph.pairs, history.goal.timed, history.graph.n_items
    queries, answers = history.users(users), lesson.answers[users]
    _, owners, entries = queries.entries(history.profiles.pair_starts)
    had_keys = (owners * n_items + pairs.indices[entries])[history.profiles.had[entries]]
    answer_keys = entry_keys(answers)
    repeats = contains(had_keys, answer_keys)
    with_repeats = (rng.random(n) < max(4 * repeats.mean(), REPEAT_LISTS)) & timed & (not lesson.whole)

    items = packed(scorer.candidates(queries, lesson.allowed, keep_seen=timed))
    owners = np.repeat(np.arange(n), items.stops - items.starts)
    keys = owners * n_items + items.values
    places = np.searchsorted(answer_keys[:-1], keys)
    worth, new = np.where(answer_keys[places] == keys, answers.data[places], 0), ~contains(had_keys, keys)

    # Only those who will get a list are worth describing.
    usable = new | with_repeats[owners]
    usable &= np.bincount(owners[usable & (worth > 0)], minlength=n)[owners] > 0
    owners, worth, new, bounds = owners[usable], worth[usable], new[usable], np.append(0, np.cumsum(usable))
    x = scorer.describe(queries, Spans(bounds[items.starts], bounds[items.stops], items.values[usable]))
    appeal = np.exp(FLATTEN * score(scorer.weights, x).clip(-60, 60), dtype=float)

    for rows, asked, anchor in ((new, ~repeats, ANCHOR), (with_repeats[owners], True, 0)):
        for value in np.unique(answers.data) if rows.any() else ():
            if timed or lesson.whole:
                counts = np.bincount(answer_keys[asked & (answers.data >= value)] // n_items, minlength=n)
            else:  # a user's share of a fold is mostly chance, and the degree says more
                counts = 1 + np.bincount(had_keys // n_items, minlength=n)
            weights = lesson.weight * value * np.maximum(counts, 1.0) ** -USER_POWER
            chosen = np.flatnonzero(rows & (worth <= value))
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
