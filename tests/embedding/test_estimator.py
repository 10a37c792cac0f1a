import io
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from dualhgcn_np import DualHGCN, InputError, MultiplexGraph, Recommender, load
from dualhgcn_np.data.archive import write_archive
from dualhgcn_np.data.synthetic import generate_shop
from dualhgcn_np.embedding import training
from dualhgcn_np.embedding.paper.learner import PaperLearner
from dualhgcn_np.embedding.saving import fit_arrays, fit_header
from dualhgcn_np.embedding.validation import ValidationScore
from dualhgcn_np.graph.splits import hold_out
from tests.graphs import edge_table, graphs

PRESETS = pytest.mark.parametrize("preset", ["default", "paper"])


def same_bits(a, b):
    return all(
        np.array_equal(getattr(a, name), getattr(b, name))
        for name in ("user_embeddings_", "item_embeddings_", "user_ids_", "item_ids_")
    )


@pytest.mark.parametrize(
    "model", [DualHGCN(dim=8), DualHGCN.paper(conv="sym"), Recommender(DualHGCN(dim=8), target="buy")]
)
def test_scikit_learn_conventions(model):
    assert repr(clone(model)) == repr(pickle.loads(pickle.dumps(model))) == repr(model)
    assert clone(model).set_params(n_threads=1).get_params()["n_threads"] == 1
    with pytest.raises(NotFittedError):
        model.similar_items("a")
    with pytest.raises(NotFittedError):
        model.save("never-written.npz")


@PRESETS
def test_one_seed_gives_the_same_bits_at_any_thread_count(shop, preset):
    one, two, other = (
        DualHGCN(preset=preset, epochs=12, n_threads=threads, random_state=seed).fit(shop)
        for threads, seed in ((1, 0), (2, 0), (2, 1))
    )
    assert same_bits(one, two)
    assert not same_bits(one, other)


@PRESETS
def test_saving_and_pickling_keep_everything(shop, preset, tmp_path):
    model = DualHGCN(preset=preset, dim=20, epochs=12, random_state=0).fit(shop)
    model.save(tmp_path / "model")
    copies = load(tmp_path / "model"), pickle.loads(pickle.dumps(model))
    for copy in copies:
        assert same_bits(copy, model)
        np.testing.assert_equal(copy.history_, model.history_)
    model.update(shop, epochs=2)
    assert all(same_bits(copy.update(shop, epochs=2), model) for copy in copies)


def test_the_papers_model_runs_all_its_epochs_and_moves_every_parameter(shop):
    model = DualHGCN.paper(epochs=30, weight_decay=0, random_state=0).fit(shop)
    loss = model.history_["loss"]
    assert len(loss) == 30
    assert loss[-1] < 0.9 * loss[0]
    start = PaperLearner(shop, model.settings_, 0).named()[0]
    end = PaperLearner(shop, model.settings_, 0, model.fitted().trained).named()[0]
    assert [name for name in start if np.array_equal(start[name], end[name])] == []


def test_the_default_stops_early_and_ends_on_every_edge(shop):
    model = DualHGCN(epochs=2000, random_state=0).fit(shop)
    assert len(model.history_["loss"]) < 500
    assert np.isfinite(model.history_["validation"]).any()
    assert model.graph_ is shop
    np.testing.assert_array_equal(model.fitted().embed(shop)[0], model.user_embeddings_)


def test_training_finds_hidden_pairs_from_a_poor_start(shop):
    shop = MultiplexGraph.from_edges(*edge_table(shop).values())
    train, hidden = hold_out(shop, shop.type_mask(), np.random.default_rng(0).random(shop.pairs.nnz) < 0.2)
    score = ValidationScore(train.pairs, hidden, train.active[1], 0)
    before, after = (DualHGCN(dim=5, epochs=epochs, random_state=0).fit(train) for epochs in (0, 60))
    assert score(after.user_embeddings_, after.item_embeddings_) > 1.1 * score(
        before.user_embeddings_, before.item_embeddings_
    )


@PRESETS
@settings(max_examples=15)
@given(graph=graphs())
def test_any_small_graph_gives_finite_embeddings(graph, preset):
    model = DualHGCN(preset=preset, dim=5, epochs=3, random_state=0).fit(graph)
    assert model.user_embeddings_.shape == (graph.n_users, 5)
    assert np.isfinite(model.user_embeddings_).all()
    assert np.isfinite(model.item_embeddings_).all()


def test_similar_items_are_the_highest_cosines(shop):
    model = DualHGCN(epochs=5, random_state=0).fit(shop)
    unit = model.item_embeddings_[:, :-2] / np.linalg.norm(
        model.item_embeddings_[:, :-2], axis=1, keepdims=True
    )
    table = model.similar_items(shop.item_ids[7], k=5)
    assert list(table["item"]) == list(shop.item_ids[np.argsort(-unit @ unit[7])[1:6]])


