"""The scores of one repeat, their summary over the repeats, and how sure a lead is."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.evaluation.links import Metrics
from dualhgcn_np.evaluation.lists import list_metrics
from dualhgcn_np.evaluation.rules import Tuned
from dualhgcn_np.evaluation.type_task import TypeScores

OURS = "model", "recommender", "embeddings"  # the methods that are no baseline
TITLES = {
    "ranking": "Items that the user has not had",
    "ranking_touched": "Of those: viewed, or joined by another type",
    "ranking_new": "Of those: never touched",
    "ranking_repeats": "Repeats, among the user's own items",
    "ranking_any": "Both in one list (keep_seen)",
    "new-items": "Items with no events",
    "new-users": "Users with no events",
    "links": "Link prediction",
    "types": "Which type joins a pair",
    "classification": "Node classification",
}
METRICS = {
    "auroc": "AUROC",
    "auprc": "AUPRC",
    "matched_auroc": "AUROC, degree-matched",
    "recall": "Recall@{k}",
    "ndcg": "NDCG@{k}",
    "micro_f1": "micro-F1",
    "macro_f1": "macro-F1",
    "accuracy": "accuracy",
    "log_loss": "log loss",
    "calibration_error": "calibration error",
}
LOWER_IS_BETTER = "log_loss", "calibration_error"

Scores = dict[str, dict[str, dict[str, list[float]]]]  # table → method → metric → a value for each repeat


@dataclass
class Trial:
    """scores: table → method → metric → value. by_user: for lists, the values behind each mean.

    users: for each table of lists, the positions in the whole graph of the users whom it judged.
    The rest describes the split, or serves the plots.
    """

    scores: dict[str, dict[str, Metrics]] = field(default_factory=dict)
    by_user: dict[tuple[str, str], dict[str, np.ndarray]] = field(default_factory=dict)
    users: dict[str, np.ndarray] = field(default_factory=dict)
    facts: dict[str, float] = field(default_factory=dict)
    period: tuple[float, float] | None = None
    dated: bool = False
    tuned: Tuned = field(default_factory=dict)
    history: dict[str, np.ndarray] = field(default_factory=dict)
    vectors: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    vector_labels: np.ndarray | None = None
    types: TypeScores | None = None

    def add_lists(
        self, table: str, method: str, users: np.ndarray, lists: np.ndarray, hidden: sp.csr_array
    ) -> None:
        """`lists` and `hidden` have a row for each of `users`. One with no hidden pair is not judged."""
        self.users[table] = users[np.diff(hidden.indptr) > 0]
        self.by_user[table, method] = values = list_metrics(lists, hidden)
        self.scores.setdefault(table, {})[method] = {name: float(v.mean()) for name, v in values.items()}


def gather(trials: Sequence[Trial]) -> Scores:
    """A repeat that had no pairs for a metric gives no value for it."""
    scores: Scores = {table: {} for table in TITLES}
    for trial in trials:
        for table, methods in trial.scores.items():
            for method, metrics in methods.items():
                for metric, value in metrics.items():
                    scores[table].setdefault(method, {}).setdefault(metric, []).append(value)
    return {table: methods for table, methods in scores.items() if methods}


def metrics_of(methods: dict[str, dict[str, list[float]]]) -> list[str]:
    return list(next(iter(methods.values())))


def spread(values: Sequence[float]) -> dict[str, Any]:
    """The mean, and the sample standard deviation, which one value does not have."""
    return {"mean": float(np.mean(values)), "std": float(np.std(values, ddof=1)) if len(values) > 1 else None}


def percent(values: Sequence[float]) -> str:
    mean, std = spread(values).values()
    return f"{100 * mean:.2f}" + ("" if std is None else f" ± {100 * std:.2f}")


def summarize(trials: Sequence[Trial]) -> list[dict[str, Any]]:
    return [
        {"task": table, "method": method, "metric": metric, **spread(values)}
        for table, methods in gather(trials).items()
        for method, metrics in methods.items()
        for metric, values in metrics.items()
    ]


def p_greater(ours: Sequence[float], theirs: Sequence[float]) -> float | None:
    """The one-sided Wilcoxon rank-sum test that `ours` tend to be higher. It needs two repeats."""
    if len(ours) < 2:
        return None
    from scipy.stats import mannwhitneyu

    if len({*ours, *theirs}) == 1:
        return 1.0
    return float(mannwhitneyu(ours, theirs, alternative="greater").pvalue)


def paired_lead(users: Sequence[np.ndarray], differences: Sequence[np.ndarray]) -> dict[str, Any]:
    """The mean lead, its 95% interval, and the one-sided p-value of Student's paired test over users.

    Both arguments have an array for each of R repeats. A user who is judged in several counts once:
    with n users in all, the variance is n / (n − 1) · Σᵤ (Σᵣ (dᵣᵤ − meanᵣ) / (R·nᵣ))².
    """
    from scipy.special import stdtr, stdtrit

    distinct, places = np.unique(np.concatenate(users), return_inverse=True)
    n, lead = len(distinct), float(np.mean([d.mean() for d in differences]))
    if n < 2:
        return {"lead": lead, "interval": None, "p_value": None}
    shares = np.concatenate([(d - d.mean()) / (len(differences) * len(d)) for d in differences])
    error = float(np.sqrt(n / (n - 1) * np.square(np.bincount(places, shares)).sum()))
    margin = float(stdtrit(n - 1, 0.975)) * error
    p_value = float(stdtr(n - 1, -lead / error)) if error else float(lead <= 0)
    return {"lead": lead, "interval": [lead - margin, lead + margin], "p_value": p_value}


def compare(trials: Sequence[Trial], table: str, metric: str) -> dict[str, Any]:
    """The model against the baseline with the best mean."""
    sign = -1 if metric in LOWER_IS_BETTER else 1
    values = {name: [sign * x for x in metrics[metric]] for name, metrics in gather(trials)[table].items()}
    ours = next(method for method in OURS if method in values)
    best = max((name for name in values if name not in OURS), key=lambda name: float(np.mean(values[name])))
    found = {"method": ours, "best_baseline": best}
    judged = [trial for trial in trials if (table, best) in trial.by_user]
    if not judged:
        return found | {"p_value": p_greater(values[ours], values[best])}
    users = [trial.users[table] for trial in judged]
    differences = [t.by_user[table, ours][metric] - t.by_user[table, best][metric] for t in judged]
    return found | {"users": round(np.mean(list(map(len, users))))} | paired_lead(users, differences)
