import itertools

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata, ttest_1samp
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import ndcg_score, recall_score
from sklearn.model_selection import cross_validate

from dualhgcn_np.evaluation.classification import f1_metrics
from dualhgcn_np.evaluation.links import five_folds, link_metrics
from dualhgcn_np.evaluation.lists import best_columns, best_entries, list_metrics
from dualhgcn_np.evaluation.scores import p_greater, paired_lead

seeds = st.integers(0, 2**31)


def relevance(rng, users, items):
    relevant = rng.random((users, items)) < 0.3
    relevant[np.arange(users), rng.integers(items, size=users)] = True
    return relevant


def means(lists, relevant):
    return {name: x.mean() for name, x in list_metrics(lists, sp.csr_array(relevant)).items()}


@given(seeds, st.integers(1, 5), st.integers(5, 400))
def test_the_best_columns_and_entries_are_those_of_a_sort(seed, k, n):
    rng = np.random.default_rng(seed)
    scores = np.where(rng.random((4, n)) < rng.random() ** 3, rng.random((4, n)), -np.inf)
    expected = np.where(-np.sort(-scores) > -np.inf, np.argsort(-scores), -1)[:, :k]
    np.testing.assert_array_equal(best_columns(scores, k), expected)
    entries = sp.csr_array((scores > -np.inf) | (np.arange(n) == 0))
    np.testing.assert_array_equal(best_entries(entries, scores[entries.nonzero()], k), expected)


@given(seeds, st.integers(1, 12))
def test_ranking_metrics_equal_scikit_learns(seed, k):
    rng = np.random.default_rng(seed)
    relevant, scores = relevance(rng, 7, 12), rng.random((7, 12))
    ours = means(best_columns(scores, k), relevant)
    assert ours["ndcg"] == pytest.approx(ndcg_score(relevant, scores, k=k))
    listed = rankdata(-scores, axis=1) <= k
    assert ours["recall"] == pytest.approx(recall_score(relevant, listed, average="samples"))


@given(seeds, st.integers(1, 4))
def test_ndcg_over_all_orders_of_ties_equals_scikit_learns(seed, k):
    rng = np.random.default_rng(seed)
    relevant, scores = relevance(rng, 3, 4), rng.integers(3, size=(3, 4))
    each = [
        means(best_columns(scores + np.array(order) / 10, k), relevant)
        for order in itertools.permutations(range(4))
    ]
    assert np.mean([one["ndcg"] for one in each]) == pytest.approx(ndcg_score(relevant, scores, k=k))


def test_an_empty_place_is_no_hit_and_a_user_without_hidden_pairs_does_not_count():
    # User 1's empty place, -1, has the key of user 0's last item.
    lists = np.array([[0, 1], [2, -1], [0, 1]])
    assert means(lists, np.array([[0, 0, 1], [1, 0, 0], [0, 0, 0]])) == {"recall": 0, "ndcg": 0}
    assert means(lists, np.array([[0, 0, 0], [0, 0, 1], [0, 0, 0]])) == {"recall": 1, "ndcg": 1}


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


def test_the_lead_is_students_paired_test_and_repeats_do_not_make_it_surer():
    users, differences = np.arange(30), np.random.default_rng(0).normal(0.2, 1, 30)
    theirs = ttest_1samp(differences, 0, alternative="greater")
    for repeats in (1, 5):
        ours = paired_lead([users] * repeats, [differences] * repeats)
        assert ours["p_value"] == pytest.approx(theirs.pvalue)
        assert ours["interval"] == pytest.approx(ttest_1samp(differences, 0).confidence_interval())
    assert paired_lead([users, users + 30], [differences] * 2)["p_value"] < theirs.pvalue
    assert paired_lead([users], [0 * differences]) == {"lead": 0, "interval": [0, 0], "p_value": 1}
