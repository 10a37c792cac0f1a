"""The default recipe's settings."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from dualhgcn_np.embedding.settings import Settings
from dualhgcn_np.graph.clock import Clock, clock_of
from dualhgcn_np.graph.multiplex import MultiplexGraph


@dataclass(frozen=True, kw_only=True)
class DefaultSettings(Settings):
    """negatives: for each block of users. dropout: the share of the pairs that an epoch hides."""

    preset = "default"

    dim: int = 64
    layers: int = 4
    conv: str = "sym"
    base: str = "merged"
    intra: bool = True
    inter: bool = True
    init: str = "svd"
    negatives: int = 256
    negative_power: float = 0.5
    positive_weight: float = 0.5
    dropout: float = 0.4
    learning_rate: float = 0.03
    weight_decay: float = 0.0
    epochs: int = 50

    def clock(self, graph: MultiplexGraph) -> Clock | None:
        return clock_of(graph.events.times, self.horizon if isinstance(self.horizon, float) else None)

    @classmethod
    def sized(cls, graph: MultiplexGraph) -> dict[str, Any]:
        """A sparse graph needs more layers to reach as far. A large one gets fewer epochs."""
        pairs, (users, items) = graph.pairs.nnz, (int(side.sum()) for side in graph.active)
        epochs = min(max(13_000_000 // (pairs + 8 * users), 10), cls.epochs)
        return {
            "layers": min(math.ceil(6 * (users + items) / pairs), 6),
            "negatives": 128
            if users > 50_000
            else min(max(min(1_000_000 // users, items) // 256, 1), 4) * 256,
            "dropout": round(float(np.interp(math.log(pairs / users), np.log([8, 80]), [0.4, 0.55])), 2),
            "epochs": epochs,
            "learning_rate": round(cls.learning_rate * math.sqrt(cls.epochs / epochs), 3),
        }

    @property
    def update_epochs(self) -> int:
        return min(max(self.epochs // 2, 5), 20)


PAIRS_PER_ITEM = 5.5  # in each step, all of whose items are updated


def steps_per_epoch(graph: MultiplexGraph) -> int:
    return max(round(graph.pairs.nnz / (PAIRS_PER_ITEM * max(int(graph.active[1].sum()), 2000))), 1)
