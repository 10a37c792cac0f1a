"""Which items stand near each other in users' timelines."""

from typing import NamedTuple

import numpy as np

from dualhgcn_np.kernels.marks import Marks, add_mass, keep_heaviest
from dualhgcn_np.kernels.threads import threaded
from dualhgcn_np.kernels.topk import Spans
from dualhgcn_np.kernels.vectors import at, put

ITEMS_PER_BLOCK = 16


class Timeline(NamedTuple):
    """Events by user and time. `moments` rises by 1 at each new time, and by far more at each new user."""

    items: np.ndarray
    moments: np.ndarray
    ages: np.ndarray
    weights: np.ndarray


class Window(NamedTuple):
    """An event meets the `reach` events on either side, and beyond those up to `basket` of its own moment.

    by_gap (2·reach + 1, 4) weighs a gap in moments.
    """

    reach: int
    basket: int
    by_gap: np.ndarray
    session: float


class Companions(NamedTuple):
    """Source n fills the rows starts[n] : starts[n + 1] of `items` and `sums`. An empty place is −1."""

    starts: np.ndarray
    items: np.ndarray
    sums: np.ndarray


@threaded
def find_companions(
    block: int,
    worker: int,
    sources: Spans,
    timeline: Timeline,
    window: Window,
    scales: np.ndarray,
    marks: Marks,
    scratch: np.ndarray,
    out: Companions,
) -> None:
    """For each source, whose span lists events a of one item, sums over the events b that they meet:

        by_gap[gap] ⊙ (weights[b], 1, 1, 1 / (1 + |age(b) − age(a)| / session))

    Keeps the other items of highest first sum × scale. `scratch` is (workers, items, 4).
    """
    mass, reached, sums, reach = marks.mass[worker], marks.reached[worker], scratch[worker], window.reach
    one, rate = np.float32(1), np.float32(1 / window.session)
    for source in range(block * ITEMS_PER_BLOCK, min((block + 1) * ITEMS_PER_BLOCK, len(sources.starts))):
        count = 0
        for entry in range(at(sources.starts, source), at(sources.stops, source)):
            a = at(sources.values, entry)
            own, moment, age = at(timeline.items, a), at(timeline.moments, a), at(timeline.ages, a)
            low, high = max(a - reach, 0), min(a + reach + 1, len(timeline.items))
            while low > max(a - window.basket, 0) and at(timeline.moments, low - 1) == moment:
                low -= 1
            while high < min(a + window.basket, len(timeline.items)) and at(timeline.moments, high) == moment:
                high += 1
            for b in range(low, high):
                gap, item = np.uint64(at(timeline.moments, b) - moment + reach), at(timeline.items, b)
                if gap > np.uint64(2 * reach) or item == own:
                    continue
                row, kept = np.uint32(item), np.float32(at(mass, item) > 0)
                weight = window.by_gap[gap, 0] * at(timeline.weights, b)
                count = add_mass(mass, reached, count, item, weight)
                near = one / (one + abs(at(timeline.ages, b) - age) * rate)
                sums[row, 0] = kept * sums[row, 0] + weight
                sums[row, 1] = kept * sums[row, 1] + window.by_gap[gap, 1]
                sums[row, 2] = kept * sums[row, 2] + window.by_gap[gap, 2]
                sums[row, 3] = kept * sums[row, 3] + window.by_gap[gap, 3] * near
        first = at(out.starts, source)
        found = keep_heaviest(marks, worker, count, scales, out.items[first : at(out.starts, source + 1)])
        for place in range(first, first + found):
            for k in range(4):
                put(out.sums[place], k, sums[np.uint32(at(out.items, place)), k])
