"""The first run's compilation, and the peak memory of a whole `dualhgcn fit` once compiled."""

import tempfile
from pathlib import Path

from benchmarks import datasets, processes
from benchmarks.tables import header, row
from dualhgcn_np.data.synthetic import generate_shop


def main() -> None:
    arguments = datasets.parser(__doc__, ["alibaba", "taobao"]).parse_args()
    with tempfile.TemporaryDirectory() as name:
        edges, model = processes.write_edges(generate_shop(), Path(name) / "edges.csv"), Path(name) / "model"
        header("Preset", "Compiling, s", *(f"Peak on {dataset}, MB" for dataset in arguments.datasets))
        for preset in ("paper", "default"):
            cache, fit = (
                {"NUMBA_CACHE_DIR": f"{name}/{preset}"},
                ["fit", edges, "--preset", preset, "-o", model],
            )
            first, second = (processes.dualhgcn(*fit, "--epochs", 12, **cache)[0] for _ in range(2))
            peaks = []
            for dataset in arguments.datasets:
                fit[1] = Path(name) / "real.csv"
                processes.write_edges(datasets.graph_of(datasets.rows_of(arguments.data, dataset)), fit[1])
                peaks.append(
                    processes.dualhgcn(*fit, *["--target", "t2"] * (dataset == "taobao"), **cache)[1]
                )
            row(preset, f"{first - second:.0f}", *(f"{peak / 1e6:.0f}" for peak in peaks))


if __name__ == "__main__":
    main()
