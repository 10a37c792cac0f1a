"""Which events the default recipe validates on."""

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.embedding.settings import Settings
from dualhgcn_np.graph.clock import clock_of
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.graph.splits import hold_out

SHARE = 0.1
MOST_HELD_OUT = 100_000


def validation_split(
    graph: MultiplexGraph, settings: Settings, seed: int
) -> tuple[MultiplexGraph, sp.csr_array]:
    """The latest events where there are times, and otherwise random pairs."""
    wanted, times = settings.wanted(graph), graph.events.times
    if times is not None and clock_of(times):
        count = min(int(SHARE * len(times)), MOST_HELD_OUT)
        early = times <= np.partition(times, -count - 1)[-count - 1]
        return graph.with_events(early), graph.with_events(~early).pairs_of(wanted)
    count = graph.pairs_of(wanted).nnz
    marks = np.random.default_rng(seed).random(count) < min(SHARE, MOST_HELD_OUT / count)
    return hold_out(graph, wanted, marks)
