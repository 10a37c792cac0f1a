"""Lessons for a log without times: hide a few pairs at a time, and ask for them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.graph.splits import hold_out
from dualhgcn_np.kernels.randomness import draw_key
from dualhgcn_np.ranking.goal import Goal
from dualhgcn_np.ranking.lessons.lesson import Lesson, Student, sampled_users, vectors_of

FOLDS = 16
LISTS = 15_000, 30_000  # the most over all folds: without a target, and with one
HIDDEN_SHARE = 0.25  # the most of the pairs that it learns from that a network goes without
NETWORKS = 4  # the most; with many lists to a fold, one is enough


def fold_lessons(
    graph: MultiplexGraph, goal: Goal, student: Student, rng: np.random.Generator
) -> Iterator[Lesson]:
    """One network goes without several folds. Each lesson hides one of them, and shows it the others."""
    wanted = goal.wanted(graph)
    pairs = graph.pairs_of(wanted)
    fold_of = rng.permutation(pairs.nnz) % FOLDS
    lists_per_fold = (1 - (1 - 1 / FOLDS) ** np.diff(pairs.indptr)).sum()
    room = LISTS[goal.target is not None]
    needed = min(FOLDS, pairs.nnz - 1, int(np.ceil(room / lists_per_fold)))
    learned = graph.pairs_of(student.fitter.settings.wanted(graph)).nnz
    per_network = min(int(HIDDEN_SHARE * FOLDS * learned / pairs.nnz), FOLDS // 2)
    for first in range(0, needed, per_network)[:NETWORKS]:
        folds = range(first, min(first + per_network, needed))
        train, hidden = hold_out(graph, wanted, (folds.start <= fold_of) & (fold_of < folds.stop))
        if not hidden.nnz or not train.pairs_with(wanted).any():
            continue
        if student.fit is None:
            fit = student.study(train, hidden)
        else:
            fit = replace(student.fitter, seed=draw_key(student.fitter.seed, first)).train(train, hidden)
        for fold in folds:
            past, answers = hold_out(graph, wanted, fold_of == fold)
            users = sampled_users(answers, room, rng)
            room -= len(users)
            yield Lesson(past, vectors_of(fit, past), answers, users)
