"""The default network against a dense formula, and its gradients against finite differences."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dualhgcn_np.data.synthetic import generate_shop
from dualhgcn_np.embedding.checking import checking_graph, generic_learner, learner_problem
from dualhgcn_np.embedding.recipes import resolve
from dualhgcn_np.gradcheck import assert_gradients
from dualhgcn_np.graph.clock import clock_of
from dualhgcn_np.kernels.softmax import Sides
from dualhgcn_np.kernels.vectors import padded_copy
from dualhgcn_np.nn.masked_network import ANCHOR
from tests.graphs import awkward_graph, graphs


def learner_for(graph, **settings):
    return generic_learner(graph, resolve({"preset": "default", "dim": 7, **settings}), 0)


def power(values, exponent):
    return np.power(values, exponent, out=np.zeros(values.shape), where=values > 0)


def unit(rows):
    return rows * power(np.linalg.norm(rows, axis=1), -1.0)[:, None]


def dense(rows, width):
    matrix = np.zeros((len(rows.starts), width), bool)
    for row, (start, stop) in enumerate(zip(rows.starts, rows.stops, strict=True)):
        matrix[row, rows.indices[start:stop]] = True
    return matrix


def dense_scores(graph, learner, conv, layers):
    value, constants, events = learner.named()[0], learner.constants, graph.events
    cells = events.types, events.users, events.items
    counts, sums = np.zeros((2, len(graph.types), graph.n_users, graph.n_items))
    np.add.at(counts, cells, 1)
    edges = counts > 0
    h = edges.any(axis=0).astype(float)
    degrees, gram = np.maximum(h.sum(axis=0), 1), h.T @ np.diag(power(h.sum(axis=1), -1.0)) @ h
    left, right = (degrees**-0.5, degrees**-0.5) if conv == "sym" else (1 / degrees, degrees**0)
    theta = left[:, None] * gram * right
    y = right[:, None] * sum(np.linalg.matrix_power(theta, n) for n in range(layers + 1)) @ value["X"]

    exponents = value["strengths"][:, None, None] + value["traits"][0] * np.log(np.maximum(counts, 1))
    if events.amounts is not None:
        np.add.at(sums, cells, events.amounts)
        relative = sums / np.maximum(counts, 1) / np.median(events.amounts)
        exponents += value["traits"][1] * (np.arcsinh(relative) - np.arcsinh(1))
    signs = np.tensordot(value["signs"], edges, 1) / np.maximum(edges.sum(axis=0), 1)
    weights = signs * np.exp((exponents * edges).sum(axis=0))
    bias = value["popularity"] @ np.log1p(np.vstack([h.sum(axis=0), edges.sum(axis=1)]))
    if events.times is not None:
        last = np.zeros(h.shape)
        np.maximum.at(last, cells[1:], events.times)
        later, ages = (last[:, None] > last[:, :, None]).sum(axis=2), clock_of(events.times).ages(last)
        weights *= (1.0 + later) ** -constants["fading"][0] * (1 + ages) ** -constants["fading"][1]
        bias += constants["biases"][1] * np.log1p((h / (1 + ages / 0.15) ** 2).sum(axis=0))
    cosines = unit(weights @ y) @ unit(y).T
    bias -= bias[h.any(axis=0)].mean()
    return cosines / constants["temperature"] + bias + np.log1p(h.sum(axis=1))[:, None]


@given(graphs(), st.sampled_from(["sym", "asym"]), st.integers(1, 3))
def test_scores_follow_the_dense_formula(graph, conv, layers):
    learner = learner_for(graph, conv=conv, layers=layers)
    users, items = learner.embeddings()
    np.testing.assert_allclose(users @ items.T, dense_scores(graph, learner, conv, layers), atol=1e-9)
    assert (users[:, -2] == ANCHOR).all()


def test_times_repeats_and_amounts_follow_the_dense_formula():
    graph = checking_graph(25, 0, attributes=False)
    learner = learner_for(graph, layers=2)
    users, items = learner.embeddings()
    np.testing.assert_allclose(users @ items.T, dense_scores(graph, learner, "sym", 2), atol=1e-9)


@pytest.mark.parametrize("target", [None, "buy"])
def test_every_part_of_the_network_misses_the_same_pairs(target):
    graph = generate_shop(200, 100, 3000)
    learner = learner_for(graph, target=target, dropout=0.4)
    learner.loss_and_gradient(5)
    everyone, pairs = np.arange(200), learner.pairs
    shown, hidden = dense(pairs.users.entries, 100), dense(learner.lessons.answers.entries, 100)
    learner.network.forward(everyone)
    assert (shown == dense(pairs.items.entries, 200).T).all()
    assert (shown == dense(learner.network.messages.weighed.entries, 100)).all()
    wanted, others = (
        graph.pairs_of(m).toarray() > 0 for m in (graph.type_mask(target), ~graph.type_mask(target))
    )
    assert not (hidden & ~wanted).any()
    assert hidden.sum() / wanted.sum() == pytest.approx(0.4, abs=0.07)
    assert ((hidden & shown) == (hidden & others)).all()  # a hidden purchase leaves its view in sight
    purchases = ((graph.matrices[2].toarray() > 0) & ~hidden).sum(axis=0)
    counted = np.expm1(pairs.log_degrees.toarray()[:, 3])
    np.testing.assert_allclose(counted[shown.any(axis=0)], purchases[shown.any(axis=0)], atol=1e-9)


def test_with_every_item_drawn_the_loss_is_the_full_softmax():
    graph = generate_shop(40, 16, 200)
    learner = learner_for(graph, negatives=100_000, positive_weight=0.2)
    loss, pairs = learner.loss_and_gradient(3), learner.pairs
    learner.network.convolve()
    users, items = learner.network.forward(np.arange(40))
    odds = np.exp(users @ items.T)
    hidden = dense(learner.lessons.answers.entries, 16) & (pairs.users.degrees > 0)[:, None]
    negative = (graph.pairs.toarray() == 0) & (pairs.items.degrees > 0)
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
        {"target": ("cart", "buy")},
        {"avoid": "cart"},
        {"dim": 3},
        {"dim": 40, "negatives": 9},
    ],
    ids=str,
)
def test_gradients(settings):
    learner = learner_for(checking_graph(25, 0, attributes=True), **settings)
    assert_gradients(*learner_problem(learner, 0))
    assert all(np.abs(learner.named()[1][name]).max() > 1e-5 for name in ("X", "traits", "items.W"))


def test_gradients_with_isolated_nodes_and_a_full_row():
    assert_gradients(*learner_problem(learner_for(awkward_graph()), 0))


def test_the_gradients_of_several_batches_add_up_to_that_of_one():
    learner, rng = learner_for(checking_graph(25, 0, attributes=True)), np.random.default_rng(0)
    network, d_users, d_items = learner.network, rng.normal(size=(30, 7)), rng.normal(size=(25, 7))
    totals = []
    for count in (1, 3):
        network.convolve()
        totals.append(0)
        for step, users in enumerate(np.array_split(np.arange(30), count)):
            network.forward(users)
            d_z = Sides(padded_copy(d_users[users]), padded_copy(d_items / count))
            network.backward(d_z, last=step == count - 1)
            totals[-1] += learner.parameters.state[1]
    np.testing.assert_allclose(*totals, atol=1e-9)
