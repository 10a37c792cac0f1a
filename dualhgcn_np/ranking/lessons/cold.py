"""Lessons that hide every event of some items or users, and leave them their attributes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dualhgcn_np.embedding.fit import Fit
from dualhgcn_np.graph.clock import NEXT
from dualhgcn_np.graph.matrices import entry_rows, keep_entries
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.graph.splits import hide_last
from dualhgcn_np.ranking.goal import Goal
from dualhgcn_np.ranking.lessons.lesson import Lesson, sampled_users, vectors_of

PARTS = 6  # of a side's nodes; a lesson hides one
LISTS = 9000  # the most, over all lessons of a side
EVENTS = 1_500_000  # read over those lessons, where that allows more than one
LATE_SHARE = 0.25  # of a timed log's events: the answers
LATE_MOMENTS = 5  # of each user, where only the order counts


def _early(graph: MultiplexGraph, goal: Goal) -> np.ndarray:
    """A bool for each event: whether a lesson may show it."""
    times = graph.events.times
    if not goal.timed or times is None:
        return np.ones(graph.n_events, bool)
    if goal.horizon == NEXT:
        return hide_last(graph, LATE_MOMENTS)
    return np.asarray(times <= np.quantile(times, 1 - LATE_SHARE))


def cold_lessons(fit: Fit, goal: Goal, side: int, rng: np.random.Generator) -> Iterator[Lesson]:
    """For new users (side 0), or for new items (side 1), whose lists hold new items alone."""
    graph, room = fit.graph, LISTS
    attributes, early = (graph.user_attributes, graph.item_attributes)[side], _early(graph, goal)
    assert attributes is not None
    described = graph.active[side] & (np.diff(attributes.terms.indptr) > 0)
    part_of = np.where(described, rng.permutation(len(described)) % PARTS, -1)
    if side:  # spares the lessons the search for neighbours of items that never have an answer
        graph = replace(
            graph, item_attributes=attributes.take(np.where(described, np.arange(len(described)), -1))
        )
    asked = (graph if early.all() else graph.with_events(~early)).pairs_of(goal.wanted(graph))
    for left in range(int(np.clip(EVENTS // graph.n_events, 1, PARTS)), 0, -1):
        past = graph.with_events(early & (part_of != left - 1)[graph.events[side]])
        new, users = described & ~past.active[side], entry_rows(asked)
        answers = keep_entries(asked, new[asked.indices] & past.active[0][users] if side else new[users])
        if answers.nnz and goal.wanted(past)[past.events.types].any():
            users = sampled_users(answers, room // left, rng)
            room -= len(users)
            yield Lesson(
                past, vectors_of(fit, past), answers, users, allowed=new if side else None, whole=True
            )
