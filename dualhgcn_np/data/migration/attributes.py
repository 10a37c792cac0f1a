"""Format 1 held a dense matrix, and an affine encoder of it. Both are rewritten for one standardized vector.

With terms t = (x − centres) / spreads, the encoder x·E + b equals t·(spreads·E) + (b + centres·E).
"""

from typing import TYPE_CHECKING

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.graph.attributes import Attributes
from dualhgcn_np.graph.attributes.cells import Cells
from dualhgcn_np.graph.attributes.coders import Vector
from dualhgcn_np.graph.attributes.readings import NUMBER

if TYPE_CHECKING:
    from dualhgcn_np.data.archive import Archive


def migrate(archive: "Archive") -> None:
    from dualhgcn_np.data.attribute_arrays import (
        attribute_arrays,
    )  # it imports the archive, which imports this

    for side in ("user", "item"):
        name = f"graph.{side}_attributes"
        if name not in archive:
            continue
        values = archive.array(name, np.float64, (None, None))
        known, width = archive.array(f"{name}.known", np.bool_, (len(values),)), values.shape[1]
        names = archive.texts(f"{name}.names") if f"{name}.names" in archive else [""] * width
        archive.require(
            len(names) == width > 0 and known.any(), f"{name} has no rows, or a wrong number of names"
        )
        cells = Cells(tuple(name or str(n) for n, name in enumerate(names, 2)), sp.csr_array(values), {})
        vector = Vector.fit(cells.take(np.flatnonzero(known)), np.arange(width), wild_share=0)
        for old in (name, f"{name}.names"):
            archive.arrays.pop(old, None)
        archive.arrays |= attribute_arrays(
            name, Attributes(cells, known, (NUMBER,) * width, (vector,), merged=True)
        )
        if (weights := f"weights.{side}s.encoder") in archive:
            encoder = archive.array(weights, np.float64, (width + 1, None))
            offset = encoder[-1] + vector.centres @ encoder[:-1]
            archive.arrays[weights] = np.vstack([vector.spreads[:, None] * encoder[:-1], offset])
