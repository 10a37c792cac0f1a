"""Prints results as the Markdown tables that the docs hold, a row at a time."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np


def header(*names: str) -> None:
    print()
    row(*names)
    row("---", *["--:"] * (len(names) - 1))


def row(*cells: Any) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def timed(job: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return job(), time.perf_counter() - start


def median_seconds(job: Callable[[], Any], repeats: int = 5) -> float:
    return float(np.median([timed(job)[1] for _ in range(repeats)]))


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1e3 * seconds:.3g} ms"


def geometric_mean(values: Any) -> float:
    return float(np.exp(np.mean(np.log(values))))
