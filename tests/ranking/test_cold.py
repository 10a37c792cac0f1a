import numpy as np
import pytest
import scipy.sparse as sp

from dualhgcn_np import DualHGCN, InputError, MultiplexGraph, Recommender, load
from dualhgcn_np.embedding.relevance import relevant_terms
from dualhgcn_np.evaluation.cold import cold_lists
from dualhgcn_np.evaluation.lists import list_metrics
from dualhgcn_np.ranking.likeness import Likeness

SHELVES, USERS, OLD, ITEMS = 8, 400, 240, 280  # node n belongs to shelf n % SHELVES
NEW = np.arange(OLD, ITEMS)


def catalogue(items, **changes):
    rng = np.random.default_rng(len(items))
    titles = [f"shelf{item % SHELVES} secret{item // 2}" for item in items]
    return {
        "item": items,
        "title": titles,
        "shade": rng.choice(["red", "tan", "blue"], len(items)),
        **changes,
    }


def shop(timed=False):
    rng, users = np.random.default_rng(0), np.repeat(np.arange(USERS), 10)
    items = users % SHELVES + SHELVES * rng.integers(OLD // SHELVES, size=len(users))
    graph = MultiplexGraph.from_edges(users, items, "buy", rng.random(len(users)) if timed else None)
    people = {"user": np.arange(USERS + SHELVES), "club": [f"c{n % SHELVES}" for n in range(USERS + SHELVES)]}
    return graph.with_attributes(users=people, items=catalogue(np.arange(ITEMS)))


@pytest.fixture(scope="module")
def model():
    return Recommender(random_state=0).fit(shop())


def on_shelf(lists, owner="user", member="item"):
    return np.mean(lists[owner] % SHELVES == lists[member] % SHELVES)


def test_new_items_are_listed_scored_and_found_as_similar(model):
    lists = model.recommend(np.arange(USERS), k=5, allowed=NEW)
    assert on_shelf(lists) > 0.95
    np.testing.assert_allclose(model.score_pairs(lists["user"], lists["item"]), lists["score"], atol=1e-5)
    assert np.mean(model.similar_items(OLD + 3, 5)["item"] % SHELVES == 3) == 1


def test_new_items_neither_flood_open_lists_nor_are_absent(model):
    share = np.mean(model.recommend(np.arange(USERS))["item"] >= OLD)
    assert 0.05 < share / (len(NEW) / ITEMS) < 1.5


def test_new_users_get_lists_whether_they_are_in_the_model_or_in_the_request(model):
    lists = model.recommend(np.arange(USERS, USERS + SHELVES), k=5)
    assert on_shelf(lists) > 0.95
    for described in ({"user": [1003], "club": ["C3"]}, ([1003], [["c3"]])):
        assert on_shelf(model.recommend(described, k=5)) == 1


def test_a_list_does_not_depend_on_the_other_users_of_a_request(model):
    users = [USERS + 2, 5, 17]
    together = model.recommend(users, k=30)
    for user in users:
        assert np.array_equal(
            model.recommend([user], k=30)["score"], together["score"][together["user"] == user]
        )


@pytest.mark.parametrize("horizon", [None, "next"])
def test_an_update_brings_new_items_to_a_model_with_times(horizon):
    graph = shop(timed=True)
    old = graph.restricted(np.ones(graph.n_users, bool), graph.active[1])
    model = Recommender(DualHGCN(epochs=5), horizon=horizon, random_state=0).fit(old)
    model.update(MultiplexGraph.from_edges([0], [0]).with_attributes(items=catalogue(NEW)), epochs=0)
    assert on_shelf(model.recommend(np.arange(USERS), k=5, allowed=NEW)) > 0.9


def test_a_saved_model_gives_the_same_lists_and_forgets_words(model, tmp_path):
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    for column, values in model.recommend(k=25).items():
        assert np.array_equal(loaded.recommend(k=25)[column], values)
    loaded.forget(items=[200, 201, 260]).save(tmp_path / "smaller")
    with np.load(tmp_path / "smaller") as arrays:
        content = b"".join(array.tobytes() for array in arrays.values())
    assert b"secret101" in content and b"secret100" not in content
    assert on_shelf(load(tmp_path / "smaller").recommend(np.arange(USERS), k=3, allowed=NEW)) > 0.95


def test_a_column_of_noise_reaches_neither_the_network_nor_the_cosines(model):
    graph = model.graph_
    attributes = graph.item_attributes
    is_title = np.arange(attributes.width) < attributes.coders[0].width
    assert np.array_equal(relevant_terms(graph, "items"), is_title)
    likeness = Likeness(attributes, model.embedding_.fitted().directions, graph.pairs.sum(axis=0))
    assert likeness.coherence[~is_title].max() < 0.05 * likeness.coherence[:SHELVES].min()


def test_noise_alone_changes_no_list():
    events, rng = shop().events, np.random.default_rng(1)
    graph = MultiplexGraph.from_edges(events.users, events.items)
    noisy = graph.with_attributes(items=(graph.item_ids, rng.random(OLD)))
    plain, other = (Recommender(random_state=0).fit(one).recommend() for one in (graph, noisy))
    assert np.array_equal(plain["item"], other["item"])


@pytest.mark.parametrize("density", [0.1, 1])
def test_neighbours_are_the_nearest_by_the_weighted_cosine(density):
    rng = np.random.default_rng(0)
    values = rng.standard_normal((100, 60)) if density == 1 else sp.csr_array(rng.random((100, 60)) < density)
    attributes = (
        MultiplexGraph.from_edges([0], [0]).with_attributes(items=(range(100), values)).item_attributes
    )
    likeness = Likeness(attributes, rng.standard_normal((100, 4)), np.arange(100.0) % 10)
    near, cosines = likeness.neighbours(attributes.terms, np.arange(100, dtype=np.int32), 30, 100)
    rows = attributes.terms.toarray() * np.sqrt(likeness.weights[:, 0])
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9
    exact = (rows @ rows.T).clip(0) * (1 - np.eye(100)) * (likeness.degrees > 0)
    owners = np.repeat(np.arange(100), near.stops - near.starts)
    np.testing.assert_allclose(cosines[:, 0], exact[owners, near.values], atol=1e-5)
    assert np.isin(exact.argmax(axis=1) + 100 * np.arange(100), near.values + 100 * owners).mean() > 0.95


def test_the_regression_is_ridge():
    rng = np.random.default_rng(0)
    graph = MultiplexGraph.from_edges([0], [0]).with_attributes(items=(range(50), rng.random((50, 6)) < 0.5))
    likeness, values = Likeness(graph.item_attributes, np.zeros((50, 2)), np.ones(50)), rng.random((50, 2))
    x = graph.item_attributes.terms.toarray()
    x /= np.sqrt(np.square(x).sum() / 50)
    expected = x @ np.linalg.solve(x.T @ x + np.eye(6), x.T @ (values - values.mean(axis=0))) + values.mean(
        axis=0
    )
    np.testing.assert_allclose(
        likeness.regressed(values.astype(np.float32), np.arange(50)), expected, atol=1e-3
    )


@pytest.mark.parametrize("side", ["item", "user"])
def test_the_task_hides_nodes_whole_and_attributes_find_them(side):
    graph, trained = shop(), []

    def fit(train):
        trained.append(train)
        return Recommender(DualHGCN(epochs=5), random_state=0).fit(train)

    users, hidden, lists = cold_lists(graph, fit, side, None, 0.2, 10, np.random.default_rng(0))
    assert not trained[0].active[side == "item"][hidden.indices if side == "item" else users].any()
    scores = {name: list_metrics(top, hidden)["ndcg"].mean() for name, top in lists.items()}
    assert min(scores["recommender"], scores[f"nearest {side}s"]) > 0.2 > scores.get("popularity", 0)
    with pytest.raises(InputError, match=f"--{side}-attributes"):
        cold_lists(MultiplexGraph.from_edges([0], [0]), fit, side, None, 0.2, 10, np.random.default_rng(0))


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_tiny_graphs_and_useless_columns_still_give_full_lists(preset):
    graph = MultiplexGraph.from_edges(list("aabc"), list("wxxy"))
    for tags in (["p", "q", "r", "s"], ["p", "p", None, "p"]):
        described = graph.with_attributes(
            {"user": list("abcd"), "tag": tags}, {"item": list("wxyz"), "tag": tags}
        )
        lists = Recommender(DualHGCN(preset=preset, epochs=2), random_state=0).fit(described).recommend(k=2)
        assert len(lists["item"]) == 8 and np.isfinite(lists["score"]).all()
