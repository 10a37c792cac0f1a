"""Files that a release has written must open, whole, in every later one. Never write them again."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dualhgcn_np import DualHGCN, InputError, MultiplexGraph, Recommender, load

SAVED = Path(__file__).with_name("saved")


def served_scores(name, model):
    served = model if isinstance(model, Recommender) else Recommender.from_embedding(model)
    with open(SAVED / f"{name}.csv", newline="") as file:
        users, items, _, scores = zip(*list(csv.reader(file))[1:], strict=True)
    return served.score_pairs(users, items), np.float32(scores)


@pytest.mark.parametrize("name", sorted(path.stem for path in SAVED.glob("*.npz")))
def test_a_saved_file_opens_whole_serves_and_trains_on(name, caplog, tmp_path):
    model = load(SAVED / f"{name}.npz")
    with np.load(SAVED / f"{name}.npz") as file:
        np.testing.assert_array_equal(model.user_embeddings_, file["user_embeddings"])
        np.testing.assert_array_equal(model.item_embeddings_, file["item_embeddings"])
    network = getattr(model, "embedding_", model)
    np.testing.assert_allclose(network.fitted().embed(model.graph_)[1], model.item_embeddings_, atol=1e-4)
    scores, then = served_scores(name, model)
    if name == "recommender-1":  # its ranker read inputs that are gone
        assert "trained anew" in caplog.text
        assert np.corrcoef(scores, then)[0, 1] > 0.5
        model.save(tmp_path / "again.npz")
        np.testing.assert_array_equal(served_scores(name, load(tmp_path / "again.npz"))[0], scores)
    else:
        np.testing.assert_allclose(scores, then, atol=1e-3)
    model.update(MultiplexGraph.from_edges(["newcomer"], model.item_ids_[:1], "view"), epochs=2)
    assert model.user_ids_[-1] == "newcomer"


def test_an_input_that_a_file_lacks_has_no_effect(tmp_path):
    def drop_the_first_input(header, arrays):
        del header["inputs"]["pairs"][0]
        arrays["ranker"] = arrays["ranker"][1:]

    lacking = load(rewritten("recommender-2", tmp_path / "a.npz", drop_the_first_input))
    zeroed = load(
        rewritten("recommender-2", tmp_path / "b.npz", lambda _, arrays: arrays["ranker"][0].fill(0))
    )
    np.testing.assert_equal(lacking.recommend(), zeroed.recommend())


def rewritten(name, path, change):
    with np.load(SAVED / f"{name}.npz") as file:
        arrays = dict(file)
    header = json.loads(arrays["header"].tobytes())
    change(header["contents"], arrays)
    np.savez(path, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    return path


@pytest.mark.parametrize(
    ("version", "change"),
    [
        (1, lambda header, arrays: header.pop("seed")),
        (1, lambda header, arrays: header.update(target="wish")),
        (1, lambda header, arrays: header.update(settings=[])),
        (1, lambda header, arrays: arrays["weights.type_kinds"].fill(-1)),
        (2, lambda header, arrays: header.update(kind="checkpoint")),
        (2, lambda header, arrays: header["settings"].update(dim=4000)),
        (2, lambda header, arrays: header["settings"].update(layers=-1)),
        (2, lambda header, arrays: header["goal"].update(target=["wish"])),
        (2, lambda header, arrays: header["goal"].update(unit=0.0)),
        (2, lambda header, arrays: header["goal"].update(horizon="soon")),
        (2, lambda header, arrays: header["goal"].update(roles=["buy"] * 9)),
        (2, lambda header, arrays: header["inputs"].update(moon=[])),
        (2, lambda header, arrays: arrays.update(ranker=arrays["ranker"][:-1])),
        (2, lambda header, arrays: arrays.update(ranker=arrays["ranker"][:, :5].copy())),
        (2, lambda header, arrays: arrays["item_embeddings"].fill(np.nan)),
    ],
)
def test_contents_that_do_not_fit_together_are_refused(version, change, tmp_path):
    with pytest.raises(InputError, match="damaged"):
        load(rewritten(f"recommender-{version}", tmp_path / "model.npz", change))


ids = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), min_size=1).map(
    "id {}".format
)


@settings(max_examples=15)
@given(st.lists(st.tuples(ids, ids), min_size=1, max_size=6))
def test_any_ids_come_back(tmp_path_factory, pairs):
    path = tmp_path_factory.mktemp("ids") / "model"
    graph = MultiplexGraph.from_edges(*zip(*pairs, strict=True))
    model = Recommender(DualHGCN(dim=4, epochs=1), random_state=0).fit(graph)
    model.save(path)
    assert list(load(path).user_ids_) == list(graph.user_ids)
    np.testing.assert_equal(load(path).recommend(), model.recommend())
