"""The attributes of one side's nodes, in the nodes' order."""

from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.graph.attributes.cells import Cells, take_rows
from dualhgcn_np.graph.attributes.coders import Coder, Counts, Vector, Vocabulary, fit_coders, incidence
from dualhgcn_np.graph.attributes.readings import IGNORE, NUMBER, groups_of
from dualhgcn_np.graph.ids import quote_some
from dualhgcn_np.lazy import lazy


@dataclass(frozen=True, eq=False, repr=False)
class Attributes:
    """cells: a row for each node. known: for each node, whether it has attributes.
    readings: for each column, how it is read.
    coders: the vocabularies and scales. An update keeps them, and `refitted` renews them.
    written: `cells` before their numbers were parsed, so that a model can read them in its own way.
    merged: whether rows have come since the coders were fitted.
    """

    cells: Cells
    known: np.ndarray
    readings: tuple[str, ...]
    coders: tuple[Coder, ...]
    written: Cells | None = None
    merged: bool = False

    @property
    def width(self) -> int:
        return sum(coder.width for coder in self.coders)

    @lazy
    def terms(self) -> sp.csr_array:
        """(nodes, width) float64: the coders' terms side by side. A node without attributes has none."""
        cells = self.cells.take(np.flatnonzero(self.known))
        parts = [sp.csr_array((len(cells), 0)), *(coder.encode(cells) for coder in self.coders)]
        return take_rows(sp.hstack(parts, format="csr"), np.where(self.known, np.cumsum(self.known) - 1, -1))

    @lazy
    def _groups(self) -> dict[int, sp.csr_array]:
        return {}

    def _place(self, column: Any) -> int:
        if (place := self.cells.find(column)) is None:
            raise self.cells.unknown(column)
        return place

    def column(self, name: Any) -> np.ndarray:
        """Each node's value as it was read: floats with NaN for a blank, or text."""
        if (place := self._place(name)) in self.cells.texts:
            return self.cells.texts[place]
        return np.where(self.known, self.cells.number_column(place), np.nan)

    def groups(self, column: Any) -> sp.csr_array:
        """(nodes, values) with 1 for each value that a node has in `column`. A blank is in no group."""
        if (place := self._place(column)) not in self._groups:
            texts = np.where(self.known, self.cells.text_column(place), "")
            self._groups[place] = incidence(texts, partial(groups_of, reading=self.readings[place]))[0]
        return self._groups[place]

    def take(self, nodes: np.ndarray) -> "Attributes":
        """Those of some nodes: a bool for each, or positions, where -1 is a node without attributes."""
        rows = np.flatnonzero(nodes) if nodes.dtype == bool else nodes
        written = None if self.written is None else self.written.take(rows)
        taken = replace(
            self, cells=self.cells.take(rows), known=(rows >= 0) & self.known[rows], written=written
        )
        if "terms" in vars(self):
            vars(taken)["terms"] = take_rows(self.terms, rows)
        return taken

    def refitted(self) -> "Attributes":
        """With vocabularies and scales that take in the rows of later merges, as a new fit should."""
        if not self.merged:
            return self
        coders = fit_coders(self.cells.take(np.flatnonzero(self.known)), self.readings)
        return replace(self, coders=coders, merged=False)

    def without_unused(self) -> "Attributes":
        """Without the words of nodes that are gone, which must not be saved."""
        coders = tuple(c.without_unused(self.cells) if isinstance(c, Vocabulary) else c for c in self.coders)
        return replace(self, coders=coders)

    def __getstate__(self) -> dict[str, Any]:
        kept = self.without_unused()
        return {field.name: getattr(kept, field.name) for field in fields(self)}

    def describe(self) -> list[dict[str, Any]]:
        """How the columns were read: one record for each, or for all that make one vector."""
        cells = self.cells.take(np.flatnonzero(self.known))
        coders = {column: coder for coder in self.coders for column in coder.columns.tolist()}
        unused = [n for n, reading in enumerate(self.readings) if n not in coders and reading == NUMBER]
        records = []
        for column, reading in enumerate(self.readings):
            coder = coders.get(column)
            together = coder.columns.tolist() if isinstance(coder, Counts | Vector) else [column]
            together = unused if len(unused) > 10 and coder is None and reading == NUMBER else together
            if column != together[0]:
                continue
            name, values = cells.name(column), cells.text_column(column)
            filled = values[values != ""]
            distinct = list(dict.fromkeys(filled))
            if len(together) > 1:
                name = f"{name} to {cells.name(together[-1])}"
                note = f"{len(together):,} columns" + ", not used: too few values" * (coder is None)
            elif coder is not None:
                note = quote_some([value[:24] + "…" * (len(value) > 24) for value in distinct[:4]])
            else:
                causes = {0: "empty", 1: "one value"}
                note = (
                    "" if reading == IGNORE else f"not used: {causes.get(len(distinct), 'no value repeats')}"
                )
            terms = coder.width if coder else 0
            records.append(
                {"column": name, "read_as": reading, "filled": len(filled), "terms": terms, "note": note}
            )
        return records

    def __repr__(self) -> str:
        return f"<Attributes of {self.known.sum():,} nodes: {self.width:,} terms>"
