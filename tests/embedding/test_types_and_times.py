"""What the default network makes of types, times and amounts, and what must not reach it."""

from dataclasses import replace

import numpy as np
import pytest

from dualhgcn_np import DualHGCN, InputError, MultiplexGraph, load
from dualhgcn_np.embedding.default.holding_out import validation_split

graph_of = MultiplexGraph.from_edges


@pytest.fixture(scope="module")
def opinions(opinion_rows):
    return graph_of(*zip(*opinion_rows, strict=True))


def shelves_offered(model, visit):
    return model.item_ids_[np.argsort(-model.item_embeddings_ @ model.embed_users(visit)[0])[:10]] // 30


@pytest.mark.parametrize("settings", [{"target": "like"}, {"avoid": "dislike"}], ids=str)
def test_dislikes_count_against_their_shelf(opinions, settings):
    model = DualHGCN(**settings, random_state=0).fit(opinions)
    assert (shelves_offered(model, graph_of([-1] * 3, [0, 1, 2], "like")) == 0).all()
    assert (shelves_offered(model, graph_of([-1] * 3, [0, 1, 2], "dislike")) != 0).all()


def test_an_avoided_type_overrules_the_other_events_of_its_pair(opinions):
    model = DualHGCN(avoid="dislike", epochs=5, random_state=0).fit(opinions)
    both, alone = graph_of([-1, -1], [0, 0], ["like", "dislike"]), graph_of([-1], [0], "dislike")
    np.testing.assert_array_equal(model.embed_users(both), model.embed_users(alone))


def test_a_type_first_met_in_an_update_has_no_weight(opinions):
    model = DualHGCN(epochs=5, random_state=0).fit(opinions)
    before = model.user_embeddings_ @ model.item_embeddings_.T
    model.update(graph_of(np.arange(400), np.arange(400) * 37 % 120, "hide"), epochs=0)
    np.testing.assert_allclose(model.user_embeddings_ @ model.item_embeddings_.T, before, atol=1e-4)


def test_a_new_type_can_earn_its_place_in_the_hypergraph(opinions):
    model = DualHGCN(avoid="dislike", random_state=0).fit(opinions)
    rng, users = np.random.default_rng(0), np.repeat(np.arange(400, 1000), 6)
    shelves = rng.integers(4, size=(600, 2))[
        :, [0, 1] * 3
    ].ravel()  # wishes give away both of a user's shelves
    news = graph_of(users, shelves * 30 + rng.integers(30, size=3600), (["like"] * 2 + ["wish"] * 4) * 600)
    assert model.update(news, epochs=60).fitted().weights["linking"].tolist() == [0, 1, 0]
    model.update(news, epochs=1)
    assert model.fitted().weights["linking"].tolist() == [0, 1, 1]


def test_every_one_of_many_types_has_its_own_weight(opinions):
    """Only the last of 21 types is a dislike."""
    users, items, types = opinions.events[:3]
    liked = types == opinions.type_index("like")
    names = np.where(liked, np.arange(len(users)) % 20, 20)
    graph = graph_of(users, items, names)
    model = DualHGCN(target=list(range(20)), random_state=0).fit(graph)
    signs = dict(zip(graph.types, model.fitted().weights["signs"], strict=True))
    assert signs.pop("20") < 0 < min(signs.values())


def test_the_latest_events_of_a_visitor_count_most(shop):
    fit = DualHGCN(epochs=0, random_state=0).fit(shop).fitted()
    visit = graph_of(["new"] * 2, shop.item_ids[[0, 300]], "view", shop.latest - np.array([0, 30 * 86_400]))
    cosines = fit.directions[[0, 300]] @ fit.embed_users(shop.users_with_events(visit))[0, : fit.width]
    norms = np.linalg.norm(fit.weights["outgoing"][[0, 300]], axis=1)
    assert cosines[0] / norms[0] > 1.5 * cosines[1] / norms[1]


def test_validation_is_on_the_latest_events(shop):
    train, hidden = validation_split(shop, DualHGCN().fitter_for(shop).settings, 0)
    later = shop.events.times > train.events.times.max()
    assert train.n_events + later.sum() == shop.n_events
    assert later.mean() == pytest.approx(0.1, abs=0.01)
    assert (hidden != shop.with_events(later).pairs).nnz == 0


