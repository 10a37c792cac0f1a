"""A softmax of each answer against negatives that a block of rows shares."""

import math
from itertools import pairwise

import numpy as np
from numpy.typing import DTypeLike

from dualhgcn_np.kernels.softmax import CHUNK, Drawn, Questions, Scratch, Sides, add_rows, shared_softmax
from dualhgcn_np.kernels.sparse import add_transposed_product
from dualhgcn_np.kernels.threads import workers
from dualhgcn_np.kernels.vectors import LANES, aligned_zeros, padded

MOST_DRAWN = 262_144  # over all blocks; each draw has a row for its gradient


class Negatives:
    """Draws items in proportion to `chances` (items,). Each counts as `odds` divided by its chance."""

    def __init__(self, chances: np.ndarray, per_block: int, odds: float = 1.0) -> None:
        self.per_block, self._cumulative = per_block, np.cumsum(chances, dtype=float)
        shares = np.divide(chances, self._cumulative[-1], out=np.ones(len(chances)), where=chances > 0)
        self.log_weights = np.log(odds / (per_block * shares))

    def draw(self, blocks: int, key: int) -> np.ndarray:
        """(blocks, per_block) items, ascending in each block. Evenly spaced draws vary least."""
        rng, count = np.random.default_rng(key), blocks * self.per_block
        points = (np.arange(1, count + 1) - rng.random()) / count * self._cumulative[-1]
        drawn = np.searchsorted(self._cumulative, points).astype(np.int32)
        return rng.permuted(drawn.reshape(self.per_block, blocks), axis=1).T.copy()


class SoftmaxLoss:
    """L = Σᵣ wᵣ Σᵢ log(1 + Zᵣ / exp(zᵣ·zᵢ)) over the answers i of each row r of `Questions`.

    Zᵣ estimates Σⱼ exp(zᵣ·zⱼ) over the items j that row r does not know, from its block's `Negatives`.
    `shape` is (rows, items), and a block has `rows_per_block` rows, or more to keep within `MOST_DRAWN`.
    """

    def __init__(
        self, shape: tuple[int, int], negatives: int, dim: int, dtype: DTypeLike, rows_per_block: int = 128
    ) -> None:
        self.dim, self.rows_per_block = dim, rows_per_block
        width, m = padded(dim), padded(negatives)
        shapes = (CHUNK, m), (m, width), (width, m), (2, m + LANES)
        logits, rows, transposed, offsets = (aligned_zeros((workers(), *each), dtype) for each in shapes)
        self._scratch = Scratch(logits, rows, transposed, offsets, np.zeros((workers(), shape[1]), np.int32))
        most_blocks = min(math.ceil(shape[0] / rows_per_block), MOST_DRAWN // negatives + 1)
        self._d_drawn = aligned_zeros((most_blocks, m, width), dtype)

    def draw(self, questions: Questions, negatives: Negatives, key: int) -> Drawn:
        """Each block's negatives. Of the items, only they and the answers are read, and have a gradient."""
        active = np.count_nonzero(questions.answers.stops > questions.answers.starts)
        blocks = min(math.ceil(active / self.rows_per_block), len(self._d_drawn))
        return Drawn(negatives.draw(blocks, key), negatives.log_weights, self._d_drawn[:blocks])

    def value_and_gradient(self, questions: Questions, drawn: Drawn, z: Sides, d_z: Sides) -> float:
        """With S the derivatives by each dot product, sets ∂users = S·items, and adds Sᵀ·users to ∂items."""
        answers, blocks = questions.answers, len(drawn.items)
        active = np.flatnonzero(answers.stops > answers.starts)
        d_z.users.fill(0)
        if not blocks:
            return 0.0
        cuts, losses = np.arange(blocks + 1) * len(active) // blocks, np.zeros(blocks)
        slopes = np.empty(len(answers.indices), z.users.dtype)
        shared_softmax(
            blocks, cuts, active, questions, z, self.dim, drawn, self._scratch, slopes, d_z.users, losses
        )
        for items, gradients in zip(drawn.items, drawn.gradients, strict=True):
            add_rows(items, gradients, d_z.items)
        # Each worker adds to its own range of items, which holds an equal share of the first block's draws.
        middle = drawn.items[0, np.arange(1, workers()) * drawn.items.shape[1] // workers()]
        tasks = np.array([(0, len(answers.starts), *span) for span in pairwise([0, *middle, len(z.items)])])
        add_transposed_product(len(tasks), tasks, *answers, slopes, z.users, d_z.items)
        return float(losses.sum())
