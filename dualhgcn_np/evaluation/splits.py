"""The four ways to divide a graph into training events and test pairs."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.errors import InputError
from dualhgcn_np.evaluation.plan import Plan, moment_text
from dualhgcn_np.graph.clock import NEXT
from dualhgcn_np.graph.matrices import contains, entry_keys
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.graph.splits import hide_last, hold_out
from dualhgcn_np.lazy import lazy

MIN_TEST_PAIRS = 10


class TooSmall(InputError):
    """The graph leaves too little on one side of the split."""


class Hidden(NamedTuple):
    """The training events on all the nodes, the test pairs' keys, and when the test events begin and end."""

    train: MultiplexGraph
    keys: np.ndarray
    period: tuple[float, float] | None = None


@dataclass(frozen=True)
class Split:
    """Pairs are keys, user × items + item, by their positions in `train`.

    train: only the nodes and types that have a training event or that the plan names, so it betrays nothing.
    users: where its users stand in the whole graph.
    test: sorted keys of the hidden pairs with both ends in `train`. Under `paper`, one for each row.
    known: sorted keys of the pairs that have an event, hidden or not.
    dropped: the share of the hidden pairs that have an end outside `train`.
    """

    plan: Plan
    train: MultiplexGraph
    users: np.ndarray
    test: np.ndarray
    known: np.ndarray
    dropped: float
    period: tuple[float, float] | None

    @lazy
    def had(self) -> sp.csr_array:
        """The training pairs of a wanted type, which default lists leave out."""
        return self.train.pairs_of(self.plan.wanted(self.train))

    @lazy
    def avoided(self) -> sp.csr_array:
        """The training pairs that no list holds."""
        return self.train.pairs_of(self.plan.avoided(self.train))

    @property
    def leaked(self) -> float:
        """The share of the test pairs that are touched."""
        return float(self.is_touched(self.test).mean())

    def is_repeat(self, keys: np.ndarray) -> np.ndarray:
        """Only a split in time has repeats. The paper's protocol takes them for new, which is its leak."""
        return contains(entry_keys(self.had), keys) & self.plan.in_time

    def is_touched(self, keys: np.ndarray) -> np.ndarray:
        """Whether each pair is no repeat, and yet has a training event."""
        return contains(entry_keys(self.train.pairs), keys) & ~self.is_repeat(keys)


def _random_mask(size: int, share: float | None, rng: np.random.Generator) -> np.ndarray:
    return rng.permutation(np.arange(size) < round((share or 0) * size))


def _keys(graph: MultiplexGraph, events: np.ndarray) -> np.ndarray:
    return np.asarray(
        graph.events.users[events].astype(np.int64) * graph.n_items + graph.events.items[events]
    )


def _hide_pairs(graph: MultiplexGraph, plan: Plan, rng: np.random.Generator) -> Hidden:
    """Distinct pairs, with all their events of the wanted types."""
    keys = entry_keys(graph.pairs_of(plan.wanted(graph)))
    marks = _random_mask(len(keys), plan.test_share, rng)
    return Hidden(hold_out(graph, plan.wanted(graph), marks)[0], keys[marks])


def _hide_rows(graph: MultiplexGraph, plan: Plan, rng: np.random.Generator) -> Hidden:
    """Rows of the input. A pair that has several rows can land on both sides."""
    types = graph.events.types
    rows = np.argsort(types, kind="stable")
    rows = rows[plan.wanted(graph)[types[rows]]]
    keep = np.ones(len(types), bool)
    keep[rows] = ~_random_mask(len(rows), plan.test_share, rng)
    return Hidden(graph.with_events(keep), np.sort(_keys(graph, ~keep)))


