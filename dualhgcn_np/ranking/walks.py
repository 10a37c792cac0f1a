"""Walks user → item → user → item through the hypergraphs, in many weightings at once."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.data.kinds import BITS, KINDS
from dualhgcn_np.kernels.vectors import padded_copy

ROW_LIMIT = 512  # entries read from one node's row
SECOND_STEP_LIMIT = 16_384  # entries read on the way to the neighbours
NEIGHBOURS = 256
FLOOR = 1e-3


class Channel(NamedTuple):
    """A neighbour v weighs (degree(v)^−user_power · Σⱼ degree(j)^−item_power)^sharpness, over shared items j.

    `kinds` limits each of the walk's three steps to one kind of edge. None allows any.
    """

    item_power: float = 0.5
    user_power: float = 0.5
    sharpness: float = 1.0
    kinds: tuple[int | None, int | None, int | None] = (None, None, None)


# The first also prunes the walks.
CHANNELS = [
    *(Channel(a, b, c) for a in (0.5, 0.0, 1.0) for b, c in ((0.5, 1.0), (0.0, 2.0), (1.0, 1.0), (0.5, 4.0))),
    *(Channel(sharpness=2, kinds=(k, k, None)) for k in range(KINDS)),
    *(Channel(sharpness=2, kinds=(None, None, k)) for k in range(KINDS)),
    *(Channel(sharpness=2, kinds=(k, None, None)) for k in range(3)),
    *(Channel(sharpness=2, kinds=(k, k, k)) for k in range(3)),
    Channel(sharpness=2, kinds=(None, 0, 0)),
    Channel(sharpness=2, kinds=(1, None, 0)),
]
POWERS = padded_copy(np.array([[*channel[:3], FLOOR] for channel in CHANNELS]).T, np.float32)
GATES = (
    np.array(
        [
            [BITS.any(axis=1) if c.kinds[step] is None else BITS[:, c.kinds[step]] for c in CHANNELS]
            for step in range(3)
        ],
        np.float32,
    )
    .transpose(0, 2, 1)
    .copy()
)  # (steps, codes, channels)


class Rows(NamedTuple):
    """Some nodes' edges: a CSR matrix of codes, in the dtypes that the kernels take."""

    indptr: np.ndarray
    indices: np.ndarray
    codes: np.ndarray

    @classmethod
    def of(cls, coded: sp.csr_array) -> "Rows":
        return cls(coded.indptr.astype(np.int64), coded.indices.astype(np.int32, copy=False), coded.data)

    def take(self, rows: np.ndarray) -> "Rows":
        """As SciPy's indexing does, at a tenth of its cost for one row."""
        starts = self.indptr[rows]
        lengths = self.indptr[rows + 1] - starts
        indptr = np.concatenate([[0], np.cumsum(lengths)])
        entries = np.repeat(starts - indptr[:-1], lengths) + np.arange(indptr[-1])
        return Rows(indptr, self.indices[entries], self.codes[entries])

    def having(self, bits: int) -> "Rows":
        """The entries whose code has one of `bits`."""
        keep = self.codes & bits != 0
        return Rows(np.concatenate([[0], np.cumsum(keep)])[self.indptr], self.indices[keep], self.codes[keep])

    def log_degrees(self) -> np.ndarray:
        return np.log(np.maximum(np.diff(self.indptr), 1), dtype=np.float32)
