"""The sequence recipe's settings."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dualhgcn_np.embedding.sequence.lessons import chances
from dualhgcn_np.embedding.settings import Settings
from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.clock import NEXT
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.graph.sorting import begins_run

MOMENTS = 4_000_000  # about so many are asked in a fit


@dataclass(frozen=True, kw_only=True)
class SequenceSettings(Settings):
    """negatives: for each block of 256 moments. dropout: the share of each input's coordinates set to 0."""

    preset = "sequence"

    dim: int = 128
    negatives: int = 512
    negative_power: float = 0.5
    dropout: float = 0.15
    learning_rate: float = 0.003
    weight_decay: float = 0.0
    epochs: int = 12
    horizon: float | str | None = NEXT

    def __post_init__(self) -> None:
        if self.dim < 2:
            raise InputError(f'with horizon="{NEXT}" one coordinate is a bias, so dim must be 2 or more')

    @classmethod
    def sized(cls, graph: MultiplexGraph) -> dict[str, Any]:
        """A long log needs fewer epochs. A big catalogue needs more negatives, and a huge one less memory."""
        events, items = graph.events, int(np.count_nonzero(graph.active[1]))
        moments = begins_run([events.users] if events.times is None else [events.users, events.times])
        counts = np.bincount(events.users[moments])
        per_epoch = np.append(0, np.cumsum(chances(np.arange(counts.max(initial=0)))))[counts].sum()
        return {
            "dim": cls.dim if items <= 100_000 else 64,
            "negatives": min(-(-items // 64) * 64, cls.negatives) if items <= 8_000 else 2 * cls.negatives,
            "epochs": int(np.clip(round(MOMENTS / max(per_epoch, 1)), 4, cls.epochs)),
        }

    @property
    def closing_epochs(self) -> int:
        return min(6, self.epochs)

    @property
    def unvalidated_epochs(self) -> int:
        return self.epochs

    @property
    def update_epochs(self) -> int:
        return 6
