"""The outcome of `evaluate`: as a table, as JSON and as text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import mannwhitneyu

from dualhgcn_np.data.atomic import FilePath
from dualhgcn_np.evaluation.trial import OURS, Plan, Trial

TASKS = {
    "links": "Link prediction",
    "ranking": "Ranking over all items",
    "ranking_touched": "Ranking: pairs that another type already joins",
    "ranking_new": "Ranking: new pairs",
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
}

Scores = dict[str, dict[str, dict[str, list[float]]]]  # task → method → metric → a value for each repeat


def gather(trials: Sequence[Trial]) -> Scores:
    """A repeat that had no pairs for a metric gives no value for it."""
    scores: Scores = {task: {} for task in TASKS}
    for trial in trials:
        for task, methods in trial.scores.items():
            for method, metrics in methods.items():
                for metric, value in metrics.items():
                    scores[task].setdefault(method, {}).setdefault(metric, []).append(value)
    return {task: methods for task, methods in scores.items() if methods}


def spread(values: Sequence[float]) -> dict[str, Any]:
    """The mean, and the sample standard deviation, which one value does not have."""
    return {"mean": float(np.mean(values)), "std": float(np.std(values, ddof=1)) if len(values) > 1 else None}


def percent(values: Sequence[float]) -> str:
    mean, std = spread(values).values()
    return f"{100 * mean:.2f}" + ("" if std is None else f" ± {100 * std:.2f}")


def p_greater(ours: Sequence[float], theirs: Sequence[float]) -> float | None:
    """The one-sided Wilcoxon rank-sum test that `ours` tend to be higher. It needs two repeats."""
    if len(ours) < 2:
        return None
    return (
        1.0 if len({*ours, *theirs}) == 1 else float(mannwhitneyu(ours, theirs, alternative="greater").pvalue)
    )


def summarize(trials: Sequence[Trial]) -> list[dict[str, Any]]:
    return [
        {"task": task, "method": method, "metric": metric, **spread(values)}
        for task, methods in gather(trials).items()
        for method, metrics in methods.items()
        for metric, values in metrics.items()
    ]


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Print it, or take `scores`, `table()` or `to_dict()`. Scores run from 0 to 1, and are printed × 100."""

    plan: Plan
    trials: list[Trial]

    @property
    def scores(self) -> Scores:
        """`scores[task][method][metric]` holds a value for each repeat."""
        return gather(self.trials)

    @property
    def split(self) -> dict[str, float]:
        """Sizes of the split, and the shares `leaked` and `dropped`, as means over the repeats."""
        return {name: float(np.mean([t.facts[name] for t in self.trials])) for name in self.trials[0].facts}

    def table(self) -> list[dict[str, Any]]:
        """Rows with task, method, metric, mean and std."""
        return summarize(self.trials)

    def comparison(self, task: str, metric: str) -> dict[str, Any]:
        """The model against the baseline with the highest mean."""
        values = {method: metrics[metric] for method, metrics in self.scores[task].items()}
        ours = next(method for method in OURS if method in values)
        best = max((method for method in values if method not in OURS), key=lambda name: sum(values[name]))
        return {"method": ours, "best_baseline": best, "p_value": p_greater(values[ours], values[best])}

    def to_dict(self) -> dict[str, Any]:
        """What `dualhgcn evaluate --json` prints."""
        results = {
            task: {
                method: {metric: spread(values) | {"values": values} for metric, values in metrics.items()}
                for method, metrics in methods.items()
            }
            for task, methods in self.scores.items()
        }
        comparisons = {
            task: {metric: self.comparison(task, metric) for metric in methods["embeddings"]}
            for task, methods in results.items()
        }
        facts = {"repeats": len(self.trials), "split": self.split}
        return self.plan._asdict() | facts | {"results": results, "comparisons": comparisons}

    def plot(self, folder: FilePath) -> None:
        """Write training.png, comparison.png and map.png. This needs the `plot` extra."""
        from dualhgcn_np.evaluation.plots import write_plots

        write_plots(self, folder)

    def metric_name(self, metric: str) -> str:
        return METRICS[metric].format(k=self.plan.k)

    def __repr__(self) -> str:
        return "\n\n".join(["\n".join(self._heading()), *map(self._block, self.scores)])

    def _heading(self) -> list[str]:
        plan, split, repeats = self.plan, self.split, len(self.trials)
        target = "" if plan.target is None else f", target {plan.target!r}"
        how = "one repeat" if repeats == 1 else f"mean ± standard deviation of {repeats} repeats"
        lines = [
            f"Protocol {plan.protocol}{target}; scores × 100, {how}.",
            f"{split['training_edges']:,.0f} training edges and {split['test_pairs']:,.0f} test pairs, after "
            f"{split['dropped']:.1%} of the hidden pairs were dropped for an end unseen in training.",
            f"Leak: {split['leaked']:.1%} of the test pairs also have a training edge"
            + (", of another type." if target and plan.protocol != "paper" else "."),
        ]
        if split["tested_users"] < split["test_users"]:
            lines.append(
                f"Sampled: {split['tested_users']:,.0f} of {split['test_users']:,.0f} users are tested."
            )
        if split["classified_pairs"] < split["test_pairs"]:
            lines.append(f"Sampled: link prediction uses {split['classified_pairs']:,.0f} of the test pairs.")
        if plan.protocol == "temporal" and repeats > 1:
            lines.append("The repeats share one split, and differ only in their seeds.")
        return lines

    def _block(self, task: str) -> str:
        methods = self.scores[task]
        metrics = list(methods["embeddings"])
        rows = [[TASKS[task], *map(self.metric_name, metrics)]]
        rows += [[f"  {name}", *(percent(scores[m]) for m in metrics)] for name, scores in methods.items()]
        tests = [self.comparison(task, metric) for metric in metrics]
        rows.append(["  best baseline", *(test["best_baseline"] for test in tests)])
        if len(self.trials) > 1:
            p_values = ("" if test["p_value"] is None else f"{test['p_value']:.3f}" for test in tests)
            rows.append(["  p-value against it", *p_values])
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        return "\n".join(
            name.ljust(first)
            + "".join(cell.rjust(width + 3) for cell, width in zip(cells, widths, strict=True))
            for name, *cells in rows
        )
