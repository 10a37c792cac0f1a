"""A whole fit: training, validation, and a last stretch on every edge."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from dualhgcn_np.embedding.default.learner import MaskedLearner, emphasized
from dualhgcn_np.embedding.learner import Learner, Trained, Weights
from dualhgcn_np.embedding.paper.learner import PaperLearner
from dualhgcn_np.embedding.settings import Settings
from dualhgcn_np.embedding.training import Training, best_epoch
from dualhgcn_np.embedding.validation import ValidationScore, hold_out, wanted_edges
from dualhgcn_np.errors import DivergenceError
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.kernels.randomness import draw_key

LEARNERS: dict[str, type[Learner]] = {"default": MaskedLearner, "paper": PaperLearner}

VALIDATION_SHARE = 0.1
VALIDATION_EDGES = 100_000  # the most that are held out
FEWEST_PAIRS = 300  # with fewer to validate on, the score is mostly noise
UNVALIDATED_EPOCHS = 30
CLOSING_EPOCHS = 15
EMPHASES = 1.0, 0.8, 0.6, 0.4, 0.2, 1.3  # the first stands unless validation clearly prefers another


@dataclass(frozen=True)
class Fit:
    """All that a fitted model holds. `history` is (epochs, HISTORY_COLUMNS)."""

    graph: MultiplexGraph
    settings: Settings
    seed: int
    weights: Weights
    history: np.ndarray
    users: np.ndarray
    items: np.ndarray

    @property
    def trained(self) -> Trained:
        return Trained(self.graph, self.weights)

    def embed(self, graph: MultiplexGraph) -> tuple[np.ndarray, np.ndarray]:
        """Both embeddings from these weights over other edges. `graph` begins with the same nodes."""
        return LEARNERS[self.settings.preset](graph, self.settings, self.seed, self.trained).embeddings()


@dataclass(frozen=True)
class Fitter:
    settings: Settings
    seed: int
    checkpoint: Path | None = None
    verbose: bool = False

    def fit(self, graph: MultiplexGraph) -> Fit:
        """At most `epochs` epochs in all, and for the paper's preset exactly those."""
        settings, epochs = self.settings, self.settings.epochs
        if settings.preset == "paper":
            return self.train(graph, PaperLearner(graph, settings, self.seed), epochs)
        wanted = wanted_edges(graph, settings.target)
        share = min(VALIDATION_SHARE, VALIDATION_EDGES / max(wanted.nnz, 1))
        split = hold_out(graph, settings.target, np.random.default_rng(self.seed).random(wanted.nnz) < share)
        if split.hidden.nnz < FEWEST_PAIRS or epochs < 2:
            return self.train(
                graph, MaskedLearner(graph, settings, self.seed), min(epochs, UNVALIDATED_EPOCHS)
            )
        closing = min(CLOSING_EPOCHS, -(-epochs // 5))
        score = ValidationScore(wanted_edges(split.train, settings.target), split.hidden, self.seed)
        early = self._train_validated(split.train, score, epochs - closing)
        final = self.resume(early.trained, graph, closing)
        return replace(final, history=np.concatenate([early.history, final.history]))

    def _train_validated(self, graph: MultiplexGraph, score: ValidationScore, epochs: int) -> Fit:
        """Only the weights of the result hold the chosen emphasis, for `resume` to take up."""
        fit = self.train(graph, MaskedLearner(graph, self.settings, self.seed), epochs, score)
        scores = [score.by_user(fit.users, emphasized(fit.items.copy(), e)) for e in EMPHASES]
        gains = np.array(scores) - scores[0]
        sure_gains = gains.mean(axis=1) - gains.std(axis=1) / (2 * np.sqrt(gains.shape[1]))
        fit.weights["emphasis"][...] = EMPHASES[sure_gains.argmax()]
        return fit

    def resume(self, start: Trained, graph: MultiplexGraph, epochs: int) -> Fit:
        """Trains on from `start`, in smaller steps, which keep the embeddings near where they were."""
        gentle = replace(self.settings, learning_rate=self.settings.learning_rate / 2)
        learner = LEARNERS[self.settings.preset](graph, self.settings, self.seed, start)
        fit = replace(self, settings=gentle, seed=draw_key(self.seed, graph.n_edges)).train(
            graph, learner, epochs
        )
        return replace(fit, settings=self.settings, seed=self.seed)

    def repeat(self, fit: Fit, graph: MultiplexGraph) -> Fit:
        """A fit from scratch on other edges, with the choices that validation made for `fit`."""
        learner = LEARNERS[self.settings.preset](graph, self.settings, self.seed)
        if isinstance(learner, MaskedLearner):
            learner.emphasis = float(fit.weights["emphasis"])
        best, run = best_epoch(fit.history.tolist()), len(fit.history)
        return self.train(graph, learner, min(best + CLOSING_EPOCHS // 2, run) if best else run)

    def train(
        self, graph: MultiplexGraph, learner: Learner, epochs: int, score: ValidationScore | None = None
    ) -> Fit:
        schedule = replace(self.settings, epochs=epochs)
        history = Training(learner, schedule, self.seed, score, self.checkpoint, self.verbose).run()
        users, items = learner.embeddings()
        if not (np.isfinite(users).all() and np.isfinite(items).all()):
            raise DivergenceError.at_step(len(history), self.settings.learning_rate)
        return Fit(graph, self.settings, self.seed, learner.weights(), history, users, items)
