"""Each user's events in order, and the pieces of them that the network reads."""

import numpy as np

from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.graph.sorting import begins_run
from dualhgcn_np.kernels.fading import Chains
from dualhgcn_np.nn.fading import FadingNetwork

WINDOW = 256  # the events that are read before the first row of a chain


class Histories:
    """The `events` of the types that count. A moment is one user's events at one time.

    later: for each event, whether it begins a moment. starts: (users + 1,), each user's run of events.
    """

    def __init__(self, graph: MultiplexGraph, counted: np.ndarray) -> None:
        self.events = events = (
            graph.events if counted.all() else graph.events.take(counted[graph.events.types])
        )
        if events.times is None:
            raise InputError("the next item follows from the order of events, but these have no times")
        self.later = begins_run([events.users, events.times])
        self.starts = np.searchsorted(events.users, np.arange(graph.n_users + 1, dtype=np.int32))

    def chains(self, users: np.ndarray, ends: np.ndarray, follows: np.ndarray) -> Chains:
        """Row r reads the events of users[r] before the event ends[r], and goes on from the row before if it
        `follows` it. The first row does not.
        """
        firsts = np.maximum(self.starts[users], ends - WINDOW)
        firsts[1:][follows[1:]] = ends[:-1][follows[1:]]
        bounds = np.zeros(len(ends) + 1, np.int64)
        np.cumsum(ends - firsts, out=bounds[1:])
        read = np.repeat(firsts - bounds[:-1], ends - firsts) + np.arange(bounds[-1])
        rows = np.concatenate((np.flatnonzero(~follows), [len(ends)]))
        return Chains(rows, bounds, self.events.items[read], self.events.types[read], self.later[read])


def embed_histories(
    histories: Histories, network: FadingNetwork, inputs: np.ndarray, attributes: np.ndarray | None
) -> np.ndarray:
    """(users, dim), after each user's last event. A user of whom nothing is known meets the biases alone."""
    starts = histories.starts
    embeddings = np.empty((len(starts) - 1, network.dim), inputs.dtype)
    for first in range(0, len(embeddings), network.rows):
        users = np.arange(first, min(first + network.rows, len(embeddings)))
        chains = histories.chains(users, starts[users + 1], np.zeros(len(users), bool))
        z = network.forward(chains, inputs, None if attributes is None else attributes[users])
        embeddings[users] = z[: len(users), : network.dim]
    unknown = starts[1:] == starts[:-1]
    embeddings[unknown if attributes is None else unknown & ~attributes.any(axis=1), :-1] = 0
    return embeddings