def test_another_origin_and_unit_of_time_give_the_same_bits(shop):
    events = shop.events._replace(times=(shop.events.times - 1.7e9) / 86_400)
    graphs = shop, replace(shop, events=events, dated=False)
    for horizons in ((None, None), ("7d", 7)):
        one, other = (
            DualHGCN(epochs=8, horizon=h, random_state=0).fit(g)
            for g, h in zip(graphs, horizons, strict=True)
        )
        np.testing.assert_array_equal(one.user_embeddings_, other.user_embeddings_)
        np.testing.assert_array_equal(one.item_embeddings_, other.item_embeddings_)


def test_nodes_without_events_change_no_bit_of_the_others(shop):
    users, items = np.arange(shop.n_users) % 3 > 0, np.arange(shop.n_items) % 4 > 0
    padded = shop.with_events(users[shop.events.users] & items[shop.events.items])
    one, other = (DualHGCN(epochs=8, random_state=0).fit(g) for g in (padded, shop.restricted(users, items)))
    assert one.settings_ == other.settings_
    np.testing.assert_array_equal(one.user_embeddings_[users], other.user_embeddings_)
    np.testing.assert_array_equal(one.item_embeddings_[items], other.item_embeddings_)


def test_several_targets_and_a_horizon_are_saved(shop, tmp_path):
    model = DualHGCN(target=["BUY", "cart"], horizon="2d", epochs=2, random_state=0).fit(shop)
    model.save(tmp_path / "model")
    assert (model.settings_.target, model.settings_.horizon) == (("cart", "buy"), 2 * 86_400)
    assert load(tmp_path / "model").settings_ == model.settings_


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"target": "like", "avoid": "LIKE"}, "both a target and avoided"),
        ({"avoid": ["like", "dislike"]}, "nothing to learn from"),
        ({"horizon": "7d"}, "needs events with times"),
        ({"horizon": "next", "layers": 2}, "no setting 'layers'"),
        ({"preset": "other"}, "preset must be"),
    ],
)
def test_settings_that_do_not_fit_the_graph_are_refused(opinions, settings, message):
    with pytest.raises(InputError, match=message):
        DualHGCN(**settings).fit(opinions)


def test_a_log_whose_every_pair_ends_avoided():
    graph = graph_of([1, 1, 2, 2], [5, 5, 6, 6], ["buy", "return"] * 2)
    model = DualHGCN(avoid="return", epochs=3, random_state=0).fit(graph)
    assert np.isfinite(model.update(graph, epochs=1).user_embeddings_).all()
    with pytest.raises(InputError, match="nothing to learn from"):
        DualHGCN.paper(avoid="return").fit(graph)


def test_stray_dates_and_wild_amounts_change_little(shop):
    rng, times = np.random.default_rng(0), shop.events.times.copy()
    amounts = rng.integers(1, 5, shop.n_events).astype(np.float32)
    plain = replace(shop, events=shop.events._replace(amounts=amounts.copy()).sorted())
    times[[5, 50]], amounts[[7, 70]] = (0, 4e9), (3e38, -3e38)
    wild = replace(shop, events=shop.events._replace(times=times, amounts=amounts).sorted())
    fit = DualHGCN(epochs=10, random_state=0).fit(plain).fitted()
    users, items = fit.embed(wild)
    assert (np.abs(items - fit.items).max(axis=1) > 0.02).sum() <= 2  # the two whose dates moved
    assert np.median(np.abs(users - fit.users)) < 1e-3
    assert np.isfinite(DualHGCN(epochs=3, horizon="900w", random_state=0).fit(wild).user_embeddings_).all()


def test_a_cut_without_events_has_embeddings_without_direction(shop):
    fit = DualHGCN(epochs=1, random_state=0).fit(shop).fitted()
    users, items = fit.embed(shop.with_events(np.zeros(shop.n_events, bool)))
    assert not users[:, : fit.width].any()
    assert np.isfinite(items).all()
