import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from dualhgcn_np.kernels.randomness import draw_key
from dualhgcn_np.nn.negatives import NegativeSampler
from dualhgcn_np.nn.sparse import crossed_blocks
from tests.graphs import awkward_graph, from_dense, graphs


def draws(graph, per_edge, power, key=0):
    """Counts (nodes, nodes) of the draws, the weights that they should follow, and the degrees."""
    adjacency = crossed_blocks([graph.pairs, graph.pairs.T.tocsr()])
    sampler = NegativeSampler(adjacency, graph.n_users, per_edge, power)
    sampler.draw(draw_key(key))
    counts, degrees = np.zeros(adjacency.shape, int), np.diff(adjacency.indptr)
    np.add.at(counts, (np.repeat(np.arange(len(counts)), np.diff(sampler.indptr)), sampler.indices), 1)
    is_user = np.arange(len(counts)) < graph.n_users
    return counts, (is_user[:, None] != is_user) * (adjacency.toarray() == 0) * degrees**power, degrees


@given(graphs(), st.integers(1, 5), st.sampled_from([0.0, 0.75, 3.0]), st.integers(0, 99))
def test_draws_are_non_neighbours_and_as_many_as_asked(graph, per_edge, power, key):
    counts, weights, degrees = draws(graph, per_edge, power, key)
    assert not counts[weights == 0].any()
    assert (counts.sum(axis=1) == per_edge * degrees * weights.any(axis=1)).all()


@pytest.mark.parametrize("power", [0.0, 0.75, 2.0])
def test_draws_follow_their_distribution(power):
    counts, weights, _ = draws(awkward_graph(), 5000, power)
    rows = [
        (c[w > 0], w[w > 0]) for c, w in zip(counts, weights, strict=True) if c.any() and (w > 0).sum() > 1
    ]
    assert len(rows) > 8
    for observed, weight in rows:
        assert scipy.stats.chisquare(observed, observed.sum() * weight / weight.sum()).pvalue > 1e-4


def test_a_complete_graph_has_no_negatives():
    assert not draws(from_dense(np.ones((1, 4, 5))), 2, 0.0)[0].any()


def test_each_key_gives_fresh_negatives():
    assert (draws(awkward_graph(), 2, 0.0, 1)[0] != draws(awkward_graph(), 2, 0.0, 2)[0]).any()