def test_similar_items_for_many_obey_the_filters(shop):
    model, ids = DualHGCN(random_state=0).fit(shop), shop.item_ids
    table = model.similar_items(ids[[1, 9]], k=3, allowed=ids[:4], forbidden=ids[:1])
    assert list(table) == ["source", "item", "rank", "score"]
    assert set(zip(table["source"], table["item"], strict=True)) == {
        (ids[source], ids[item]) for source in (1, 9) for item in (1, 2, 3) if item != source
    }
    assert len(model.similar_items(k=2)["item"]) == 2 * shop.n_items
    assert abs(np.median(model.similar_items(ids[0], k=399)["score"])) < 0.2


@PRESETS
def test_a_restricted_fit_loses_those_nodes_and_stays_usable(shop, preset, tmp_path):
    model = DualHGCN(preset=preset, epochs=5, random_state=0).fit(shop)
    users, items = np.arange(shop.n_users) != 3, np.arange(shop.n_items) != 399
    before = model.item_embeddings_[items]
    model.adopt(model.fitted().restricted(users, items)).save(tmp_path / "model")
    assert shop.user_ids[3] not in load(tmp_path / "model").update(model.graph_, epochs=1).user_ids_
    assert np.median(np.abs(model.item_embeddings_ - before)) < 0.05 * np.median(np.abs(before))


def test_a_table_is_fitted_and_the_model_goes_through_an_open_file(shop):
    model, file = DualHGCN(epochs=1, random_state=0).fit(edge_table(shop), None), io.BytesIO()
    model.update({"user": ["new"], "item": shop.item_ids[:1], "type": ["buy"]}, epochs=1).save(file)
    file.seek(0)
    assert same_bits(load(file), model)
    assert model.graph_.n_edges == shop.n_edges + 1


def test_a_file_from_before_a_setting_or_a_weight_still_opens(shop, tmp_path):
    model = DualHGCN(epochs=1, random_state=0).fit(shop)
    header, arrays = {"kind": "DualHGCN", **fit_header(model.fitted())}, fit_arrays(model.fitted())
    del header["settings"]["avoid"], arrays["weights.traits"]
    write_archive(tmp_path / "model", header, arrays)
    assert same_bits(load(tmp_path / "model"), model)


def test_the_weights_of_format_1_still_give_its_embeddings():
    fit = load(Path(__file__).parents[1] / "ranking" / "saved" / "recommender-1.npz").embedding_.fitted()
    np.testing.assert_allclose(fit.embed_users(fit.graph), fit.users, atol=1e-5)
    np.testing.assert_allclose(fit.embed(fit.graph)[1], fit.items, atol=1e-5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"dim": 0}, "dim must be"),
        ({"dim": 10**7}, "dim must be"),
        ({"conv": "both"}, "'sym' or 'asym'"),
        ({"dropout": 1.5}, "dropout"),
        ({"epochs": 2.5}, "whole number"),
        ({"target": "wish"}, "unknown edge type 'wish'"),
        ({"checkpoint": "folder"}, "random_state"),
        ({"preset": "paper", "learning_rate": 1e12, "epochs": 20}, "diverged"),
    ],
)
def test_a_failed_fit_names_its_cause_and_fits_nothing(shop, settings, message):
    model = DualHGCN(**settings)
    with pytest.raises(InputError, match=message):
        model.fit(shop)
    assert not hasattr(model, "user_embeddings_")


@PRESETS
@pytest.mark.parametrize("stop_at", [7, 23, 27])
def test_an_interrupted_fit_resumes_to_the_same_bits(shop, preset, stop_at, tmp_path, monkeypatch):
    options = {"preset": preset, "dim": 16, "epochs": 30, "random_state": 0}
    whole = DualHGCN(**options).fit(shop)
    step, steps = training.Training.step, []

    def counted(self):
        steps.append(None)
        if len(steps) == stop_at + 1:
            raise KeyboardInterrupt
        step(self)

    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(training.Training, "step", counted)
    with pytest.raises(KeyboardInterrupt):
        DualHGCN(**options, checkpoint=tmp_path).fit(shop)
    assert same_bits(DualHGCN(**options, checkpoint=tmp_path).fit(shop), whole)
    assert len(steps) <= 30 + 3  # each stage repeats one epoch to recognize its file


def test_a_checkpoint_of_other_edges_is_not_used(shop, tmp_path):
    options = {"dim": 8, "epochs": 5, "random_state": 0}
    other = generate_shop(shop.n_users, shop.n_items, shop.n_edges, seed=1)
    DualHGCN(**options, checkpoint=tmp_path).fit(shop)
    assert same_bits(DualHGCN(**options, checkpoint=tmp_path).fit(other), DualHGCN(**options).fit(other))


def test_few_edges_train_without_validation():
    model = DualHGCN(random_state=0).fit(generate_shop(30, 20, 150))
    assert len(model.history_["loss"]) == model.settings_.unvalidated_epochs
    assert np.isnan(model.history_["validation"]).all()


def test_the_default_learns_without_masking_too(shop):
    loss = DualHGCN(dropout=0, epochs=20, random_state=0).fit(shop).history_["loss"]
    assert 0 < loss[-1] < 0.95 * loss[0]
