"""A catalogue as a hypergraph: each term joins the nodes that have it, which makes them alike."""

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.embedding.search import DotProductIndex
from dualhgcn_np.graph.attributes import Attributes
from dualhgcn_np.graph.attributes.coders import Vector
from dualhgcn_np.kernels.marks import marks_for
from dualhgcn_np.kernels.terms import GATES, Mixes, TermRows, term_products
from dualhgcn_np.kernels.topk import Spans
from dualhgcn_np.kernels.walks import Edges, Step, reach_nodes
from dualhgcn_np.lazy import lazy
from dualhgcn_np.ranking.inputs.block import packed
from dualhgcn_np.ranking.inputs.counting import channel_table, each_alone, empty_state
from dualhgcn_np.ranking.rules import sift

POWERS = (0.2, 1.0)  # of a term's coherence, in the mild and the strict cosine
SEARCH_POWER = 0.6
LEAST_COHERENCE = 0.002
SEARCHED_VECTORS = 32_768  # the most active nodes
REGRESSED_NODES = 16_384
RIDGE, RIDGE_STEPS = 1.0, 8
CROWD = 32  # neighbours that are counted
FULL_TERMS = 48  # a node with more terms, such as a long text's, reads fewer members of each
NODES_PER_BATCH = 2048
LEVELS = np.linspace(0, 1, 256)  # what one byte of an edge's label stands for


def term_rows(terms: sp.csr_array) -> TermRows:
    return TermRows(
        terms.indptr.astype(np.int64), terms.indices.astype(np.int32), terms.data.astype(np.float32)
    )


def levels(values: np.ndarray) -> np.ndarray:
    return (255 * values.clip(0, 1) + 0.5).astype(np.uint16)


def no_nodes(n: int) -> Spans:
    return Spans(np.zeros(n, np.int64), np.zeros(n, np.int64), np.zeros(0, np.int32))


def largest(nodes: Spans, values: np.ndarray) -> np.ndarray:
    """For each span, the largest of its rows of `values` in each column, or 0."""
    out, filled = np.zeros((len(nodes.starts), values.shape[1]), values.dtype), nodes.stops > nodes.starts
    out[filled] = np.maximum.reduceat(values, nodes.starts[filled])
    return out


def coherence(
    attributes: Attributes, terms: sp.csr_array, directions: np.ndarray, degrees: np.ndarray
) -> np.ndarray:
    """For each term, how alike its nodes behave: the mean eᵢ·eⱼ of their pairs, for centred directions e.

    A term with few nodes leans on the mean of its column. So a column of noise gets next to no weight.
    """
    trust = (degrees / (degrees + 5)).astype(np.float32)
    vectors = (directions - trust @ directions / max(trust.sum(), 1e-9)).astype(np.float32) * trust[:, None]
    members, squares = terms.T, terms.power(2).T
    sums, mass = members @ vectors, abs(members) @ trust
    pairs = np.maximum(mass**2 - squares @ trust**2, 0) + 1e-9
    products = np.einsum("ij,ij->i", sums, sums) - squares @ np.einsum("ij,ij->i", vectors, vectors)
    means, others = (products / pairs).clip(-1, 1), pairs / (squares @ trust + 1e-9)
    columns = np.repeat(np.arange(len(attributes.coders)), [coder.width for coder in attributes.coders])
    votes = np.minimum(others, 10)
    usual = np.bincount(columns, means * votes) / (np.bincount(columns, votes) + 1e-9)
    return np.maximum((means * others + 2 * usual[columns]) / (others + 2), LEAST_COHERENCE)


