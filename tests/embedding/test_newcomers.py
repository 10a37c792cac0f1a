"""New users, new items and updates."""

import numpy as np
import pytest

from dualhgcn_np import DualHGCN, InputError, MultiplexGraph
from dualhgcn_np.embedding.features import unit_rows

PRESETS = pytest.mark.parametrize("preset", ["default", "paper"])


def departments(ids):
    return np.array([name.partition("-")[0] for name in ids])


def events_of(graph, rows, rename=""):
    users, items, types, times, _ = graph.events.take(rows)
    names = [rename + name for name in graph.user_ids[users]]
    return MultiplexGraph.from_edges(names, graph.item_ids[items], np.array(graph.types)[types], times)


@pytest.fixture(scope="module")
def described_shop(shop):
    """Items carry their department, one-hot; users carry noise."""
    one_hot = departments(shop.item_ids)[:, None] == np.unique(departments(shop.item_ids))
    noise = np.random.default_rng(0).normal(size=(shop.n_users, 3))
    return shop.with_attributes((shop.user_ids, noise), (shop.item_ids, one_hot))


@pytest.fixture(scope="module")
def model(described_shop):
    return DualHGCN(epochs=40, random_state=0).fit(described_shop)


@pytest.mark.parametrize("settings", [{}, {"base": "union"}, {"inter": False}, {"dim": 2}], ids=str)
def test_a_new_user_with_a_known_users_events_gets_that_embedding(shop, settings):
    model = DualHGCN(epochs=5, random_state=0, **settings).fit(shop)
    new = model.embed_users(events_of(shop, np.isin(shop.events.users, [3, 9]), rename="new "))
    np.testing.assert_allclose(new, model.user_embeddings_[[3, 9]], atol=1e-5)


def test_a_known_user_keeps_old_edges_and_attributes(shop, model):
    again = events_of(shop, shop.user_starts[4:5])
    np.testing.assert_allclose(model.embed_users(again), model.user_embeddings_[[4]], atol=1e-5)


def test_a_new_item_lands_near_the_item_whose_users_it_shares(shop, model):
    item = np.bincount(shop.pairs.indices).argsort()[-20]
    users = shop.user_ids[shop.pairs[:, [item]].nonzero()[0]]
    new = model.embed_items(MultiplexGraph.from_edges(users, ["novelty"] * len(users), "view"))
    assert item in np.argsort(-unit_rows(model.item_embeddings_) @ new[0])[:20]


def test_a_new_item_with_attributes_alone_lands_in_its_department(shop, model):
    names = np.unique(departments(shop.item_ids))
    new = model.embed_items(([f"new {name}" for name in names], np.eye(len(names))))
    nearest = (unit_rows(new[:, :-2]) @ unit_rows(model.item_embeddings_[:, :-2]).T).argmax(axis=1)
    assert list(departments(shop.item_ids[nearest])) == list(names)


def test_events_that_the_model_cannot_read_are_refused_or_reported(shop, model, caplog):
    with pytest.raises(InputError, match="unknown edge type 'wish'"):
        model.embed_users(MultiplexGraph.from_edges(["x"], shop.item_ids[:1], "wish"))
    with pytest.raises(InputError, match="have no types"):
        model.embed_users(MultiplexGraph.from_edges(["x"], shop.item_ids[:1]))
    model.embed_users(MultiplexGraph.from_edges(["x", "x"], [shop.item_ids[0], "unheard of"], "view"))
    assert "unheard of" in caplog.text


@PRESETS
def test_an_update_adds_nodes_and_types_and_keeps_the_space(shop, preset):
    model = DualHGCN(preset=preset, epochs=60, random_state=0).fit(shop)
    before = model.item_embeddings_
    new = MultiplexGraph.from_edges(
        ["newcomer", "newcomer", shop.user_ids[0]],
        [shop.item_ids[0], "novelty", "novelty"],
        ["view", "wish", "buy"],
    )
    model.update(new)
    assert list(model.user_ids_) == [*shop.user_ids, "newcomer"]
    assert list(model.item_ids_) == [*shop.item_ids, "novelty"]
    assert model.graph_.types == (*shop.types, "wish")
    assert model.graph_.n_edges == shop.n_edges + 3
    assert np.median((unit_rows(before) * unit_rows(model.item_embeddings_[:-1])).sum(axis=1)) > 0.8
    assert np.abs(model.item_embeddings_[-1]).sum() > 0


def test_an_update_refuses_attributes_that_the_model_has_no_weights_for(shop, described_shop):
    model = DualHGCN(epochs=1, random_state=0).fit(shop)
    with pytest.raises(InputError, match="fitted without attributes"):
        model.update(described_shop)
    assert model.graph_ is shop


def test_an_update_learns_items_that_only_new_users_touch(shop):
    model = DualHGCN(epochs=5, random_state=0).fit(shop)
    pairs = [
        (f"fan {club}{u}", f"{club}{i}") for club in "ab" for u in range(9) for i in range(6) if (u + i) % 3
    ]
    model.update(MultiplexGraph.from_edges(*zip(*pairs, strict=True), "view"))
    assert {item[0] for item in model.similar_items("a0", k=5)["item"]} == {"a"}
    assert model.item_embeddings_[-12:, :-2].any(axis=1).all()
