"""From cells to terms. A coder is fitted once, so that no later row can move the terms of another.

Each coder gives a typical node a row of length 1, whatever its columns' number and units.
"""

from collections.abc import Callable, Sequence
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.graph.attributes.cells import Cells, distinct_texts
from dualhgcn_np.graph.attributes.readings import BITS, NUMBER, TERMS
from dualhgcn_np.graph.ids import object_array
from dualhgcn_np.graph.limits import require_memory

MOST_TERMS = 20_000  # of one column
KNOTS = 11
FEW_NUMBERS = 16  # more columns than this are taken for the coordinates of one vector
MANY_COUNTS = 64  # more columns than this that are mostly zero are taken for counts


def unit_rows(matrix: sp.csr_array) -> sp.csr_array:
    lengths = np.sqrt(matrix.power(2).sum(axis=1))
    matrix.data /= np.repeat(np.where(lengths > 0, lengths, 1), np.diff(matrix.indptr))
    return matrix


def incidence(
    texts: np.ndarray, split: Callable[[str], list[str]], known: Sequence[str] | None = None
) -> tuple[sp.csr_array, Sequence[str]]:
    """(rows, parts) with 1 where a text has a part, and the parts: those `known`, or else all, sorted."""
    distinct, codes = distinct_texts(texts)
    rows = [set(split(text)) for text in distinct]
    parts = list(chain.from_iterable(rows))
    known = sorted(set(parts)) if known is None else known
    places = dict(zip(known, range(len(known)), strict=True))
    columns = np.fromiter(map(places.get, parts, repeat(-1)), np.int32, len(parts))
    owners = np.repeat(np.arange(len(rows), dtype=np.int32), list(map(len, rows)))[columns >= 0]
    matrix = sp.csr_array((np.ones(len(owners)), (owners, columns[columns >= 0])), (len(rows), len(known)))
    return matrix[codes], known


class Vocabulary(NamedTuple):
    """TF-IDF over the terms of one column of text that at least two nodes have."""

    columns: np.ndarray
    reading: str
    terms: np.ndarray
    weights: np.ndarray

    @classmethod
    def fit(cls, cells: Cells, column: int, reading: str) -> "Vocabulary":
        matrix, terms = incidence(cells.texts[column], TERMS[reading])
        counts = np.bincount(matrix.indices, minlength=len(terms))
        kept = np.argsort(-counts, kind="stable")[: min(MOST_TERMS, np.count_nonzero(counts > 1))]
        weights = np.ones(len(kept)) if reading == BITS else 1 + np.log(len(cells) / counts[kept])
        return cls(np.array([column]), reading, object_array(terms)[kept], weights)

    @property
    def width(self) -> int:
        return len(self.terms)

    def encode(self, cells: Cells) -> sp.csr_array:
        matrix, _ = incidence(cells.texts[self.columns[0]], TERMS[self.reading], self.terms.tolist())
        matrix.data *= self.weights[matrix.indices]
        return unit_rows(matrix)

    def without_unused(self, cells: Cells) -> "Vocabulary":
        """Blanks the terms that no node has any more. The others keep their places."""
        used = np.bincount(self.encode(cells).indices, minlength=self.width) > 0
        return self._replace(terms=np.where(used, self.terms, ""))


class Bins(NamedTuple):
    """One column of numbers. A value is shared between the two nearest `knots`, which are quantiles, so the
    wildest value is no more than the highest knot. Whole numbers that repeat, such as years or codes, are
    also terms of their own: the `levels`."""

    columns: np.ndarray
    knots: np.ndarray
    levels: np.ndarray

    @classmethod
    def fit(cls, cells: Cells, column: int) -> "Bins":
        values = cells.number_column(column)
        values = values[~np.isnan(values)]
        distinct, counts = np.unique(values, return_counts=True)
        if len(distinct) <= KNOTS:
            return cls(np.array([column]), distinct[: len(distinct) * (len(distinct) > 1)], distinct[:0])
        knots = np.unique(np.quantile(values, np.linspace(0.02, 0.98, KNOTS), method="nearest"))
        repeats = 3 * len(distinct) <= len(values) and (distinct == distinct.round()).all()
        return cls(np.array([column]), knots, distinct[repeats & (counts > 1)][:MOST_TERMS])

    @property
    def width(self) -> int:
        return len(self.knots) + len(self.levels)

    def encode(self, cells: Cells) -> sp.csr_array:
        values = cells.number_column(self.columns[0])
        rows = np.flatnonzero(~np.isnan(values))
        share, lower = np.modf(np.interp(values[rows], self.knots, np.arange(len(self.knots))))
        level = np.searchsorted(self.levels, values[rows])
        data = np.concatenate([1 - share, share, np.isin(values[rows], self.levels)])
        columns = np.concatenate([lower, lower + 1, len(self.knots) + level]).astype(np.int32)
        entries = np.tile(rows.astype(np.int32), 3)[data > 0], columns[data > 0]
        return unit_rows(sp.csr_array((data[data > 0], entries), (len(values), self.width)))


