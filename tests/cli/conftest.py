import csv
import io
from typing import NamedTuple

import numpy as np
import pytest

from dualhgcn_np.cli.main import main
from dualhgcn_np.data.export import write_table
from dualhgcn_np.data.synthetic import generate_shop
from tests.graphs import edge_table


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.code == 0, self.err
        return list(csv.DictReader(io.StringIO(self.out)))


@pytest.fixture
def run(capsys):
    return lambda *words: Result(main(list(map(str, words))), *capsys.readouterr())


@pytest.fixture(scope="session")
def events(tmp_path_factory):
    path = tmp_path_factory.mktemp("shop") / "events.csv"
    write_table(edge_table(generate_shop(200, 120, 3000)), path)
    return path


@pytest.fixture(scope="session")
def model(events):
    path = events.with_name("model.npz")
    assert main(["fit", str(events), "--target", "buy", "--epochs", "5", "-o", str(path)]) == 0
    return path


@pytest.fixture(scope="session")
def shop_model(events):
    """With times, attributes on both sides, and columns that no rule would find."""
    shop, folder = generate_shop(200, 120, 3000), events.parent
    users, items, types, times, _ = shop.events
    export = {"ref": shop.item_ids[items], "who": shop.user_ids[users], "stamp": times.astype(int)}
    write_table(export | {"what": np.array(shop.types)[types]}, folder / "export.csv")
    write_table({"ref": shop.item_ids, "shelf": [name[:4] for name in shop.item_ids]}, folder / "items.csv")
    shelves = np.unique([name[:4] for name in shop.item_ids], return_inverse=True)
    likes = shelves[0][(shop.pairs @ np.eye(len(shelves[0]))[shelves[1]]).argmax(axis=1)]
    write_table({"who": shop.user_ids, "likes": likes}, folder / "users.csv")
    words = (
        "fit export.csv --user who --item ref --type what --time stamp --target buy --horizon 7d --epochs 5"
    )
    words += " --item-attributes items.csv --user-attributes users.csv -o shop.npz"
    assert main([str(folder / word) if "." in word else word for word in words.split()]) == 0
    return folder / "shop.npz"


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Writes each keyword's text to a file of that name, in an empty working folder."""
    monkeypatch.chdir(tmp_path)
    return lambda **texts: [(tmp_path / name).write_text(text) for name, text in texts.items()]
