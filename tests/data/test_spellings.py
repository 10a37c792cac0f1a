"""One id, or one type, however it was written on the way."""

from decimal import Decimal

import numpy as np
import pytest

from dualhgcn_np import InputError, MultiplexGraph, read_edges
from dualhgcn_np.graph.ids import IdIndex, object_array

BIG = 2053013555631882655


@pytest.fixture
def users(file):
    def read(*cells):
        return read_edges(file("user,item\n" + "".join(f'"{cell}",x\n' for cell in cells))).user_ids.tolist()

    return read


@pytest.mark.parametrize(
    ("cells", "ids"),
    [
        (["7", "7.0", "7.00", "7.000000000000000000e+00", "007", "7.5"], ["7", "007", "7.5"]),
        (["100000", "1e+05", "1.2345678E7", "12e45"], ["12e45", "100000", "12345678"]),
        (["12", "1,234", "1\u00a0000\u00a0000"], ["12", "1234", "1000000"]),
        (["1", "1.000", "1.001"], ["1", "1000", "1001"]),
        (["7.000", "8.000"], ["7", "8"]),
        (["1234", "1,234"], ["1234", "1,234"]),
        (["é", "e\u0301", "\ufeffé"], ["é"]),
        (["1", "\\N", "NULL", "#N/A", "<NA>", "NA", "nan", "None", "null", "2.0"], ["1", "2"]),
        (["TP53", "\\N", "NULL", "NA", "None"], ["NA", "None", "TP53"]),
    ],
)
def test_ids_in_a_file(users, cells, ids):
    assert users(*cells) == ids


@pytest.mark.parametrize(
    "cell", ["2.05301E+18", "2,05301E+18", repr(float(BIG)), f"{BIG:.1f}", f"{BIG:.18e}", "1.23457e+06"]
)
def test_rounded_ids_are_refused(users, cell):
    with pytest.raises(InputError, match="rounded"):
        users("5", cell)


@pytest.mark.parametrize("ids", [[7.0, 8], np.array([7, 8], np.float32), [Decimal("7.0"), np.int8(8)]])
def test_whole_floats_are_integers(ids):
    assert MultiplexGraph.from_edges(ids, ["x", "x"]).user_ids.tolist() == [7, 8]


@pytest.mark.parametrize("ids", [[float(BIG), 1], np.array([BIG, 1.0]), np.array([2**24 + 1, 1], np.float32)])
def test_floats_that_have_lost_digits_are_refused(ids):
    with pytest.raises(InputError, match="rounded"):
        MultiplexGraph.from_edges(ids, ["x", "x"])


@pytest.mark.parametrize("ids", [np.array([5, 7]), object_array(["5", "7"]), object_array(["5.0", "7.0"])])
def test_a_request_finds_any_spelling(ids):
    index = IdIndex(ids, "user")
    assert index.positions([7, 7.0, "7", "7.0", "007", 7.5, None], "ignore").tolist() == [1] * 4 + [-1] * 3
    assert index.extended(np.array([7, 9]))[1].tolist() == [1, 2]
    with pytest.raises(InputError, match="rounded"):
        index.positions([float(BIG)], "ignore")


def test_an_arrow_null_is_nobodys_id():
    arrow = pytest.importorskip("pyarrow")
    with pytest.raises(InputError, match=r"row 1 .* null"):
        MultiplexGraph.from_edges(arrow.chunked_array([["a", None, "b"]]).dictionary_encode(), [1, 2, 3])


@pytest.mark.parametrize(
    ("given", "types"),
    [
        (np.array([5, np.nan, 4.5]), ("4.5", "5", "unknown")),
        (["5", "5.0", "nan"], ("5", "unknown")),
        (["view", "View.", "view"], ("view",)),
        (["none", "NULL", "\\N"], ("none", "unknown")),
    ],
)
def test_types(given, types):
    graph = MultiplexGraph.from_edges([1, 2, 3], [1, 2, 3], given)
    assert graph.types == types
    assert graph.type_index(given[0]) == graph.events.types[0]
