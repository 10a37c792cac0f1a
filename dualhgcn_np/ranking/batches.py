"""Work in batches of users, a whole batch to a thread."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from dualhgcn_np.kernels.threads import thread_limit, workers

USERS_PER_BATCH = 192

Result = TypeVar("Result")


def slices(count: int, size: int) -> Iterator[slice]:
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def in_batches(work: Callable[[slice], Result], count: int, size: int = USERS_PER_BATCH) -> list[Result]:
    """work(part) for each part of range(count), in order.

    A batch is a dozen short kernels with NumPy between them, so whole batches keep the threads busier than
    each kernel's own blocks would. The first runs alone, since it builds the tables that all of them read.
    """
    parts = list(slices(count, size))
    if len(parts) < 4 or workers() < 2:
        return list(map(work, parts))

    def alone(part: slice) -> Result:
        with thread_limit(1):
            return work(part)

    with ThreadPoolExecutor(workers()) as pool:
        return [work(parts[0]), *pool.map(alone, parts[1:])]
