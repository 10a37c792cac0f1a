"""The README's picture: our NDCG on the future of each log, beside the two strongest peers."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

BARS = {  # column: label and colour
    "Ours": ("dualhgcn", "#0b62c4"),
    "Two-stage": ("Two-stage LightGBM", "#7d8794"),
    "Best simple peer": ("Best simple peer", "#c9ced6"),
}
TITLES = {"new items": "Items new to the user", "any item": "Any item, repeats included"}
INK, BAR = "#24292f", 0.27


def draw(figures: pd.DataFrame, path: Path) -> None:
    """A panel for each mode. `figures` has a row for each (log, mode), and the columns of `BARS`."""
    panels = {mode: part.droplevel(1) for mode, part in figures.groupby(level=1, sort=False)}
    logs = list(figures.index.unique(0))
    logs.sort(key=lambda log: -len(figures.loc[log]))  # those without repeats leave their gap at the bottom
    figure = Figure((8, 1.1 + 0.6 * len(logs)), layout="constrained")
    figure.get_layout_engine().set(w_pad=0.12, h_pad=0.08)
    all_axes = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (mode, part) in zip(all_axes, panels.items(), strict=True):
        places = np.array([logs.index(log) for log in part.index])
        for n, (column, (label, colour)) in enumerate(BARS.items()):
            bars = axes.barh(places + (n - 1) * BAR, part[column], 0.92 * BAR, color=colour, label=label)
            weight = "bold" if column == "Ours" else "normal"
            axes.bar_label(bars, fmt="%.3f", padding=3, fontsize=8.5, color=INK, weight=weight)
        for place in set(range(len(logs))) - set(places):
            axes.annotate(
                "few or no repeats", (0, place), (5, -3), textcoords="offset points", color="#7d8794", size=9
            )
        axes.set(xticks=[], xlim=(0, 1.15 * part[list(BARS)].max(axis=None)), ylim=(len(logs) - 0.5, -0.5))
        axes.set_yticks(range(len(logs)), logs, fontsize=10.5, color=INK)
        axes.set_title(TITLES[mode], loc="left", fontsize=10.5, color=INK)
        axes.tick_params(length=0, pad=6)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
        axes.spines["left"].set_color("#c9ced6")
    figure.suptitle("What people did next: NDCG@10 on the last tenth of real logs", weight="bold", color=INK)
    handles = all_axes[0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=len(BARS), frameon=False, labelcolor=INK)
    figure.savefig(path, dpi=200)