class Counts(NamedTuple):
    """Columns that are mostly zero: flags, fingerprints, counts of words. Values are cut off at ± `peak`."""

    columns: np.ndarray
    peaks: np.ndarray

    @classmethod
    def fit(cls, cells: Cells, columns: np.ndarray) -> "Counts":
        matrix = cells.numbers[:, columns]
        filled = ~np.isnan(matrix.data)
        sizes, owners = np.abs(matrix.data[filled]), matrix.indices[filled]
        counts = np.bincount(owners, minlength=len(columns))
        places = np.cumsum(counts) - 2 - counts // 100
        return cls(columns[counts > 1], sizes[np.lexsort((sizes, owners))][places[counts > 1]])

    @property
    def width(self) -> int:
        return len(self.columns)

    def encode(self, cells: Cells) -> sp.csr_array:
        matrix = cells.numbers[:, self.columns]
        peaks = self.peaks[matrix.indices]
        matrix.data = np.nan_to_num(np.clip(matrix.data, -peaks, peaks) / peaks)
        matrix.eliminate_zeros()
        return unit_rows(matrix)


class Vector(NamedTuple):
    """Many columns of numbers: (clip(x, lows, highs) − centres) / spreads. A blank is the centre."""

    columns: np.ndarray
    lows: np.ndarray
    highs: np.ndarray
    centres: np.ndarray
    spreads: np.ndarray

    @classmethod
    def fit(cls, cells: Cells, columns: np.ndarray, wild_share: float = 0.01) -> "Vector":
        """The bounds lie one range beyond the values, not counting the `wild_share` at either end."""
        values = _dense(cells, columns)
        counts = np.count_nonzero(~np.isnan(values), axis=0)
        wild = np.ceil(wild_share * counts).astype(int) * (counts > 3)
        low, high = np.take_along_axis(np.sort(values, axis=0), np.array([wild, counts - 1 - wild]), axis=0)
        low, high = np.clip([low, high], -1e300, 1e300)
        lows, highs = low - (high - low), high + (high - low)
        peaks = np.maximum(np.maximum(np.abs(lows), np.abs(highs)), 1e-280)  # so that squares stay finite
        values = np.clip(values, lows, highs) / peaks
        spreads = np.nanstd(values, axis=0) * np.sqrt(len(columns))
        return cls(
            columns, lows, highs, np.nanmean(values, axis=0) * peaks, np.where(high > low, spreads, 1) * peaks
        )

    @property
    def width(self) -> int:
        return len(self.columns)

    def encode(self, cells: Cells) -> sp.csr_array:
        values = np.clip(_dense(cells, self.columns), self.lows, self.highs)
        return sp.csr_array(np.nan_to_num((values - self.centres) / self.spreads))


Coder = Vocabulary | Bins | Counts | Vector


def _dense(cells: Cells, columns: np.ndarray) -> np.ndarray:
    require_memory(40.0 * len(cells) * len(columns), "the attributes")
    return np.asarray(cells.numbers[:, columns].toarray())


def fit_coders(cells: Cells, readings: Sequence[str]) -> tuple[Coder, ...]:
    """A column that tells nothing, because it is empty, constant or has no value twice, gets no coder."""
    coders: list[Coder] = [Vocabulary.fit(cells, n, how) for n, how in enumerate(readings) if how in TERMS]
    values, blank = cells.numbers.data, np.isnan(cells.numbers.data)

    def count(entries: np.ndarray) -> np.ndarray:
        return np.bincount(cells.numbers.indices[entries], minlength=len(readings))

    filled = len(cells) - count(blank)
    numbers = np.array([reading == NUMBER for reading in readings]) & (filled > 0)
    sparse = numbers & (count(~blank & (values != 1)) == 0)
    sparse &= np.count_nonzero(sparse) > 2
    if np.count_nonzero(rare := numbers & (2 * count(~blank) < filled)) > MANY_COUNTS:
        sparse |= rare
    if sparse.any():
        coders.append(Counts.fit(cells, np.flatnonzero(sparse)))
    if len(others := np.flatnonzero(numbers & ~sparse)) > FEW_NUMBERS:
        coders.append(Vector.fit(cells, others))
    else:
        coders += [Bins.fit(cells, column) for column in others.tolist()]
    return tuple(coder for coder in coders if coder.width)
