import pickle
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dualhgcn_np import DualHGCN, InputError, MultiplexGraph, Recommender, load
from dualhgcn_np.graph.splits import hold_out
from dualhgcn_np.ranking.inputs import embeddings
from tests.graphs import edge_table, events_of, graphs


def wanted_edges(graph, target):
    return graph.pairs_of(graph.type_mask(target))


@pytest.fixture(scope="module")
def shop(shop):
    """Without its times."""
    return MultiplexGraph.from_edges(*edge_table(shop).values())


def quick(**settings):
    return Recommender(DualHGCN(dim=16, epochs=10), random_state=0, **settings)


def lists(table):
    result = defaultdict(list)
    for user, item in zip(table["user"], table["item"], strict=True):
        result[user].append(item)
    return result


@pytest.fixture(scope="module", params=[{}, {"target": "BUY"}, {"target": "buy", "ranker": False}], ids=str)
def model(request, shop):
    return quick(**request.param).fit(shop)


def test_lists_are_full_ordered_and_new(model, shop):
    table = model.recommend(k=7)
    assert list(table) == ["user", "item", "rank", "score"]
    assert (table["rank"].reshape(-1, 7) == np.arange(1, 8)).all()
    assert (np.diff(table["score"].reshape(-1, 7)) <= 0).all()
    users, items = shop.user_index(table["user"]), shop.item_index(table["item"])
    assert not wanted_edges(shop, model.target_)[users, items].any()
    assert shop.pairs[users, items].any() == (model.target is not None)
    assert all(len(set(own)) == 7 for own in lists(table).values())


def test_one_user_gets_the_same_list_as_in_a_batch(model, shop):
    whole, user = lists(model.recommend()), shop.user_ids[300]
    assert lists(model.recommend([user, user])) == lists(model.recommend(user)) == {user: whole[user]}
    assert len(model.recommend([])["item"]) == 0


def test_pairs_score_as_in_the_lists_in_any_order(model):
    table = model.recommend(k=15)
    rows = np.random.default_rng(0).integers(len(table["user"]), size=20_000)
    scores = model.score_pairs(table["user"][rows], table["item"][rows])
    np.testing.assert_allclose(scores, table["score"][rows], atol=1e-5)
    with pytest.raises(InputError, match="as many users as items"):
        model.score_pairs(table["user"][:2], table["item"][:3])


def test_allowed_forbidden_and_seen_items(model, shop):
    allowed = shop.item_ids[::50]
    table = model.recommend(allowed=[*allowed, "gone"], forbidden=allowed[:2], keep_seen=True)
    assert all(sorted(own) == sorted(allowed[2:]) for own in lists(table).values())
    assert len(model.recommend(allowed=[])["item"]) == 0
    banned = model.recommend(k=1)["item"][:50]
    assert not set(model.recommend(forbidden=banned)["item"]) & set(banned)


def test_a_long_list_holds_every_item_that_is_left(model, shop):
    table = model.recommend(shop.user_ids[:3], k=10**9)
    assert len(table["item"]) == 3 * shop.n_items - wanted_edges(shop, model.target_)[:3].nnz


def test_lists_stay_full_when_only_popular_items_are_searched(shop, monkeypatch):
    monkeypatch.setattr(embeddings, "SEARCHED_ITEMS", 8)
    table = quick().fit(shop).recommend(k=200)
    assert len(table["item"]) == 200 * shop.n_users


def test_unknown_users(model, shop):
    with pytest.raises(InputError, match="unknown user 'nobody'"):
        model.recommend(["nobody"])
    own = lists(model.recommend(["nobody", shop.user_ids[0]], k=3, unknown="popular"))
    counts = wanted_edges(shop, model.target_).sum(axis=0)
    assert list(counts[shop.item_index(own["nobody"])]) == sorted(counts)[:-4:-1]
    assert own[shop.user_ids[0]] == list(model.recommend(shop.user_ids[0], k=3)["item"])


def test_new_users_get_lists_like_those_of_known_users_with_their_events(model, shop):
    known = lists(model.recommend(shop.user_ids[:40]))
    assert lists(model.recommend(events_of(shop, range(40)))) == known
    new = lists(model.recommend(events_of(shop, range(40), rename="new ")))
    assert np.mean([len(set(new[f"new {user}"]) & set(own)) for user, own in known.items()]) > 7


