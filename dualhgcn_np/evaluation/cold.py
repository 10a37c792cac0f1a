"""The tasks "new-items" and "new-users": hide every event of some nodes, and leave them their attributes."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.errors import InputError
from dualhgcn_np.evaluation.lists import best_columns
from dualhgcn_np.graph.attributes.coders import unit_rows
from dualhgcn_np.graph.matrices import entry_rows, keep_entries
from dualhgcn_np.graph.multiplex import MultiplexGraph

MOST_USERS = 4000  # that are judged
NEIGHBOURS = 20
SHARPNESS = 3
SCORES_PER_BATCH = 1 << 23


def cold_lists(
    graph: MultiplexGraph,
    fit: Callable[[MultiplexGraph], Any],
    side: str,
    target: Any,
    share: float,
    k: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, sp.csr_array, dict[str, np.ndarray]]:
    """The judged users, their rows of hidden pairs of the `target` types, and each method's (rows, k) lists.

    `fit` gives a fitted `Recommender`. Where items are hidden, lists hold those items alone.
    """
    axis, attributes = int(side == "item"), getattr(graph, f"{side}_attributes")
    if attributes is None or not attributes.width:
        raise InputError(
            f"new {side}s are judged by attributes: pass --{side}-attributes with values that repeat"
        )
    new = graph.active[axis] & attributes.known & (rng.random(len(attributes.known)) < share)
    train, types = graph.with_events(~new[graph.events[axis]]), graph.type_mask(target)
    pairs, had = graph.pairs_of(types), train.pairs_of(types)
    hidden = keep_entries(
        pairs, new[pairs.indices] & train.active[0][entry_rows(pairs)] if axis else new[entry_rows(pairs)]
    )
    if not (hidden.nnz and had.nnz):
        raise InputError(
            f"there are too few {side}s with both events and attributes to hide {share:.0%} of them"
        )
    users = np.sort(rng.permutation(np.flatnonzero(np.diff(hidden.indptr)))[:MOST_USERS])
    items, terms = (
        np.flatnonzero(new if axis else train.active[1]),
        unit_rows(attributes.terms.astype(np.float32)),
    )

    table = fit(train).recommend(graph.user_ids[users], k, allowed=graph.item_ids[items])
    lists = {"recommender": np.full((len(users), k), -1)}
    rows = np.searchsorted(users, graph.user_index(table["user"]))
    lists["recommender"][rows, table["rank"] - 1] = graph.item_index(table["item"])
    if axis:
        own = (had if target is None else train.pairs)[users]
        baselines = {
            "shared attributes": (own @ terms, terms[items].T),
            "nearest items": (own, _nearest(terms, items, train.active[1]).T),
        }
    else:
        baselines = {
            "popularity": (
                sp.csr_array(np.ones((len(users), 1))),
                sp.csr_array(had.sum(axis=0)[None, items]),
            ),
            "nearest users": (_nearest(terms, users, train.active[0]), had[:, items]),
        }
    ties = 1e-9 * rng.random(len(items))
    for name, (left, right) in baselines.items():
        lists[name] = np.full((len(users), k), -1)
        for part in _batches(len(users), len(items)):
            best = best_columns((left[part] @ right).toarray() + ties, min(k, len(items)))
            lists[name][part, : best.shape[1]] = items[best]
    return users, hidden[users], lists


def _batches(n_rows: int, width: int) -> list[np.ndarray]:
    return np.array_split(np.arange(n_rows), min(n_rows, 1 + n_rows * width // SCORES_PER_BATCH))


def _nearest(terms: sp.csr_array, nodes: np.ndarray, old: np.ndarray) -> sp.csr_array:
    """(nodes, all nodes): a power of the cosine, for each node's nearest among the `old`."""
    olds, parts = np.flatnonzero(old), []
    known, count = terms[olds], min(NEIGHBOURS, len(olds))
    for part in _batches(len(nodes), max(terms.shape)):
        cosines = np.ascontiguousarray((known @ terms[nodes[part]].T.toarray()).T)
        best = best_columns(cosines, count)
        weights = np.take_along_axis(cosines, best, axis=1).clip(0) ** SHARPNESS
        bounds = count * np.arange(len(part) + 1)
        parts.append(sp.csr_array((weights.ravel(), olds[best].ravel(), bounds), (len(part), len(old))))
    return sp.vstack(parts, format="csr")
