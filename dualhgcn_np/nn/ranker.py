"""The ranker: a linear term and one hidden layer, trained by a softmax over each list."""

from typing import NamedTuple

import numpy as np

from dualhgcn_np.kernels.listwise import score_lists, softmax_lists
from dualhgcn_np.kernels.vectors import aligned_zeros
from dualhgcn_np.nn.parameters import Parameters

HIDDEN = 64
ANCHOR = 0.02
BLOCKS = 8


class Lists(NamedTuple):
    """List n has the rows bounds[n] : bounds[n + 1] of x: positives[n] positives, then at least one negative.

    A row stands for exp(offset) items, and each positive of list n counts weights[n] times.
    """

    x: np.ndarray
    offsets: np.ndarray
    bounds: np.ndarray
    positives: np.ndarray
    weights: np.ndarray


def score(weights: np.ndarray, x: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """The scores of the rows starts[n] : stops[n] of x, and −∞ for the others."""
    scores = np.full(len(x), -np.inf, x.dtype)
    score_lists(len(stops), starts, stops, x, weights, scores)
    return scores


class Ranker:
    """With h = x·W + b, score(x) = h₀ + v·ReLU(h). `weights` (features + 2, HIDDEN) stacks W, b and v.

    The loss for a positive p of a list is log(1 + Z / exp(score(p))) + ANCHOR·log²Z, where Z sums exp(score)
    over the list's negatives. The second term holds Z near 1, so that a score reads as a log probability and
    can be compared between users. With s the loss's derivative by each score:

        ∂v = Σ s·ReLU(h)        ∂h = s·(e₀ + v ⊙ [h > 0])        ∂W = xᵀ·∂h        ∂b = Σ ∂h
    """

    def __init__(self, lists: Lists) -> None:
        self.lists, shape = lists, (lists.x.shape[1] + 2, HIDDEN)
        self.parameters = Parameters({"weights": shape}, lists.x.dtype)
        self.weights, self.gradient = self.parameters.value["weights"], self.parameters.gradient["weights"]
        self._gradients = aligned_zeros((BLOCKS, *shape), lists.x.dtype)

    def named(self) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
        value, gradient = ({"W": a[:-2], "b": a[-2], "v": a[-1]} for a in (self.weights, self.gradient))
        return value, gradient

    def loss_and_gradient(self, batch: np.ndarray) -> float:
        """The weighted mean over the positives of the lists numbered in `batch`."""
        (x, offsets, bounds, positives, list_weights), losses = self.lists, np.zeros(BLOCKS)
        softmax_lists(
            BLOCKS, np.arange(BLOCKS + 1) * len(batch) // BLOCKS, batch, bounds, positives, list_weights,
            x, offsets, self.weights, ANCHOR, losses, self._gradients,
        )  # fmt: skip
        scale = 1 / float(list_weights[batch] @ positives[batch])
        np.multiply(self._gradients.sum(axis=0), scale, out=self.gradient)
        return scale * float(losses.sum())
