"""Format 1 held a matrix for each type. An edge that n rows gave becomes n events at its earliest time."""

from typing import TYPE_CHECKING

import numpy as np

from dualhgcn_np.graph.events import Events
from dualhgcn_np.graph.limits import MAX_EDGES, MAX_NODES, require_memory
from dualhgcn_np.graph.matrices import entry_rows
from dualhgcn_np.graph.times import from_numbers

if TYPE_CHECKING:
    from dualhgcn_np.data.archive import Archive


def migrate(archive: "Archive") -> None:
    if "graph.types" not in archive:
        return
    shape = len(archive.array("graph.edges.0.indptr", np.int32, (None,))) - 1, MAX_NODES
    matrices = [archive.csr(f"graph.edges.{t}", shape) for t in range(len(archive.texts("graph.types")))]

    def per_edge(name: str, dtype: type, below: int | None = None) -> np.ndarray | None:
        if f"graph.{name}.0" not in archive:
            return None
        parts = [archive.array(f"graph.{name}.{t}", dtype, (m.nnz,), below) for t, m in enumerate(matrices)]
        return np.concatenate(parts)

    counts, times, dated = per_edge("row_counts", np.int32, MAX_EDGES), per_edge("times", np.float64), False
    if times is not None:
        seconds, dated = from_numbers(times)
        dated = dated and bool(np.isfinite(seconds).all())
        times = seconds.round(6) if dated else times
    events = Events(
        np.concatenate([entry_rows(matrix) for matrix in matrices]),
        np.concatenate([matrix.indices for matrix in matrices]),
        np.repeat(np.arange(len(matrices), dtype=np.int32), [matrix.nnz for matrix in matrices]),
        times,
    )
    if counts is not None:
        require_memory(80.0 * counts.sum(), "its events")
        events = events.take(np.repeat(np.arange(len(counts)), counts))
    for name in list(archive.arrays):
        if name.startswith(("graph.edges.", "graph.row_counts.", "graph.times.")):
            del archive.arrays[name]
    for name, column in events.sorted()._asdict().items():
        if column is not None:
            archive.arrays[f"graph.events.{name}"] = column
    archive.arrays["graph.dated"] = np.array(dated)
