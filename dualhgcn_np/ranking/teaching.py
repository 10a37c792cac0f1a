"""From lessons to training lists, and from those to the ranker's weights."""

from collections.abc import Sequence

import numpy as np

from dualhgcn_np.embedding.fit import Fit
from dualhgcn_np.embedding.training import progress
from dualhgcn_np.graph.clock import NEXT
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.kernels.listwise import Lists
from dualhgcn_np.kernels.randomness import draw_key
from dualhgcn_np.ranking.examples import joined, training_lists
from dualhgcn_np.ranking.goal import Goal
from dualhgcn_np.ranking.history import History
from dualhgcn_np.ranking.lessons.folds import fold_lessons
from dualhgcn_np.ranking.lessons.latest import latest_lessons
from dualhgcn_np.ranking.lessons.lesson import Student, vectors_of
from dualhgcn_np.ranking.lessons.periods import cut_moments, period_lessons
from dualhgcn_np.ranking.scoring import RankerWeights, Scorer
from dualhgcn_np.ranking.training import PASSES, PRIOR, train_ranker

MANY_LISTS = 4000  # beyond these, the pull towards the starting rule fades


def lists_from_lessons(
    graph: MultiplexGraph, goal: Goal, blocks: Sequence[str], student: Student
) -> list[Lists]:
    """Every input of a list comes from its lesson's past alone."""
    rng = np.random.default_rng(draw_key(student.fitter.seed, 1))
    plan = (
        fold_lessons if goal.horizon is None else latest_lessons if goal.horizon == NEXT else period_lessons
    )
    parts: list[Lists] = []
    for lesson in progress(plan(graph, goal, student, rng), "lessons", "lesson", student.fitter.verbose):
        scorer = Scorer(History(lesson.past, goal, lesson.vectors, lesson.now), blocks)
        parts += training_lists(scorer, lesson, rng)
        del scorer  # its tables are as large as the log, and the next lesson is built before the loop goes on
    return parts


def ranker_from_lists(parts: list[Lists], fit: Fit, goal: Goal, blocks: Sequence[str]) -> RankerWeights:
    """Where there is nothing to learn from, it is the starting rule."""
    rule = Scorer(History(fit.graph, goal, vectors_of(fit, fit.graph)), blocks).named_weights()
    rng = np.random.default_rng(draw_key(fit.seed, 2))
    if not parts:
        return rule
    n_lists = sum(len(part.positives) for part in parts)
    prior, passes = PRIOR * float(np.clip(MANY_LISTS / n_lists, 0.25, 1)), 3 * PASSES
    if goal.clocked:  # periods overlap, so the more cuts there are, the more lists share an answer
        prior, passes = PRIOR * max(len(cut_moments(fit.graph, goal)) / 12, 0.5), 2 * PASSES
    return RankerWeights(rule.inputs, train_ranker(joined(parts), rule.values, rng, prior, passes))
