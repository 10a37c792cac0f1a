"""The sequence recipe's settings."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dualhgcn_np.embedding.settings import Settings
from dualhgcn_np.graph.clock import NEXT
from dualhgcn_np.graph.multiplex import MultiplexGraph


@dataclass(frozen=True, kw_only=True)
class SequenceSettings(Settings):
    """negatives: for each block of 256 moments. dropout: the share of each input's coordinates set to 0."""

    preset = "sequence"

    dim: int = 128
    negatives: int = 512
    negative_power: float = 0.5
    dropout: float = 0.2
    learning_rate: float = 0.003
    weight_decay: float = 0.0
    epochs: int = 12
    horizon: float | str | None = NEXT

    @classmethod
    def sized(cls, graph: MultiplexGraph) -> dict[str, Any]:
        """With few events for each item, the network needs more dropout."""
        per_item = graph.n_events / np.count_nonzero(graph.active[1])
        return {"dropout": round(float(np.interp(np.log(per_item), np.log([10, 200]), [0.15, 0.1])), 2)}

    @property
    def closing_epochs(self) -> int:
        return min(2, self.epochs)

    @property
    def unvalidated_epochs(self) -> int:
        return self.epochs

    @property
    def update_epochs(self) -> int:
        return 2
