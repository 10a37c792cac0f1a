"""Spreads a kernel's blocks over threads.

A `@threaded` kernel is written as `body(block, worker, *arguments)` and called as
`body(n_blocks, *arguments)`. It gives the same bits at any thread count if each block writes only its
own outputs. `worker` is below `workers()`, and picks a row of scratch space.

The caller and some Python threads take blocks without the GIL: each first from its own share, whose
rows its cache still holds from the last kernel, and then from the others'. This is not
`prange`, because Numba's threading layers wait for every thread at every call, which costs
milliseconds when another program holds a core; OpenMP also dies after a fork, and workqueue on
concurrent calls. Here the caller waits only for blocks that someone has begun.
"""

import math
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, wraps
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np

from dualhgcn_np.kernels.compiling import inline, intrinsic, kernel
from dualhgcn_np.kernels.vectors import is_narrow, narrowed, put

_LINE = 16  # counters are this far apart, so that no two share a cache line
_PATIENCE = 2000  # polls, about a millisecond, before an idle helper goes to sleep
_yield_core = numba.types.ExternalFunction(
    "SwitchToThread" if os.name == "nt" else "sched_yield", numba.int32()
)


def allowed_threads(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """`NUMBA_NUM_THREADS`, or else the least of the cores, `OMP_NUM_THREADS` and a container's quota.

    `joblib.cpu_count` knows the quota too, but takes longer to import than a list takes to serve.
    """
    limits = [numba.config.NUMBA_NUM_THREADS]  # type: ignore[attr-defined]
    if "NUMBA_NUM_THREADS" not in os.environ:
        with suppress(ValueError):
            limits.append(int(os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]))
        for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # cgroup v2, and v1
            with suppress(OSError, ValueError):
                quota, period = " ".join((cgroup / name).read_text() for name in files).split()
                limits.append(math.ceil(int(quota) / int(period)))
    return min(limit for limit in limits if limit > 0)


# Read once: scratch space is sized by it, and libraries such as Dask change the environment as they run.
MOST_WORKERS = allowed_threads()


class _Limit(threading.local):
    threads = MOST_WORKERS


_limit = _Limit()


def workers() -> int:
    """How many threads the calling thread's kernels may use."""
    return _limit.threads


@contextmanager
def thread_limit(n_threads: int | None) -> Iterator[None]:
    """Limit the kernels that this thread calls. None leaves the limit as it is."""
    before = _limit.threads
    _limit.threads = min(n_threads or before, MOST_WORKERS)
    try:
        yield
    finally:
        _limit.threads = before


