from collections import Counter

import numpy as np
import pytest

from dualhgcn_np import DualHGCN, InputError, MultiplexGraph
from dualhgcn_np.evaluation.plan import Plan, make_plan
from dualhgcn_np.evaluation.questions import ask, ask_earlier
from dualhgcn_np.evaluation.splits import split_graph
from dualhgcn_np.evaluation.trial import fit_copy


def split(graph, protocol="strict", target=None, share=0.5):
    return split_graph(graph, Plan(protocol, target=target, test_share=share), np.random.default_rng(0))


def edges(graph):
    return [
        (graph.user_ids[user], graph.item_ids[item], name)
        for name, matrix in zip(graph.types, graph.matrices, strict=True)
        for user, item in zip(*matrix.nonzero(), strict=True)
    ]


def pairs(graph):
    return {edge[:2] for edge in edges(graph)}


def named(graph, keys):
    return list(zip(graph.user_ids[keys // graph.n_items], graph.item_ids[keys % graph.n_items], strict=True))


def test_strict_hides_half_of_the_pairs_with_all_their_types(shop):
    found = split(shop)
    train, hidden = found.train, pairs(shop) - pairs(found.train)
    assert abs(len(hidden) - shop.pairs.nnz / 2) <= 0.5
    assert set(edges(train)) == {edge for edge in edges(shop) if edge[:2] not in hidden}
    seen = {(user, item) for user, item in hidden if user in train.user_ids and item in train.item_ids}
    assert set(named(train, found.test)) == seen < hidden
    assert found.dropped == pytest.approx(1 - len(seen) / len(hidden))
    assert found.leaked == 0


@pytest.mark.parametrize("protocol", ["strict", "paper"])
def test_a_target_hides_that_type_alone(shop, protocol):
    shop = MultiplexGraph.from_edges(*zip(*edges(shop), strict=True))  # without repeats
    found = split(shop, protocol, "buy")
    hidden = set(edges(shop)) - set(edges(found.train))
    assert {name for *_, name in hidden} == {"buy"}
    assert set(named(found.train, found.test)) == {edge[:2] for edge in hidden}
    assert found.leaked == 1  # all that is bought was viewed


def test_paper_hides_rows_so_repeated_rows_leak(shop):
    users, items = zip(*sorted(pairs(shop)), strict=True)
    assert split(MultiplexGraph.from_edges(users, items), "paper").leaked == 0
    twice = split(MultiplexGraph.from_edges(users * 2, items * 2), "paper")
    assert twice.leaked == pytest.approx(0.5, abs=0.05)
    assert twice.train.n_events == len(users)


def daily_log(days=30, users=12, stray=()):
    """Each user buys daily from 1 March 2024, and every second day moves on to the next of twelve items."""
    day, user = np.divmod(np.arange(days * users), users)
    times = np.append(np.datetime64("2024-03-01") + day, np.array(stray, "M8[D]"))
    user, day = (np.append(column, np.zeros(len(stray), int)) for column in (user, day))
    return MultiplexGraph.from_edges(user, (user + day // 2) % 12, "buy", times)


@pytest.mark.parametrize("stray", [(), ("1970-01-02", "2099-01-01")])
@pytest.mark.parametrize(
    ("options", "first", "last"),
    [
        ({}, 28, 30),
        ({"test_share": 0.2}, 25, 30),
        ({"horizon": "7d"}, 24, 30),
        ({"cutoff": "2024-03-20"}, 20, 30),
        ({"cutoff": np.datetime64("2024-03-20"), "horizon": "2d"}, 20, 21),
    ],
)
def test_temporal_trains_before_the_cut_off_and_tests_to_the_horizon(options, first, last, stray):
    graph = daily_log(stray=stray)
    found = ask(graph, make_plan(graph, DualHGCN(), **options)).split
    march = np.datetime64("2024-02-29", "s").astype(int) + 86_400 * np.arange(32)
    assert found.period == (march[first], march[last])
    assert found.train.n_events == 12 * (first - 1) + len(stray) // 2
    expected = {(user, (user + day // 2) % 12) for user in range(12) for day in range(first - 1, last)}
    assert set(named(found.train, found.test)) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": "90d"}, "horizon leaves no events to train on: they run from 2024-03-01 to 2024-03-30"),
        ({"cutoff": "2025-01-01"}, "cut-off leaves no events to test"),
        ({"cutoff": "soon"}, "cut-off must be a date"),
        ({"cutoff": 12}, "cut-off must be a date"),
        ({"cutoff": "2024-03-20", "test_share": 0.1}, "leave out test_share"),
        ({"cutoff": "2024-03-20", "protocol": "strict"}, "needs the protocol 'temporal'"),
        ({"horizon": "soon"}, "horizon must be"),
    ],
)
def test_a_period_that_cannot_be_tested_is_named(options, message):
    with pytest.raises(InputError, match=message):
        ask(daily_log(), make_plan(daily_log(), DualHGCN(), **options))


def test_repeats_and_new_items_are_asked_for_apart():
    hidden = ask(daily_log(), make_plan(daily_log(), DualHGCN(), cutoff="2024-03-20")).hidden
    # The first 19 days reach ten items. Of the six that follow, two are new.
    assert {table: matrix.nnz // 12 for table, matrix in hidden.items()} == {
        "ranking": 2,
        "ranking_repeats": 4,
        "ranking_any": 6,
    }


def test_next_hides_each_users_last_target_event_and_what_follows_it():
    steps = [(0, "buy", 1), (1, "view", 2), (2, "buy", 3), (3, "buy", 3), (4, "view", 4)]
    rows = [(user, (user + n) % 6, name, 10 * user + time) for user in range(6) for n, name, time in steps]
    rows += [(6, 0, "buy", 0), (7, 0, "view", 0), (7, 1, "view", 1)]
    graph = MultiplexGraph.from_edges(*zip(*rows, strict=True))
    found = ask(graph, make_plan(graph, DualHGCN(), horizon="next", target="buy")).split
    assert set(named(found.train, found.test)) == {(u, (u + n) % 6) for u in range(6) for n in (2, 3)}
    assert np.bincount(found.train.events.users).tolist() == [2] * 6 + [1, 2]


def test_negatives_are_no_edges_and_swaps_keep_every_degree(shop):
    questions = ask(shop, Plan())
    for positives, negatives in questions.examples.values():
        assert len(positives) == len(negatives) > 0.9 * len(questions.split.test)
        assert not set(named(questions.split.train, negatives)) & pairs(shop)
    positives, negatives = (
        np.divmod(keys, questions.split.train.n_items) for keys in questions.examples["matched"]
    )
    assert [Counter(ends) for ends in positives] == [Counter(ends) for ends in negatives]


def test_paper_draws_two_negatives_for_each_test_node(shop):
    questions = ask(shop, Plan("paper", ("links",)))
    positives, negatives = (named(questions.split.train, keys) for keys in questions.examples["uniform"])
    nodes = {node for pair in positives for node in pair}
    assert len(negatives) == 2 * len(nodes)
    assert {node for pair in negatives for node in pair} == nodes
    assert not set(negatives) & set(positives)


@pytest.mark.parametrize("model", [DualHGCN.paper(epochs=5), DualHGCN(epochs=5)], ids=["paper", "default"])
def test_hidden_edges_leave_the_models_bits_alone(shop, model):
    """Two futures after one past. The second has other pairs, and a new user, item and type."""
    past = sorted(edges(split(shop).train))
    rest = sorted(set(edges(shop)) - set(past))
    other = [(user, rest[n - 50][1], "view") for n, (user, *_) in enumerate(rest)] + [("a", "a", "a")]
    rng = np.random.default_rng(0)
    attributes = np.array([*shop.item_ids, "a"], object), rng.random((shop.n_items + 1, 3))
    fitted, tests = [], []
    for future in (rest, other):
        times = [0] * len(past) + [1] * len(future)
        graph = MultiplexGraph.from_edges(*zip(*past, *future, strict=True), times).with_attributes(
            items=attributes
        )
        questions = ask(graph, plan := make_plan(graph, model, cutoff=1))
        network = fit_copy(model, questions.split.train, plan, seed=1)
        fitted.append((network.user_embeddings_.tobytes(), network.item_embeddings_.tobytes()))
        tests.append(questions.split.test.tolist())
    assert tests[0] != tests[1]
    assert fitted[0] == fitted[1]


@pytest.mark.parametrize("protocol", ["strict", "paper"])
def test_the_fit_equals_one_on_a_graph_that_never_had_the_hidden_edges(shop, protocol):
    questions = ask(shop, Plan(protocol, ("links",)))
    train = questions.split.train
    rebuilt = MultiplexGraph.from_matrices(dict(zip(train.types, train.matrices, strict=True)))
    assert all(active.all() for active in rebuilt.active)
    inside = fit_copy(DualHGCN.paper(epochs=5), train, Plan(), seed=1)
    outside = DualHGCN.paper(epochs=5, random_state=1).fit(rebuilt)
    assert inside.item_embeddings_.tobytes() == outside.item_embeddings_.tobytes()


@pytest.mark.parametrize("protocol", ["strict", "temporal", "next"])
def test_settings_are_chosen_within_the_training_part(shop, protocol):
    outer = ask(shop, make_plan(shop, DualHGCN(), protocol=protocol)).split
    inner = ask_earlier(outer).split
    assert pairs(inner.train) | set(named(inner.train, inner.test)) <= pairs(outer.train)
