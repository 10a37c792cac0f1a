"""From a method's answers to its scores, which are all between 0 and 1."""

from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold

from dualhgcn_np.evaluation.questions import Answers, Questions
from dualhgcn_np.graph.matrices import contains, entry_keys

FOLDS = 5

Metrics = dict[str, float]


def five_folds(seed: int) -> StratifiedKFold:
    return StratifiedKFold(FOLDS, shuffle=True, random_state=seed)


def score_answers(questions: Questions, answers: Answers, seed: int) -> dict[str, Metrics]:
    """The metrics of each task that the method answered."""
    scores = {}
    if answers.features is not None:
        features = answers.features / (answers.features.std() or 1)
        scores["links"] = link_metrics(*examples(questions, features, "uniform"), five_folds(seed))
        if "matched" in questions.contests:
            matched = link_metrics(*examples(questions, features, "matched"), five_folds(seed))
            scores["links"]["matched_auroc"] = matched["auroc"]
    if answers.lists is not None and len(questions.list_users):
        split, hidden = questions.split, questions.hidden
        groups = {"ranking": hidden}
        if split.target is not None:
            touched = contains(entry_keys(split.train.pairs), hidden)
            groups |= {"ranking_touched": hidden[touched], "ranking_new": hidden[~touched]}
        for task, keys in groups.items():
            if len(keys):
                scores[task] = ranking_metrics(questions.list_users, answers.lists, keys, split.train.n_items)
    return scores


def examples(questions: Questions, features: np.ndarray, contest: str) -> tuple[np.ndarray, np.ndarray]:
    """The rows of `features` for one contest's pairs, and whether each is a positive."""
    positives, negatives = questions.contests[contest]
    rows = np.searchsorted(questions.keys, np.concatenate([positives, negatives]))
    return features[rows], np.arange(len(rows)) < len(positives)


def link_metrics(features: np.ndarray, is_edge: np.ndarray, folds: Any) -> Metrics:
    """AUROC and AUPRC (average precision) of a logistic regression, as means over the folds."""
    results = []
    for train, test in folds.split(features, is_edge):
        classifier = LogisticRegression(max_iter=500).fit(features[train], is_edge[train])
        scores = classifier.decision_function(features[test])
        results.append((roc_auc_score(is_edge[test], scores), average_precision_score(is_edge[test], scores)))
    return dict(zip(("auroc", "auprc"), np.mean(results, axis=0).tolist(), strict=True))


def ranking_metrics(users: np.ndarray, lists: np.ndarray, hidden: np.ndarray, n_items: int) -> Metrics:
    """Means over the users who have n > 0 of the `hidden` pairs (sorted keys), with places p from 1 to k:

    recall = Σ hitₚ / n        ndcg = Σ hitₚ / log₂(p + 1), divided by its value for min(n, k) hits first
    """
    counts = np.bincount(np.searchsorted(users, hidden // n_items), minlength=len(users))
    users, lists, counts = users[counts > 0], lists[counts > 0], counts[counts > 0]
    hits = contains(hidden, users[:, None].astype(np.int64) * n_items + lists) & (lists >= 0)
    discounts = 1 / np.log2(np.arange(lists.shape[1]) + 2)
    ideal = np.cumsum(discounts)[np.minimum(counts, len(discounts)) - 1]
    return {
        "recall": float((hits.sum(axis=1) / counts).mean()),
        "ndcg": float((hits @ discounts / ideal).mean()),
    }
