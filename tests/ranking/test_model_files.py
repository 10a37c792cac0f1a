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
NAMES = pytest.mark.parametrize("name", ["recommender-1", "paper-1"])


@NAMES
def test_a_saved_file_serves_the_scores_that_it_served_and_trains_on(name):
    model = load(SAVED / f"{name}.npz")
    served = model if isinstance(model, Recommender) else Recommender.from_embedding(model)
    with open(SAVED / f"{name}.csv", newline="") as file:
        users, items, _, scores = zip(*list(csv.reader(file))[1:], strict=True)
    np.testing.assert_allclose(served.score_pairs(users, items), np.float32(scores), atol=1e-3)
    np.testing.assert_allclose(
        served.embedding_.fitted().embed(model.graph_)[1], model.item_embeddings_, atol=1e-4
    )
    model.update(MultiplexGraph.from_edges(["newcomer"], items[:1], "view"), epochs=2)
    assert model.user_ids_[-1] == "newcomer"


def rewritten(name, path, change):
    with np.load(SAVED / f"{name}.npz") as file:
        arrays = dict(file)
    header = json.loads(arrays["header"].tobytes())
    change(header["contents"], arrays)
    np.savez(path, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    return path


@pytest.mark.parametrize(
    "change",
    [
        lambda header, arrays: header.pop("seed"),
        lambda header, arrays: header.update(kind="checkpoint"),
        lambda header, arrays: header.update(target="wish"),
        lambda header, arrays: header.update(settings=[]),
        lambda header, arrays: header["settings"].update(dim=4000),
        lambda header, arrays: header["settings"].update(layers=-1),
        lambda header, arrays: header["settings"].update(target=["buy"]),
        lambda header, arrays: arrays["kinds"].fill(9),
        lambda header, arrays: arrays["weights.type_kinds"].fill(-1),
        lambda header, arrays: arrays.update(ranker=arrays["ranker"][:-1]),
        lambda header, arrays: arrays["item_embeddings"].fill(np.nan),
    ],
)
def test_contents_that_do_not_fit_together_are_refused(change, tmp_path):
    with pytest.raises(InputError, match="damaged"):
        load(rewritten("recommender-1", tmp_path / "model.npz", change))


ids = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), min_size=1).filter(str.strip)


@settings(max_examples=15)
@given(st.lists(st.tuples(ids, ids), min_size=1, max_size=6))
def test_any_ids_come_back(tmp_path_factory, pairs):
    path = tmp_path_factory.mktemp("ids") / "model"
    model = Recommender(DualHGCN(dim=4, epochs=1), random_state=0).fit(
        MultiplexGraph.from_edges(*zip(*pairs, strict=True))
    )
    model.save(path)
    assert set(load(path).user_ids_) == {user for user, _ in pairs}
    np.testing.assert_equal(load(path).recommend(), model.recommend())
