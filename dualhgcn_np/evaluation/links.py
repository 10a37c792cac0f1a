"""Link prediction: can a classifier tell hidden pairs from pairs that have no edge?"""

from typing import Any, NamedTuple

import numpy as np

from dualhgcn_np.errors import InputError
from dualhgcn_np.evaluation.splits import MIN_TEST_PAIRS, Split
from dualhgcn_np.graph.matrices import contains

FOLDS = 5
MAX_POSITIVES = 50_000
_ROUNDS = 40  # of drawing again what was rejected

Metrics = dict[str, float]


class Examples(NamedTuple):
    """Pairs as keys, as in `Split`."""

    positives: np.ndarray
    negatives: np.ndarray

    def rows(self, keys: np.ndarray, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Their rows of `features`, which stand beside the sorted `keys`, and whether each is a positive."""
        rows = np.searchsorted(keys, np.concatenate(self))
        return features[rows], np.arange(len(rows)) < len(self.positives)


def sample(values: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    return values if len(values) <= most else np.sort(rng.choice(values, most, replace=False))


def draw_examples(
    split: Split, hidden: np.ndarray, most_users: int, rng: np.random.Generator
) -> dict[str, Examples]:
    """The `hidden` pairs beside "uniform" negatives, and beside "matched" ones that have their degrees."""
    n_users, n_items = split.train.pairs.shape
    positives = sample(hidden, MAX_POSITIVES, rng)
    if len(positives) < MIN_TEST_PAIRS:
        raise InputError(
            f"link prediction needs {MIN_TEST_PAIRS} new pairs, and only {len(positives)} are hidden"
        )
    if split.plan.protocol == "paper":
        drawn = {"uniform": Examples(positives, _negatives_per_node(positives, split.test, n_items, rng))}
    else:
        anyone = rng.choice(sample(np.arange(n_users), most_users, rng), (_ROUNDS, len(positives)))
        negatives = _first_absent(anyone * n_items + rng.integers(n_items, size=anyone.shape), split.known)
        drawn = {
            "uniform": Examples(positives, negatives),
            "matched": _swapped(positives, split.known, n_items, rng),
        }
    drawn = {name: examples for name, examples in drawn.items() if min(map(len, examples)) >= MIN_TEST_PAIRS}
    if "uniform" not in drawn:
        raise InputError("the graph is too dense to evaluate: nearly every user has an edge with every item")
    return drawn


def _first_absent(draws: np.ndarray, forbidden: np.ndarray) -> np.ndarray:
    """From each column of `draws` (rounds, n), the first key that is not forbidden, if there is one."""
    found, columns = [], np.arange(draws.shape[1])
    for keys in draws:
        rejected = contains(forbidden, keys[columns])
        found.append(keys[columns[~rejected]])
        columns = columns[rejected]
    return np.concatenate(found)


def _negatives_per_node(
    positives: np.ndarray, test: np.ndarray, n_items: int, rng: np.random.Generator
) -> np.ndarray:
    """Two for each node of the positives, the other end uniform over those nodes, and never a test pair."""
    users, items = (np.repeat(np.unique(ends), 2) for ends in np.divmod(positives, n_items))
    by_user = users * n_items + rng.choice(items, (_ROUNDS, len(users)))
    by_item = rng.choice(users, (_ROUNDS, len(items))) * n_items + items
    return _first_absent(np.hstack([by_user, by_item]), test)


def _swapped(positives: np.ndarray, known: np.ndarray, n_items: int, rng: np.random.Generator) -> Examples:
    """Couples of positives swap their items, unless that forms a known pair.

    Only positives that find a partner are kept, so every node is as frequent among the negatives.
    """
    matched, negatives, waiting = [], [], positives
    for _ in range(_ROUNDS):
        waiting = rng.permutation(waiting)
        couples = waiting[: len(waiting) // 2 * 2].reshape(-1, 2)
        items = couples % n_items
        swaps = couples - items + items[:, ::-1]
        accepted = ~contains(known, swaps).any(axis=1)
        matched.append(couples[accepted].ravel())
        negatives.append(swaps[accepted].ravel())
        waiting = np.append(couples[~accepted], waiting[couples.size :])
    return Examples(np.concatenate(matched), np.concatenate(negatives))


def five_folds(seed: int) -> Any:
    from sklearn.model_selection import StratifiedKFold

    return StratifiedKFold(FOLDS, shuffle=True, random_state=seed)


def link_metrics(features: np.ndarray, is_edge: np.ndarray, folds: Any) -> Metrics:
    """AUROC and AUPRC (average precision) of a logistic regression, as means over the folds."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import average_precision_score, roc_auc_score

    results = []
    for train, test in folds.split(features, is_edge):
        classifier = LogisticRegression(max_iter=500).fit(features[train], is_edge[train])
        scores = classifier.decision_function(features[test])
        results.append((roc_auc_score(is_edge[test], scores), average_precision_score(is_edge[test], scores)))
    return dict(zip(("auroc", "auprc"), np.mean(results, axis=0).tolist(), strict=True))


def score_links(examples: dict[str, Examples], keys: np.ndarray, features: np.ndarray, seed: int) -> Metrics:
    features = features / (features.std() or 1)
    scores = link_metrics(*examples["uniform"].rows(keys, features), five_folds(seed))
    if "matched" in examples:
        matched = link_metrics(*examples["matched"].rows(keys, features), five_folds(seed))
        scores["matched_auroc"] = matched["auroc"]
    return scores
