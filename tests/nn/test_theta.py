import numpy as np
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from dualhgcn_np.kernels.vectors import padded, padded_copy
from dualhgcn_np.nn.hypergraphs import DualHypergraphs
from dualhgcn_np.nn.messages import Messages
from tests import oracle
from tests.graphs import graphs

convs, bases = st.sampled_from(["sym", "asym"]), st.sampled_from(["merged", "union"])


def thetas(graph, conv, base):
    """Each group's Θ, as the shipping code applies it to the identity."""
    hypergraphs = DualHypergraphs(graph.pairs, graph.matrices, base)
    n = hypergraphs.n_rows
    out = padded_copy(np.zeros((2 * n, n)))
    Messages(hypergraphs, conv, True, padded(n), np.float64).forward(padded_copy(np.eye(n)), out)
    rows = np.split(np.arange(n), hypergraphs.bounds[1:-1])
    blocks = [out[np.ix_(group, group)] for group in rows]
    assert_allclose(out[:n, :n], scipy.linalg.block_diag(*blocks), err_msg="groups must not mix")
    degrees = [incidence.sum(axis=1).astype(float) for incidence in hypergraphs.incidences]
    return hypergraphs, blocks, degrees


@given(graphs(), convs, bases)
def test_theta_equals_the_dense_formula(graph, conv, base):
    hypergraphs, blocks, _ = thetas(graph, conv, base)
    dense = oracle.operators(graph, conv, base)
    for group, (members, block) in enumerate(zip(hypergraphs.members, blocks, strict=True)):
        expected = dense[group % 2][group // 2][0]
        actual = np.zeros_like(expected)
        actual[np.ix_(members, members)] = block
        assert_allclose(actual, expected, atol=1e-14)


@given(graphs(), bases)
def test_asym_rows_sum_to_one_or_to_zero_when_isolated(graph, base):
    _, blocks, degrees = thetas(graph, "asym", base)
    for block, degree in zip(blocks, degrees, strict=True):
        assert_allclose(block.sum(axis=1), degree > 0, atol=1e-14)


@given(graphs(), bases)
def test_sym_is_a_symmetric_contraction_that_fixes_the_root_degrees(graph, base):
    _, blocks, degrees = thetas(graph, "sym", base)
    for block, degree in zip(blocks, degrees, strict=True):
        assert_allclose(block, block.T, atol=1e-14)
        assert (abs(np.linalg.eigvalsh(block) - 0.5) <= 0.5 + 1e-12).all()
        assert_allclose(block @ np.sqrt(degree), np.sqrt(degree), atol=1e-13)


@given(graphs(), convs, bases, st.booleans(), st.sampled_from([3, 40]))
def test_backward_is_the_adjoint_of_forward(graph, conv, base, inter, dim):
    hypergraphs, rng = DualHypergraphs(graph.pairs, graph.matrices, base), np.random.default_rng(0)
    messages = Messages(hypergraphs, conv, inter, padded(dim), np.float64)
    x = padded_copy(rng.normal(size=(hypergraphs.n_rows, dim)))
    y = padded_copy(rng.normal(size=(messages.parts * len(x), dim)))
    forward, backward = padded_copy(y), padded_copy(x)
    messages.forward(x, forward)
    messages.backward(padded_copy(y), backward)
    assert_allclose(np.vdot(forward, y), np.vdot(x, backward), rtol=1e-10, atol=1e-10)
