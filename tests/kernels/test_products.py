"""Kernels against NumPy, at widths and lengths that do not fill their vectors and tiles."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from dualhgcn_np.embedding.search import DotProductIndex
from dualhgcn_np.kernels.threads import thread_limit
from dualhgcn_np.kernels.vectors import aligned_zeros, padded_copy
from dualhgcn_np.nn.sparse import SparseMatrix

sizes = st.integers(1, 150)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@given(rows=sizes, columns=sizes, width=st.integers(1, 70), density=st.sampled_from([0, 0.02, 0.5]))
def test_the_sparse_product(dtype, rows, columns, width, density):
    rng = np.random.default_rng(rows)
    matrix = sp.csr_array(rng.normal(size=(rows, columns)) * (rng.random((rows, columns)) < density))
    x, addend = (padded_copy(rng.normal(size=(n, width)), dtype) for n in (columns, rows))
    out = SparseMatrix(matrix, dtype).multiply(x, aligned_zeros(addend.shape, dtype), addend)
    np.testing.assert_allclose(out, matrix @ x + addend, atol=300 * np.finfo(dtype).eps)


@given(queries=sizes, targets=sizes, width=st.integers(1, 40), k=st.integers(1, 200))
def test_top_k_is_a_sort_without_the_excluded(queries, targets, width, k):
    rng = np.random.default_rng(queries)
    a, b = (rng.integers(-2, 3, (n, width)).astype(np.float32) for n in (queries, targets))  # many ties
    excluded = rng.random((queries, targets)) < 0.3
    positions, scores = DotProductIndex(b).top(a, k, sp.csr_array(excluded))
    dense = np.where(excluded, -np.inf, a @ b.T)
    np.testing.assert_array_equal(scores, -np.sort(-dense)[:, :k])
    found = positions >= 0
    np.testing.assert_array_equal(np.take_along_axis(dense, positions.clip(0), axis=1)[found], scores[found])
    assert (found == np.isfinite(scores)).all()
    assert all(len(set(row[row >= 0])) == (row >= 0).sum() for row in positions)


def test_threads_leave_no_block_undone():
    rng = np.random.default_rng(0)
    matrix = sp.random_array((20_000, 500), density=0.01, rng=rng, format="csr")
    product, x = SparseMatrix(matrix, np.float32), padded_copy(rng.normal(size=(500, 32)), np.float32)
    with thread_limit(1):
        alone = product.multiply(x, aligned_zeros((20_000, 32), np.float32))
    for _ in range(100):
        assert np.array_equal(product.multiply(x, aligned_zeros(alone.shape, np.float32)), alone)
