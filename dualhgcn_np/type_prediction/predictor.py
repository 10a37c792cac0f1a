"""The probability of each type for pairs of a graph's nodes."""

from typing import Any, NamedTuple

import numpy as np

from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.ids import object_array
from dualhgcn_np.graph.limits import require_memory
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.lazy import lazy
from dualhgcn_np.nn.type_network import TypeNetwork, chances
from dualhgcn_np.table import Table
from dualhgcn_np.type_prediction.evidence import Witnesses
from dualhgcn_np.type_prediction.inputs import Scaling
from dualhgcn_np.type_prediction.pairs import TypedPairs
from dualhgcn_np.type_prediction.training import MOST_ROWS, choose_lessons, starting_logits, train

NETWORKS = 3


class Trained(NamedTuple):
    witnesses: Witnesses
    scaling: Scaling
    networks: list[TypeNetwork]


class TypePredictor:
    """Learns from `graph` when it is first asked. Any number of threads may ask at once."""

    def __init__(self, graph: MultiplexGraph, seed: int = 0) -> None:
        self.graph, self.seed = graph, seed

    def __reduce__(self) -> tuple[Any, ...]:
        return TypePredictor, (self.graph, self.seed)

    @lazy
    def _trained(self) -> Trained:
        if not self.graph.n_events:
            raise InputError("there are no edges to learn types from")
        pairs, rng = TypedPairs(self.graph), np.random.default_rng(self.seed)
        witnesses, (places, kept) = Witnesses(self.graph, pairs), choose_lessons(pairs, rng)
        evidence = witnesses.evidence(pairs.ends[0][places], pairs.ends[1][places], kept)
        scaling = Scaling(pairs, evidence)
        inputs, types, start = scaling.inputs(evidence), pairs.types_of(places), starting_logits(pairs)
        del evidence
        return Trained(witnesses, scaling, [train(inputs, types, start, rng) for _ in range(NETWORKS)])

    def probabilities(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """(pairs, types) for int32 positions: P(the pair has the type | it is joined).

        A pair that has edges gets 1 for their types, and for the others the probability of having them too.
        """
        result = np.ones((len(users), len(self.graph.types)))
        if result.shape[1] > 1:
            order, size = np.argsort(users, kind="stable"), MOST_ROWS // result.shape[1]
            for start in range(0, len(users), size):
                rows = order[start : start + size]
                result[rows] = self._predict(users[rows], items[rows])
        return result

    def _predict(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        witnesses, scaling, networks = self._trained
        inputs = scaling.inputs(witnesses.evidence(users, items))
        known = witnesses.pairs.types_of(witnesses.pairs.find(users, items))
        total = np.zeros(known.shape)
        for network in networks:
            alone, joined = chances(network.forward(inputs).z)
            total += alone / np.where(known.any(axis=1, keepdims=True), 1, joined)
        return np.where(known, 1, np.minimum(total / len(networks), 1))


def predict_types(predictor: TypePredictor, users: Any, items: Any) -> Table:
    """The columns user, item, type and probability: a row for each pair (users[n], items[n]) and type."""
    graph, n_types = predictor.graph, len(predictor.graph.types)
    users, items = graph.user_index(users), graph.item_index(items)
    if len(users) != len(items):
        raise InputError(f"pairs need as many users as items, not {len(users):,} and {len(items):,}")
    require_memory(32.0 * len(users) * n_types, f"a table of {len(users):,} pairs and {n_types:,} types")
    return Table(
        user=graph.user_ids[users].repeat(n_types),
        item=graph.item_ids[items].repeat(n_types),
        type=np.tile(object_array(graph.types), len(users)),
        probability=predictor.probabilities(users, items).ravel(),
    )
