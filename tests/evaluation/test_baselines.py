import numpy as np
import pytest

from dualhgcn_np.embedding.paper.learner import PaperLearner
from dualhgcn_np.embedding.paper.settings import PAPER
from dualhgcn_np.evaluation import baselines
from dualhgcn_np.evaluation.plan import Plan
from dualhgcn_np.evaluation.questions import ask


def answers(shop, target):
    questions = ask(shop, Plan(target=target))
    return questions, baselines.baseline_answers(questions, PAPER, 0)


def test_diffusion_equals_its_dense_formula(shop):
    questions, found = answers(shop, None)
    h = questions.split.train.pairs.toarray().astype(float)
    a = h / np.sqrt(h.sum(axis=1, keepdims=True) * h.sum(axis=0))
    steps = (np.linalg.matrix_power(baselines.DECAY * a.T @ a, n) for n in range(baselines.ROUND_TRIPS + 1))
    scores = a @ sum(steps) * h.sum(axis=0) ** baselines.DEGREE_POWER
    np.testing.assert_allclose(np.exp(found["diffusion"].features[:, 0]), scores[questions.pairs], 1e-4, 1e-9)
    scores = np.where(h, -1, scores)[questions.users]
    listed = np.take_along_axis(scores, found["diffusion"].lists["new"], axis=1)
    np.testing.assert_allclose(listed, -np.sort(-scores)[:, :10], 1e-4, 1e-9)


@pytest.mark.parametrize("target", [None, "buy"])
def test_lists_leave_out_what_is_seen(shop, target):
    questions, found = answers(shop, target)
    seen = questions.split.had.toarray()[questions.users]
    lists = [one.lists["new"] for one in found.values() if one.lists]
    assert len(lists) == (4 if target else 3)
    assert not any(np.take_along_axis(seen, one, axis=1).any() for one in lists)


def test_lookup_lists_carted_items_then_viewed_ones(shop):
    questions, found = answers(shop, "buy")
    view, cart, _ = (matrix.toarray()[questions.users] for matrix in questions.split.train.matrices)
    stages = np.take_along_axis(view + cart, found["pair lookup"].lists["new"], axis=1)
    assert (np.diff(stages) <= 0).all() and set(stages.ravel()) == {0, 1, 2}


def test_the_initial_features_are_the_paper_learners(shop):
    ours = np.concatenate(baselines.base_features(shop, PAPER, 3))
    np.testing.assert_array_equal(ours, PaperLearner(shop, PAPER, 3).weights()["features"][: len(ours)])
