import itertools

import numpy as np
import pytest
from dualhgcn_np.evaluation.metrics import five_folds, link_metrics, ranking_metrics
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import ndcg_score, recall_score
from sklearn.model_selection import cross_validate

from dualhgcn_np.evaluation.baselines import best_columns
from dualhgcn_np.evaluation.classification import f1_metrics
from dualhgcn_np.evaluation.report import p_greater

seeds = st.integers(0, 2**31)


def relevance(rng, users, items):
    relevant = rng.random((users, items)) < 0.3
    relevant[np.arange(users), rng.integers(items, size=users)] = True
    return relevant


@given(seeds, st.integers(1, 12))
def test_ranking_metrics_equal_scikit_learns(seed, k):
    rng = np.random.default_rng(seed)
    relevant, scores = relevance(rng, 7, 12), rng.random((7, 12))
    ours = ranking_metrics(np.arange(7), best_columns(scores, k), np.flatnonzero(relevant), 12)
    assert ours["ndcg"] == pytest.approx(ndcg_score(relevant, scores, k=k))
    listed = rankdata(-scores, axis=1) <= k
    assert ours["recall"] == pytest.approx(recall_score(relevant, listed, average="samples"))


@given(seeds, st.integers(1, 4))
def test_ndcg_over_all_orders_of_ties_equals_scikit_learns(seed, k):
    rng = np.random.default_rng(seed)
    relevant, scores = relevance(rng, 3, 4), rng.integers(3, size=(3, 4))
    each = [
        ranking_metrics(
            np.arange(3), best_columns(scores + np.array(order) / 10, k), np.flatnonzero(relevant), 4
        )
        for order in itertools.permutations(range(4))
    ]
    assert np.mean([one["ndcg"] for one in each]) == pytest.approx(ndcg_score(relevant, scores, k=k))


def test_an_empty_place_is_no_hit_and_a_user_without_hidden_pairs_does_not_count():
    # User 1's empty place, -1, has the key of user 0's last item.
    lists = np.array([[0, 1], [2, -1], [0, 1]])
    assert ranking_metrics(np.arange(3), lists, np.array([2, 3]), 3) == {"recall": 0, "ndcg": 0}
    assert ranking_metrics(np.arange(3), lists, np.array([5]), 3) == {"recall": 1, "ndcg": 1}
    assert best_columns(np.array([[-np.inf, 1.0]]), 2).tolist() == [[1, -1]]


@pytest.mark.parametrize("seed", range(3))
def test_link_metrics_equal_cross_validation_with_ties(seed):
    rng = np.random.default_rng(seed)
    is_edge = rng.random(200) < 0.4
    features = rng.integers(3, size=(200, 2)) + is_edge[:, None] * 1.0
    theirs = cross_validate(
        LogisticRegression(), features, is_edge, cv=five_folds(seed), scoring=["roc_auc", "average_precision"]
    )
    assert link_metrics(features, is_edge, five_folds(seed)) == pytest.approx(
        {"auroc": theirs["test_roc_auc"].mean(), "auprc": theirs["test_average_precision"].mean()}
    )


def test_f1_of_a_worked_case():
    scores = f1_metrics(np.array([0, 0, 0, 1]), np.array([0, 0, 0, 0]))
    assert scores == pytest.approx({"micro_f1": 3 / 4, "macro_f1": 3 / 7})


def test_the_rank_sum_test_is_one_sided():
    high, low = [6, 7, 8, 9, 10], [1, 2, 3, 4, 5]
    assert p_greater(high, low) == pytest.approx(1 / 252)
    assert p_greater(low, high) == p_greater([1, 1], [1, 1]) == 1
    assert p_greater([2], [1]) is None