def test_a_saved_or_pickled_model_gives_the_same_bits(model, tmp_path):
    model.save(tmp_path / "model.npz")
    for copy in (load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_equal(copy.recommend(), model.recommend())


def test_threads_and_jobs_do_not_change_the_bits(shop):
    from joblib import parallel_config

    one, two = (quick(n_threads=threads).fit(shop) for threads in (1, 2))
    with parallel_config("threading"):
        np.testing.assert_equal(one.recommend(), two.recommend(n_jobs=3))


def test_an_explained_effect_is_what_the_score_loses_without_that_edge(shop):
    model, user = quick(target="buy").fit(shop), shop.user_ids[0]
    item = model.recommend(user, k=1)["item"][0]
    table = model.explain(user, item, k=4)
    edges = np.flatnonzero(table["cause"] == "edge")
    assert set(table["type"][: edges[0]]) == {
        t for t, m in zip(shop.types, shop.matrices, strict=True) if m[[0]].nnz
    }
    assert (np.diff(table["effect"][edges]) <= 0).all()
    assert table["item"][edges[0]] == item  # in this shop, a purchase follows a view and a cart
    for name, other in zip(table["type"][edges], table["item"][edges], strict=True):
        assert shop.matrices[shop.type_index(name)][0, shop.item_index([other])[0]]

    plain = quick(ranker=False).fit(shop)
    _, name, other, effect = (column[-1] for column in plain.explain(user, item, k=1).values())
    events = events_of(shop, [0], rename="new ")
    without = events.without_pairs(events.item_ids[events.pairs.indices] == other, name)
    change = plain.embedding_.embed_users(events) - plain.embedding_.embed_users(without)
    assert effect == pytest.approx(change[0] @ plain.item_embeddings_[shop.item_index([item])[0]], abs=1e-4)


def test_an_update_makes_new_users_and_items_known(shop):
    model = quick(target="buy").fit(shop)
    model.recommend(shop.user_ids[0])
    model.update(
        MultiplexGraph.from_edges(
            ["newcomer"] * 3, [shop.item_ids[0], "novelty", "novelty"], ["wish", "view", "cart"]
        )
    )
    assert "novelty" in model.recommend("newcomer", k=5)["item"]


@pytest.mark.parametrize("target", [None, "buy"])
def test_the_ranker_beats_its_embeddings(shop, target):
    marks = np.random.default_rng(0).random(wanted_edges(shop, target).nnz) < 0.2
    train, hidden = hold_out(shop, shop.type_mask(target), marks)
    users, items = hidden.nonzero()
    ranked, plain = (
        (quick(target=target, ranker=ranker).fit(train).top_items(users, 10)[0] == items[:, None])
        .any(axis=1)
        .mean()
        for ranker in (True, False)
    )
    assert ranked > plain > 0.1


@settings(max_examples=25)
@given(graphs(), st.booleans())
def test_any_small_graph_gets_every_possible_item_and_no_other(graph, targeted):
    target = graph.types[np.argmax([m.nnz for m in graph.matrices])] if targeted else None
    table = quick(target=target).fit(graph).recommend(k=20)
    listed = np.zeros(graph.pairs.shape, int)
    np.add.at(listed, (table["user"], table["item"]), 1)
    np.testing.assert_array_equal(listed, 1 - wanted_edges(graph, target).toarray())
    assert np.isfinite(table["score"]).all()


def test_a_tiny_graph_still_follows_its_neighbours():
    pairs = ["ax", "ay", "bx", "by", "bz", "cv", "cw", "dv", "dw", "du"]
    table = (
        Recommender(random_state=0)
        .fit(MultiplexGraph.from_edges(*zip(*pairs, strict=True)))
        .recommend(["a", "c"], k=1)
    )
    assert list(table["item"]) == ["z", "u"]


def test_integers_find_the_ids_that_a_file_gave_as_text():
    model = quick().fit(MultiplexGraph.from_edges(["1", "1", "2", "2"], ["10", "11", "12", "13"]))
    assert list(model.recommend([1], forbidden=[12], unknown="popular")["item"]) == ["13"]


def test_a_visitor_with_no_usable_event_gets_popular_items(model, shop, caplog):
    events = MultiplexGraph.from_edges(["x", "x"], ["unheard of", shop.item_ids[0]], ["view", "wish"])
    np.testing.assert_equal(model.recommend(events), model.recommend("x", unknown="popular"))
    assert "unknown types: 'wish'" in caplog.text