@intrinsic
def _fetch_and_add(typing: Any, counters: Any, index: Any, amount: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = context.make_array(counters)(context, builder, values[0]).data
        return builder.atomic_rmw("add", builder.gep(start, [values[1]]), values[2], "seq_cst")

    return numba.int64(counters, numba.int64, numba.int64), generate


@inline
def _job_starts(started: np.ndarray, last_job: int) -> bool:
    """Whether a job after `last_job` starts soon."""
    for _ in range(_PATIENCE):
        if _fetch_and_add(started, 0, 0) > last_job:
            return True
        _yield_core()
    return False


@kernel
def await_job(started: np.ndarray, last_job: int) -> bool:
    return _job_starts(started, last_job)


@inline
def _take_block(worker: int, blocks: np.ndarray, n_blocks: int) -> int:
    """A block that nobody has begun, or −1."""
    n_workers = len(blocks) // _LINE
    for turn in range(n_workers):
        share = (worker + turn) % n_workers
        block = share * n_blocks // n_workers + _fetch_and_add(blocks, share * _LINE, 1)
        if block < (share + 1) * n_blocks // n_workers:
            return block
    return -1


@inline
def _finish(worker: int, job: int, started: np.ndarray, blocks: np.ndarray, n_blocks: int, done: int) -> bool:
    """The caller waits for all blocks. A helper waits for the next job, and says whether one came."""
    _fetch_and_add(blocks, len(blocks) - 1, done)
    if worker > 0:
        return _job_starts(started, job)
    while _fetch_and_add(blocks, len(blocks) - 1, 0) < n_blocks:
        _yield_core()
    return True


_body: Any = None  # each copy of `_work` has its own two
_marked: Any = None


def _work(
    worker: int, job: int, started: np.ndarray, blocks: np.ndarray, n_blocks: int, *arguments: Any
) -> bool:
    """Signals are given and awaited in here, so that the caller and a helper never want the GIL at once."""
    if worker == 0:
        put(started, 0, job)
    done = 0
    while True:
        block = _take_block(worker, blocks, n_blocks)
        if block < 0:
            return _finish(worker, job, started, blocks, n_blocks, done)
        _body(block, worker, *_marked(arguments))
        done += 1


class _Pool:
    """Helper threads, lent to one caller at a time."""

    def __init__(self) -> None:
        self.lent = threading.Lock()
        self.alarms: list[threading.Event] = []
        self.posted = 0
        self.started = np.zeros(1, np.int64)
        self.job: tuple[int, int, Any, tuple[Any, ...]] | None = None

    def run(self, work: Any, n_workers: int, arguments: tuple[Any, ...]) -> None:
        while len(self.alarms) < n_workers - 1:
            alarm = threading.Event()
            threading.Thread(target=self._help, args=(len(self.alarms) + 1, alarm), daemon=True).start()
            self.alarms.append(alarm)
        self.posted += 1
        self.job = self.posted, n_workers, work, arguments
        try:
            for alarm in self.alarms[: n_workers - 1]:
                if not alarm.is_set():
                    alarm.set()
            work(0, self.posted, self.started, *arguments)
        finally:
            self.job = None

    def _help(self, worker: int, alarm: threading.Event) -> None:
        while alarm.wait():
            alarm.clear()
            while self._join_job(worker):
                pass

    def _join_job(self, worker: int) -> bool:
        """Help with the current job, if any, and say whether another has started."""
        job, last_started = self.job, int(self.started[0])
        if job is None or job[0] > last_started:
            return await_job(self.started, last_started) or self.job is not None  # it may be compiling
        number, n_workers, work, arguments = job
        return worker < n_workers and work(worker, number, self.started, *arguments)


_pool = _Pool()
if hasattr(os, "register_at_fork"):  # a child inherits no threads
    os.register_at_fork(after_in_child=lambda: _Pool.__init__(_pool))


def threaded(body: Callable[..., None], marked: Any = tuple) -> Callable[..., None]:
    """The body writes its results into arrays, and must not raise. `marked` is for `for_dim`."""
    name = body.__name__ if marked is tuple else f"narrow_{body.__name__}"
    # A closure over the body would defeat Numba's cache; a global does not.
    copy = FunctionType(_work.__code__, {**globals(), "_body": inline(body), "_marked": marked}, name)
    copy.__module__ = body.__module__
    work = kernel(copy)

    @wraps(body)
    def run(n_blocks: int, *arguments: Any) -> None:
        n_workers = max(min(_limit.threads, n_blocks), 1)
        blocks = np.zeros(n_workers * _LINE + 1, np.int64)  # taken from each share, and done in all
        if n_workers < 2 or not _pool.lent.acquire(blocking=False):
            work(0, 0, blocks[1:], blocks, n_blocks, *arguments)
            return
        try:
            _pool.run(work, n_workers, (blocks, n_blocks, *arguments))
        finally:
            _pool.lent.release()

    return run


def for_dim(run: Any, dim: int) -> Callable[..., None]:
    """The threaded kernel, or a version that skips the padding if `dim` columns fill half a vector."""
    return _narrow(run) if is_narrow(dim) else run


@cache
def _narrow(run: Any) -> Callable[..., None]:
    return threaded(run.__wrapped__, narrowed)
