"""Redraws the pictures of the course and of the checker's page: python -m docs.course.pictures"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from tests.course.pages import COURSE, DOCS, run_snippets

COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7"]


def node(ax, x, y, label):
    ax.text(x, y, label, ha="center", va="center", bbox={"boxstyle": "round", "fc": "white", "ec": "0.3"})


def hypergraph(ax, incidence, nodes, hyperedges, places):
    """Each hyperedge is a band through its nodes."""
    for column, (name, colour) in enumerate(zip(hyperedges, COLOURS, strict=False)):
        x, y = places[incidence[:, column] > 0].T
        ax.plot(x, y, "-" if len(x) > 1 else "o", lw=32, ms=54, c=colour, alpha=0.4, solid_capstyle="round")
        ax.plot([], [], "s", c=colour, alpha=0.6, label=name)
    for (x, y), name in zip(places, nodes, strict=True):
        node(ax, x, y, name)


def hypergraphs(session):
    users, items, base = session["graph"].user_ids, session["graph"].item_ids, session["H"]["users", "base"]
    axes = plt.subplots(1, 3, figsize=(9, 3.2), layout="constrained")[1]
    left, right = np.linspace(0.9, 0.1, 3), np.linspace(1, 0, 4)
    for name, style in ("buy", {"c": COLOURS[1], "lw": 5}), ("view", {"c": "0.2", "lw": 1}):
        for n, (user, item) in enumerate(np.argwhere(session[name])):
            axes[0].plot([0, 1], [left[user], right[item]], label=None if n else name, **style)
    for x, heights, names in (0, left, users), (1, right, items):
        for y, name in zip(heights, names, strict=True):
            node(axes[0], x, y, name)
    hypergraph(axes[1], base, users, items, np.array([[0.5, 0.9], [0, 0.1], [1, 0.1]]))
    hypergraph(axes[2], base.T, items, users, np.array([[0, 0.9], [0, 0.1], [1, 0.1], [1, 0.9]]))
    for ax, title in zip(axes, ["edges", "users, joined by items", "items, joined by users"], strict=True):
        ax.set(title=title, xlim=(-0.3, 1.3), ylim=(-0.2, 1.2))
        ax.legend(
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            ncols=4,
            frameon=False,
            columnspacing=0.6,
            handletextpad=0.5,
        )
        ax.axis("off")


def masking(session):
    users, items = session["graph"].user_ids, session["graph"].item_ids
    pairs, bars = plt.subplots(1, 2, figsize=(7, 3), layout="constrained")[1]
    left, right = np.linspace(0.9, 0.1, 3), np.linspace(1, 0, 4)
    for name, label, style in (
        ("shown", "shown", {"c": "0.3"}),
        ("masked", "hidden", {"c": COLOURS[2], "ls": "--"}),
    ):
        for n, (user, item) in enumerate(np.argwhere(session[name])):
            pairs.plot([0, 1], [left[user], right[item]], lw=2, label=None if n else label, **style)
    for x, heights, names in (0, left, users), (1, right, items):
        for y, name in zip(heights, names, strict=True):
            node(pairs, x, y, name)
    pairs.set(title="the mask", xlim=(-0.3, 1.3), ylim=(-0.15, 1.15))
    pairs.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2, frameon=False)
    pairs.axis("off")
    labels = ["fig\nnegative", "jam\nnegative", "pie\nanswer"]
    bars.bar_label(bars.bar(labels, session["chances"][:3], color=["0.6", "0.6", COLOURS[2]]), fmt="%.2f")
    bars.set(title="the softmax for eve", ylabel="chance", ylim=(0, 1))
    bars.spines[["top", "right"]].set_visible(False)


def fading(session):
    weights = np.array([session["fade"](np.eye(4), rate)[-1] for rate in session["RATES"]])
    ax = plt.subplots(figsize=(5.5, 3), layout="constrained")[1]
    ax.imshow(weights, cmap="Blues", vmin=0, vmax=1.1, aspect="auto")
    for (row, column), weight in np.ndenumerate(weights):
        ax.text(
            column, row, f"{weight:.2f}", ha="center", va="center", c="white" if weight > 0.55 else "black"
        )
    ax.set_xticks(range(4), ["view fig", "view jam", "buy fig", "buy pie"])
    ax.set_yticks(range(len(weights)), [f"λ = {rate:g}" for rate in session["RATES"]])
    ax.set(title="weights after ann's last event", xlabel="time →")


def recurrence():
    def arrow(ax, start, end, colour, label=""):
        ax.annotate(
            "", end, start, arrowprops={"arrowstyle": "->", "color": colour, "shrinkA": 15, "shrinkB": 15}
        )
        ax.text((start[0] + end[0]) / 2, start[1] + 0.1, label, ha="center", c=colour)

    axes = plt.subplots(1, 2, figsize=(9, 2.6), layout="constrained")[1]
    rows = ("e[{}]", "s[{}]", "loss"), ("∂e[{}]", "a[{}]", "∂s[{}]")
    for ax, names, way, title, colour in zip(
        axes, rows, (1, -1), ("forward", "backward"), COLOURS, strict=False
    ):
        for t in range(4):
            for y, name in enumerate(names):
                node(ax, t, y, name.format(t))
            for y in 0, 1:
                arrow(ax, *[(t, y), (t, y + 1)][::way], colour)
            if t:
                arrow(ax, *[(t - 1, 1), (t, 1)][::way], colour, "× λ")
        ax.set(title=title, xlim=(-0.5, 3.5), ylim=(-0.3, 2.3))
        ax.axis("off")


def curves(x, lines, **labels):
    ax = plt.subplots(figsize=(5.5, 2.6), layout="constrained")[1]
    for (label, y), colour in zip(lines.items(), COLOURS, strict=False):
        ax.plot(x, y, c=colour, label=label)
    ax.set(ylim=0, **labels)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def save(path):
    plt.savefig(path, dpi=90)
    plt.close()


if __name__ == "__main__":
    folder, session = Path(__file__).parent, run_snippets(COURSE)
    hypergraphs(session)
    save(folder / "hypergraphs.png")
    s = np.linspace(-4, 4, 200)
    costs = {"positive pair": np.logaddexp(0, -s), "negative pair": np.logaddexp(0, s)}
    curves(s, costs, xlabel="score s", ylabel="cost").legend(frameon=False)
    save(folder / "loss.png")
    curves(np.arange(1, 101), {"L": session["losses"]}, xlabel="epoch", ylabel="loss L")
    save(folder / "training.png")
    masking(session)
    save(folder / "masking.png")
    fading(session)
    save(folder / "fading.png")
    recurrence()
    save(folder / "recurrence.png")
    run_snippets([DOCS / "gradcheck.md"])["report"].plot()
    save(DOCS / "gradcheck.png")
