"""Lessons from real futures: cut the log at earlier moments, and ask for what came within the horizon."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.graph.clock import Clock
from dualhgcn_np.graph.matrices import entry_rows, keep_entries
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.ranking.goal import Goal
from dualhgcn_np.ranking.lessons.lesson import Lesson, Student, sampled_users, vectors_of

LISTS, LISTS_PER_EVENT = 24_000, 0.4  # the most over all cuts; a short log has too few answers for more
CUTS = 3, 32  # the fewest and the most
REACH = 0.3, 0.75  # the share of the events that the earliest cut hides, with the fewest cuts and the most
EVENTS = 4_000_000  # read over all cuts, where that allows more than the fewest
STAGE_EPOCHS = 5  # the most with which the network catches up, after each third of many cuts
RARE = 60_000  # with fewer wanted events, events of the types that go with them are weak answers
LIFT = 1.5  # such a type's pairs have a wanted event so many times more often than by chance
WEAK_ANSWER = 0.3
EARLIEST_WEIGHT = 0.5  # against 1 for the latest cut


def _most_lists(graph: MultiplexGraph) -> int:
    return min(LISTS, max(int(LISTS_PER_EVENT * graph.n_events), 2000))


def cut_moments(graph: MultiplexGraph, goal: Goal) -> np.ndarray:
    """Ascending times of events. A log with few users gets more cuts, from further back."""
    times = np.asarray(graph.events.times)
    ordered = np.sort(times[times <= graph.latest])
    recent = goal.wanted(graph)[graph.events.types] & (times >= ordered[int(0.9 * len(ordered))])
    lists_per_cut = int(np.count_nonzero(np.bincount(graph.events.users[recent]))) + 1
    cuts = int(np.clip(min(_most_lists(graph) // lists_per_cut, EVENTS // len(ordered)), *CUTS))
    shares = 1 - np.interp(cuts, CUTS, REACH) * np.arange(1, cuts + 1) / cuts
    earlier = ordered[ordered < ordered[-1]]
    return np.unique(earlier[np.minimum(shares * len(ordered), len(earlier) - 1).astype(int)])


def weak_answers(graph: MultiplexGraph, goal: Goal) -> np.ndarray:
    """What an event of each type is worth if it is not wanted. A view leads to buying; a dislike does not."""
    wanted, types = goal.wanted(graph), graph.events.types
    if np.count_nonzero(wanted[types]) >= RARE:
        return np.zeros(len(wanted))
    had, users, items = graph.pairs_with(wanted), entry_rows(graph.pairs), graph.pairs.indices
    chance = np.minimum(np.bincount(users, had)[users] * np.bincount(items, had)[items] / had.sum(), 1)
    found, expected = (np.bincount(types, x[graph.pair_of_event], len(wanted)) for x in (had, chance))
    return np.asarray(WEAK_ANSWER * (found > LIFT * expected))


def answers_after(
    graph: MultiplexGraph, past: MultiplexGraph, goal: Goal, moment: float, weak: np.ndarray | float
) -> sp.csr_array:
    """The pairs with an event within the horizon, whose ends the past knows: 1 if wanted, or `weak`."""
    times, types = np.asarray(graph.events.times), graph.events.types
    coming = np.flatnonzero(times > moment)
    coming = coming[Clock(moment, float(goal.horizon or 1)).ages(times[coming]) >= -1]
    values, pairs = np.zeros(graph.pairs.nnz, np.float32), graph.pair_of_event[coming]
    np.maximum.at(values, pairs, np.full(len(graph.types), weak, np.float32)[types[coming]])
    values[pairs[goal.wanted(graph)[types[coming]]]] = 1
    values[pairs[goal.avoided(graph)[types[coming]]]] = 0
    kept = (values > 0) & past.active[0][entry_rows(graph.pairs)] & past.active[1][graph.pairs.indices]
    answers = keep_entries(graph.pairs, kept)
    answers.data = values[kept]
    return answers


def period_lessons(
    graph: MultiplexGraph, goal: Goal, student: Student, rng: np.random.Generator
) -> Iterator[Lesson]:
    moments, room = cut_moments(graph, goal), _most_lists(graph)
    weak = weak_answers(graph, goal)
    stage = max(-(-len(moments) // 3), 3)
    for n, moment in enumerate(moments):
        past = graph.with_events(graph.events.times <= moment)
        if not goal.wanted(past)[past.events.types].any():
            continue
        if student.fit is None or n % stage == 0:
            fit = student.study(past, epochs=min(STAGE_EPOCHS, student.fitter.settings.closing_epochs))
        answers = answers_after(graph, past, goal, moment, weak)
        users = sampled_users(answers, room // (len(moments) - n), rng)
        room -= len(users)
        weight = EARLIEST_WEIGHT ** (1 - (n + 1) / len(moments))
        yield Lesson(past, vectors_of(fit, past), answers, users, moment, weight)
