"""What lists are for: which types count, and how far ahead they look. A fit fixes it."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.clock import DEFAULT_SHARE, NEXT, clock_of, duration
from dualhgcn_np.graph.multiplex import MultiplexGraph

# The bits of a type, which a pair inherits from its events. ROLE << n marks the n-th of `Goal.roles`.
LIKED, WANTED, ROLE = 1, 2, 4
MOST_ROLES = 6
FEW_USERS = 3_000


class Effort(NamedTuple):
    """The neighbours that walks go on from, the links kept for an item, and each block's candidates."""

    neighbours: int
    links: int
    walked: int
    followed: int
    trending: int
    embedded: int


# With few users a wide search is cheap, and pays. With many, times find the same items in a narrow one.
UNTIMED, WIDE, NARROW = (
    Effort(128, 0, 80, 0, 0, 64),
    Effort(256, 96, 128, 64, 48, 64),
    Effort(80, 64, 48, 32, 24, 40),
)


@dataclass(frozen=True)
class Goal:
    """target: the wanted types, or None for all that are not avoided.
    horizon: a length of time, `NEXT`, or None for a log without times.
    unit: the length of time in which ages are counted.
    roles: the types that have inputs to themselves: targets, avoided types, then the commonest.
        Every type also speaks through its own promise; see `Scales`.
    n_types: how many types the ranker has met. Later ones wait for the next fit.
    amounts, few_users: whether the amounts vary, and whether the log is small enough to search widely.
    """

    target: tuple[str, ...] | None
    avoid: tuple[str, ...]
    horizon: float | str | None
    unit: float
    roles: tuple[str, ...]
    n_types: int
    amounts: bool
    few_users: bool

    @classmethod
    def of(cls, graph: MultiplexGraph, target: Any, avoid: Any, horizon: Any, fitted: bool = False) -> "Goal":
        """What is `fitted` already is not refused, though its log may have shrunk since."""
        counts = np.bincount(graph.events.types, minlength=len(graph.types))
        avoided = (
            graph.type_mask(avoid) if avoid is not None and np.size(avoid) else np.zeros_like(counts, bool)
        )
        wanted = ~avoided if target is None else graph.type_mask(target)
        names = np.array(graph.types, object)
        for name in names[wanted & avoided][:1]:
            raise InputError(f"the type {name!r} is both a target and avoided")
        if not (fitted or counts[wanted].any()):
            cause = "every type is avoided" if target is None else f"the target {target!r} has no edges"
            raise InputError(f"there is nothing to learn from: {cause}")
        order = np.lexsort((-counts, ~avoided, ~wanted & (target is not None)))
        amounts = graph.events.amounts
        return cls(
            None if target is None else tuple(names[wanted]),
            tuple(names[avoided]),
            *_horizon_and_unit(graph, horizon, fitted),
            tuple(names[order[:MOST_ROLES]]) if len(names) > 1 else (),
            len(names),
            amounts is not None and bool(amounts.min() < amounts.max()),
            bool(graph.active[0].sum() <= FEW_USERS),
        )

    @property
    def timed(self) -> bool:
        """Whether events have ages: by the clock, or for `NEXT` by their place in the user's order."""
        return self.horizon is not None

    @property
    def clocked(self) -> bool:
        """Whether lists are for a period, so that all users' events share one clock."""
        return isinstance(self.horizon, float)

    @property
    def effort(self) -> Effort:
        return UNTIMED if not self.timed else WIDE if self.few_users else NARROW

    def avoided(self, graph: MultiplexGraph) -> np.ndarray:
        return np.array([name in self.avoid for name in graph.types])

    def wanted(self, graph: MultiplexGraph) -> np.ndarray:
        if self.target is None:
            return ~self.avoided(graph)
        return np.array([name in self.target for name in graph.types])

    def bits(self, graph: MultiplexGraph) -> np.ndarray:
        bits = LIKED * ~self.avoided(graph) + WANTED * self.wanted(graph)
        for n, name in enumerate(self.roles):
            bits[graph.types.index(name)] += ROLE << n
        bits[self.n_types :] = 0
        return np.asarray(bits, np.uint8)


def _horizon_and_unit(graph: MultiplexGraph, given: Any, fitted: bool) -> tuple[float | str | None, float]:
    times = graph.events.times
    clock = clock_of(times)
    if given is None:
        return (None, 1.0) if clock is None else (clock.horizon, clock.horizon)
    if clock is None and fitted:
        return given, 1.0 if given == NEXT else given
    if clock is None:
        cause = "has no times" if times is None else "has only one moment"
        raise InputError(f"horizon={given!r} needs the order of events, and this log {cause} (--time)")
    if isinstance(given, str) and given.strip().lower() == NEXT:
        return NEXT, 1.0
    horizon, span = duration(given, graph.dated), clock.horizon / DEFAULT_SHARE
    if horizon > span and not fitted:
        length = f"{span / 86_400:.3g} days" if graph.dated else f"{span:g}"
        raise InputError(f"the horizon {given!r} is longer than the log, which spans {length}; shorten it")
    # Halfway between, so that half-lives suit the question and still reach across the log.
    return horizon, clock.horizon * math.sqrt(horizon / clock.horizon)
