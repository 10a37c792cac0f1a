"""The outcome of `evaluate`: as a table, as JSON and as text."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dualhgcn_np.data.atomic import FilePath
from dualhgcn_np.evaluation.plan import OWN_SPLIT, Plan, moment_text
from dualhgcn_np.evaluation.scores import (
    METRICS,
    TITLES,
    Scores,
    Trial,
    compare,
    gather,
    metrics_of,
    percent,
    spread,
    summarize,
)
from dualhgcn_np.graph.clock import NEXT
from dualhgcn_np.table import aligned


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Print it, or take `scores`, `table()` or `to_dict()`. Scores are printed × 100."""

    plan: Plan
    trials: list[Trial]

    @property
    def scores(self) -> Scores:
        """`scores[task][method][metric]` holds a value for each repeat."""
        return gather(self.trials)

    @property
    def split(self) -> dict[str, float]:
        """Its sizes, and the shares `repeated`, `leaked` and `dropped`, as means over the repeats."""
        return {name: float(np.mean([t.facts[name] for t in self.trials])) for name in self.trials[0].facts}

    @property
    def period(self) -> list[str] | None:
        """Under the temporal protocol, the cut-off and the time of the last tested event."""
        first = self.trials[0]
        return None if first.period is None else [moment_text(time, first.dated) for time in first.period]

    def table(self) -> list[dict[str, Any]]:
        """Rows with task, method, metric, mean and std."""
        return summarize(self.trials)

    def comparison(self, task: str, metric: str) -> dict[str, Any]:
        """`method`, `best_baseline` and `p_value`; for lists also `users`, `lead` and its `interval`."""
        return compare(self.trials, task, metric)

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
            task: {metric: self.comparison(task, metric) for metric in metrics_of(methods)}
            for task, methods in self.scores.items()
        }
        plan = {name: list(x) if isinstance(x, tuple) else x for name, x in self.plan._asdict().items()}
        facts = {"split": self.split, "period": self.period, "baseline_settings": self.trials[0].tuned}
        return plan | facts | {"results": results, "comparisons": comparisons}

    def plot(self, folder: FilePath) -> None:
        """Write the pictures of docs/evaluation.md. This needs the `plot` extra."""
        from dualhgcn_np.evaluation.plots import write_plots

        write_plots(self.plan, self.trials, folder)

    def __repr__(self) -> str:
        return "\n\n".join(["\n".join(self._heading()), *map(self.block, self.scores)])

    def _heading(self) -> list[str]:
        plan, split = self.plan, self.split
        own_split = plan.tasks[0] in OWN_SPLIT
        what = [f"Task {plan.tasks[0]}" if own_split else f"Protocol {plan.protocol}"]
        what += [f"{name} {x!r}" for name, x in (("target", plan.target), ("avoid", plan.avoid)) if x]
        how = "one repeat" if plan.repeats == 1 else f"mean ± standard deviation of {plan.repeats} repeats"
        lines = [f"{', '.join(what)}; scores × 100, {how}."]
        if own_split:
            return [*lines, f"{split['test_pairs']:,.0f} hidden pairs are tested."]
        if self.period:
            lines.append(
                "Trained on the events before {}, and tested on those up to {}.".format(*self.period)
            )
        if plan.protocol == NEXT:
            lines.append("Each user's last event is hidden. Other users' later events stay in training.")
        lines.append(
            f"{split['training_edges']:,.0f} training edges and {split['test_pairs']:,.0f} test pairs, after "
            f"{split['dropped']:.1%} of the hidden pairs were dropped for an end unseen in training."
        )
        if plan.in_time:
            lines.append(f"{split['repeated']:.1%} of the test pairs are repeats.")
        else:
            lines.append(
                f"Leak: {split['leaked']:.1%} of the test pairs also have a training edge"
                + (", of another type." if plan.target and plan.protocol != "paper" else ".")
            )
        if split["tested_users"] < split["test_users"]:
            lines.append(
                f"Sampled: {split['tested_users']:,.0f} of {split['test_users']:,.0f} users are tested."
            )
        if 0 < split["classified_pairs"] < round(split["test_pairs"] * (1 - split["repeated"]), 3):
            lines.append(f"Sampled: link prediction uses {split['classified_pairs']:,.0f} of the test pairs.")
        if plan.in_time and plan.repeats > 1:
            lines.append("The repeats share one split, and differ only in their seeds.")
        return lines

    def block(self, task: str) -> str:
        """One table as text."""
        methods = self.scores[task]
        metrics = metrics_of(methods)
        tests = [self.comparison(task, metric) for metric in metrics]
        title = TITLES[task] + (f": {tests[0]['users']:,} users" if "users" in tests[0] else "")
        rows = [[title, *(METRICS[metric].format(k=self.plan.k) for metric in metrics)]]
        rows += [[f"  {name}", *(percent(scores[m]) for m in metrics)] for name, scores in methods.items()]
        rows.append(["  best baseline", *(test["best_baseline"] for test in tests)])
        if tests[0].get("interval"):
            rows.append(["  lead over it (95% interval)", *map(_lead, tests)])
            rows.append(["  verdict", *map(_verdict, tests)])
        elif all(test["p_value"] is not None for test in tests):
            rows.append(["  p-value against it", *(f"{test['p_value']:.3f}" for test in tests)])
        return aligned([row[0], *(f" {cell}" for cell in row[1:])] for row in rows)


def _lead(test: dict[str, Any]) -> str:
    return "{:+.2f} ({:+.2f} to {:+.2f})".format(*(100 * x for x in (test["lead"], *test["interval"])))


def _verdict(test: dict[str, Any]) -> str:
    low, high = test["interval"]
    return "ahead" if low > 0 else "behind" if high < 0 else "too close to call"
