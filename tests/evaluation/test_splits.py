from collections import Counter

import numpy as np
import pytest

from dualhgcn_np import DualHGCN, MultiplexGraph
from dualhgcn_np.evaluation import questions as asking
from dualhgcn_np.evaluation.splits import split_graph
from dualhgcn_np.evaluation.trial import Plan, model_answers


def split(graph, protocol="strict", target=None, share=0.5):
    return split_graph(graph, protocol, target, share, np.random.default_rng(0))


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
    assert twice.train.row_counts[0].sum() == len(users)


@pytest.mark.parametrize("target", [None, "buy"])
def test_temporal_trains_on_the_past_alone(shop, target):
    found = split(shop, "temporal", target, 0.2)
    now = np.concatenate(found.train.times).max()
    time_of = dict(zip(edges(shop), np.concatenate(shop.times), strict=True))
    assert set(edges(found.train)) == {edge for edge, time in time_of.items() if time <= now}
    assert min(time_of[*pair, target or "view"] for pair in named(found.train, found.test)) > now
    wanted = shop.matrices[2 if target else 0].nnz
    assert len(found.test) / (1 - found.dropped) == pytest.approx(0.2 * wanted, abs=2)


def test_negatives_are_no_edges_and_swaps_keep_every_degree(shop):
    questions = asking.ask(split(shop), 10, np.random.default_rng(0))
    for positives, negatives in questions.contests.values():
        assert len(positives) == len(negatives) > 0.9 * len(questions.split.test)
        assert not set(named(questions.split.train, negatives)) & pairs(shop)
    positives, negatives = (
        np.divmod(keys, questions.split.train.n_items) for keys in questions.contests["matched"]
    )
    assert [Counter(ends) for ends in positives] == [Counter(ends) for ends in negatives]


def test_paper_draws_two_negatives_for_each_test_node(shop):
    questions = asking.ask(split(shop, "paper"), 10, np.random.default_rng(0))
    positives, negatives = (named(questions.split.train, keys) for keys in questions.contests["uniform"])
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
        questions = Plan("temporal", None, 0.2, 10, 0).questions(graph, 0)
        network = model_answers(questions, model, seed=1)[1]
        fitted.append((network.user_embeddings_.tobytes(), network.item_embeddings_.tobytes()))
        tests.append(questions.split.test.tolist())
    assert tests[0] != tests[1]
    assert fitted[0] == fitted[1]


@pytest.mark.parametrize("protocol", ["strict", "paper"])
def test_the_fit_equals_one_on_a_graph_that_never_had_the_hidden_edges(shop, protocol):
    questions = Plan(protocol, None, 0.5, 10, 0).questions(shop, 0)
    train = questions.split.train
    rebuilt = MultiplexGraph.from_matrices(dict(zip(train.types, train.matrices, strict=True)))
    assert rebuilt.pairs.count_nonzero(axis=0).all() and rebuilt.pairs.count_nonzero(axis=1).all()
    inside = model_answers(questions, DualHGCN.paper(epochs=5), seed=1)[1]
    outside = DualHGCN.paper(epochs=5, random_state=1).fit(rebuilt)
    assert inside.item_embeddings_.tobytes() == outside.item_embeddings_.tobytes()


def test_a_sweep_never_sees_the_test_pairs(shop):
    plan = Plan("strict", None, 0.5, 10, 0)
    outer, inner = plan.questions(shop, 0).split, plan.questions(shop, 0, validation=True).split
    assert pairs(inner.train) | set(named(inner.train, inner.test)) <= pairs(outer.train)
