"""Any id survives reading, saving and exporting."""

import csv
from urllib.parse import unquote

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from dualhgcn_np import InputError, MultiplexGraph, read_edges
from dualhgcn_np.data import export
from dualhgcn_np.data.archive import read_archive, write_archive
from dualhgcn_np.data.export import write_embeddings, write_table
from dualhgcn_np.data.graph_arrays import graph_arrays, read_graph
from dualhgcn_np.data.reading import read_ids, read_pairs
from dualhgcn_np.graph.spellings import NULLS, NULLS_AMONG_NUMBERS, canonical, ungrouped
from tests.data.contents import everything, triples

AWKWARD = st.sampled_from([*"\"',;\t\r\n =+-@%#:.0\ufeff\x85\u2028\\", "%20", "NA"])
ANY_TEXT = st.lists(AWKWARD | st.characters(codec="utf-8", min_codepoint=1), min_size=1, max_size=12).map(
    "".join
)


def has_one_spelling(text):
    return (
        text.strip()
        and canonical(text) == text == ungrouped([text])[0]
        and text not in NULLS | NULLS_AMONG_NUMBERS
    )


PADDED_IDS = ANY_TEXT.filter(has_one_spelling)
IDS = ANY_TEXT.map(str.strip).filter(has_one_spelling)
FORMULAS = ["=1+1", "'=1+1", "''=1+1", "+44", "-x", "@me", "-5", "'", "a b", "a%20b"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("round_trips")


@given(
    st.lists(st.tuples(IDS, IDS), min_size=1), st.sampled_from(",;\t"), st.sampled_from([0, csv.QUOTE_ALL])
)
@example(list(zip(FORMULAS, FORMULAS, strict=True)), ",", 0)
def test_through_a_file_that_another_program_wrote(folder, pairs, delimiter, quoting):
    with open(folder / "edges.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter, quoting=quoting).writerows([("user", "item"), *pairs])
    assert triples(read_edges(folder / "edges.csv")) == {(*pair, "edge") for pair in pairs}


@given(st.lists(st.tuples(PADDED_IDS, st.integers(0, 2**64 - 1), st.sampled_from(["a", "é b"])), min_size=1))
def test_through_a_model_file(folder, rows):
    graph = MultiplexGraph.from_edges(*zip(*rows, strict=True))
    write_archive(folder / "model.npz", {}, graph_arrays(graph))
    loaded = read_graph(read_archive(folder / "model.npz"))
    assert everything(loaded) == everything(graph) and triples(loaded) == set(rows)


@given(st.lists(PADDED_IDS, min_size=1))
@example(FORMULAS)
def test_through_a_table(folder, ids):
    path = folder / "table.csv"
    write_table({"user": ids, "item": ids[::-1], "rank": np.arange(len(ids))}, path)
    assert [column.tolist() for column in read_pairs(path)] == [ids, ids[::-1]]
    assert set(read_edges(path, "user", "item").user_ids) == set(ids)
    with open(path, newline="", encoding="utf-8") as file:
        for cell in (row[0] for row in csv.reader(file)):
            assert not cell.lstrip().startswith(tuple("=+-@")) or float(cell) <= 0
    write_table({"user": ids}, path)
    assert read_ids(path).tolist() == ids


@given(st.lists(PADDED_IDS, min_size=1, unique=True))
@example(FORMULAS)
def test_through_embeddings(folder, ids):
    users = np.random.default_rng(0).normal(size=(len(ids), 3)).astype(np.float32)
    for name in ("e.npz", "e.CSV", "e.txt"):
        write_embeddings(folder / name, ids, users, [7], -users[:1])
    with np.load(folder / "e.npz", allow_pickle=False) as stored:
        assert (stored["user_ids"].tolist(), stored["item_ids"].tolist()) == (ids, [7])
        assert np.array_equal(stored["user_embeddings"], users)
        assert np.array_equal(stored["item_embeddings"], -users[:1])
    assert read_ids(folder / "e.CSV").tolist() == [*ids, "7"]
    with open(folder / "e.CSV", newline="", encoding="utf-8") as file:
        header, *rows, last = csv.reader(file)
    assert header == ["side", "id", "0", "1", "2"] and last[:2] == ["item", "7"]
    assert np.array_equal(np.float32([row[2:] for row in rows]), users)
    size, *lines = (folder / "e.txt").read_text("utf-8").splitlines()
    assert size == f"{len(ids) + 1} 3"
    assert [unquote(line.split()[0]) for line in lines] == [*(f"user:{node}" for node in ids), "item:7"]


def test_gensim_loads_word2vec_text(tmp_path):
    keyed = pytest.importorskip("gensim.models").KeyedVectors
    vectors = np.random.default_rng(0).normal(size=(3, 4)).astype(np.float32)
    write_embeddings(tmp_path / "e.vec", ["zoë li\n2", "7"], vectors[:2], ["7"], vectors[2:])
    loaded = keyed.load_word2vec_format(tmp_path / "e.vec")
    assert loaded.index_to_key == ["user:zoë%20li%0A2", "user:7", "item:7"]
    assert np.array_equal(loaded.vectors, vectors)


def test_pandas_reads_a_table_to_the_same_bits(tmp_path, monkeypatch):
    pandas = pytest.importorskip("pandas")
    monkeypatch.setattr(export, "CELLS_PER_BLOCK", 30)
    rng = np.random.default_rng(0)
    table = {
        "id": [f'a,"%s{n}' for n in range(99)],
        "n": np.arange(99),
        "x": rng.random(99, "f"),
        "y": rng.random(99),
    }
    write_table(table, tmp_path / "t.csv")
    frame = pandas.read_csv(tmp_path / "t.csv", dtype={"x": "float32"}, converters={"y": float})
    assert all(np.array_equal(frame[name], column) for name, column in table.items())


def test_a_table_goes_to_standard_output(capsys):
    write_table({"item": ["=1+1", "007", None], "rank": np.array([1, 2, 3])}, None)
    write_table({"item": []})
    assert capsys.readouterr().out == "item,rank\n'=1+1 ,1\n007,2\n,3\nitem\n"


@pytest.mark.parametrize(
    ("name", "ids", "message"),
    [("e.xlsx", ["a"], ".npz"), ("e.npz", ["a\0"], "NUL"), ("e.txt", ["a", "b"], "do not fit")],
)
def test_what_a_format_cannot_hold_is_refused(tmp_path, name, ids, message):
    with pytest.raises(InputError, match=message):
        write_embeddings(tmp_path / name, ids, np.ones((1, 2)), ["x"], np.ones((1, 2)))
    assert not list(tmp_path.iterdir())
