"""What compiling adds to the demo's first run, and the peak memory of a whole `dualhgcn fit`."""

import tempfile
from pathlib import Path

from benchmarks import datasets, processes
from benchmarks.tables import header, row
from dualhgcn_np.data.synthetic import generate_shop

PRESETS = "default", "paper"


def first_run(folder: Path) -> None:
    first, second = (processes.dualhgcn("demo", NUMBA_CACHE_DIR=str(folder / "cache"))[0] for _ in range(2))
    header("Command", "With an empty cache, s", "Again, s", "Compiling, s")
    row("`dualhgcn demo`", *(f"{seconds:.1f}" for seconds in (first, second, first - second)))


def peaks(data: Path, names: list[str], folder: Path) -> None:
    events = folder / "events.csv"

    def fit(*options: object) -> list[float]:
        words = "fit", events, "-o", folder / "model.npz", *options
        return [processes.dualhgcn(*words, "--preset", preset)[1] for preset in PRESETS]

    processes.write_events(generate_shop(300, 200, 5000), events)
    fit("--no-time")  # compiles
    header("Peak of a fit, MB", *(f"`{preset}`" for preset in PRESETS))
    for name in names:
        processes.write_events(datasets.graph_of(datasets.rows_of(data, name)), events)
        row(name, *(f"{peak / 1e6:.0f}" for peak in fit(*["--target", "t2"] * (name == "taobao"))))


def main() -> None:
    parser = datasets.parser(__doc__, ["alibaba", "taobao"])
    parser.add_argument("--only", choices=("compiling", "memory"))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.only != "memory":
            first_run(Path(folder))
        if arguments.only != "compiling":
            peaks(arguments.data, arguments.datasets, Path(folder))


if __name__ == "__main__":
    main()
