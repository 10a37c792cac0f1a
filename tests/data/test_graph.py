import copy
import pickle
from datetime import UTC, date, datetime

import numpy as np
import pytest
import scipy.sparse as sp

from dualhgcn_np import InputError, MultiplexGraph
from dualhgcn_np.data.synthetic import generate_shop
from tests.data.contents import everything, triples


def column_maker(name):
    library, _, kind = name.partition(" ")
    if library == "pandas":
        pandas = pytest.importorskip("pandas")
        return lambda values: {
            "": pandas.Series,
            "nullable": lambda v: pandas.Series(pandas.array(v), index=range(len(v), 0, -1)),
            "category": lambda v: pandas.Series(v, dtype="category"),
            "index": pandas.Index,
        }[kind](values)
    if library == "polars":
        polars = pytest.importorskip("polars")
        return lambda v: polars.Series(
            v, dtype=polars.Categorical if kind and isinstance(v[0], str) else None
        )
    return {"list": list, "tuple": tuple, "numpy": np.array}[library]


MAKERS = [
    "list",
    "tuple",
    "numpy",
    "pandas",
    "pandas nullable",
    "pandas category",
    "pandas index",
    "polars",
    "polars category",
]
BIG = 2053013555631882655


@pytest.mark.parametrize("maker", MAKERS)
def test_columns_of_any_library(maker):
    given = [BIG, BIG - 1, BIG], ["007", "7", "NA"], ["view", "Buy", "view"]
    columns = list(map(column_maker(maker), given))
    assert triples(MultiplexGraph.from_edges(*columns)) == set(zip(*given, strict=True))
    assert [list(column) for column in columns] == list(given)


@pytest.mark.parametrize("maker", MAKERS)
@pytest.mark.parametrize(
    "ids", [[1, None, 3], ["a", None, "c"], ["a", " ", "c"], [1.0, np.float64("nan"), 3.0]]
)
def test_a_null_id_is_refused_with_its_row(maker, ids):
    with pytest.raises(InputError, match=r"item id in row 1 .* null"):
        MultiplexGraph.from_edges([1, 2, 3], column_maker(maker)(ids))


@pytest.mark.parametrize("maker", MAKERS)
def test_a_null_type_is_unknown(maker):
    assert MultiplexGraph.from_edges([1, 2], [1, 2], column_maker(maker)(["view", None])).types == (
        "unknown",
        "view",
    )


@pytest.mark.parametrize("maker", MAKERS)
@pytest.mark.parametrize(
    "time", [86400, "1970-01-02", date(1970, 1, 2), datetime(1970, 1, 2), datetime(1970, 1, 2, tzinfo=UTC)]
)
def test_times(maker, time):
    make = column_maker(maker)
    assert MultiplexGraph.from_edges([1], [1], times=make([time])).events.times.tolist() == [86400]
    with pytest.raises(InputError, match="row 1"):
        MultiplexGraph.from_edges([1, 2], [1, 2], times=make([time, None]))


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (([1, 2], [1]), "equal length"),
        (([], []), "no edges"),
        (("ab", "xy"), "list or a column"),
        ((np.ones((2, 2), int), [1, 2]), "one column"),
        (([1, "1"], [1, 2]), "row 1.*str"),
        (([1.5, 2.5], [1, 2]), "float"),
        (([2**64, 1], [1, 2]), "64 bits"),
        ((["a\0", "b"], [1, 2]), "NUL"),
        (([1, 2], [1, 2], np.array([1_700_000_000, 1_700_000_060])), "timestamps"),
        ((range(2000), range(2000), np.arange(2000)), "1,000 edge types"),
    ],
)
def test_bad_columns_are_refused(columns, message):
    with pytest.raises(InputError, match=message):
        MultiplexGraph.from_edges(*columns)


@pytest.mark.parametrize(
    "ids", [[-(2**63), 2**63 - 1], [0, 2**64 - 1], np.array([-128, 127], np.int8), [" a", "a"]]
)
def test_extreme_ids_are_kept(ids):
    graph = MultiplexGraph.from_edges(ids, ["x", "y"])
    assert triples(graph) == {(ids[0], "x", "edge"), (ids[1], "y", "edge")}


