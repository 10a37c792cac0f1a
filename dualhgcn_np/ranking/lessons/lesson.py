"""One lesson, and embeddings for it that have not seen its answers."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.embedding.fit import Fit
from dualhgcn_np.embedding.model import DualHGCN
from dualhgcn_np.embedding.settings import Settings
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.ranking.history import Vectors

# Closing epochs, as a share of all epochs, for each share of the pairs that is new: without times, and with.
CATCHING_UP = 4.0, 1.0


class Lesson(NamedTuple):
    """past, now: all that inputs may read, and the moment at which lists are made, if there is a clock.
    answers: (users, items) CSR of the pairs to find. A value is 1, or less for a weaker answer.
    users: those who get a list. weight: how much each of their lists counts.
    allowed: a bool for each item that lists may hold, or None for all.
    whole: whether the answers are those of nodes hidden whole, and not a few of each user's.
    """

    past: MultiplexGraph
    vectors: Vectors
    answers: sp.csr_array
    users: np.ndarray
    now: float | None = None
    weight: float = 1.0
    allowed: np.ndarray | None = None
    whole: bool = False


def sampled_users(answers: sp.csr_array, most: int, rng: np.random.Generator) -> np.ndarray:
    return np.sort(rng.permutation(np.flatnonzero(np.diff(answers.indptr)))[:most])


class Student:
    """The network while the lessons pass. It only ever trains on what the lessons in hand may know."""

    def __init__(self, embedding: DualHGCN, graph: MultiplexGraph) -> None:
        self._embedding, self.fitter = embedding, embedding.fitter_for(graph)
        self.fit: Fit | None = None

    def study(
        self, graph: MultiplexGraph, hidden: sp.csr_array | None = None, epochs: int | None = None
    ) -> Fit:
        """Trains on; at first from scratch, validated on `hidden` or else on a part of `graph`."""
        if self.fit is not None:
            self.fit = self.fitter.resume(self.fit, graph, epochs)
        else:  # not even the settings' sizes may come from later events
            self.fitter = replace(self.fitter, settings=self._sized_for(graph))
            self.fit = self.fitter.fit(graph) if hidden is None else self.fitter.train(graph, hidden)
        return self.fit

    def _sized_for(self, graph: MultiplexGraph) -> Settings:
        settings, given = self.fitter.settings, self._embedding.get_params()
        sizes = settings.sized(graph)
        return replace(settings, **{name: size for name, size in sizes.items() if given.get(name) is None})

    def finish(self, graph: MultiplexGraph) -> Fit:
        """The last stretch, on all events. The more pairs are new to the network, the longer it is."""
        if self.fit is None:
            return self.study(graph)
        settings, unseen = self.fitter.settings, 1 - self.fit.graph.pairs.nnz / graph.pairs.nnz
        share = min(CATCHING_UP[graph.events.times is not None] * unseen, 1)
        return self.study(graph, epochs=max(settings.closing_epochs, round(share * settings.epochs)))


def vectors_of(fit: Fit, graph: MultiplexGraph) -> Vectors:
    """From the weights of `fit`, over the events of `graph`."""
    if graph is not fit.graph:
        users, items = fit.embed(graph)
        fit = replace(fit, graph=graph, users=users, items=items)
    return Vectors(fit.users, fit.items, fit.directions)
