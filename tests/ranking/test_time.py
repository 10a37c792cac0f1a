"""What times, repeats and the meanings of types do to lists."""

from dataclasses import replace

import numpy as np
import pytest

from dualhgcn_np import DualHGCN, InputError, MultiplexGraph, Recommender
from dualhgcn_np.ranking.goal import Goal
from dualhgcn_np.ranking.history import History
from dualhgcn_np.ranking.inputs import blocks_without
from dualhgcn_np.ranking.inputs.block import packed
from dualhgcn_np.ranking.lessons.lesson import Student
from dualhgcn_np.ranking.lessons.periods import cut_moments, period_lessons
from dualhgcn_np.ranking.scoring import Scorer

DAY = 86_400


def quick(**settings):
    return Recommender(DualHGCN(dim=16, epochs=10), random_state=0, **settings)


def graph_of(rows):
    return MultiplexGraph.from_edges(*zip(*rows, strict=True))


def with_times(graph, times):
    users, items, types = graph.events[:3]
    return MultiplexGraph.from_edges(
        graph.user_ids[users], graph.item_ids[items], np.array(graph.types)[types], times
    )


def test_events_after_a_cut_do_not_change_a_bit_of_its_inputs(shop):
    def inputs_by_moment(graph):
        goal, inputs = Goal.of(graph, "buy", None, "7d"), {}
        student = Student(DualHGCN(dim=8, epochs=10, random_state=0), graph)
        for lesson in period_lessons(graph, goal, student, np.random.default_rng(0)):
            scorer = Scorer(History(lesson.past, goal, lesson.vectors, lesson.now), blocks_without(()))
            queries = scorer.history.users(np.arange(30))
            lists = scorer.candidates(queries, None, keep_seen=True)
            blocks, widths = scorer.describe(queries, packed(lists))
            inputs[lesson.now] = [lists, *(x[:, :width] for x, width in zip(blocks, widths, strict=True))]
        return inputs

    moments = cut_moments(shop, Goal.of(shop, "buy", None, "7d"))
    cut, events = moments[len(moments) // 2], shop.events
    items = np.where(events.times > cut, (events.items * 7 + 3) % shop.n_items, events.items)
    changed = replace(shop, events=events._replace(items=items).sorted())
    before, after = inputs_by_moment(shop), inputs_by_moment(changed)
    assert sum(moment <= cut for moment in before) > 3
    for moment in before:
        assert all(map(np.array_equal, before[moment], after[moment])) == (moment <= cut)


def test_a_shift_or_another_unit_gives_the_same_lists(shop):
    times = shop.events.times
    lists = [
        quick(target="buy").fit(with_times(shop, other)).recommend(keep_seen=True)
        for other in (times, (times - 1e9) / DAY, 1000 * (times + 400 * DAY))
    ]
    np.testing.assert_equal(lists[1:], [lists[0]] * 2)


@pytest.fixture(scope="module")
def groceries():
    """Everyone buys two staples every week, and a luxury that nobody buys twice. Fashions last ten days."""
    rng, rows = np.random.default_rng(0), []
    for user in range(200):
        for day in range(user % 7, 100, 7):
            bought = [
                f"staple {user % 20}",
                f"staple {(user + 7) % 20}",
                f"fashion {day // 10} {rng.integers(3)}",
            ]
            bought.append(f"luxury {(user + day // 7) % 60}")
            rows += [(user, item, "buy", 1.7e9 + DAY * day) for item in bought]
    return graph_of(rows)


@pytest.fixture(scope="module")
def grocer(groceries):
    return quick(horizon="7d").fit(groceries)


def test_repeats_are_learned_and_left_out_by_default(grocer):
    again = grocer.recommend(3, k=6, keep_seen=True)["item"]
    assert set(again[:2]) == {"staple 3", "staple 10"}
    assert not {f"luxury {n}" for n in range(3, 17)} & set(again)
    assert not {"staple 3", "staple 10"} & set(grocer.recommend(3, k=30)["item"])


def test_an_items_audience_is_those_who_will_take_it(grocer):
    assert set(grocer.recommend_users("staple 3", k=20, keep_seen=True)["user"] % 20) == {3, 16}


def test_a_stranger_gets_what_sells_now(grocer):
    assert all(
        item.startswith("fashion 9") for item in grocer.recommend("who", k=3, unknown="popular")["item"]
    )


def test_an_update_moves_the_clock(groceries):
    news = graph_of([(user, "craze", "buy", 1.7e9 + DAY * 103) for user in range(80)])
    model = quick().fit(groceries).update(news)
    assert model.recommend("who", k=1, unknown="popular")["item"][0] == "craze"
    assert "craze" in model.recommend(100)["item"]


def test_the_same_history_again_changes_nothing():
    rng = np.random.default_rng(0)
    days = rng.integers(58, size=(300, 200))
    graph = graph_of([(user, item, name, days[user, item]) for user, item, name in funnels(300, 10, 20)])
    model = Recommender(target="buy", random_state=0).fit(graph)
    before = model.recommend()["score"]
    np.testing.assert_allclose(model.update(graph, epochs=0).recommend()["score"], before, atol=1e-4)


def test_a_few_stray_dates_change_little(groceries):
    times = groceries.events.times.copy()
    times[[5, 900, 4000]], times[[70, 2000]] = 0, 4.08e9
    model = quick().fit(with_times(groceries, times))
    assert model.horizon_ == pytest.approx(10 * DAY, rel=0.05)
    assert model.recommend("who", k=1, unknown="popular")["item"][0].startswith("fashion 9")
    assert set(model.recommend(3, k=2, keep_seen=True)["item"]) == {"staple 3", "staple 10"}


def test_horizons_that_a_log_cannot_serve_are_refused(groceries):
    one_moment = with_times(groceries, np.full(groceries.n_events, 1.7e9))
    for graph, horizon, cause in [
        (groceries, "200d", "longer than the log"),
        (groceries, "soon", "a length of time"),
        (groceries, 0, "a length of time"),
        (one_moment, "1d", "only one moment"),
        (with_times(groceries, None), "next", "no times"),
        (with_times(groceries, (groceries.events.times - 1.7e9) / DAY), "7d", "plain numbers"),
    ]:
        with pytest.raises(InputError, match=cause):
            quick(horizon=horizon).fit(graph)
    model = quick().fit(one_moment)
    assert model.horizon_ is None
    assert len(model.recommend(3)["item"]) == 10


@pytest.mark.parametrize("horizon", [None, "next"])
def test_the_smallest_logs_with_times_get_lists(horizon):
    for rows in (
        [("a", "x", "e", 1), ("b", "y", "e", 2)],
        [("a", "x", "e", 1), ("a", "z", "e", 2), ("b", "y", "e", 2)],
    ):
        assert list(quick(horizon=horizon).fit(graph_of(rows)).recommend("a")["item"]) == ["y"]


def test_the_next_item_follows_a_visitors_order():
    rng = np.random.default_rng(0)
    rows = [
        (user, (start + n) % 80, "view", n)
        for user, start in enumerate(rng.integers(80, size=400))
        for n in range(8)
    ]
    model = Recommender(DualHGCN(dim=16), horizon="next", random_state=0).fit(graph_of(rows))
    for first, last in ((10, 50), (50, 10)):
        visit = graph_of([(-1, first, "view", 1), (-1, last, "view", 2)])
        assert model.recommend(visit, k=1)["item"][0] == last + 1
    causes = model.explain(0, (rows[7][1] + 1) % 80)
    assert causes["item"][causes["cause"] == "edge"][0] == rows[7][1]


def test_a_dislike_counts_against_an_item_and_its_like(opinion_rows):
    graph = graph_of(opinion_rows)
    model = Recommender(target="like", random_state=0).fit(graph)
    table = model.recommend()
    assert not graph.pairs[table["user"], table["item"]].any()
    assert (model.recommend(graph_of([(-1, item, "dislike") for item in range(3)]))["item"] < 30).sum() <= 2


@pytest.mark.parametrize("ranker", [True, False])
def test_avoided_pairs_are_never_listed_and_are_no_liking(opinion_rows, ranker):
    returns = [(0, item, name) for item in range(60, 75) for name in ("like", "dislike")]
    model = quick(avoid="dislike", ranker=ranker).fit(graph_of(opinion_rows + returns))
    everything = model.recommend(0, k=1000, keep_seen=True)["item"]
    assert set(range(120)) - set(everything) == {
        i for u, i, name in opinion_rows + returns if u == 0 and name == "dislike"
    }
    assert (model.recommend(0, k=5)["item"] < 30).all()
    assert 0 not in model.recommend_users(60, k=1000, keep_seen=True)["user"]


def test_several_targets_and_their_conflicts(shop):
    table = quick(target=["cart", "BUY"]).fit(shop).recommend(k=100)
    users, items = shop.user_index(table["user"]), shop.item_index(table["item"])
    assert not shop.pairs_of(shop.type_mask(["cart", "buy"]))[users, items].any()
    assert shop.pairs[users, items].any()
    for settings, cause in [
        ({"target": "buy", "avoid": "buy"}, "both"),
        ({"avoid": shop.types}, "every type"),
    ]:
        with pytest.raises(InputError, match=cause):
            quick(**settings).fit(shop)


def funnels(users, shelves, shelf):
    """Each user views twelve items of one shelf, carts five of them and buys three."""
    rng, rows = np.random.default_rng(0), []
    for user in range(users):
        items = user % shelves * shelf + rng.choice(shelf, 12, replace=False)
        for item, depth in zip(items.tolist(), [3] * 3 + [2] * 2 + [1] * 7, strict=True):
            rows += [(user, item, name) for name in ("view", "cart", "buy")[:depth]]
    return rows


def test_a_rare_type_keeps_its_meaning_among_many():
    rows, rng = funnels(300, 10, 20), np.random.default_rng(0)
    viewed = [row[:2] for row in rows if row[2] == "view"]
    hidden = {pair for n, pair in enumerate(viewed) if n % 12 in (3, 5, 6)}
    rows += [(*pair, "hide") for pair in sorted(hidden)]
    rows += [(*viewed[n], f"noise {t}") for t in range(6) for n in rng.permutation(len(viewed))[:2000]]
    table = quick(target="buy").fit(graph_of(rows)).recommend(k=2)
    assert len(hidden & set(zip(table["user"], table["item"], strict=True))) < 15


def test_a_new_type_promotes_nothing_until_the_next_fit():
    model = quick(target="buy").fit(graph_of(funnels(300, 10, 20)))
    users, items = np.arange(60), (np.arange(60) + 5) % 10 * 20
    model.update(MultiplexGraph.from_edges(users, items, "dislike"))
    assert not (model.recommend(users)["item"].reshape(60, -1) == items[:, None]).any()


def test_a_busy_users_strongest_items_are_kept_whatever_their_ids():
    model = quick(target="buy").fit(graph_of(funnels(1000, 50, 30)))
    viewed = model.item_ids_[:1400]
    for carted in (viewed[3:60:12], viewed[-60::12]):
        visit = MultiplexGraph.from_edges([-1] * 1405, [*viewed, *carted], ["view"] * 1400 + ["cart"] * 5)
        assert np.isin(carted, model.recommend(visit)["item"]).sum() >= 4


def test_amounts_count():
    """Users come back only for what they took much of."""
    rng, rows = np.random.default_rng(0), []
    for user in range(600):
        day, (much, little) = rng.integers(100), rng.choice(40, 2, replace=False)
        rows += [(user, much, "buy", day, 12), (user, little, "buy", day, 1), (user, much, "buy", day + 5, 3)]
    model = quick().fit(graph_of([row for row in rows if row[3] < 100]))
    for amounts, first in (((12, 1), 4), ((1, 12), 9)):
        visit = MultiplexGraph.from_edges([-1, -1], [4, 9], "buy", [98, 98], amounts)
        assert model.recommend(visit, k=1, keep_seen=True)["item"][0] == first
