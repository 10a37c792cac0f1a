"""The network for the very next item: its mathematics, what it asks, and what a fitted model can do."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dualhgcn_np import DualHGCN, MultiplexGraph, load
from dualhgcn_np.embedding import training
from dualhgcn_np.embedding.checking import generic_learner, learner_problem
from dualhgcn_np.embedding.sequence.histories import WINDOW
from dualhgcn_np.embedding.sequence.learner import SequenceLearner
from dualhgcn_np.embedding.sequence.settings import SequenceSettings
from dualhgcn_np.errors import InputError
from dualhgcn_np.gradcheck import assert_gradients
from dualhgcn_np.nn.fading import RATES

TYPES = np.array(["buy", "return", "view"])
N_ITEMS = 40

# (user, item, type, time). Few times make baskets.
logs = st.lists(
    st.tuples(st.integers(0, 2), st.integers(0, 5), st.integers(0, 2), st.integers(0, 6)), max_size=30
).map(lambda rows: [*rows, *((0, item, item % 3, -1 - item) for item in range(6))])


def graph_of(rows):
    users, items, types, times = np.array(rows).T
    return MultiplexGraph.from_edges(users, items, TYPES[types], times)


def learner_for(graph, **settings):
    return generic_learner(graph, SequenceSettings(**{"dim": 5, "negatives": 8} | settings), 0)


def every_moment(learner):
    """The batch of all moments, with the network's embeddings for them."""
    learner.embeddings()
    batch = learner.lessons.batch(np.arange(len(learner.lessons.users)))
    return batch, learner.network.forward(batch.chains, learner.items.inputs, None).copy()


def tours(n_users=200, length=8, first_user=0, n_items=N_ITEMS):
    """Each user goes round the items in order, from a place of their own."""
    users, times = np.divmod(np.arange(n_users * length), length)
    return users + first_user, (7 * users + times) % n_items, np.full(len(users), "buy"), times


def model_for(*columns, **settings):
    settings = {"horizon": "next", "dim": 32, "epochs": 8, "random_state": 0} | settings
    return DualHGCN(**settings).fit(MultiplexGraph.from_edges(*columns))


def joined(columns, *rows):
    return [np.append(old, new) for old, new in zip(columns, zip(*rows, strict=True), strict=True)]


def visit(model, items, types="buy", times=None):
    times = range(len(items)) if times is None else times
    return model.embed_users(MultiplexGraph.from_edges([9999] * len(items), items, types, list(times)))[0]


def best_new_item(model, items):
    scores = model.fitted().items @ visit(model, items)
    scores[model.fitted().graph.item_index(items)] = -np.inf
    return model.fitted().graph.item_ids[scores.argmax()]


@pytest.fixture(scope="module")
def model():
    return model_for(*tours())


@given(logs)
def test_the_recurrence_equals_the_dense_incidence_matrix(rows):
    graph = graph_of(rows)
    learner, events = learner_for(graph), graph.events
    batch, _ = every_moment(learner)
    weights = np.exp(learner.parameters.value["types"])[events.types]
    for row, (user, end) in enumerate(zip(batch.users, learner.lessons.ends, strict=True)):
        past = (events.users == user) & (events.times < events.times[end])
        ages = np.unique(-events.times[past], return_inverse=True)[1]
        for k, rate in enumerate(RATES):
            column = np.bincount(events.items[past], weights[past] * rate**ages, graph.n_items)
            found = learner.network.hyperedges.sums[row * len(RATES) + k]
            np.testing.assert_allclose(found, column @ learner.items.inputs, atol=1e-12)


@given(logs, st.integers(0, 6), st.integers(1, 5))
def test_a_message_depends_on_no_later_or_simultaneous_event(rows, now, shift):
    changed = [(u, (i + shift) % 6, (k + 1) % 3, t) if t >= now else (u, i, k, t) for u, i, k, t in rows]
    first, second = learner_for(graph_of(rows)), learner_for(graph_of(changed))
    second.parameters.state[0] = first.parameters.state[0]
    before, after = (every_moment(learner)[1][: len(first.lessons.ends)] for learner in (first, second))
    times = first.histories.events.times[first.lessons.ends]
    np.testing.assert_array_equal(before[times <= now], after[times <= now])


@given(logs, st.sampled_from([None, "buy", ("buy", "view")]))
def test_every_wanted_event_with_a_past_is_asked_for_once(rows, target):
    graph = graph_of(rows)
    learner = learner_for(graph, target=target, avoid="return")
    batch = learner.lessons.batch(learner.lessons.order(np.random.default_rng(0)))
    starts, stops, items = batch.questions.answers
    asked = zip(graph.user_ids[np.repeat(batch.users, stops - starts)], items, strict=True)
    counted = [row for row in rows if TYPES[row[2]] != "return"]
    expected = [
        (user, item)
        for user, item, type_, time in counted
        if (target != "buy" or type_ == 0) and any(u == user and t < time for u, _, _, t in counted)
    ]
    assert sorted(asked) == sorted(expected)


@pytest.mark.parametrize("repeats", [False, True])
def test_with_every_item_drawn_the_loss_is_the_full_softmax(repeats):
    users, items, types, times = tours(6, 8, n_items=5 if repeats else 12)
    learner = learner_for(
        MultiplexGraph.from_edges(users, items, types, times), negatives=20_000, dropout=0.0
    )
    _, z = every_moment(learner)
    odds, terms = np.exp(z @ learner.items.outputs.T), []
    for row, end in enumerate(learner.lessons.ends):
        known = items[end if repeats else end - end % 8 : end + 1]
        terms.append(np.log1p(np.delete(odds[row], known).sum() / odds[row, items[end]]))
    assert learner.loss_and_gradient(0) == pytest.approx(np.mean(terms), rel=2e-3)


