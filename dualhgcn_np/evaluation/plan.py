"""What an evaluation is to do, checked once and shared by all its repeats."""

from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from dualhgcn_np.embedding.recipes import chosen_types
from dualhgcn_np.embedding.settings import TypeNames, checked, resolve_seed
from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.clock import NEXT, duration
from dualhgcn_np.graph.ids import as_column, quote
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.graph.times import as_times

# Each protocol's tasks, unless one is named, and the share that it hides.
PROTOCOLS = {
    "strict": (("lists", "links"), 0.5),
    "paper": (("links",), 0.5),
    "temporal": (("lists",), 0.1),
    NEXT: (("lists",), None),
}
OWN_SPLIT = "types", "new-items", "new-users"  # these hide a fifth of the pairs or nodes, at random
TASKS = "lists", "links", *OWN_SPLIT
MAX_REPEATS = 1_000


class Plan(NamedTuple):
    """Types are spelled as in the graph. `cutoff` and `horizon` are in the unit of its times."""

    protocol: str = "strict"
    tasks: tuple[str, ...] = ("lists", "links")
    target: TypeNames = None
    avoid: TypeNames = None
    test_share: float | None = 0.5
    cutoff: float | None = None
    horizon: float | str | None = None
    k: int = 10
    repeats: int = 5
    seed: int = 0

    @property
    def in_time(self) -> bool:
        """Whether the later events are hidden, so that all repeats share one split."""
        return self.protocol in ("temporal", NEXT)

    def seeds(self, repeat: int) -> tuple[int, int]:
        """For the split and for the model, so that neither follows from the other."""
        first, own = (np.random.SeedSequence([self.seed, n]).generate_state(2) for n in (0, repeat))
        return int((first if self.in_time else own)[0]), int(own[1])

    def named(self, graph: MultiplexGraph) -> np.ndarray:
        """A bool for each type: whether it is a target or avoided."""
        return np.isin(graph.types, _several(self.target) + _several(self.avoid))

    def avoided(self, graph: MultiplexGraph) -> np.ndarray:
        """A bool for each type."""
        return np.isin(graph.types, _several(self.avoid))

    def wanted(self, graph: MultiplexGraph) -> np.ndarray:
        """A bool for each type: whether lists should predict it."""
        return np.isin(graph.types, _several(self.target) or graph.types) & ~self.avoided(graph)


def make_plan(
    graph: MultiplexGraph,
    model: Any,
    *,
    task: str | None = None,
    protocol: str | None = None,
    target: Any = None,
    avoid: Any = None,
    cutoff: Any = None,
    horizon: Any = None,
    test_share: float | None = None,
    k: int = 10,
    repeats: int | None = None,
    random_state: Any = 0,
) -> Plan:
    """Fills in what is None, from the model's own settings and from the graph. `evaluate` explains each."""
    params = model.get_params()
    target, avoid, horizon = (
        next((x for x in (given, params[name], params.get(f"embedding__{name}")) if x is not None), None)
        for name, given in (("target", target), ("avoid", avoid), ("horizon", horizon))
    )
    if task is not None:
        _require_one_of("task", task, TASKS)
    if protocol is None:
        protocol = "strict" if task in OWN_SPLIT else _usual_protocol(graph, cutoff, horizon)
    _require_one_of("protocol", protocol, tuple(PROTOCOLS))
    if task in OWN_SPLIT and protocol != "strict":
        raise InputError(f"the task {task!r} hides at random, so it has no protocol {protocol!r}")
    if (task, protocol) == ("lists", "paper"):
        raise InputError("the paper's protocol leaks, so it judges no lists; use the protocol 'strict'")
    tasks, share = PROTOCOLS[protocol]
    plan = Plan(protocol, (task,) if task else tasks, *chosen_types(graph, target, avoid))
    if plan.in_time and graph.events.times is None:
        raise InputError(
            f"the protocol {protocol!r} needs a time column: name it with --time, or pass time= to "
            "read_edges or times= to MultiplexGraph.from_edges"
        )
    if horizon is not None:
        horizon = NEXT if _is_next(horizon) else duration(horizon, graph.dated)
    if cutoff is not None and protocol != "temporal":
        raise InputError(f"a cut-off needs the protocol 'temporal', not {protocol!r}")
    if test_share is not None:
        if cutoff is not None or protocol == NEXT:
            rival = f"the protocol {NEXT!r}" if cutoff is None else "the cut-off"
            raise InputError(f"{rival} says what to hide, so leave out test_share")
        if not isinstance(test_share, Real) or not 0 < float(test_share) < 1:
            raise InputError(f"test_share must be a number between 0 and 1, not {quote(test_share)}")
        share = float(test_share)
    elif task in OWN_SPLIT:
        share = 0.2
    elif protocol == "temporal" and (cutoff is not None or isinstance(horizon, float)):
        share = None
    repeats = (1 if plan.in_time else 5) if repeats is None else repeats
    if not isinstance(repeats, Integral) or not 1 <= repeats <= MAX_REPEATS:
        raise InputError(f"repeats must be a whole number from 1 to {MAX_REPEATS:,}, not {quote(repeats)}")
    return plan._replace(
        test_share=share,
        cutoff=None if cutoff is None else _moment(cutoff, graph.dated),
        horizon=horizon,
        k=checked("k", k),
        repeats=int(repeats),
        seed=resolve_seed(random_state),
    )


def _require_one_of(name: str, value: Any, choices: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be {' or '.join(map(repr, choices))}, not {quote(value)}")


def _is_next(horizon: Any) -> bool:
    return isinstance(horizon, str) and horizon.strip().lower() == NEXT


def _usual_protocol(graph: MultiplexGraph, cutoff: Any, horizon: Any) -> str:
    if cutoff is None and _is_next(horizon):
        return NEXT
    times = graph.events.times
    timed = times is not None and times.min() < times.max()
    return "temporal" if timed or cutoff is not None or horizon is not None else "strict"


def _several(names: TypeNames) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else names or ()


def _moment(cutoff: Any, dated: bool) -> float:
    """Read by the rules of a time column, unless the log's times are plain numbers."""
    try:
        moment, is_date = as_times(as_column([cutoff], "cutoff")) if dated else ([float(cutoff)], False)
        if moment is not None and is_date == dated and np.isfinite(moment[0]):
            return float(moment[0])
    except (ValueError, TypeError):
        pass
    form = "a date, such as 2024-03-31 or 2024-03-31T14:05" if dated else "a plain number, as the times are"
    raise InputError(f"the cut-off must be {form}, not {quote(cutoff)}")


def moment_text(moment: float, dated: bool) -> str:
    if not dated:
        return f"{moment:.15g}"
    return str(np.datetime64(int(moment), "s")).replace("T", " ").removesuffix(" 00:00:00")
