"""Passes over runs of events in order of time."""

from typing import NamedTuple

import numpy as np

from dualhgcn_np.kernels.compiling import kernel
from dualhgcn_np.kernels.threads import threaded
from dualhgcn_np.kernels.vectors import at, put

NEW_VISIT, NEW_PAIR, NEWLY_MARKED, NEW_MOMENT = 1, 2, 4, 8


class Runs(NamedTuple):
    """Run r has the events starts[r] : starts[r + 1], by ascending `times`. No two runs share a pair."""

    starts: np.ndarray
    times: np.ndarray
    pairs: np.ndarray
    bits: np.ndarray


class Order(NamedTuple):
    """Of each event: how many of its run are later, and its flags. Of each pair: its bits and last event."""

    later: np.ndarray
    flags: np.ndarray
    bits: np.ndarray
    last: np.ndarray


@threaded
def order_events(block: int, worker: int, bounds: np.ndarray, runs: Runs, mark: int, out: Order) -> None:
    """Flags a pair's first event at each moment, its first of all, and its first with the bit `mark`;
    and the first event of each moment.

    `out.bits` starts at 0 and `out.last` at −1.
    """
    for run in range(at(bounds, block), at(bounds, block + 1)):
        stop = at(runs.starts, run + 1)
        moment_stop = at(runs.starts, run)
        for event in range(at(runs.starts, run), stop):
            time, pair, bits = at(runs.times, event), at(runs.pairs, event), at(runs.bits, event)
            flags = NEW_MOMENT * (moment_stop == event)
            while moment_stop < stop and at(runs.times, moment_stop) <= time:
                moment_stop += 1
            previous = at(out.last, pair)
            if previous < 0:
                flags += NEW_VISIT + NEW_PAIR
            elif at(runs.times, previous) < time:
                flags += NEW_VISIT
            if bits & mark > at(out.bits, pair) & mark:
                flags += NEWLY_MARKED
            put(out.later, event, stop - moment_stop)
            put(out.flags, event, flags)
            put(out.bits, pair, at(out.bits, pair) | bits)
            put(out.last, pair, event)


@kernel
def deal_out(order: np.ndarray, owners: np.ndarray, places: np.ndarray, out: np.ndarray) -> None:
    """Appends each entry of `order` to its owner's row of `out`, whose next free place is in `places`."""
    for n in range(len(order)):
        entry = at(order, n)
        owner = at(owners, entry)
        put(out, at(places, owner), entry)
        put(places, owner, at(places, owner) + 1)
