"""All that is known about a pair's types, apart from its own edges."""

from typing import NamedTuple

import numpy as np

from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.type_prediction.grades import type_grades
from dualhgcn_np.type_prediction.pairs import TypedPairs
from dualhgcn_np.type_prediction.twins import Twins
from dualhgcn_np.type_prediction.walks import edge_limit, walk, walked_edges


class Evidence(NamedTuple):
    """votes (pairs, types + 1, sources): each source's weight for each type, and then its whole weight.

    grades (pairs, ·): where on the line of types the pair is expected.
    """

    votes: np.ndarray
    grades: np.ndarray


class Witnesses:
    """The sources of evidence in one graph. Nothing in it changes after it is built."""

    def __init__(self, graph: MultiplexGraph, pairs: TypedPairs) -> None:
        self.pairs, self.grades = pairs, type_grades(pairs)
        self.edges = [walked_edges(pairs, side, self.grades, edge_limit(pairs)) for side in (0, 1)]
        self.twins = {
            side: Twins(pairs, side, attributes.terms)
            for side, attributes in enumerate((graph.user_attributes, graph.item_attributes))
            if attributes is not None
        }

    def evidence(self, users: np.ndarray, items: np.ndarray, kept: np.ndarray | None = None) -> Evidence:
        """Where `kept` (2, pairs) is False, the pair's user or item is taken to have no edges at all."""
        own = self.pairs.types_of(self.pairs.find(users, items))
        has_edges = (np.ones((2, len(users)), bool) if kept is None else kept)[:, :, None, None]
        both = has_edges[0] & has_edges[1]
        votes, grades = [], []
        for side, (nodes, ends) in enumerate([(users, items), (items, users)]):
            tally = walk(self.edges[side], self.edges[1 - side], nodes, ends, own)
            counts = self.pairs.end_counts(side, nodes, own)
            near = np.stack([counts, tally.around], axis=2, dtype=np.float32) * has_edges[side]
            votes += [near, tally.walks * both]
            grades += [self._mean_grades(near), tally.grades * both[:, 0]]
            if side in self.twins:
                shares, joined = self.twins[side].votes(nodes, ends)
                votes += [shares, joined * has_edges[1 - side]]
        return Evidence(np.concatenate(votes, axis=2, dtype=np.float32), np.hstack(grades, dtype=np.float32))

    def _mean_grades(self, votes: np.ndarray) -> np.ndarray:
        return np.asarray(
            np.einsum("pts,t->ps", votes[:, :-1], self.grades) / (votes[:, :-1].sum(axis=1) + 2)
        )
