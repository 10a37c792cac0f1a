"""The default network of format 1 gave weights to six groups of types. Now each type takes its group's."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from dualhgcn_np.data.archive import Archive

GROUPS = 6


def migrate(archive: "Archive") -> None:
    """It knew no times, repeats or amounts, and every type counted for its items."""
    if "weights.type_kinds" not in archive:
        return
    arrays = archive.arrays
    dtype = arrays["weights.X"].dtype
    groups = archive.array("weights.type_kinds", dtype, (None,), below=GROUPS).astype(int)
    popularity = archive.array("weights.popularity", dtype, (1 + GROUPS,))
    weights = {
        "temperature": np.array(0.23),
        "signs": np.ones(len(groups)),
        "linking": np.ones(len(groups)),
        "strengths": archive.array("weights.kinds", dtype, (GROUPS,))[groups],
        "popularity": np.append(popularity[0], popularity[1 + groups] / np.bincount(groups)[groups]),
        "biases": np.array([archive.array("weights.emphasis", dtype, ()), 0]),
        "outgoing": arrays["weights.sent"],
    }
    for name in ("type_kinds", "kinds", "emphasis", "sent"):
        del arrays[f"weights.{name}"]
    arrays |= {f"weights.{name}": array.astype(dtype) for name, array in weights.items()}
