"""The one way that `allowed` and `forbidden` ids become a filter, for every sort of list."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np

from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.ids import quote
from dualhgcn_np.graph.multiplex import MultiplexGraph

log = logging.getLogger("dualhgcn_np")
_FILES = ".csv", ".tsv", ".txt", ".gz", ".parquet"


def permitted(graph: MultiplexGraph, allowed: Any, forbidden: Any, side: str = "item") -> np.ndarray | None:
    """A bool for each node of `side`, or None for all. Ids that the graph lacks are passed over."""
    if allowed is None and forbidden is None:
        return None
    lookup = graph.item_lookup if side == "item" else graph.user_lookup
    mask = np.full(len(lookup.ids), allowed is None)
    for name, ids in (("allowed", allowed), ("forbidden", forbidden)):
        if isinstance(ids, Mapping):
            raise InputError(f"{name} must be a list of {side} ids here, not a dict")
        if ids is not None:
            positions = lookup.positions(ids, "ignore")
            if isinstance(ids, str) and positions[0] < 0 and ids.lower().endswith(_FILES):
                raise InputError(f"{name} takes {side} ids, and not a file's name; read {quote(ids)} first")
            if unknown := np.count_nonzero(positions < 0):
                log.warning(f"{unknown:,} of the {len(positions):,} {name} {side}s are not in the model")
            mask[positions[positions >= 0]] = name == "allowed"
    return mask
