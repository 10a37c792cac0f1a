from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp

from dualhgcn_np import MultiplexGraph
from dualhgcn_np.type_prediction import evidence, twins, walks
from dualhgcn_np.type_prediction.evidence import Witnesses
from dualhgcn_np.type_prediction.grades import type_grades
from dualhgcn_np.type_prediction.pairs import TypedPairs


@pytest.fixture
def graph(monkeypatch):
    """Pairs of up to three types, with attributes. The grades, which all edges share, are held still."""
    monkeypatch.setattr(evidence, "type_grades", lambda pairs: np.array([-1, 0.2, 1.5]))
    rng = np.random.default_rng(0)
    graph = MultiplexGraph.from_matrices({name: rng.random((14, 11)) < 0.25 for name in "abc"})
    return graph.with_attributes(users=(graph.user_ids, rng.normal(size=(14, 2))))


def evidence_in(graph, user, item, kept=None):
    return Witnesses(graph, TypedPairs(graph)).evidence(np.int32([user]), np.int32([item]), kept)


def test_a_pair_has_the_same_evidence_with_and_without_its_edges(graph):
    users, items = graph.events[:2]
    for user, item in list(zip(*graph.pairs.nonzero(), strict=True))[::4]:
        without = evidence_in(graph.with_events((users != user) | (items != item)), user, item)
        assert without.votes.any()
        for mine, expected in zip(evidence_in(graph, user, item), without, strict=True):
            np.testing.assert_allclose(mine, expected, rtol=1e-5, atol=1e-6)


def test_a_hidden_user_has_the_evidence_of_one_without_edges(graph):
    for user, item in list(zip(*graph.pairs.nonzero(), strict=True))[::9]:
        hidden = evidence_in(graph, user, item, np.array([[False], [True]]))
        without = evidence_in(graph.with_events(graph.events.users != user), user, item)
        for mine, expected in zip(hidden, without, strict=True):
            np.testing.assert_allclose(mine, expected, rtol=1e-5, atol=1e-6)


def test_walks_match_the_dense_formula(graph):
    graph = replace(graph, user_attributes=None)
    has = np.stack([matrix.toarray() for matrix in graph.matrices], axis=2)
    user, item = np.argwhere(~has.any(axis=2))[3]
    unit = np.delete(has / np.sqrt(np.maximum(has.sum(axis=2, keepdims=True), 1)), item, axis=1).reshape(
        14, -1
    )
    cosines = unit @ unit[user] / np.linalg.norm(unit, axis=1) / np.linalg.norm(unit[user])
    votes = evidence_in(graph, user, item).votes[0]
    np.testing.assert_allclose(votes[:-1, 0], has[user].sum(axis=0))
    np.testing.assert_allclose(votes[:-1, 2], cosines**2 @ has[:, item], rtol=1e-5)
    assert votes[-1, 2] == pytest.approx(cosines**2 @ has[:, item].any(axis=1), rel=1e-5)


def test_a_hub_keeps_its_edges_to_the_busiest_nodes():
    graph = MultiplexGraph.from_edges([0, 0, 0, 0, 1, 1, 2], [0, 1, 2, 3, 1, 3, 3], list("abababa"))
    edges = walks.walked_edges(TypedPairs(graph), 0, np.zeros(2), 2)
    assert edges.ends[: edges.starts[1]].tolist() == [3, 1]
    assert edges.degrees.tolist() == [4, 2, 1]


@pytest.mark.parametrize(("fans", "limit"), [(3000, 2048), (400_000, 512)])
def test_a_larger_hub_lowers_the_limit(fans, limit):
    assert walks.edge_limit(TypedPairs(MultiplexGraph.from_matrices({"a": np.ones((fans, 1))}))) == limit


def test_twins_are_the_nearest_nodes_that_have_edges(monkeypatch):
    monkeypatch.setattr(twins, "TWINS", 3)
    terms = np.random.default_rng(0).normal(size=(30, 6))
    pairs = TypedPairs(MultiplexGraph.from_matrices({"a": np.arange(30)[:, None] < 20}))
    unit = terms / np.linalg.norm(terms, axis=1, keepdims=True)
    cosines = unit @ unit.T * (np.arange(30) < 20) * (1 - np.eye(30))
    expected = cosines * (cosines >= np.sort(cosines)[:, -3:-2])
    found = twins.Twins(pairs, 0, sp.csr_array(terms)).find(np.arange(30, dtype=np.int32))
    np.testing.assert_allclose(found.toarray(), expected, atol=1e-6)


def test_grades_find_the_order_of_stars():
    rng = np.random.default_rng(0)
    users, items = np.nonzero(rng.random((80, 60)) < 0.5)
    stars = (2 + rng.normal(size=80)[users] + rng.normal(0, 0.7, len(users))).round().clip(0, 4).astype(int)
    names = [3, 0, 4, 1, 2]
    steps = np.diff(
        type_grades(TypedPairs(MultiplexGraph.from_edges(users, items, np.take(names, stars))))[names]
    )
    assert (steps > 0).all() or (steps < 0).all()
