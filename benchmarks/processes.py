"""Runs the command line as a user does, and measures the whole process."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

from dualhgcn_np import MultiplexGraph
from dualhgcn_np.data.export import write_table

# A child's peak memory starts from its parent's, so a small process stands between.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run([sys.executable, *sys.argv[1:]], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
"""


def python(*words: Any, **environment: str) -> tuple[float, float]:
    """Seconds and peak bytes."""
    done = subprocess.run(
        [sys.executable, "-c", _MEASURE, *map(str, words)],
        capture_output=True,
        text=True,
        env=os.environ | environment,
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    seconds, peak = map(float, done.stdout.split())
    return seconds, peak


def dualhgcn(*words: Any, **environment: str) -> tuple[float, float]:
    return python("-m", "dualhgcn_np", *words, **environment)


def event_table(graph: MultiplexGraph) -> dict[str, np.ndarray]:
    """A row for each event: in the order of time, as a log has them, or else shuffled."""
    times = graph.events.times
    order = np.random.default_rng(0).permutation(graph.n_events) if times is None else np.argsort(times)
    events = graph.events.take(order)
    table = {
        "user": graph.user_ids[events.users],
        "item": graph.item_ids[events.items],
        "type": np.array(graph.types, object)[events.types],
    }
    return table if times is None else table | {"time": events.times.astype(np.int64)}


def write_events(graph: MultiplexGraph, path: Path) -> Path:
    write_table(event_table(graph), path)
    return path
