"""Requests in other spellings, and models that an update or `forget` has changed."""

import copy
import io

import numpy as np
import pytest

from dualhgcn_np import DualHGCN, InputError, MultiplexGraph, Recommender, load
from dualhgcn_np.ranking import audience

DAY = 86_400
CATALOGUE = {"item": range(120), "brand": [f"brand {n // 30}" for n in range(120)]}


def quick(**settings):
    return Recommender(DualHGCN(dim=16, epochs=10), random_state=0, **settings)


def reloaded(model):
    model.save(file := io.BytesIO())
    return load(io.BytesIO(file.getvalue()))


@pytest.fixture(scope="module")
def opinions():
    """Over sixty days each user likes three items of one shelf of thirty, and dislikes nine of another."""
    rng, rows = np.random.default_rng(1), []
    for user in range(400):
        for shelf, count, name in ((user % 4, 3, "like"), ((user + rng.integers(1, 4)) % 4, 9, "dislike")):
            items = shelf * 30 + rng.choice(30, count, replace=False)
            rows += [(user, item, name, 1.7e9 + DAY * rng.integers(60)) for item in items]
    return MultiplexGraph.from_edges(*zip(*rows, strict=True))


@pytest.fixture(scope="module")
def model(opinions):
    return quick(target="like").fit(opinions.with_attributes(items=CATALOGUE))


def test_future_dislikes_are_no_answers(model):
    table = model.recommend()
    assert np.mean(table["item"] // 30 == table["user"] % 4) > 0.9


@pytest.mark.parametrize("ranker", [True, False])
def test_a_new_type_does_not_make_an_item_recent(opinions, ranker):
    model = quick(ranker=ranker).fit(opinions)
    before = model.recommend("who", k=120, unknown="popular")["item"]
    item, users = before[-1], opinions.pairs[:, [before[-1]]].nonzero()[0]
    vector = model.item_embeddings_[item]
    model.update(MultiplexGraph.from_edges(users, [item] * len(users), "report"), epochs=0)
    np.testing.assert_array_equal(model.recommend("who", k=120, unknown="popular")["item"], before)
    np.testing.assert_allclose(model.item_embeddings_[item], vector, atol=1e-4)


def test_exclusions_for_each_user_in_any_form(model):
    pd, pa = pytest.importorskip("pandas"), pytest.importorskip("pyarrow")
    mine, theirs = model.recommend([1, 5], k=3)["item"].reshape(2, 3)
    columns = {"product_id": [float(mine[0])], "customer_id": [1]}
    frame = pd.DataFrame(columns)
    grouped = frame.groupby("customer_id")["product_id"].unique()
    for forbidden in (columns, frame, pa.table(columns), grouped, {"1.0": {mine[0]}}):
        assert list(model.recommend([1, 5], 2, forbidden=forbidden)["item"]) == [*mine[1:], *theirs[:2]]
    for forbidden in (frame[:0], {"guest": {1}, "other guest": {2}}):
        assert list(model.recommend(1, 3, forbidden=forbidden)["item"]) == list(mine)


def test_one_user_in_several_spellings_beside_a_stranger(model):
    best = model.recommend(1, k=2)["item"]
    table = model.recommend([1.0, "1", 1, 999, "999"], k=1, unknown="popular", forbidden={"1": best[:1]})
    assert list(table["user"]) == [1, 999]
    assert table["item"][0] == best[1]


def test_what_is_no_list_of_ids_is_refused(model):
    with pytest.raises(InputError, match="not the mask"):
        copy.copy(model).forget(users=model.user_ids_ > 390)
    for forbidden, cause in [([True], "not the mask"), ([(1, 2)], "tuples"), ("sold out.csv", "file's name")]:
        with pytest.raises(InputError, match=cause):
            model.recommend(1, forbidden=forbidden)


def test_an_update_takes_rows_of_the_catalogue(model):
    newer = copy.copy(model).update({"item": [500], "brand": ["brand 2"]}, epochs=0)
    assert (newer.graph_.n_users, newer.graph_.n_events) == (400, model.graph_.n_events)
    assert (newer.similar_items(500, k=5)["item"] // 30 == 2).all()


def test_a_long_audience_begins_with_the_short_one(model, monkeypatch):
    monkeypatch.setattr(audience, "CANDIDATES", 5)
    longest = model.recommend_users(range(20), k=400, keep_seen=True)
    assert (np.diff(longest["score"].reshape(20, 400)) <= 0).all()
    for k in (3, 6, 50):
        short = model.recommend_users(range(20), k, keep_seen=True)
        np.testing.assert_array_equal(short["user"], longest["user"][longest["rank"] <= k])


def test_an_item_of_which_nothing_is_known_is_related_to_what_sells(model):
    newer = copy.copy(model).update(MultiplexGraph.from_edges([999], [500], "report"), epochs=0)
    popular = newer.recommend("who", k=5, unknown="popular")["item"]
    np.testing.assert_array_equal(newer.related_items(500, k=5)["item"], popular)


def test_a_loaded_model_has_its_settings_and_refits_alike(opinions):
    model = quick(target="like", avoid="dislike", horizon="7d", without="walks").fit(opinions)
    loaded = reloaded(model)
    assert (loaded.avoid, loaded.horizon, loaded.without) == ("dislike", 7 * DAY, ("walks",))
    assert loaded.fit(opinions)._weights.inputs == model._weights.inputs
    loaded.set_params(target=None, avoid=None, horizon=None, ranker=False).fit(opinions)
    assert loaded.target_ is loaded.embedding_.settings_.avoid is None
    assert loaded.horizon_ < 6 * DAY


@pytest.mark.parametrize("horizon", [9, "next"])
def test_embeddings_are_served_though_forgetting_took_their_target_and_their_span(horizon):
    graph = MultiplexGraph.from_edges(
        list("aabc"), list("xyxy"), ["view", "buy", "view", "view"], [0, 10, 5, 5]
    )
    embedding = DualHGCN(dim=4, epochs=2, target="buy", horizon=horizon, random_state=0).fit(graph)
    smaller = Recommender.from_embedding(embedding).forget(users="a").embedding_
    assert set(Recommender.from_embedding(reloaded(smaller)).recommend("b")["item"]) == {"x", "y"}


def test_settings_that_leave_nothing_to_rank_by_are_refused(opinions):
    with pytest.raises(InputError, match="no input"):
        quick(without=["pairs", "items", "users", "walks", "follows", "embeddings"]).fit(opinions)
    with pytest.raises(InputError, match="dim must be 2"):
        DualHGCN(dim=1, horizon="next").fit(opinions)
