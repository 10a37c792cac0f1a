import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp

from dualhgcn_np import InputError, MultiplexGraph
from dualhgcn_np.kernels.threads import thread_limit
from dualhgcn_np.type_prediction import TypePredictor, predict_types, training
from dualhgcn_np.type_prediction import predictor as predicting


def unjoined(graph):
    return tuple(nodes.astype(np.int32) for nodes in np.nonzero(graph.pairs.toarray() == 0))


def random_pairs(rng, shape=(150, 100), density=0.2):
    return np.nonzero(rng.random(shape) < density)


def test_walks_tell_what_shares_cannot(latin, predictor):
    users, items = unjoined(latin)
    answer = predictor.probabilities(users, items)
    assert answer[np.arange(len(users)), (users + items) % 3].mean() > 0.95
    np.testing.assert_allclose(answer.sum(axis=1), 1, atol=0.01)


def test_the_table_has_a_row_for_each_pair_and_type_in_the_order_asked(predictor):
    table = predict_types(predictor, [7, 2, 7], [3, 9, 3])
    assert list(table) == ["user", "item", "type", "probability"]
    assert table["user"].tolist() == [7] * 3 + [2] * 3 + [7] * 3
    assert table["item"].tolist() == [3] * 3 + [9] * 3 + [3] * 3
    assert table["type"].tolist() == ["a", "b", "c"] * 3
    assert table["probability"].round().tolist() == [0, 1, 0, 0, 0, 1, 0, 1, 0]
    assert predict_types(predictor, [], []).records() == []


@pytest.mark.parametrize(
    ("users", "items", "message"),
    [([999], [1], "user.*999"), ([1], [777], "item.*777"), ([1, 2], [1], "as many")],
)
def test_bad_pairs_are_named(predictor, users, items, message):
    with pytest.raises(InputError, match=message):
        predict_types(predictor, users, items)


def test_types_that_are_noise_get_their_overall_shares():
    rng = np.random.default_rng(1)
    users, items = random_pairs(rng)
    graph = MultiplexGraph.from_edges(users, items, rng.choice(3, len(users), p=[0.6, 0.3, 0.1]))
    answer = TypePredictor(graph).probabilities(*unjoined(graph))
    assert np.abs(answer - [0.6, 0.3, 0.1]).mean() < 0.04


def test_a_pair_may_have_several_types_and_keeps_those_it_has():
    rng = np.random.default_rng(2)
    users, items = random_pairs(rng)
    bought = rng.random(len(users)) < np.where(items % 2, 0.8, 0.1)
    types = ["view"] * len(users) + ["buy"] * bought.sum()
    graph = MultiplexGraph.from_edges(np.r_[users, users[bought]], np.r_[items, items[bought]], types)
    predictor, (new_users, new_items) = TypePredictor(graph), unjoined(graph)
    buy, view = predictor.probabilities(new_users, new_items).T
    assert view.min() > 0.95
    assert [buy[new_items % 2 == odd].mean() for odd in (0, 1)] == pytest.approx([0.1, 0.8], abs=0.04)
    buy, view = predictor.probabilities(graph.user_index(users), graph.item_index(items)).T
    assert (view == 1).all() and (buy[bought] == 1).all()
    assert buy[~bought & (items % 2 == 1)].mean() == pytest.approx(0.8, abs=0.06)


def test_a_joined_pair_gets_no_second_type_where_none_has_one(latin, predictor):
    answer = predictor.probabilities(latin.events.users, latin.events.items)
    np.testing.assert_allclose(answer, np.eye(3)[latin.events.types], atol=0.01)


def test_the_bits_depend_on_the_seed_alone(latin, predictor, monkeypatch):
    users, items = unjoined(latin)
    expected, fresh = predictor.probabilities(users, items), pickle.loads(pickle.dumps(predictor))
    with ThreadPoolExecutor(2) as pool:
        for answer in pool.map(fresh.probabilities, [users] * 2, [items] * 2):
            np.testing.assert_array_equal(answer, expected)
    with thread_limit(1):
        assert not np.array_equal(TypePredictor(latin, 1).probabilities(users, items), expected)
        np.testing.assert_array_equal(predictor.probabilities(users[5:6], items[5:6]), expected[5:6])
    monkeypatch.setattr(predicting, "MOST_ROWS", 500)
    np.testing.assert_array_equal(predictor.probabilities(users[::-1], items[::-1]), expected[::-1])


def test_the_only_type_is_certain():
    graph = MultiplexGraph.from_edges(["a", "b"], ["x", "y"])
    assert predict_types(TypePredictor(graph), ["a"], ["y"])["probability"].tolist() == [1]


@pytest.mark.parametrize(
    "matrices",
    [
        {"a": [[1, 0]], "b": [[1, 0]]},
        {"a": [[1, 0], [0, 0]], "b": [[0, 0], [0, 1]]},
        {"a": [[1, 1], [0, 0]], "unused": [[0, 0], [0, 0]]},
    ],
)
def test_tiny_graphs_get_probabilities(matrices):
    graph = MultiplexGraph.from_matrices({name: sp.csr_array(rows) for name, rows in matrices.items()})
    answer = TypePredictor(graph).probabilities(*unjoined(graph))
    assert ((answer > 0.001) & (answer < 0.999)).all() and (answer.sum(axis=1) >= 1 - 1e-9).all()


def test_a_thousand_types(monkeypatch):
    monkeypatch.setattr(training, "MOST_ROWS", 200_000)
    monkeypatch.setattr(training, "MOST_STEPS", 50)
    users, items = random_pairs(np.random.default_rng(3), (40, 1000), 0.4)
    graph = MultiplexGraph.from_edges(users, items, [f"t{item:03}" for item in items])
    users, items = (nodes[::200] for nodes in unjoined(graph))
    assert TypePredictor(graph).probabilities(users, items)[np.arange(len(users)), items].mean() > 0.8


@pytest.mark.parametrize("side", ["users", "items"])
def test_a_node_without_edges_is_told_by_its_attributes(side):
    nodes, ends = random_pairs(np.random.default_rng(4), (90, 40), 0.3)
    types = np.array(["a", "b", "c"])[(nodes + ends) % 3]
    catalogue = {"id": np.arange(93), "family": np.array(["x", "y", "z"] * 31)}
    asked = np.repeat([90, 91, 92], 40), np.tile(np.arange(40), 3)
    order = slice(None, None, 1 if side == "users" else -1)
    graph = MultiplexGraph.from_edges(*(nodes, ends)[order], types).with_attributes(**{side: catalogue})
    answer = predict_types(TypePredictor(graph), *asked[order])["probability"].reshape(-1, 3)
    assert answer[np.arange(120), sum(asked) % 3].mean() > 0.9
