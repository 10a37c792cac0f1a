"""A recommender's goal and ranker as part of a model file."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np

from dualhgcn_np.data.archive import Archive
from dualhgcn_np.graph.clock import NEXT
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.kernels.walks import CHANNELS
from dualhgcn_np.ranking.cold import RANKERS
from dualhgcn_np.ranking.goal import MOST_ROLES, Goal
from dualhgcn_np.ranking.inputs import ALL_BLOCKS
from dualhgcn_np.ranking.scoring import RankerWeights


def ranker_contents(
    goal: Goal, weights: RankerWeights | None
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Fields of the header, and arrays."""
    header = {"goal": asdict(goal), "inputs": weights and weights.inputs}
    arrays = {} if weights is None else {"ranker": weights.values}
    for name, cold in ((weights and weights.cold) or {}).items():
        header[f"inputs, {name}"], arrays[f"ranker, {name}"] = cold.inputs, cold.values
    return header, arrays


def read_goal(archive: Archive, graph: MultiplexGraph) -> Goal:
    def types(name: str, *kinds: type) -> Any:
        names = archive.field("goal", name, kind=(list, *kinds))
        archive.require(all(one in graph.types for one in names or ()), f"its {name} is no type")
        return None if names is None else tuple(names)

    goal = Goal(
        types("target", type(None)),
        types("avoid"),
        archive.field("goal", "horizon", kind=(float, str, type(None))),
        archive.field("goal", "unit", kind=float),
        types("roles"),
        archive.field("goal", "n_types", kind=int),
        archive.field("goal", "amounts", kind=bool),
        archive.field("goal", "few_users", kind=bool),
    )
    lengths = [goal.unit, 1.0 if goal.horizon in (None, NEXT) else goal.horizon]
    archive.require(
        all(isinstance(x, float) and 0 < x < math.inf for x in lengths), "its horizon is no length of time"
    )
    archive.require(len(set(goal.roles)) == len(goal.roles) <= MOST_ROLES, "its types' roles repeat")
    archive.require(0 < goal.n_types <= len(graph.types), "its number of types is wrong")
    return goal


def read_ranker(archive: Archive) -> RankerWeights | None:
    cold = {name: _read_weights(archive, f", {name}") for name in RANKERS if f"ranker, {name}" in archive}
    weights = _read_weights(archive, "")
    return weights and weights._replace(cold=cold)


def _read_weights(archive: Archive, suffix: str) -> RankerWeights | None:
    inputs = archive.field(f"inputs{suffix}", kind=(dict, type(None)))
    if inputs is None:
        return None
    for block, names in inputs.items():
        archive.require(
            block in ALL_BLOCKS, f"its ranker reads a block {block[:40]!r} that this release lacks"
        )
        archive.require(
            isinstance(names, list) and all(isinstance(n, str) for n in names), "an input has no name"
        )
    values = archive.array(f"ranker{suffix}", np.float32, (sum(map(len, inputs.values())) + 2, None))
    archive.require(
        inputs and values.shape[1] and values.shape[1] % CHANNELS == 0, "its ranker has a wrong shape"
    )
    return RankerWeights(inputs, values)