def _hide_future(graph: MultiplexGraph, plan: Plan, rng: np.random.Generator) -> Hidden:
    """Every event from the cut-off on. The wanted ones within the horizon are tested."""
    times, wanted = times_of(graph), plan.wanted(graph)[graph.events.types]
    end = graph.latest
    wanted &= times <= end  # stray dates
    moments, length = times[wanted], plan.horizon if isinstance(plan.horizon, float) else np.inf
    if not len(moments) or moments.min() == moments.max():
        raise TooSmall("the temporal protocol needs a past and a future, but all events have the same time")
    if plan.cutoff is not None:
        cutoff = plan.cutoff
    elif plan.test_share is not None:
        now = np.quantile(moments, 1 - plan.test_share, method="lower")
        cutoff = moments[moments > now].min(initial=moments.max())
    else:
        cutoff = times[times > end - length].min(initial=end)
    tested = wanted & (times >= cutoff) & (times < cutoff + length)
    if cutoff <= moments.min() or not tested.any():
        first, last = (moment_text(moment, graph.dated) for moment in (moments.min(), moments.max()))
        raise TooSmall(
            f"the {'horizon' if plan.cutoff is None else 'cut-off'} leaves no events to "
            f"{'train on' if cutoff <= moments.min() else 'test'}: they run from {first} to {last}"
        )
    period = float(cutoff), float(times[tested].max())
    return Hidden(graph.with_events(times < cutoff), np.unique(_keys(graph, tested)), period)


def _hide_last(graph: MultiplexGraph, plan: Plan, rng: np.random.Generator) -> Hidden:
    """Each user's last moment that has a wanted event, and all that they did after it."""
    users, times, wanted = graph.events.users, times_of(graph), plan.wanted(graph)[graph.events.types]
    last = np.full(graph.n_users, np.nan)
    np.fmax.at(last, users[wanted], times[wanted])
    graph = graph.with_events(~(times > last[users]))
    kept = hide_last(graph) | np.isnan(last)[graph.events.users]
    tested = ~kept & plan.wanted(graph)[graph.events.types]
    return Hidden(graph.with_events(kept), np.unique(_keys(graph, tested)))


def times_of(graph: MultiplexGraph) -> np.ndarray:
    assert graph.events.times is not None  # the plan has checked it
    return graph.events.times


_HIDE = {"strict": _hide_pairs, "paper": _hide_rows, "temporal": _hide_future, NEXT: _hide_last}


def split_graph(graph: MultiplexGraph, plan: Plan, rng: np.random.Generator) -> Split:
    train, hidden, period = _HIDE[plan.protocol](graph, plan, rng)
    users, items = train.active

    def among_seen(keys: np.ndarray) -> np.ndarray:
        user, item = np.divmod(keys, graph.n_items)
        seen = users[user] & items[item]
        return np.asarray(
            (np.cumsum(users) - 1)[user[seen]] * items.sum() + (np.cumsum(items) - 1)[item[seen]]
        )

    test = among_seen(hidden)
    what = "pairs" if plan.target is None else f"{plan.target!r} edges"
    if len(test) < MIN_TEST_PAIRS:
        raise TooSmall(
            f"the graph is too small to split: of {len(hidden):,} hidden {what}, {len(test)} have both their "
            f"user and their item in the training part, and at least {MIN_TEST_PAIRS} are needed"
            + ("; hide more, or hide at random with the protocol 'strict'" if plan.in_time else "")
        )
    if not plan.wanted(train)[train.events.types].any():
        raise TooSmall(f"no {what} are left for training: hide less")
    known, dropped = among_seen(entry_keys(graph.pairs)), 1 - len(test) / len(hidden)
    train = train.restricted(users, items).with_types((train.edges_per_type > 0) | plan.named(train))
    return Split(plan, train, np.flatnonzero(users), test, known, dropped, period)


def degrees(matrix: sp.csr_array, side: int) -> np.ndarray:
    """The entries of each row (side 0) or column (side 1)."""
    return np.bincount(matrix.indices, minlength=matrix.shape[1]) if side else np.diff(matrix.indptr)