def untidy():
    """Unsorted int64 indices, an explicit zero, and a duplicate."""
    matrix = sp.csr_array((np.array([1, 2, 0, 1, 3], np.uint8), [2, 0, 1, 2, 1], [0, 4, 4, 5]), shape=(3, 4))
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


@pytest.mark.parametrize("family", ["array", "matrix"])
@pytest.mark.parametrize("form", ["csr", "csc", "coo", "bsr", "dia", "dok", "lil"])
def test_every_sparse_format_is_read_and_left_alone(form, family):
    matrix = getattr(sp, f"{form}_{family}")(untidy())
    before = pickle.dumps(matrix)
    graph = MultiplexGraph.from_matrices({"view": matrix, "buy": np.zeros((3, 4))}, user_ids=["c", "b", "a"])
    assert triples(graph) == {("c", 0, "view"), ("c", 2, "view"), ("a", 1, "view")}
    edges = graph.matrices[0]
    assert (edges.indices.dtype, edges.indices.tolist(), edges.data.tolist()) == (
        np.int32,
        [0, 2, 1],
        [1, 1, 1],
    )
    assert pickle.dumps(matrix) == before


def test_duplicates_that_sum_to_zero_are_still_an_edge():
    matrix = sp.coo_array((np.ones(256, np.uint8), (np.zeros(256, int), np.zeros(256, int))))
    assert MultiplexGraph.from_matrices({"view": matrix}).n_edges == 1


@pytest.mark.parametrize(
    ("form", "part"), [("csr", "indices"), ("csr", "indptr"), ("csc", "indices"), ("coo", "col")]
)
@pytest.mark.parametrize("index", [-1, 99])
def test_an_index_out_of_range_is_refused(form, part, index):
    matrix = copy.deepcopy(untidy().asformat(form))
    getattr(matrix, part)[1] = index
    with pytest.raises(InputError, match="not valid"):
        MultiplexGraph.from_matrices({"view": matrix})


@pytest.mark.parametrize(
    ("matrices", "message"),
    [
        ({}, "dict"),
        ({"a": np.ones((2, 2)), "b": np.ones((2, 3))}, "one shape"),
        ({"a": np.ones((2, 2)), "A": np.ones((2, 2))}, "twice"),
        ({"a": np.zeros((2, 2))}, "no edges"),
        ({"a": np.full((2, 2), np.nan)}, "NaN"),
        ({"a": sp.csr_array([[1, -7], [0, 2]])}, "negative"),
        ({"a": sp.coo_array(([1], ([0], [0])), shape=(10**12, 2))}, "limit"),
    ],
)
def test_bad_matrices_are_refused(matrices, message):
    with pytest.raises(InputError, match=message):
        MultiplexGraph.from_matrices(matrices)


@pytest.mark.parametrize("sizes", [(300, 100, 4000), (3, 2, 6), (1, 1, 1), (5, 400, 900)])
def test_the_generated_shop_has_the_sizes_asked_for(sizes):
    shop = generate_shop(*sizes)
    assert (shop.n_users, shop.n_items, shop.n_edges) == sizes
    assert everything(pickle.loads(pickle.dumps(shop))) == everything(generate_shop(*sizes))


def test_the_generated_shop_has_launches_sessions_and_repeats():
    shop = generate_shop()
    _, items, types, times, _ = shop.events
    days = (times - times.min()) / 86_400
    first = np.full(shop.n_items, np.inf)
    np.minimum.at(first, items, days)
    assert days.max() < 90 and (first[np.bincount(items) > 50] > 30).sum() > 10
    views = shop.events.take(types == 0)
    in_session = (np.diff(views.users) == 0) & (np.diff(views.times) < 600)
    assert in_session.mean() > 0.25 and (np.diff(views.items)[in_session] > 0).mean() > 0.95
    assert (types == 2).sum() - shop.edges_per_type[2] == shop.summary()["duplicates"] > 1_000
