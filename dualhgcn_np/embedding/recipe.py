"""What each way of making embeddings provides."""

from collections.abc import Callable
from typing import Any, NamedTuple

import scipy.sparse as sp

from dualhgcn_np.embedding.fit import Fit
from dualhgcn_np.embedding.learner import Learner
from dualhgcn_np.embedding.settings import Settings
from dualhgcn_np.graph.multiplex import MultiplexGraph


class Recipe(NamedTuple):
    """hold_out(graph, settings, seed): the events to train on and the pairs to validate on.

    A recipe without it never validates, and runs exactly its epochs.
    """

    settings: type[Settings]
    learner: type[Learner]
    fit: type[Fit]
    hold_out: Callable[[MultiplexGraph, Any, int], tuple[MultiplexGraph, sp.csr_array]] | None = None
