"""Which arriving events are new to a graph, and what they get for a time or an amount that they lack."""

import logging
from typing import TYPE_CHECKING

import numpy as np

from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.events import Events
from dualhgcn_np.graph.sorting import begins_run, sort_order

if TYPE_CHECKING:
    from dualhgcn_np.graph.multiplex import MultiplexGraph

log = logging.getLogger("dualhgcn_np")


def combined(known: "MultiplexGraph", old: Events, arriving: Events, dated: bool) -> Events:
    """`old`, which are events of `known`, and those of `arriving` that are not among them, sorted.

    An event that stands m times in one and n times in the other stands max(m, n) times in the result.
    """
    if not len(arriving.users):
        return old
    if old.amounts is None and arriving.amounts is not None:
        log.warning("the model was fitted without amounts, so it does not use those of the new events")
        arriving = arriving._replace(amounts=None)
    elif old.amounts is not None and arriving.amounts is None:
        usual = np.append(known.usual_amounts, np.float32(1))  # the last is for new types
        arriving = arriving._replace(amounts=usual.take(arriving.types, mode="clip"))
    if old.times is None and arriving.times is not None:
        log.warning("the model was fitted without times, so it does not use those of the new events")
        arriving = arriving._replace(times=None)
    elif old.times is not None and arriving.times is None:
        arriving = _without_histories(old._replace(times=None), arriving)
        arriving = arriving._replace(times=np.full(len(arriving.users), known.latest))
    elif old.times is not None and dated != known.dated:
        words = {True: "dates", False: "plain numbers"}
        raise InputError(
            f"the times of the new events are {words[dated]}, but the model's are {words[known.dated]}; "
            "give them as the model was given its own, or leave them out (--no-time)"
        )
    if old.times is not None and arriving.times is not None:
        rivals = old.take(old.times >= arriving.times.min(initial=np.inf))
    else:
        rivals = old
    return old.joined(arriving.take(_is_new(rivals, arriving))).sorted()


def _without_histories(old: Events, arriving: Events) -> Events:
    """Events without times that repeat all of a user's edges are that user's past, and not a new visit."""
    if not len(old.users) or not len(arriving.users):
        return arriving
    matches = _copies(old, arriving, amounts=False)[1][: len(old.users)]
    has_more = np.zeros(max(old.users[-1], arriving.users.max()) + 1, bool)
    has_more[old.users[matches == 0]] = True
    visiting = has_more[arriving.users]
    return arriving if visiting.all() else arriving.take(visiting | _is_new(old, arriving))


def _is_new(old: Events, arriving: Events) -> np.ndarray:
    """Amounts do not make an event another. They only tell which of several equal events is the new one."""
    n_old = len(old.users)
    if not n_old:
        return np.ones(len(arriving.users), bool)
    alone = np.greater_equal(*_copies(old, arriving, amounts=True))
    new = alone[n_old:]
    if old.amounts is not None and new.any():
        rest = old.take(alone[:n_old])._replace(amounts=None)
        new[new.copy()] = _is_new(rest, arriving.take(new)._replace(amounts=None))
    return new


def _copies(old: Events, arriving: Events, amounts: bool) -> tuple[np.ndarray, np.ndarray]:
    """For each event of both: how many equal ones precede it on its own side, and how many the other has."""
    both = (old if amounts else old._replace(amounts=None)).joined(arriving).sort_columns()
    rows = np.arange(len(both[0]))
    is_old = rows < len(old.users)
    order = sort_order([*both, ~is_old])
    first, is_old = begins_run([column[order] for column in both]), is_old[order]
    run = first.cumsum() - 1
    sizes = np.bincount(run)
    olds = np.bincount(run[is_old], minlength=len(sizes))[run]
    before, others = np.empty_like(rows), np.empty_like(rows)
    before[order] = rows - first.nonzero()[0][run] - olds * ~is_old
    others[order] = np.where(is_old, sizes[run] - olds, olds)
    return before, others
