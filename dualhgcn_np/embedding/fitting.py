"""A whole fit: training, validation, and a last stretch on every event."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.embedding.fit import Fit
from dualhgcn_np.embedding.learner import Learner
from dualhgcn_np.embedding.recipes import recipe_of
from dualhgcn_np.embedding.settings import Settings
from dualhgcn_np.embedding.training import Training
from dualhgcn_np.embedding.validation import ValidationScore, validation_score
from dualhgcn_np.errors import DivergenceError
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.kernels.randomness import draw_key

__all__ = ["Fit", "Fitter"]


@dataclass(frozen=True)
class Fitter:
    settings: Settings
    seed: int
    checkpoint: Path | None = None
    verbose: bool = False

    def fit(self, graph: MultiplexGraph) -> Fit:
        """At most `epochs` epochs in all, and exactly those for a recipe that does not validate."""
        if hold_out := recipe_of(self.settings).hold_out:
            train, hidden = hold_out(graph, self.settings, self.seed)
            if score := self._score(train, hidden):
                return self.resume(self._train(train, score), graph)
        return self.train(graph)

    def train(
        self, graph: MultiplexGraph, hidden: sp.csr_array | None = None, epochs: int | None = None
    ) -> Fit:
        """One run from scratch. Enough `hidden` pairs stop it early, and calibrate it."""
        return self._train(graph, None if hidden is None else self._score(graph, hidden), epochs)

    def resume(self, fit: Fit, graph: MultiplexGraph, epochs: int | None = None) -> Fit:
        """Trains on over `graph`, which begins with the same nodes and types, and adds to the history.

        The steps are smaller, which keeps the embeddings near where they were.
        """
        schedule = replace(
            self.settings,
            epochs=self.settings.closing_epochs if epochs is None else epochs,
            learning_rate=self.settings.learning_rate / 2,
        )
        learner = recipe_of(self.settings).learner(
            graph, replace(self.settings, epochs=schedule.epochs), self.seed, fit.trained
        )
        later = self._run(graph, learner, schedule, draw_key(self.seed, graph.pairs.nnz))
        return replace(later, history=np.concatenate([fit.history, later.history]))

    def _score(self, graph: MultiplexGraph, hidden: sp.csr_array) -> ValidationScore | None:
        if not recipe_of(self.settings).hold_out or self.settings.epochs < 2:
            return None
        return validation_score(graph, self.settings.wanted(graph), hidden, self.seed)

    def _train(self, graph: MultiplexGraph, score: ValidationScore | None, epochs: int | None = None) -> Fit:
        settings = self.settings
        if epochs is None:
            epochs = settings.epochs - settings.closing_epochs if score else settings.unvalidated_epochs
        learner = recipe_of(settings).learner(graph, settings, self.seed)
        return self._run(graph, learner, replace(settings, epochs=epochs), self.seed, score)

    def _run(
        self,
        graph: MultiplexGraph,
        learner: Learner,
        schedule: Settings,
        seed: int,
        score: ValidationScore | None = None,
    ) -> Fit:
        history = Training(learner, schedule, seed, score, self.checkpoint, self.verbose).run()
        if score:
            learner.calibrate(score)
        users, items = learner.embeddings()
        if not (np.isfinite(users).all() and np.isfinite(items).all()):
            raise DivergenceError.at_step(len(history), self.settings.learning_rate)
        fit = recipe_of(self.settings).fit
        return fit(graph, self.settings, self.seed, learner.weights(), history, users, items)
