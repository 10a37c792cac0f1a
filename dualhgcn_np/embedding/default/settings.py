"""The default recipe's settings."""

import math
from dataclasses import dataclass
from typing import Any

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
    learning_rate: float = 0.05
    weight_decay: float = 0.0
    epochs: int = 150

    def clock(self, graph: MultiplexGraph) -> Clock | None:
        return clock_of(graph.events.times, self.horizon if isinstance(self.horizon, float) else None)

    @classmethod
    def sized(cls, graph: MultiplexGraph) -> dict[str, Any]:
        """A sparse graph needs more layers to reach as far. A small one affords more negatives and epochs."""
        pairs, (users, items) = graph.pairs, (int(side.sum()) for side in graph.active)
        return {
            "layers": min(math.ceil(6 * (users + items) / pairs.nnz), 6),
            "negatives": min(max(min(2_000_000 // users, items) // 256, 1), 4) * 256,
            "epochs": min(max(60_000_000 // pairs.nnz, 60), cls.epochs),
        }


PAIRS_PER_ITEM = 6  # in each step, all of whose items are updated


def steps_per_epoch(graph: MultiplexGraph) -> int:
    return max(int(graph.pairs.nnz / (PAIRS_PER_ITEM * max(int(graph.active[1].sum()), 2000))), 1)
