"""The ranker's inputs against dense formulas."""

import numpy as np
import pytest
from hypothesis import given

from dualhgcn_np import MultiplexGraph
from dualhgcn_np.data.synthetic import generate_shop
from dualhgcn_np.embedding.checking import ranker_problem
from dualhgcn_np.embedding.features import unit_rows
from dualhgcn_np.gradcheck import assert_gradients
from dualhgcn_np.kernels.cosines import SHARPNESS
from dualhgcn_np.ranking.goal import Goal
from dualhgcn_np.ranking.history import History, Vectors
from dualhgcn_np.ranking.inputs import blocks_without, walks
from dualhgcn_np.ranking.inputs.block import packed
from dualhgcn_np.ranking.scoring import Scorer
from tests.graphs import graphs


def scorer_of(graph, target=None, avoid=None, horizon=None):
    rng = np.random.default_rng(0)
    users, items = (rng.normal(size=(n, 9)).astype(np.float32) for n in graph.pairs.shape)
    history = History(graph, Goal.of(graph, target, avoid, horizon), Vectors(users, items, unit_rows(items)))
    return Scorer(history, blocks_without(()))


def all_inputs(scorer):
    """{block: {input: (users, items)}}"""
    n, m = scorer.history.graph.pairs.shape
    x = scorer.describe(
        scorer.history.users(np.arange(n)), packed(np.tile(np.arange(m, dtype=np.int32), (n, 1)))
    )
    return {
        block: {name: values[:, column].reshape(n, m) for column, name in enumerate(names)}
        for (block, names), values in zip(scorer.inputs.items(), x.blocks, strict=True)
    }


def dense_bits(history):
    bits, graph = np.zeros(history.graph.pairs.shape, int), history.graph
    np.bitwise_or.at(bits, graph.events[:2], history.goal.bits(graph)[graph.events.types])
    return bits


def dense_shares(bits, channel):
    user_degrees, item_degrees = (np.maximum((bits > 0).sum(axis=axis), 1.0) for axis in (1, 0))
    first, second, third = (1.0 * (bits & step > 0) for step in channel.bits)
    similarity = first * item_degrees**-channel.item_power @ second.T * user_degrees**-channel.user_power
    np.fill_diagonal(similarity, 0)
    similarity **= channel.sharpness
    return similarity @ third / (similarity.sum(axis=1, keepdims=True) + 1e-12)


def test_the_rankers_gradient():
    assert_gradients(*ranker_problem(0))


@given(graphs(max_types=8))
def test_walks_follow_the_dense_formula(graph):
    scorer = scorer_of(graph)
    bits, inputs = dense_bits(scorer.history), all_inputs(scorer)["walks"].values()
    for channel, values in zip(walks.channels(scorer.history.goal), inputs, strict=False):
        np.testing.assert_allclose(values, np.log1p(dense_shares(bits, channel) / 1e-3), atol=3e-3)


def test_pruned_walks_find_what_whole_walks_rank_first():
    shop = generate_shop(1500, 300, 30_000)
    scorer = scorer_of(MultiplexGraph.from_edges(*shop.events[:2]))
    bits, channel = dense_bits(scorer.history), walks.channels(scorer.history.goal)[1]
    assert np.median(((bits * 1.0) @ bits.T > 0).sum(axis=1)) > 2 * scorer.history.goal.effort.neighbours
    whole = np.where(bits, -1, dense_shares(bits, channel))
    pruned = np.where(bits, -1, list(all_inputs(scorer)["walks"].values())[1])
    best = np.argsort(-whole, axis=1)[:, :5]
    block = next(block for block in scorer.blocks if block.name == "walks")
    proposed = block.propose(scorer.history.users(np.arange(len(bits))), None)
    for found, least in ((proposed, 0.99), (np.argsort(-pruned, axis=1)[:, :10], 0.95)):
        assert (best[:, :, None] == found[:, None]).any(axis=2).mean() > least


@given(graphs(max_nodes=40, max_types=3))
def test_the_embeddings_inputs_follow_their_definitions(graph):
    scorer = scorer_of(graph)
    (users, items, directions), inputs = scorer.history.vectors, all_inputs(scorer)["embeddings"]
    owned, cosines = graph.pairs.toarray(), directions @ directions.T - 3 * np.eye(graph.n_items)
    np.testing.assert_allclose(inputs["score"], users @ items.T, atol=1e-5)
    np.testing.assert_allclose(inputs["near, any"], np.log1p(owned @ np.exp(SHARPNESS * cosines)), atol=1e-3)
    nearest = (owned[:, :, None] * cosines).max(axis=1).clip(0)
    np.testing.assert_allclose(inputs["nearest, any"], nearest, atol=1e-5)


def test_counts_of_events_follow_their_definitions(shop):
    scorer = scorer_of(shop, "buy")
    inputs, (users, items, types, times, _) = all_inputs(scorer), shop.events
    ages, bought = (shop.latest - times) / scorer.history.goal.unit, types == shop.type_index("buy")
    events, purchases, youngest = np.zeros((3, *shop.pairs.shape))
    np.add.at(events, (users, items), 1)
    np.add.at(purchases, (users, items), bought * 0.5 ** (ages / 0.3))
    np.maximum.at(youngest, (users, items), 1 / (ages + 0.002))
    for values, expected in [
        (inputs["pairs"]["events"], events),
        (inputs["pairs"]["latest"], youngest / 0.02),
        (inputs["items"]["taken, 0.3"][0], purchases.sum(axis=0) / 0.3),
        (inputs["items"]["users"][0], (events > 0).sum(axis=0)),
        (inputs["users"]["items"][:, 0], (events > 0).sum(axis=1)),
    ]:
        np.testing.assert_allclose(values, np.log1p(expected), atol=2e-3)


def test_what_follows_knows_before_from_after_and_from_with():
    rows = [(user, item, time) for user in range(9) for item, time in zip("abcd", (1, 2, 2, 3), strict=True)]
    users, items, times = zip(*rows, (9, "b", 3), strict=True)
    inputs = all_inputs(scorer_of(MultiplexGraph.from_edges(users, items, "e", times), horizon="next"))[
        "follows"
    ]
    assert (inputs["after, last"][9] > 0).tolist() == [False, False, False, True]
    assert (inputs["before, last"][9] > 0).tolist() == [True, False, False, False]
    assert inputs["with, last"][9].argmax() == 2


@pytest.mark.parametrize("horizon", [None, "next"])
def test_a_pairs_inputs_do_not_depend_on_what_else_is_asked(shop, horizon):
    scorer, users = scorer_of(shop, "buy", horizon=horizon), np.array([250, 3, 77])
    queries, everything = scorer.history.users(users), all_inputs(scorer)
    items = packed(scorer.candidates(queries, None, keep_seen=True))
    owners = np.repeat(users, items.stops - items.starts)
    assert len(set(zip(owners, items.values, strict=True))) == len(owners) > 150
    for block, values in zip(everything.values(), scorer.describe(queries, items).blocks, strict=True):
        for column, whole in enumerate(block.values()):
            np.testing.assert_array_equal(values[:, column], whole[owners, items.values])
