"""Lessons that hide every event of some items or users, so that the ranker learns to use attributes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.embedding.fit import Fit
from dualhgcn_np.graph.attributes import Attributes
from dualhgcn_np.graph.matrices import entry_rows, keep_entries
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.ranking.goal import Goal
from dualhgcn_np.ranking.history import Vectors
from dualhgcn_np.ranking.lessons.lesson import Lesson, Student, sampled_users, vectors_of

PARTS = 6  # of a side's nodes; a round hides one
LISTS = 5000  # for each side; no round begins once there are so many
OPEN_LISTS = 0.4  # as a share of those: lists in which new items compete with old ones
WHOLE_WEIGHT = 0.15  # of a list that asks for all pairs, beside one that asks for a fold of them


def with_cold_lessons(
    lessons: Iterator[Lesson], graph: MultiplexGraph, goal: Goal, student: Student, rng: np.random.Generator
) -> Iterator[Lesson]:
    """The `lessons`, and after each of the first few, its like with some nodes hidden whole."""
    sides = graph.user_attributes, graph.item_attributes
    parts = [_parts(attributes, active, rng) for attributes, active in zip(sides, graph.active, strict=True)]
    room = [LISTS, LISTS]
    for n, lesson in enumerate(lessons):
        if parts[1] is not None:
            # That an item never had an event says nothing against it: it may not be out yet.
            lesson = lesson._replace(allowed=(graph if goal.timed else lesson.past).active[1])
        yield lesson
        for side, hide in enumerate((_new_users, _new_items)):
            if (part := parts[side]) is None or room[side] <= 0 or student.fit is None:
                continue
            hidden = part == n
            nodes = lesson.past.events[side]
            if hidden[nodes].any() and not hidden[nodes].all():
                answers = lesson.answers if goal.timed else graph.pairs_of(goal.wanted(graph))
                whole = lesson._replace(
                    answers=answers, weight=lesson.weight * (1 if goal.timed else WHOLE_WEIGHT), whole=True
                )
                for cold in hide(lesson, whole, hidden, student.fit, room[side], rng):
                    room[side] -= len(cold.users) * cold.whole
                    yield cold


def _parts(attributes: Attributes | None, active: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
    """The round in which each node is hidden, or −1."""
    if attributes is None or not attributes.width:
        return None
    return np.where(active & attributes.known, rng.permutation(len(active)) % PARTS, -1)


def _new_users(
    lesson: Lesson, whole: Lesson, hidden: np.ndarray, fit: Fit, room: int, rng: np.random.Generator
) -> Iterator[Lesson]:
    past = lesson.past.with_events(~hidden[lesson.past.events.users])
    answers = _kept(whole.answers, hidden[entry_rows(whole.answers)])
    yield whole._replace(
        past=past, vectors=vectors_of(fit, past), answers=answers, users=sampled_users(answers, room, rng)
    )


def _new_items(
    lesson: Lesson, whole: Lesson, hidden: np.ndarray, fit: Fit, room: int, rng: np.random.Generator
) -> Iterator[Lesson]:
    """Lists of hidden items alone teach their order. Open lists teach their place among the old items."""
    past = lesson.past.with_events(~hidden[lesson.past.events.items])
    vectors, asking = _unlearned(fit, past, np.flatnonzero(hidden)), past.active[0]
    answers = _kept(whole.answers, hidden[whole.answers.indices] & asking[entry_rows(whole.answers)])
    users = sampled_users(answers, min(room, LISTS // 2), rng)
    yield whole._replace(
        past=past, vectors=vectors, answers=answers, users=users, allowed=hidden, anchored=False
    )
    users = np.sort(rng.permutation(lesson.users[asking[lesson.users]])[: int(OPEN_LISTS * LISTS / 2)])
    yield lesson._replace(past=past, vectors=vectors, users=users, allowed=past.active[1] | hidden)


def _kept(answers: sp.csr_array, keep: np.ndarray) -> sp.csr_array:
    kept = keep_entries(answers, keep)
    kept.data = answers.data[keep]
    return kept


def _unlearned(fit: Fit, past: MultiplexGraph, hidden: np.ndarray) -> Vectors:
    """The network has learned a row for each hidden item, so each gets the vectors of an unseen twin."""
    assert past.item_attributes is not None
    rows = np.concatenate([np.arange(past.n_items), hidden])
    twins = replace(past, item_ids=np.arange(len(rows)), item_attributes=past.item_attributes.take(rows))
    users, items, directions = vectors_of(fit, twins)
    rows[hidden] = np.arange(past.n_items, len(rows))
    return Vectors(users, items[rows[: past.n_items]], directions[rows[: past.n_items]])
