"""The figures of docs/reproduction.md."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.paper.experiments import MAP, SENSITIVITY, SPARSITY, STUDY_REPEATS, Results
from dualhgcn_np.evaluation.plots import draw_map, picture
from dualhgcn_np.evaluation.scores import METRICS

SETTINGS = {"negatives": "negatives per end of a pair", "layers": "layers", "positive_weight": "λ"}


def write_figures(results: Results, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    with picture(folder / "paper-sparsity.png", 8, 2.9) as figure:
        _sparsity(figure, results)
    with picture(folder / "paper-sensitivity.png", 8, 2.5) as figure:
        _sensitivity(figure, results)
    with picture(folder / "paper-map.png", 8, 3.6) as figure:
        found = results.read(MAP)
        panels = figure.subplots(1, len(found["points"]))
        for axes, (title, points) in zip(panels, found["points"].items(), strict=True):
            axes.set_title(title)
            draw_map(axes, np.array(points), np.array(found["labels"]), legend=axes is panels[-1])


def _curve(axes: Any, x: Sequence[float], repeats: Sequence[Sequence[float]], label: str) -> None:
    values = 100 * np.array(repeats)
    axes.errorbar(x, values.mean(axis=1), values.std(axis=1, ddof=1), marker="o", markersize=3, label=label)
    axes.set_xticks(x)


def _sparsity(figure: Any, results: Results) -> None:
    levels = [
        results.beside_simple(run, {"DualHGCN-asym": run, "GCN": replace(run, method="GCN")}, STUDY_REPEATS)
        for run in SPARSITY.values()
    ]
    for axes, metric in zip(figure.subplots(1, 2), ("auroc", "auprc"), strict=True):
        for method in levels[0]:
            _curve(
                axes, [100 * share for share in SPARSITY], [level[method][metric] for level in levels], method
            )
        axes.set(xlabel="training edges deleted (%)", ylabel=METRICS[metric])
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


def _sensitivity(figure: Any, results: Results) -> None:
    for axes, (name, runs) in zip(figure.subplots(1, 3, sharey=True), SENSITIVITY.items(), strict=True):
        scores = [results.of(run, STUDY_REPEATS) for run in runs.values()]
        for metric in ("auroc", "auprc"):
            _curve(axes, list(runs), [one[metric] for one in scores], METRICS[metric])
        axes.set_xlabel(SETTINGS[name])
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
