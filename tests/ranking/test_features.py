"""The ranker's inputs against dense formulas."""

import numpy as np
import pytest
from hypothesis import given

from dualhgcn_np.data.kinds import BITS, KINDS, assign_kinds, coded_pairs
from dualhgcn_np.data.synthetic import generate_shop
from dualhgcn_np.embedding.features import unit_rows
from dualhgcn_np.ranking import features, walks
from dualhgcn_np.ranking.candidates import CandidateSource
from dualhgcn_np.ranking.features import COLUMNS, PairFeatures, Queries
from tests.graphs import graphs


def prepared(graph):
    rng = np.random.default_rng(0)
    users, items = (rng.normal(size=(n, 9)).astype(np.float32) for n in graph.pairs.shape)
    coded = coded_pairs(graph, assign_kinds(graph, None))
    described = PairFeatures(coded, items)
    return coded.toarray(), users, items, described, Queries.of(described.users, users)


def all_pairs(described, queries, n_items):
    n = len(queries.positions)
    given = np.arange(n + 1) * n_items, np.tile(np.arange(n_items, dtype=np.int32), n)
    return described.describe(queries, given).x.reshape(n, n_items, -1)


@given(graphs(max_types=8))
def test_walks_follow_the_dense_formula(graph):
    codes, _, _, described, queries = prepared(graph)
    x = all_pairs(described, queries, graph.n_items)
    user_degrees, item_degrees = (np.maximum((codes > 0).sum(axis=axis), 1.0) for axis in (1, 0))
    for column, channel in zip(COLUMNS["walks"], walks.CHANNELS, strict=True):
        first, second, third = (codes > 0 if k is None else BITS[codes, k] for k in channel.kinds)
        similarity = first * item_degrees**-channel.item_power @ second.T * user_degrees**-channel.user_power
        np.fill_diagonal(similarity, 0)
        similarity **= channel.sharpness
        shares = similarity @ third / (similarity.sum(axis=1, keepdims=True) + 1e-12)
        np.testing.assert_allclose(x[:, :, column], np.log(shares + walks.FLOOR), atol=2e-3)


@given(graphs(max_types=8))
def test_the_other_inputs_follow_their_definitions(graph):
    codes, users, items, described, queries = prepared(graph)
    x = all_pairs(described, queries, graph.n_items)
    np.testing.assert_allclose(x[:, :, COLUMNS["score"][0]], users @ items.T, atol=1e-5)
    np.testing.assert_array_equal(x[:, :, COLUMNS["kinds"]], BITS[codes])
    np.testing.assert_allclose(x[0, :, COLUMNS["item"][0]], np.log1p((codes > 0).sum(axis=0)), atol=1e-6)
    np.testing.assert_allclose(x[:, 0, COLUMNS["user"][1]], np.log1p((codes & 1).sum(axis=1)), atol=1e-6)
    cosines = unit_rows(items[:, :-2]) @ unit_rows(items[:, :-2]).T
    np.fill_diagonal(cosines, -1)
    for group, owned in enumerate([codes > 0, *BITS[codes].transpose(2, 0, 1)]):
        sums = owned @ np.exp(features.SHARPNESS * (cosines - 1)) + np.exp(-features.SHARPNESS)
        np.testing.assert_allclose(x[:, :, COLUMNS["cosines"][group]], np.log(sums), atol=1e-3)
        largest = (owned[:, :, None] * cosines).max(axis=1).clip(0)
        np.testing.assert_allclose(x[:, :, COLUMNS["cosines"][KINDS + 1 + group]], largest, atol=1e-5)


@pytest.mark.parametrize("row_limit", [512, 5])
def test_a_pairs_inputs_do_not_depend_on_what_else_is_asked(row_limit, monkeypatch):
    monkeypatch.setattr(walks, "ROW_LIMIT", row_limit)
    graph = generate_shop(400, 300, 9000)
    _, _, items, described, queries = prepared(graph)
    everything, some = all_pairs(described, queries, 300), np.array([250, 3, 77])
    starts, stops, chosen, x = CandidateSource(described, items).describe(queries.take(some), 1)
    for user, start, stop in zip(some, starts, stops, strict=False):
        assert len(set(chosen[start:stop])) == stop - start > 0
        np.testing.assert_array_equal(x[start:stop], everything[user, chosen[start:stop]])
