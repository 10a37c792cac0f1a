"""The epoch loop, with its history, early stopping and checkpoints."""

import hashlib
import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from dualhgcn_np.data.archive import Archive, read_archive, write_archive
from dualhgcn_np.embedding.learner import Learner
from dualhgcn_np.embedding.settings import Settings
from dualhgcn_np.embedding.validation import ValidationScore
from dualhgcn_np.errors import DivergenceError
from dualhgcn_np.kernels.randomness import draw_key
from dualhgcn_np.nn.adam import Adam

HISTORY_COLUMNS = "loss", "seconds", "validation"
CHECKPOINT_SECONDS = 30.0
VALIDATE_EVERY = 10
TOLERANCE = 0.01  # a score this close to the best may be noise
PATIENCE = 30  # epochs without a clearly better validation score

Step = TypeVar("Step")


@dataclass
class Training:
    """One run of Adam over a learner. An epoch's random choices follow from the seed and its number."""

    learner: Learner
    settings: Settings
    seed: int
    validate: ValidationScore | None = None
    checkpoint: Path | None = None
    verbose: bool = False

    def __post_init__(self) -> None:
        self.state = self.learner.parameters.state
        self.optimizer = Adam(
            self.learner.parameters,
            self.settings.learning_rate,
            self.settings.weight_decay,
            self.learner.epsilon,
        )
        self.history: list[tuple[float, ...]] = []
        self.mean_values = self.state[0].copy() if self.learner.averaging else self.state[0]
        self.best_values = self.state[0].copy() if self.validate else self.mean_values

    def run(self) -> np.ndarray:
        """Returns the history, (epochs, HISTORY_COLUMNS). It ends on the best validated epoch's values."""
        file, saved_at = None, time.monotonic()
        for epoch in progress(range(self.settings.epochs), "training", "epoch", self.verbose):
            if epoch < len(self.history):  # restored from a checkpoint
                continue
            if self._has_stalled():
                break
            self.step()
            if self.checkpoint and not file:
                file = self._resume(self.checkpoint)
            if file and time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
                self._save(file)
                saved_at = time.monotonic()
        if file:
            self._save(file)
        self.state[0] = self.best_values
        return np.reshape(self.history, (-1, len(HISTORY_COLUMNS)))

    def step(self) -> None:
        """One epoch."""
        started, number = time.perf_counter(), len(self.history) + 1
        losses = []
        for loss in self.learner.epoch(draw_key(self.seed, number)):
            if not math.isfinite(loss):
                raise DivergenceError.at_step(number, self.settings.learning_rate)
            self.optimizer.step(self._share_of_rate())
            losses.append(loss)
        if self.learner.averaging:
            self.mean_values -= self.state[0]
            self.mean_values *= min(self.learner.averaging, number / (number + 3))
            self.mean_values += self.state[0]
        seconds, score = time.perf_counter() - started, math.nan
        if self.validate and (number % VALIDATE_EVERY == 0 or number == self.settings.epochs):
            latest, self.state[0] = self.state[0].copy(), self.mean_values
            score = self.learner.validated(self.validate)
            self.state[0] = latest
        self.history.append((sum(losses) / max(len(losses), 1), seconds, score))
        if self.validate and best_epoch(self.history) == number:
            self.best_values[:] = self.mean_values

    def _share_of_rate(self) -> float:
        learner, done = self.learner, self.optimizer.steps
        steps = self.settings.epochs * learner.steps_per_epoch
        rising, falling = (max(share * steps, 1) for share in (learner.warming, learner.cooling))
        return learner.pace * min((done + 1) / rising, (steps - done) / falling, 1.0)

    def _has_stalled(self) -> bool:
        scores = np.array([row[-1] for row in self.history]) if self.validate else np.zeros(0)
        earlier, recent = (np.nanmax([-1, *part]) for part in (scores[:-PATIENCE], scores[-PATIENCE:]))
        return bool(0 <= recent <= (1 + TOLERANCE) * earlier)

    def _resume(self, folder: Path) -> Path:
        """Names this run's file, and loads it if it exists.

        The state after one epoch identifies the run, together with the inputs that it only sampled.
        """
        digest = hashlib.sha256(self.state.data)
        digest.update(repr((self.settings, self.seed, self.history[0][0], bool(self.validate))).encode())
        for array in self.learner.sampled:
            digest.update(array.tobytes())
        folder.mkdir(parents=True, exist_ok=True)
        file = folder / f"checkpoint-{digest.hexdigest()[:24]}.npz"
        if file.exists():
            archive = read_archive(file)
            self.state[...] = archive.array("state", self.state.dtype, self.state.shape)
            for name in ("mean_values", "best_values"):
                getattr(self, name)[:] = archive.array(name, self.state.dtype, self.state[0].shape)
            self.history = list(map(tuple, read_history(archive)))
            self.optimizer.steps = len(self.history) * self.learner.steps_per_epoch
        return file

    def _save(self, file: Path) -> None:
        arrays = {"state": self.state, "mean_values": self.mean_values, "best_values": self.best_values}
        write_archive(file, {"kind": "checkpoint"}, arrays | history_arrays(np.array(self.history)))


def progress(steps: Iterable[Step], label: str, unit: str, verbose: bool) -> Iterable[Step]:
    """Draws a bar, if `verbose` and on a terminal."""
    if not verbose:
        return steps
    from tqdm import tqdm

    return tqdm(steps, desc=label, unit=unit, leave=False, disable=None)


def best_epoch(history: Iterable[Sequence[float]]) -> int:
    """The last epoch, counted from 1, whose validation score is within `TOLERANCE` of the best; or 0."""
    scores = np.array([row[-1] for row in history])
    return int(np.flatnonzero(scores >= (1 - TOLERANCE) * np.nanmax([0, *scores])).max(initial=-1)) + 1


def history_arrays(history: np.ndarray) -> dict[str, np.ndarray]:
    """Model files hold only finite numbers, so the epochs without a validation score are marked apart."""
    return {"history": np.nan_to_num(history), "history.measured": ~np.isnan(history)}


def read_history(archive: Archive) -> np.ndarray:
    history = archive.array("history", np.float64, (None, len(HISTORY_COLUMNS)))
    return np.where(archive.array("history.measured", np.bool_, history.shape), history, np.nan)
