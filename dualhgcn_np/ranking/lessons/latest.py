"""Lessons for the very next item: hide each user's latest events, and ask for them one moment at a time."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.graph.matrices import keep_entries
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.graph.splits import hide_last
from dualhgcn_np.ranking.goal import Goal
from dualhgcn_np.ranking.lessons.lesson import Lesson, Student, sampled_users, vectors_of

LISTS = 30_000  # the most, over all lessons
MOST_MOMENTS = 16
HIDDEN_SHARE = 0.05  # of the events, beyond each user's last moment


def _answers(graph: MultiplexGraph, goal: Goal, events: np.ndarray) -> sp.csr_array:
    marked = np.zeros(graph.pairs.nnz, bool)
    marked[graph.pair_of_event[events & goal.wanted(graph)[graph.events.types]]] = True
    return keep_entries(graph.pairs, marked)


def latest_lessons(
    graph: MultiplexGraph, goal: Goal, student: Student, rng: np.random.Generator
) -> Iterator[Lesson]:
    kept = hide_last(graph)
    if kept.all():
        return
    affordable = HIDDEN_SHARE * graph.n_events / np.count_nonzero(~kept)
    lists = _answers(graph, goal, ~kept).nnz + 1
    depth, room = int(np.clip(min(LISTS / lists + 1, affordable), 1, MOST_MOMENTS)), LISTS
    kept = hide_last(graph, depth)
    for n in range(depth, 0, -1):
        past, later = graph.with_events(kept), hide_last(graph, n - 1)
        answers, kept = _answers(graph, goal, later & ~kept), later
        if not goal.wanted(past)[past.events.types].any():
            continue
        fit = student.fit or student.study(past, answers)
        users = sampled_users(answers, room // n, rng)
        room -= len(users)
        yield Lesson(past, vectors_of(fit, past), answers, users)
