"""The ranker: a linear term and one hidden layer, trained by a softmax over each list."""

import math

import numpy as np

from dualhgcn_np.kernels.listwise import ROWS_PER_BLOCK, Inputs, Lists, score_rows, softmax_lists
from dualhgcn_np.kernels.vectors import aligned_zeros
from dualhgcn_np.nn.parameters import Parameters

HIDDEN = 32
BLOCKS = 8


def score(weights: np.ndarray, x: Inputs) -> np.ndarray:
    scores = np.empty(x.blocks.shape[1], weights.dtype)
    score_rows(math.ceil(len(scores) / ROWS_PER_BLOCK), x, weights, scores)
    return scores


class Ranker:
    """With h = x·W + b, score(x) = h₀ + v·ReLU(h). `weights` (features + 2, HIDDEN) stacks W, b and v.

    The loss for a positive p of a list is log(1 + Z / exp(score(p))) + anchor·log²Z, where Z sums exp(score)
    over the list's negatives. The second term holds Z near 1, so that a score reads as a log probability and
    can be compared between users. With s the loss's derivative by each score:

        ∂v = Σ s·ReLU(h)        ∂h = s·(e₀ + v ⊙ [h > 0])        ∂W = xᵀ·∂h        ∂b = Σ ∂h
    """

    def __init__(self, lists: Lists, hidden: int = HIDDEN) -> None:
        self.lists, shape = lists, (lists.x.shape[1] + 2, hidden)
        self.parameters = Parameters({"weights": shape}, lists.x.dtype)
        self.weights, self.gradient = self.parameters.value["weights"], self.parameters.gradient["weights"]
        self._gradients = aligned_zeros((BLOCKS, *shape), lists.x.dtype)

    def named(self) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
        value, gradient = ({"W": a[:-2], "b": a[-2], "v": a[-1]} for a in (self.weights, self.gradient))
        return value, gradient

    def loss_and_gradient(self, batch: np.ndarray) -> float:
        """The weighted mean over the positives of the lists numbered in `batch`, `BLOCKS` × any of them."""
        lists, losses = self.lists, np.zeros(BLOCKS)
        softmax_lists(BLOCKS, batch.reshape(BLOCKS, -1), lists, self.weights, losses, self._gradients)
        scale = 1 / float(lists.weights[batch] @ lists.positives[batch])
        np.multiply(self._gradients.sum(axis=0), scale, out=self.gradient)
        return scale * float(losses.sum())
