"""The default `fit` plus `recommend` through the command line, on generated shops of growing size."""

import argparse
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from benchmarks import processes
from benchmarks.tables import header, row
from dualhgcn_np.data.synthetic import generate_shop


def measure(edges: int, folder: Path) -> tuple[float, float, float]:
    """Seconds to fit, seconds to recommend, and peak bytes."""
    file = processes.write_edges(
        generate_shop(edges * 8 // 100, edges * 2 // 100, edges), folder / "edges.csv"
    )
    fit = processes.dualhgcn("fit", file, "-o", folder / "model.npz")
    lists = processes.dualhgcn("recommend", folder / "model.npz", "-o", folder / "top.csv")
    return fit[0], lists[0], max(fit[1], lists[1])


def plot(edges: list[int], results: np.ndarray, path: Path) -> None:
    figure, axes = plt.subplots(figsize=(5.5, 3.6), layout="constrained")
    for label, seconds in (("fit", results[:, 0]), ("recommend", results[:, 1])):
        axes.loglog(edges, seconds, "o-", label=label)
    axes.loglog(edges, results[-1, 1] * np.divide(edges, edges[-1]), ":", color="gray", label="linear growth")
    axes.set(xlabel="edges", ylabel="seconds, whole process")
    axes.legend(frameon=False)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("edges", type=int, nargs="*", default=[100_000, 1_000_000, 3_000_000, 10_000_000])
    parser.add_argument("--plot", type=Path, metavar="PNG")
    arguments, results = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as folder:
        measure(10_000, Path(folder))  # compiles
        header("Edges", "`fit`, s", "`recommend`, s", "Peak, GB")
        for edges in arguments.edges:
            results.append(measure(edges, Path(folder)))
            row(f"{edges:,}", f"{results[-1][0]:.1f}", f"{results[-1][1]:.1f}", f"{results[-1][2] / 1e9:.2f}")
    if arguments.plot:
        plot(arguments.edges, np.array(results), arguments.plot)


if __name__ == "__main__":
    main()
