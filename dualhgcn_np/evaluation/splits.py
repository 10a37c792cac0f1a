"""The three ways to divide a graph into training edges and test pairs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dualhgcn_np.embedding.validation import wanted_edges
from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.matrices import contains, entry_keys
from dualhgcn_np.graph.multiplex import MultiplexGraph

MIN_TEST_PAIRS = 10

Hidden = tuple[MultiplexGraph, np.ndarray]  # the training edges on all the nodes, and the test pairs' keys


@dataclass(frozen=True)
class Split:
    """Pairs are keys, user × items + item, by their positions in `train`.

    train: only the nodes and types that have a training edge, so it says nothing about the hidden ones.
    test: sorted keys of the hidden pairs with both ends in `train`. Under `paper`, one for each row.
    known: sorted keys of the pairs that have an edge, hidden or not.
    dropped: the share of the hidden pairs that have an end outside `train`.
    """

    protocol: str
    target: str | None
    train: MultiplexGraph
    test: np.ndarray
    known: np.ndarray
    dropped: float

    @property
    def leaked(self) -> float:
        """The share of the test pairs that also have a training edge, of any type."""
        return float(contains(entry_keys(self.train.pairs), self.test).mean())


def _random_mask(size: int, share: float, rng: np.random.Generator) -> np.ndarray:
    return rng.permutation(np.arange(size) < round(share * size))


def _hide_pairs(graph: MultiplexGraph, target: str | None, share: float, rng: np.random.Generator) -> Hidden:
    """Distinct pairs with all their types, or edges of the target type alone."""
    hidden = np.zeros(graph.pairs.nnz, bool)
    places = np.flatnonzero(graph.pairs_with(graph.type_mask(target)))
    hidden[places] = _random_mask(len(places), share, rng)
    return graph.without_pairs(hidden, target), entry_keys(graph.pairs)[hidden]


def _hide_rows(graph: MultiplexGraph, target: str | None, share: float, rng: np.random.Generator) -> Hidden:
    """Rows of the input. A pair that has several rows can land on both sides."""
    order = np.lexsort((graph.pair_of_event, graph.events.types))
    rows = order[graph.type_mask(target)[graph.events.types[order]]]
    hidden = np.zeros(graph.n_events, bool)
    hidden[rows] = _random_mask(len(rows), share, rng)
    return graph.with_events(~hidden), np.sort(entry_keys(graph.pairs)[graph.pair_of_event[hidden]])


def _hide_future(graph: MultiplexGraph, target: str | None, share: float, rng: np.random.Generator) -> Hidden:
    """Every edge after one moment. The test pairs are those that are first wanted after it."""
    if graph.events.times is None:
        raise InputError(
            "the temporal protocol needs a time column: name it with --time, or pass time= to read_edges "
            "or times= to MultiplexGraph.from_edges"
        )
    first = np.full(graph.pairs.nnz, np.inf)
    rows = graph.type_mask(target)[graph.events.types]
    np.minimum.at(first, graph.pair_of_event[rows], graph.events.times[rows])
    wanted = np.isfinite(first)
    moments = first[wanted]
    if moments.min() == moments.max():
        raise InputError(
            "the temporal protocol needs a past and a future, but all pairs begin at the same time"
        )
    now = min(np.quantile(moments, 1 - share, method="lower"), moments[moments < moments.max()].max())
    train = graph.with_events(graph.events.times <= now)
    return train, entry_keys(graph.pairs)[wanted & (first > now)]


# Each protocol's way of hiding, and the share that it hides unless told otherwise.
PROTOCOLS: dict[str, tuple[Callable[..., Hidden], float]] = {
    "strict": (_hide_pairs, 0.5),
    "paper": (_hide_rows, 0.5),
    "temporal": (_hide_future, 0.2),
}


def split_graph(
    graph: MultiplexGraph, protocol: str, target: str | None, share: float, rng: np.random.Generator
) -> Split:
    """`target` is None or one of `graph.types`."""
    train, hidden = PROTOCOLS[protocol][0](graph, target, share, rng)
    users, items = (train.pairs.count_nonzero(axis=axis) > 0 for axis in (1, 0))

    def among_seen(keys: np.ndarray) -> np.ndarray:
        user, item = np.divmod(keys, graph.n_items)
        seen = users[user] & items[item]
        return np.asarray(
            (np.cumsum(users) - 1)[user[seen]] * items.sum() + (np.cumsum(items) - 1)[item[seen]]
        )

    test = among_seen(hidden)
    what = "pairs" if target is None else f"{target!r} edges"
    if len(test) < MIN_TEST_PAIRS:
        raise InputError(
            f"the graph is too small to split: of {len(hidden):,} hidden {what}, {len(test)} have both their "
            f"user and their item in the training part, and at least {MIN_TEST_PAIRS} are needed"
        )
    if not wanted_edges(train, target).nnz:
        raise InputError(f"no {what} are left for training: lower test_share, which is {share:g}")
    known = among_seen(entry_keys(graph.pairs))
    return Split(protocol, target, _restricted(train, users, items), test, known, 1 - len(test) / len(hidden))


def _restricted(graph: MultiplexGraph, users: np.ndarray, items: np.ndarray) -> MultiplexGraph:
    """Keeps the marked nodes, which must include all that have an edge, and the types that have an edge."""
    return graph.restricted(users, items).with_types(graph.edges_per_type > 0)
