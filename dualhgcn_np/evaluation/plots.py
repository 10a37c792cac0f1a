"""Training curves, the comparison with baselines, and a map of the embeddings."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.manifold import TSNE

from dualhgcn_np.data.atomic import FilePath, atomic_write, check_writable
from dualhgcn_np.embedding.features import unit_rows
from dualhgcn_np.errors import InputError
from dualhgcn_np.evaluation.report import TASKS, Evaluation, spread
from dualhgcn_np.evaluation.trial import OURS

try:
    from matplotlib import rc_context
    from matplotlib.figure import Figure
except ImportError:
    raise InputError('plots need matplotlib: pip install "dualhgcn-np[plot]"') from None

FILES = "training.png", "comparison.png", "map.png"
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
def picture(path: Path, width: float, height: float) -> Iterator[Figure]:
    """A figure of this size in inches, saved as PNG when the block ends. It needs no display."""
    with rc_context(_STYLE):
        figure = Figure((width, height), dpi=100, layout="constrained")
        yield figure
        with atomic_write(path) as file:
            figure.savefig(file, format="png")


def prepare_folder(folder: FilePath) -> list[Path]:
    """Makes the folder, and fails now if the pictures could not be written."""
    if Path(folder).is_file():
        raise InputError(f"cannot write plots in {folder}: that is a file; give a folder")
    Path(folder).mkdir(parents=True, exist_ok=True)
    paths = [Path(folder, name) for name in FILES]
    for path in paths:
        check_writable(path)
    return paths


def write_plots(evaluation: Evaluation, folder: FilePath) -> None:
    training, comparison, embedding_map = prepare_folder(folder)
    with picture(training, 6, 3.2) as figure:
        _draw_training(figure.subplots(), evaluation)
    with picture(comparison, 9, 1.9 * len(evaluation.scores)) as figure:
        _draw_comparison(figure, evaluation)
    first = evaluation.trials[0]
    with picture(embedding_map, 6.5, 5.5) as figure:
        axes = figure.subplots()
        axes.set_title(f"t-SNE of {len(first.vectors):,} embeddings")
        draw_map(axes, project(first.vectors), first.vector_labels)


def _draw_training(axes: Any, evaluation: Evaluation) -> None:
    for trial in evaluation.trials:
        axes.plot(trial.history["epoch"], trial.history["loss"], color="C0", alpha=0.6, linewidth=1)
    axes.set(title="Training loss, a line for each repeat", xlabel="epoch", ylabel="loss")
    losses = np.concatenate([trial.history["loss"] for trial in evaluation.trials])
    if len(losses) and losses.max() > 10 * losses.min() > 0:
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter("")


def _draw_comparison(figure: Figure, evaluation: Evaluation) -> None:
    rows = figure.subfigures(len(evaluation.scores), squeeze=False)[:, 0]
    for row, (task, methods) in zip(rows, evaluation.scores.items(), strict=True):
        metrics = list(methods["embeddings"])
        row.suptitle(TASKS[task], fontweight="bold", fontsize=10)
        for axes, metric in zip(row.subplots(1, len(metrics), sharey=True), metrics, strict=True):
            spreads = [spread(100 * np.array(scores[metric])) for scores in methods.values()]
            bars = axes.barh(
                list(methods),
                [one["mean"] for one in spreads],
                xerr=[one["std"] or 0 for one in spreads],
                color=["C0" if method in OURS else "0.7" for method in methods],
            )
            axes.bar_label(bars, fmt="%.1f", padding=3)
            axes.margins(x=0.15)
            axes.set(
                xlabel=f"{evaluation.metric_name(metric)} × 100", xlim=0, ylim=(len(methods) - 0.4, -0.6)
            )


def project(vectors: np.ndarray) -> np.ndarray:
    """(nodes, 2) by t-SNE. Only directions count, since lengths mostly follow degrees."""
    perplexity = min(30, len(vectors) - 1)
    return np.asarray(
        TSNE(perplexity=perplexity, init="random", random_state=0).fit_transform(unit_rows(vectors))
    )


def draw_map(axes: Any, points: np.ndarray, labels: np.ndarray | None, legend: bool = True) -> None:
    axes.set_axis_off()
    if labels is None:
        axes.scatter(*points.T, s=6, linewidths=0)
        return
    names, classes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    shown = np.sort(np.argsort(-sizes, kind="stable")[:COLOURS])
    colours = np.full(len(names), "0.8", object)
    colours[shown] = [f"C{n + (n >= 7)}" for n in range(len(shown))]  # C7 is grey too
    axes.scatter(*points.T, s=6, linewidths=0, c=list(colours[classes]))
    if legend:
        dots = [axes.scatter([], [], color=colour) for colour in colours[shown]]
        texts = [str(name)[:30] for name in names[shown]]
        axes.legend(dots, texts, title="label", loc="upper left", bbox_to_anchor=(1, 1))
