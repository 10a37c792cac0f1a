import csv
import io
from typing import NamedTuple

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
