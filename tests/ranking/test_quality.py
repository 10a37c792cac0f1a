"""Floors on what the default model finds, which an untrained ranker does not reach."""

import numpy as np
import pytest

from dualhgcn_np import InputError, Recommender, load_dataset, read_edges
from dualhgcn_np.embedding.validation import list_hits, ndcg
from dualhgcn_np.graph.splits import hold_out
from dualhgcn_np.ranking import teaching
from dualhgcn_np.ranking.goal import Goal
from dualhgcn_np.ranking.lessons.periods import answers_after


def score(model, hidden, k=10, keep_seen=False):
    users = np.flatnonzero(np.diff(hidden.indptr))
    lists, hidden = model.top_items(users, k, keep_seen)[0], hidden[users]
    return ndcg(list_hits(lists, hidden), np.diff(hidden.indptr)).mean()


def trained_and_untrained(graph, target, monkeypatch):
    """NDCG@10 on the last tenth of the events, repeats included."""
    cut = np.quantile(graph.events.times, 0.9)
    past = graph.with_events(graph.events.times <= cut)
    future = answers_after(graph, past, Goal.of(graph, target, None, graph.latest - cut), cut, weak=0)
    yield score(Recommender(target=target, random_state=0).fit(past), future, keep_seen=True)
    monkeypatch.setattr(teaching, "train_ranker", lambda lists, start, *_, **__: start)
    yield score(Recommender(target=target, random_state=0).fit(past), future, keep_seen=True)


def test_training_the_ranker_pays(shop, monkeypatch):
    trained, untrained = trained_and_untrained(shop, "buy", monkeypatch)
    assert trained > 1.1 * untrained


def test_the_floor_on_a_shops_future(data_folder, monkeypatch):
    graph = read_edges(data_folder / "logs" / "online-retail" / "events.csv.gz")
    trained, untrained = trained_and_untrained(graph, "purchase", monkeypatch)
    assert trained > 0.38 > untrained


def test_the_floor_on_hidden_pairs(data_folder):
    graph = load_dataset("amazon", data_folder).graph
    train, hidden = hold_out(graph, graph.type_mask(), np.random.default_rng(0).random(graph.pairs.nnz) < 0.5)
    assert score(Recommender(random_state=0).fit(train), hidden, k=20) > 0.44


def test_a_block_is_left_out_by_name(shop):
    model = Recommender(without=["walks", "follows"], random_state=0).fit(shop)
    assert list(model._weights.inputs) == ["pairs", "items", "users", "embeddings"]
    with pytest.raises(InputError, match="no block of inputs 'walk'"):
        Recommender(without="walk").fit(shop)