@pytest.mark.parametrize(
    "settings",
    [{}, {"target": "buy", "avoid": "return", "dropout": 0.0}, {"dim": 34, "negatives": 3}],
    ids=str,
)
def test_gradients(settings):
    rng = np.random.default_rng(0)
    graph = graph_of(rng.integers([8, 30, 3, 9], size=(90, 4)))
    graph = graph.with_attributes(
        *((ids, rng.normal(size=(len(ids), 3))) for ids in (graph.user_ids, graph.item_ids))
    )
    learner = learner_for(graph, **settings)
    assert_gradients(*learner_problem(learner, 0))
    assert all(np.abs(gradient).max() > 1e-6 for gradient in learner.named()[1].values())


def test_it_learns_the_order(model):
    for last in range(0, N_ITEMS, 3):
        assert best_new_item(model, [(last - 1) % N_ITEMS, last]) == (last + 1) % N_ITEMS


def test_a_visitor_is_embedded_as_a_fitted_user_is(model):
    items = tours()[1][8:16]
    np.testing.assert_array_equal(visit(model, items), model.fitted().users[1])
    assert not np.allclose(visit(model, items[::-1]), model.fitted().users[1], atol=0.1)


def test_only_the_order_of_times_counts(model):
    users, items, types, times = tours()
    np.testing.assert_array_equal(
        model_for(users, items, types, 3.0**times + users).fitted().users, model.fitted().users
    )


def test_the_same_weights_give_the_same_embeddings(model, tmp_path):
    fit = model.fitted()
    for again, fitted in zip(fit.embed(fit.graph), (fit.users, fit.items), strict=True):
        np.testing.assert_array_equal(again, fitted)
    model.save(tmp_path / "model.npz")
    np.testing.assert_array_equal(visit(load(tmp_path / "model.npz"), [3, 4]), visit(model, [3, 4]))


def test_any_thread_count_gives_the_same_bits():
    one, two = (model_for(*tours(2500), epochs=1, n_threads=n).fitted() for n in (1, 2))
    np.testing.assert_array_equal(one.users, two.users)
    np.testing.assert_array_equal(one.items, two.items)


def test_an_interrupted_fit_goes_on_to_the_same_bits(model, tmp_path, monkeypatch):
    step, steps = training.Training.step, []

    def interrupted(self):
        steps.append(len(self.history))
        if len(steps) == 6:
            raise KeyboardInterrupt
        step(self)

    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(training.Training, "step", interrupted)
    with pytest.raises(KeyboardInterrupt):
        model_for(*tours(), checkpoint=tmp_path)
    np.testing.assert_array_equal(
        model_for(*tours(), checkpoint=tmp_path).fitted().users, model.fitted().users
    )
    assert steps[6:] == [0, 5, 6, 7]


def test_an_avoided_event_changes_no_embedding():
    columns = joined(tours(), (0, 5, "return", 3))
    model = model_for(*columns, avoid="return", epochs=1)
    np.testing.assert_array_equal(visit(model, [3, 4, 20], ["buy", "buy", "return"]), visit(model, [3, 4]))
    assert not visit(model, [20], "return")[:-1].any()


def test_the_type_that_foretells_the_target_gets_the_greater_weight():
    users, items = np.arange(1200), np.arange(1200) % N_ITEMS
    noise = np.random.default_rng(0).integers(N_ITEMS, size=1200)
    columns = np.tile(users, 3), np.r_[items, noise, (items + 1) % N_ITEMS]
    fit = model_for(
        *columns, np.repeat(["cart", "view", "buy"], 1200), np.repeat([0, 0, 1], 1200), target="buy"
    ).fitted()
    weights = dict(zip(fit.graph.types, fit.weights["types"], strict=True))
    assert weights["cart"] > weights["view"] + 0.3


def test_an_update_learns_a_new_item_and_keeps_the_rest():
    model = model_for(*tours())
    users, times = np.divmod(np.arange(600), 3)
    model.update(MultiplexGraph.from_edges(users + 1000, np.tile([9, 10, 77], 200), "buy", times))
    assert best_new_item(model, [9, 10]) == 77
    assert [best_new_item(model, [n - 1, n]) for n in range(20, 30)] == list(range(21, 31))


def test_a_type_first_met_in_an_update_has_no_weight():
    model = model_for(*tours(), epochs=1)
    model.update(MultiplexGraph.from_edges([0, 1], [20, 21], "dislike", [99, 99]))
    np.testing.assert_array_equal(visit(model, [3, 20], ["buy", "dislike"]), visit(model, [3]))


def test_a_removed_item_leaves_its_users_embeddings(model):
    graph = model.fitted().graph
    smaller = model.fitted().restricted(graph.user_ids != 0, graph.item_ids != 14)
    np.testing.assert_array_equal(smaller.users[0], visit(model, np.arange(7, 14)))
    np.testing.assert_allclose(smaller.directions[:14], model.fitted().directions[:14], atol=1e-6)


def test_users_with_one_event_each_get_the_popular_items():
    fit = model_for(range(7), [0, 1, 1, 2, 2, 2, 2], "buy", [5] * 7).fitted()
    assert (fit.items[1:] @ fit.users[0]).argmax() == 1


def test_a_long_history_costs_no_more_than_its_end(model):
    items = np.arange(100_000) % N_ITEMS
    np.testing.assert_array_equal(visit(model, items), visit(model, items[-WINDOW:]))
    graph = MultiplexGraph.from_edges(0 * items, items, "buy", np.arange(len(items)))
    assert 0 < SequenceLearner(graph, SequenceSettings(dim=4), 0).lessons.per_epoch < 20_000


def test_a_log_without_times_is_refused():
    with pytest.raises(InputError, match="times"):
        model_for(*tours()[:3])