class Likeness:
    """Cosines of rows of terms, mild and strict, in which a term weighs a power of its `coherence`."""

    def __init__(self, attributes: Attributes, directions: np.ndarray, degrees: np.ndarray) -> None:
        self.terms, self.degrees = attributes.terms.astype(np.float32), degrees
        self.rows, self.size = term_rows(self.terms), max(self.terms.shape)
        self.coherence = coherence(attributes, self.terms, directions, degrees)
        self.coherence /= self.coherence.max()
        self.weights = np.column_stack([self.coherence**power for power in POWERS]).astype(np.float32)
        self.lengths = self._lengths(self.terms)
        self._gates = np.pad(self.weights, ((0, 0), (0, GATES - len(POWERS))))
        self._crowds, coders = np.zeros(len(degrees), np.float32), attributes.coders
        self._dense = np.repeat(
            [isinstance(coder, Vector) for coder in coders], [coder.width for coder in coders]
        )

    def _lengths(self, terms: sp.csr_array) -> np.ndarray:
        squares = sp.csr_array((np.square(terms.data), terms.indices, terms.indptr), terms.shape)
        return np.asarray(np.sqrt(squares @ self.weights) + 1e-9, np.float32)

    def products(self, mixes: Mixes, targets: Spans, gates: np.ndarray) -> np.ndarray:
        out = np.empty((len(targets.values), GATES), np.float32)
        term_products(len(targets.starts), mixes, targets, self.rows, gates, marks_for(self.size), out)
        return out

    def step(self, terms: sp.csr_array) -> Step:
        """Along the entries of `terms`, each weighed by its value. The caller sets `most`."""
        edges = Edges(terms.indptr.astype(np.int64), terms.indices.astype(np.int32), levels(abs(terms.data)))
        return Step(edges, np.zeros(0, np.int64), channel_table([LEVELS]), channel_table([LEVELS >= 0]))

    def members(self, nodes: np.ndarray) -> Step:
        """From each term to those of `nodes` that have it, in their order. A vector's terms join none."""
        members = (self.terms[nodes] @ sp.diags_array((~self._dense).astype(np.float32))).T.tocsr()
        step = self.step(members)
        return step._replace(edges=step.edges._replace(nodes=nodes.astype(np.int32)[members.indices]))

    @lazy
    def _by_activity(self) -> np.ndarray:
        return np.argsort(-self.degrees, kind="stable")[: np.count_nonzero(self.degrees)]

    def regressed(self, values: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        """For `nodes`, the `values` that a ridge regression from the active nodes' terms expects.

        Solves (XᵀX + λ)·W = Xᵀ·(values − mean) by conjugate gradients, scaled by the diagonal.
        """
        taught, scales = (
            self._by_activity[:REGRESSED_NODES],
            sp.diags_array(self.coherence.astype(np.float32) ** 0.25),
        )
        x, mean = self.terms[taught] @ scales, values[taught].mean(axis=0)
        x /= (length := np.float32(np.sqrt(x.power(2).sum() / len(taught)) + 1e-9))
        diagonal, residual = (
            x.power(2).sum(axis=0)[:, None] + np.float32(RIDGE),
            x.T @ (values[taught] - mean),
        )
        weights, direction, size = (
            np.zeros_like(residual),
            np.zeros_like(residual),
            np.ones(len(mean), np.float32),
        )
        for _ in range(RIDGE_STEPS):
            size, before = (
                np.einsum("ij,ij->j", residual, scaled := residual / diagonal) + np.float32(1e-20),
                size,
            )
            direction = scaled + size / before * direction
            product = x.T @ (x @ direction) + np.float32(RIDGE) * direction
            step = size / (np.einsum("ij,ij->j", direction, product) + np.float32(1e-20))
            weights += step * direction
            residual -= step * product
        return np.asarray(self.terms[nodes] @ (scales @ weights) / length + mean)

    @lazy
    def _search(self) -> tuple[Step, np.ndarray, np.ndarray]:
        weights = (self.coherence**SEARCH_POWER).astype(np.float32)
        return (
            self.members(self._by_activity),
            weights,
            1 / np.sqrt(self.terms.power(2) @ weights + np.float32(1e-9)),
        )

    @lazy
    def _index(self) -> DotProductIndex:
        vectors = self._vectors(self.terms) * self._search[2][:, None]
        return DotProductIndex(vectors, self._by_activity[:SEARCHED_VECTORS])

    def _vectors(self, terms: sp.csr_array) -> np.ndarray:
        return np.asarray(terms[:, self._dense].toarray() * np.sqrt(self._search[1][self._dense]))

    def _candidates(self, terms: sp.csr_array, skipped: Spans, count: int, reach: int) -> np.ndarray:
        """The first `reach` members of each term count, which are the most active."""
        (step, weights, scales), rows = self._search, term_rows(terms)
        state = empty_state(Spans(rows.starts[:-1], rows.starts[1:], rows.terms))
        state.weights[:, 0] = abs(rows.values) * weights[rows.terms]
        most = np.minimum(reach, FULL_TERMS * reach // np.maximum(np.diff(rows.starts), 1) + 1)
        found, step = np.empty((terms.shape[0], count), np.int32), step._replace(most=most)
        reach_nodes(len(found), state, step, skipped, scales, marks_for(self.size), found)
        if not self._dense.any():
            return found
        near = self._index.top(self._vectors(terms), count, skipped)[0]
        return sift(np.hstack([found, near]), len(scales), None)

    def neighbours(
        self, terms: sp.csr_array, selves: np.ndarray, count: int, reach: int
    ) -> tuple[Spans, np.ndarray]:
        """About the `count` nearest nodes with events to each row of `terms`, but for its node in `selves`,
        and their two cosines (pairs, 2). A row without terms has none."""
        terms, nodes, cosines = terms.astype(np.float32), [], []
        for start in range(0, len(selves), NODES_PER_BATCH):
            part, own = terms[start : start + NODES_PER_BATCH], selves[start : start + NODES_PER_BATCH]
            rows = np.arange(len(own), dtype=np.int32)
            skipped = Spans(np.arange(len(own)), np.arange(len(own)) + (own >= 0), own)
            nodes.append(self._candidates(part, skipped, count, reach))
            nodes[-1][np.diff(part.indptr) == 0] = -1
            found = packed(nodes[-1])
            mixes = Mixes(each_alone(rows), np.ones(len(own), np.float32), term_rows(part))
            lengths = (
                self._lengths(part).repeat(found.stops - found.starts, axis=0) * self.lengths[found.values]
            )
            cosines.append((self.products(mixes, found, self._gates)[:, : len(POWERS)] / lengths).clip(0, 1))
        return packed(np.vstack(nodes)), np.vstack(cosines)

    def crowds(self, nodes: np.ndarray) -> np.ndarray:
        """1 + Σ mild cosine⁸ over each node's neighbours. It is found on first use, and kept."""
        missing = np.unique(nodes[self._crowds[nodes] == 0])
        if len(missing):
            near, cosines = self.neighbours(self.terms[missing], missing, CROWD, 8 * CROWD)
            owners = np.arange(len(missing)).repeat(near.stops - near.starts)
            self._crowds[missing] = 1 + np.bincount(owners, cosines[:, 0] ** 8, len(missing))
        return np.asarray(self._crowds[nodes])
