"""Reading a log with dates: the time beside pandas, and the peak memory of a whole `dualhgcn inspect`."""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import processes
from benchmarks.tables import header, row
from dualhgcn_np import read_edges

PART = 500_000


def write_log(path: Path, n_rows: int, prefix: str) -> Path:
    """A year of events to the second, with a user for every 10 rows and an item for every 50."""
    rng = np.random.default_rng(0)
    with open(path, "w") as file:
        file.write("user,item,type,time\n")
        for start in range(0, n_rows, PART):
            size = min(PART, n_rows - start)
            users, items = (rng.integers(n_rows // share + 1, size=size).tolist() for share in (10, 50))
            types = rng.choice(["view", "cart", "buy"], size, p=[0.8, 0.13, 0.07]).tolist()
            times = (np.datetime64("2024-01-01T00:00:00") + rng.integers(366 * 86_400, size=size)).astype(str)
            file.writelines(
                f"{prefix}{user},{prefix}{item},{type},{moment}\n"
                for user, item, type, moment in zip(users, items, types, times.tolist(), strict=True)
            )
    return path


def best_seconds(*jobs: Callable[[], Any], repeats: int = 3) -> np.ndarray:
    """Each job's least processor time. The jobs take turns."""
    seconds = np.empty((repeats, len(jobs)))
    for repeat, n in np.ndindex(seconds.shape):
        start = time.process_time()
        jobs[n]()
        seconds[repeat, n] = time.process_time() - start
    return np.asarray(seconds.min(axis=0))


def time_reading(path: Path) -> np.ndarray:
    frame = pd.read_csv(path, parse_dates=["time"])
    return best_seconds(
        lambda: read_edges(path), lambda: pd.read_csv(path, parse_dates=["time"]), lambda: read_edges(frame)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="for the times; 0 leaves them out")
    parser.add_argument("--memory-rows", type=int, default=10_000_000, help="0 leaves memory out")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "events.csv"
        if arguments.rows:
            header("Ids", "CSV to graph, s", "pandas.read_csv, s", "Data frame to graph, s")
            for name, prefix in (("numbers", ""), ("text", "id-")):
                row(name, *(f"{s:.2f}" for s in time_reading(write_log(path, arguments.rows, prefix))))
        if n_rows := arguments.memory_rows:
            peak = processes.dualhgcn("inspect", write_log(path, n_rows, "id-"))[1]
            header("Rows", "Peak of the process, MB", "Bytes a row")
            row(f"{n_rows:,}", f"{peak / 1e6:.0f}", f"{peak / n_rows:.0f}")


if __name__ == "__main__":
    main()
