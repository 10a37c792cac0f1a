"""The default network against a dense formula, and its gradients against finite differences."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dualhgcn_np.data.kinds import coded_pairs
from dualhgcn_np.data.synthetic import generate_shop
from dualhgcn_np.embedding.checking import generic_learner, learner_problem
from dualhgcn_np.embedding.settings import resolve
from dualhgcn_np.gradcheck import assert_gradients
from dualhgcn_np.nn.masked_network import ANCHOR, TEMPERATURE
from tests.graphs import awkward_graph, graphs


def learner_for(graph, **settings):
    return generic_learner(graph, resolve({"preset": "default", "dim": 7, **settings}), 0)


def power(values, exponent):
    return np.power(values, exponent, out=np.zeros(len(values)), where=values > 0)


def unit(rows):
    return rows * power(np.linalg.norm(rows, axis=1), -1.0)[:, None]


def dense(rows, stops, indices, width):
    matrix = np.zeros((len(stops), width), bool)
    for row, (start, stop) in enumerate(zip(rows.indptr, stops, strict=False)):
        matrix[row, indices[start:stop]] = True
    return matrix


@given(graphs(), st.sampled_from(["sym", "asym"]), st.integers(1, 3))
def test_scores_follow_the_dense_formula(graph, conv, layers):
    learner = learner_for(graph, conv=conv, layers=layers)
    value = learner.named()[0]
    h = graph.pairs.toarray().astype(float)
    by_kind = np.zeros((6, *h.shape))
    by_kind[learner.kinds] = [matrix.toarray() for matrix in graph.matrices]
    degrees, gram = np.maximum(h.sum(axis=0), 1), h.T @ np.diag(power(h.sum(axis=1), -1.0)) @ h
    left, right = (degrees**-0.5, degrees**-0.5) if conv == "sym" else (1 / degrees, degrees**0)
    theta = left[:, None] * gram * right
    y = right[:, None] * sum(np.linalg.matrix_power(theta, n) for n in range(layers + 1)) @ value["X"]
    message = h * np.exp(np.tensordot(value["kinds"], by_kind, 1)) @ y
    logs = np.log1p(np.vstack([h.sum(axis=0), by_kind.sum(axis=1)]))
    bias = value["popularity"] @ (logs - logs.mean(axis=1, keepdims=True))
    expected = unit(message) @ unit(y).T / TEMPERATURE + bias + np.log1p(h.sum(axis=1))[:, None]

    users, items = learner.embeddings()
    np.testing.assert_allclose(users @ items.T, expected, atol=1e-9)
    assert (users[:, -2] == ANCHOR).all()


@pytest.mark.parametrize("target", [None, "buy"])
def test_both_sides_hide_the_same_pairs(target):
    graph = generate_shop(200, 100, 3000)
    learner = learner_for(graph, target=target, dropout=0.4)
    learner.loss_and_gradient(5)
    users, items = learner.pairs.users, learner.pairs.items
    shown, hidden = dense(users, *users.shown[:2], 100), dense(users, *users.hidden, 100)
    assert (shown == dense(items, *items.shown[:2], 200).T).all()
    codes = coded_pairs(graph, learner.kinds).toarray()
    wanted = codes > 0 if target is None else codes & 1 > 0
    assert not (hidden & ~wanted).any()
    assert hidden.sum() / wanted.sum() == pytest.approx(0.4, abs=0.07)
    # A hidden purchase leaves the pair's view and cart in sight.
    assert ((hidden & shown) == (hidden & (codes > 1) & (target is not None))).all()


def test_with_every_item_drawn_the_loss_is_the_full_softmax():
    graph = generate_shop(40, 16, 200)
    learner = learner_for(graph, negatives=100_000, positive_weight=0.2)
    loss = learner.loss_and_gradient(3)
    users, items = learner.network.forward()
    rows, odds = learner.pairs.users, np.exp(users @ items.T)
    hidden = dense(rows, *rows.hidden, 16) & (rows.degrees[0] > 0)[:, None]
    negative = (graph.pairs.toarray() == 0) & (learner.pairs.items.degrees[0] > 0)
    weights = hidden * power(hidden.sum(axis=1), -0.5)[:, None]
    terms = np.log1p(4 * (odds * negative).sum(axis=1, keepdims=True) / odds)
    assert loss == pytest.approx((weights * terms).sum() / weights.sum(), rel=1e-3)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"conv": "asym", "layers": 1},
        {"base": "union", "layers": 2},
        {"intra": False},
        {"inter": False},
        {"target": "buy"},
        {"dim": 3},
        {"dim": 40, "negatives": 9},
    ],
    ids=str,
)
def test_gradients(settings):
    graph, rng = generate_shop(30, 25, 260), np.random.default_rng(0)
    graph = graph.with_attributes(
        *((ids, rng.normal(size=(len(ids), 3))) for ids in (graph.user_ids, graph.item_ids))
    )
    learner = learner_for(graph, **settings)
    assert_gradients(*learner_problem(learner, 0))
    assert np.abs(learner.named()[1]["X"]).max() > 1e-4


def test_gradients_with_isolated_nodes_and_a_full_row():
    assert_gradients(*learner_problem(learner_for(awkward_graph()), 0))
