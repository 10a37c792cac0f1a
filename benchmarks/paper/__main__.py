"""Redoes the paper's experiments, and rewrites the tables and figures of docs/reproduction.md."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from joblib import Parallel, delayed
from tqdm import tqdm

from benchmarks.paper.experiments import DATASETS, Results, all_runs
from benchmarks.paper.figures import write_figures
from benchmarks.paper.runs import perform
from benchmarks.paper.tables import write_tables
from dualhgcn_np.data.datasets import cache_folder, load_dataset
from dualhgcn_np.errors import InputError


def main(words: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.paper", description=__doc__)
    parser.add_argument(
        "--data", type=Path, metavar="FOLDER", help="holds dti/, amazon/...; default: download"
    )
    parser.add_argument(
        "--cache",
        type=Path,
        default=cache_folder() / "reproduction",
        metavar="FOLDER",
        help="finished runs; delete it to start again (default: %(default)s)",
    )
    parser.add_argument("--docs", type=Path, default=Path(__file__).parents[2] / "docs", metavar="FOLDER")
    parser.add_argument("--jobs", type=int, default=-1, metavar="N", help="runs at once; default: every core")
    arguments = parser.parse_args(words)

    try:
        for name in DATASETS:  # fetched and checked once, before any work
            print(f"{name}: {load_dataset(name, arguments.data).graph_with_attributes}", file=sys.stderr)
    except InputError as error:
        parser.error(str(error))
    arguments.cache.mkdir(parents=True, exist_ok=True)
    runs = all_runs()
    left = [run for run in runs if not run.file(arguments.cache).exists()]
    finished = Parallel(arguments.jobs, return_as="generator_unordered")(
        delayed(perform)(run, arguments.data, arguments.cache) for run in left
    )
    list(tqdm(finished, total=len(runs), initial=len(runs) - len(left), unit="run"))

    results = Results(arguments.cache)
    write_tables(results, arguments.docs / "reproduction.md")
    write_figures(results, arguments.docs / "figures")
    minutes = sum(results.read(run, run.repeat)["seconds"] for run in runs) / 60
    print(f"{len(runs)} runs took {minutes:.1f} CPU-minutes; see {arguments.docs / 'reproduction.md'}")


if __name__ == "__main__":
    main()
