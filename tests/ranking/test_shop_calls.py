"""Rules, related items, audiences and forgetting."""

import io
import json
import tracemalloc
from collections import Counter

import numpy as np
import pytest

from dualhgcn_np import DualHGCN, InputError, MultiplexGraph, Recommender, load


@pytest.fixture(scope="module", params=[True, False], ids=["ranker", "dot product"])
def model(request, shop):
    catalogue = {"item": shop.item_ids, "department": [item[:4] for item in shop.item_ids]}
    catalogue["brand"] = [f"brand {n % 25}" for n in range(shop.n_items)]
    model = Recommender(DualHGCN(dim=16, epochs=10), target="buy", ranker=request.param, random_state=0)
    return model.fit(shop.with_attributes(items=catalogue))


def test_a_longer_list_begins_with_the_shorter_one(model, shop):
    for call, asked in ((model.recommend, shop.user_ids[:40]), (model.related_items, shop.item_ids[:40])):
        longest = call(asked, k=350)
        assert (np.diff(longest["score"].reshape(40, 350)) <= 0).all()
        for k in (1, 10, 100, 200):
            np.testing.assert_array_equal(call(asked, k=k)["item"], longest["item"][longest["rank"] <= k])


def test_exclusions_for_one_user_leave_the_others_alone(model, shop):
    one, other = shop.user_ids[:2]
    before = model.recommend([one, other], k=300)["item"].reshape(2, -1)
    table = {"user": [one] * 300, "item": before[0]}
    for forbidden in ({one: [*before[0], "gone"], "nobody": before[1]}, table):
        after = model.recommend([one, other], forbidden=forbidden)["item"].reshape(2, 10)
        assert not set(after[0]) & set(before[0])
        np.testing.assert_array_equal(after[1], before[1, :10])
    assert before[0, 0] not in model.recommend(one, forbidden={one: before[0, 0]})["item"]


def test_caps_take_the_best_items_that_fit(model, shop):
    for call, asked in ((model.recommend, shop.user_ids[5]), (model.related_items, shop.item_ids[5])):
        expected, taken = [], Counter()
        for item in call(asked, k=shop.n_items)["item"]:
            groups = {item[:4]: 2, shop.item_index([item])[0] % 25: 1}
            if all(taken[group] < most for group, most in groups.items()):
                expected.append(item)
                taken.update(list(groups))
        assert len(expected) == 16
        assert list(call(asked, k=20, at_most={"department": 2, "brand": 1})["item"]) == expected
    stranger = model.recommend("who", k=8, unknown="popular", at_most={"department": 1})["item"]
    assert len({item[:4] for item in stranger}) == 8


@pytest.mark.parametrize(
    ("rule", "cause"), [({"colour": 1}, "colour"), ({"brand": 0}, "1 or more"), ("brand", "for each column")]
)
def test_a_bad_cap_is_refused(model, rule, cause):
    with pytest.raises(InputError, match=cause):
        model.recommend(at_most=rule)


def test_empty_and_unknown_requests(model, shop):
    for call in (model.recommend, model.related_items, model.recommend_users):
        assert call([]).records() == call(k=3, allowed=[]).records() == []
        with pytest.raises(InputError, match=r"unknown (user|item) 'nothing'"):
            call(["nothing"])
    table = model.related_items(shop.item_ids[0], k=2)
    assert [row["rank"] for row in json.loads(table.to_json())] == [1, 2]
    assert repr(table).splitlines()[0].split() == ["source", "item", "rank", "score"]


def test_related_items_are_those_of_one_basket():
    baskets = ("torch", "battery"), ("pen", "ink")
    rows = [
        (user, f"{name} {user % 10}", "buy", user + n)
        for user in range(200)
        for n in (0, 1)
        for name in baskets[n]
    ]
    model = Recommender(DualHGCN(dim=8, epochs=5), random_state=0).fit(
        MultiplexGraph.from_edges(*zip(*rows, strict=True))
    )
    best = {row["source"]: row["item"] for row in model.related_items(k=1).records()}
    assert (len(best), best["torch 3"], best["ink 7"]) == (40, "battery 3", "pen 7")
    assert model.related_items("torch 3", k=1, forbidden=["battery 3"])["item"][0] in ("pen 3", "ink 3")
    assert len(set(model.related_items("torch 3", k=99)["item"]) - {"torch 3"}) == 39


def test_an_audience_leaves_out_owners_and_obeys_filters(model, shop):
    item, bought = shop.item_ids[0], shop.pairs_of(shop.type_mask("buy"))[:, [0]].toarray().ravel() > 0
    table = model.recommend_users(item, k=10**6)
    assert list(table) == ["item", "user", "rank", "score"]
    assert sorted(table["user"]) == sorted(shop.user_ids[~bought])
    assert len(model.recommend_users(item, k=10**6, keep_seen=True)["user"]) == shop.n_users
    best = table["user"][:20]
    assert list(model.recommend_users(item, 5, allowed=best, forbidden=best[:2])["user"]) == list(best[2:7])


def test_forgotten_nodes_leave_the_file(model, shop):
    user, item, file = shop.user_ids[7], shop.item_ids[0], io.BytesIO()
    model.save(file)
    assert user.encode() in file.getvalue()
    smaller, file = load(io.BytesIO(file.getvalue())).forget(users=[user], items=item), io.BytesIO()
    smaller.save(file)
    assert user.encode() not in file.getvalue()
    assert item.encode() not in file.getvalue()
    events = shop.events
    assert smaller.graph_.n_events == np.count_nonzero((events.users != 7) & (events.items != 0))
    before, after = (set(m.recommend(shop.user_ids[100])["item"]) for m in (model, smaller))
    assert len(before & after) >= 7
    for request, cause in [
        ({}, "name the"),
        ({"users": [user]}, "unknown user"),
        ({"items": smaller.item_ids_}, "no event"),
    ]:
        with pytest.raises(InputError, match=cause):
            smaller.forget(**request)


def test_explaining_a_very_busy_user_takes_little_memory(shop):
    rng = np.random.default_rng(0)
    busy = MultiplexGraph.from_edges(
        ["robot"] * 100_000,
        rng.choice(shop.item_ids, 100_000),
        "view",
        shop.latest - rng.permutation(100_000),
    )
    model = Recommender(DualHGCN(dim=8, epochs=2), random_state=0).fit(shop).update(busy, epochs=0)
    model.explain(shop.user_ids[0], shop.item_ids[0])
    tracemalloc.start()
    table = model.explain("robot", shop.item_ids[0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(table["effect"]) == 11
    assert peak < 100e6
