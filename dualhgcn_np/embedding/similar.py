"""The nodes whose embeddings point the same way."""

from typing import Any

import numpy as np

from dualhgcn_np.embedding.search import DotProductIndex
from dualhgcn_np.graph.ids import IdIndex
from dualhgcn_np.graph.matrices import ones_csr
from dualhgcn_np.table import Table


class Similar:
    """A node of which nothing is known has no direction. It is similar to none, and none is similar to it."""

    def __init__(self, lookup: IdIndex, directions: np.ndarray) -> None:
        self.lookup, self.directions, self.known = lookup, directions, np.asarray(directions.any(axis=1))
        self.index = DotProductIndex(directions, np.flatnonzero(self.known))

    def top(self, given: Any, k: int, allowed: np.ndarray | None = None) -> Table:
        """The k others of highest cosine for one id, for several, or with None for all."""
        lookup, directions = self.lookup, self.directions
        one = given is not None and np.isscalar(given)
        sources = np.arange(len(directions)) if given is None else lookup.positions([given] if one else given)
        sources = sources[self.known[sources]]
        themselves = ones_csr(sources, np.arange(len(sources) + 1), (len(sources), len(directions)))
        found, cosines = self.index.top(directions[sources], k, themselves, allowed)
        rows, places = np.nonzero(found >= 0)
        table = Table() if one else Table(source=lookup.ids[sources[rows]])
        table[lookup.side] = lookup.ids[found[rows, places]]
        table.update(rank=places + 1, score=cosines[rows, places].clip(-1, 1))
        return table
