"""Lessons from real futures: cut the log at earlier moments, and ask for what came within the horizon."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.graph.clock import Clock
from dualhgcn_np.graph.matrices import entry_rows, keep_entries
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.ranking.goal import Goal
from dualhgcn_np.ranking.lessons.lesson import Lesson, Student, sampled_users, vectors_of

LISTS = 12_000  # the most, over all cuts
FEWEST_CUTS, MOST_CUTS = 3, 24
EVENTS = 6_000_000  # read over all cuts, where that allows more than the fewest
REACH = 0.3, 0.6  # the share of the events that the earliest cut hides: with the fewest cuts, and the most
STAGES = 3  # times that the network catches up with the cuts
STAGE_EPOCHS = 5
WEAK_ANSWER = 0.3  # an event of another type, where the target is rare
FADING = 0.5  # the weight of the earliest cut, against 1 for the latest
RARE = 60_000  # wanted events


def cut_moments(graph: MultiplexGraph, goal: Goal) -> np.ndarray:
    """Ascending times of events. A log with few users gets more cuts, from further back."""
    times = np.sort(graph.events.times[graph.events.times <= graph.latest])
    recent = goal.wanted(graph)[graph.events.types] & (
        graph.events.times > times[int(0.9 * len(times))] - 0.0
    )
    lists_per_cut = np.count_nonzero(np.bincount(graph.events.users[recent])) + 1
    cuts = int(np.clip(min(LISTS // lists_per_cut, EVENTS // len(times)), FEWEST_CUTS, MOST_CUTS))
    reach = np.interp(cuts, (FEWEST_CUTS, MOST_CUTS), REACH)
    moments = np.unique(times[((1 - reach * np.arange(1, cuts + 1) / cuts) * (len(times) - 1)).astype(int)])
    return moments[moments < times[-1]] if moments[0] < times[-1] else times[times < times[-1]][-1:]


def answers_after(
    graph: MultiplexGraph, past: MultiplexGraph, goal: Goal, moment: float, weak: float
) -> sp.csr_array:
    """The pairs with a wanted event within the horizon, of users that the past knows."""
    events = graph.events
    ages = Clock(moment, float(goal.horizon or 1)).ages(events.times)
    coming = np.flatnonzero((events.times > moment) & (ages >= -1))
    worth = np.where(goal.wanted(graph), 1, weak * ~goal.avoided(graph)).astype(np.float32)
    values, pairs = np.zeros(graph.pairs.nnz, np.float32), graph.pair_of_event[coming]
    np.maximum.at(values, pairs, worth[events.types[coming]])
    values[pairs[goal.avoided(graph)[events.types[coming]]]] = 0
    kept = (values > 0) & past.active[0][entry_rows(graph.pairs)]
    answers = keep_entries(graph.pairs, kept)
    answers.data = values[kept]
    return answers


def period_lessons(
    graph: MultiplexGraph, goal: Goal, student: Student, rng: np.random.Generator
) -> Iterator[Lesson]:
    moments, room = cut_moments(graph, goal), LISTS
    rare = np.count_nonzero(goal.wanted(graph)[graph.events.types]) < RARE
    stages = set(np.arange(STAGES) * len(moments) // STAGES)
    for n, moment in enumerate(moments):
        past = graph.with_events(graph.events.times <= moment)
        if not goal.wanted(past)[past.events.types].any():
            continue
        fit = student.study(past, epochs=STAGE_EPOCHS) if student.fit is None or n in stages else student.fit
        answers = answers_after(graph, past, goal, moment, WEAK_ANSWER * rare)
        users = sampled_users(answers, room // (len(moments) - n), rng)
        room -= len(users)
        yield Lesson(past, vectors_of(fit, past), answers, users, moment, FADING ** (1 - n / len(moments)))
