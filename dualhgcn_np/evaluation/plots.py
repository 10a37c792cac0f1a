"""Training curves, the comparison with baselines, and a map of the embeddings."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from dualhgcn_np.data.atomic import FilePath, atomic_write, check_writable
from dualhgcn_np.errors import InputError
from dualhgcn_np.evaluation.maps import project
from dualhgcn_np.evaluation.plan import Plan
from dualhgcn_np.evaluation.scores import METRICS, OURS, TITLES, Trial, gather, metrics_of, spread
from dualhgcn_np.evaluation.type_task import draw_calibration

try:
    from matplotlib import rc_context
    from matplotlib.figure import Figure
except ImportError:
    raise InputError('plots need matplotlib: pip install "dualhgcn-np[plot]"') from None

COLOURS = 9  # classes beyond the largest of these are drawn in grey
_STYLE: Any = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "legend.frameon": False,
    "text.parse_math": False,  # a $ in a label is text
}


@contextmanager
def picture(path: FilePath, width: float, height: float) -> Iterator[Figure]:
    """A figure of this size in inches, saved as PNG when the block ends. It needs no display."""
    with rc_context(_STYLE):
        figure = Figure((width, height), dpi=100, layout="constrained")
        yield figure
        with atomic_write(path) as file:
            figure.savefig(file, format="png")


def prepare_folder(folder: FilePath) -> None:
    """Makes the folder, and fails now if the pictures could not be written."""
    if Path(folder).is_file():
        raise InputError(f"cannot write plots in {folder}: that is a file; give a folder")
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name in ("comparison", "calibration", "training", "map"):
        check_writable(Path(folder, f"{name}.png"))


def write_plots(plan: Plan, trials: list[Trial], folder: FilePath) -> None:
    prepare_folder(folder)
    scores, first = gather(trials), trials[0]
    heights = [0.9 + 0.19 * len(methods) for methods in scores.values()]
    with picture(Path(folder, "comparison.png"), 9, sum(heights)) as figure:
        rows = figure.subfigures(len(scores), squeeze=False, height_ratios=heights)[:, 0]
        for row, (table, methods) in zip(rows, scores.items(), strict=True):
            row.suptitle(TITLES[table], fontweight="bold", fontsize=10)
            _draw_comparison(row, methods, plan.k)
    if calibrations := [trial.types for trial in trials if trial.types]:
        with picture(Path(folder, "calibration.png"), 4.5, 4.2) as figure:
            draw_calibration(figure.subplots(), calibrations)
    if first.history:
        with picture(Path(folder, "training.png"), 6, 3.2) as figure:
            _draw_training(figure.subplots(), trials)
        write_map(Path(folder, "map.png"), project(first.vectors), first.vector_labels)


def write_map(path: FilePath, points: np.ndarray, labels: np.ndarray | None) -> None:
    with picture(path, 6.5, 5.5) as figure:
        axes = figure.subplots()
        axes.set_title(f"t-SNE of {len(points):,} embeddings")
        draw_map(axes, points, labels)


def _draw_training(axes: Any, trials: list[Trial]) -> None:
    for trial in trials:
        axes.plot(trial.history["epoch"], trial.history["loss"], color="C0", alpha=0.6, linewidth=1)
    axes.set(title="Training loss, a line for each repeat", xlabel="epoch", ylabel="loss")
    losses = np.concatenate([trial.history["loss"] for trial in trials])
    if len(losses) and losses.max() > 10 * losses.min() > 0:
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter("")


def _draw_comparison(figure: Any, methods: dict[str, dict[str, list[float]]], k: int) -> None:
    metrics = metrics_of(methods)
    for axes, metric in zip(figure.subplots(1, len(metrics), sharey=True), metrics, strict=True):
        spreads = [spread([100 * x for x in scores[metric]]) for scores in methods.values()]
        bars = axes.barh(
            list(methods),
            [one["mean"] for one in spreads],
            xerr=[one["std"] or 0 for one in spreads],
            color=["C0" if method in OURS else "0.7" for method in methods],
        )
        axes.bar_label(bars, fmt="%.1f", padding=3)
        axes.margins(x=0.15)
        axes.set(xlabel=f"{METRICS[metric].format(k=k)} × 100", xlim=0, ylim=(len(methods) - 0.4, -0.6))


def draw_map(axes: Any, points: np.ndarray, labels: np.ndarray | None, legend: bool = True) -> None:
    axes.set_axis_off()
    if labels is None:
        axes.scatter(*points.T, s=6, linewidths=0)
        return
    names, classes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    shown = np.sort(np.argsort(-sizes * (names != ""), kind="stable")[:COLOURS])
    shown = shown[names[shown] != ""]
    colours = np.full(len(names), "0.8", object)
    colours[shown] = [f"C{n + (n >= 7)}" for n in range(len(shown))]  # C7 is grey too
    axes.scatter(*points.T, s=6, linewidths=0, c=list(colours[classes]))
    if legend:
        dots = [axes.scatter([], [], color=colour) for colour in colours[shown]]
        texts = [f" {name!s:.30}" for name in names[shown]]  # matplotlib hides a label that starts with _
        axes.legend(dots, texts, title="label", loc="upper left", bbox_to_anchor=(1, 1))
