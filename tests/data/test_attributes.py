import pickle

import numpy as np
import pytest
import scipy.sparse as sp

from dualhgcn_np import InputError, MultiplexGraph
from dualhgcn_np.data.archive import read_archive, write_archive
from dualhgcn_np.data.graph_arrays import graph_arrays, read_graph
from dualhgcn_np.embedding.attributes import encode, encoders, ready_to_fit

N = 60
RNG = np.random.default_rng(0)
CATALOGUE = {
    "item": list(range(N)),
    "price": RNG.uniform(5, 100, N).round(2).tolist(),
    "brand_id": [n % 7 for n in range(N)],
    "zip": [f"{n % 5:05d}" for n in range(N)],
    "genres": [["Action|Comedy", "Comedy", "Drama|Action", None][n % 4] for n in range(N)],
    "title": [f"{['Red', 'Blue'][n % 2]} {['mug', 'lamp', 'rug'][n % 3]} no{n}" for n in range(N)],
    "bits": ["".join(RNG.choice(["0", "1"], 32)) for _ in range(N)],
    "ean": [f"E{n}" for n in range(N)],
    "notes": [None] * N,
}


def graph_of(items, catalogue):
    return MultiplexGraph.from_edges([0] * len(items), items).with_attributes(items=catalogue)


GRAPH = graph_of(list(range(N - 5)), CATALOGUE)


def updated(**columns):
    return GRAPH.merged_with(graph_of([0], columns)).item_attributes


def same(one, other):
    return one.shape == other.shape and np.allclose(one.toarray(), other.toarray())


def test_each_column_is_read_by_its_values_and_ids_without_events_become_nodes():
    described = {row["column"]: row for row in GRAPH.item_attributes.describe()}
    readings = [row["read_as"] for row in described.values()]
    assert readings[:6] == ["number", "category", "category", "list", "text", "bits"]
    assert [described[name]["terms"] for name in ("brand_id", "genres", "title", "ean")] == [7, 3, 5, 0]
    assert (described["ean"]["note"], described["notes"]["note"]) == (
        "not used: no value repeats",
        "not used: empty",
    )
    assert GRAPH.item_ids.tolist() == list(range(N)) and GRAPH.active[1].sum() == N - 5


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_tables_of_any_library_and_in_any_order_give_the_same_terms(library):
    module = pytest.importorskip(library)
    columns = {name: values[::-1] for name, values in CATALOGUE.items()}
    columns["genres"] = [genres and genres.split("|") for genres in columns["genres"]]
    table = (module.table if library == "pyarrow" else module.DataFrame)(columns)
    for given in [table, table.set_index("item")] if library == "pandas" else [table]:
        assert same(graph_of(list(range(N - 5)), given).item_attributes.terms, GRAPH.item_attributes.terms)


def test_a_matrix_may_be_dense_sparse_or_a_column_of_vectors():
    matrix, ids = (RNG.random((N, 200)) < 0.1).astype(np.uint8), list(range(N))
    dense, *others = (
        graph_of(ids, given).item_attributes.terms
        for given in ((ids, matrix), (ids, sp.coo_matrix(matrix)), {"item": ids, "print": list(matrix)})
    )
    assert dense.nnz <= matrix.sum() and all(same(dense, other) for other in others)


@pytest.mark.parametrize("width", [1, 40])
def test_a_wild_value_moves_no_other_node_and_its_own_only_so_far(width):
    ids, values = list(range(N)), RNG.uniform(5, 100, (N, width))
    graph = graph_of(ids, (ids, values))
    maps, wild = encoders(graph, 8, None), np.r_[1e12, values[0, 1:]]
    before = encode(graph, maps, "items", "float64")
    after = encode(graph.merged_with(graph_of([N], ([N], [wild]))), maps, "items", "float64")
    assert np.array_equal(after[:N], before) and np.linalg.norm(after[N]) < 3
    graph = graph_of(ids, (ids, np.vstack([values[:-1], wild])))
    lengths = np.linalg.norm(encode(graph, encoders(graph, 8, None), "items", "float64"), axis=1)
    assert np.median(lengths) > 0.7


def test_the_encoder_finds_the_principal_axes():
    values = RNG.standard_normal((200, 3)) @ RNG.standard_normal((3, 30)) + 0.01 * RNG.standard_normal(
        (200, 30)
    )
    graph = graph_of(list(range(200)), (range(200), values))
    inputs, standard = (
        encode(graph, encoders(graph, 3, None, every_column=True), "items", "float64"),
        (values - values.mean(0)) / values.std(0),
    )
    np.testing.assert_allclose(inputs @ inputs.T, standard @ standard.T / 30, atol=0.01)


def test_an_update_is_read_as_the_fit_was_whatever_the_order_and_look_of_its_columns():
    row = {name.upper(): [values[3]] for name, values in reversed(CATALOGUE.items())}
    attributes = updated(**row | {"ITEM": [99], "BRAND_ID": ["3.0"], "PRICE": [f"${CATALOGUE['price'][3]}"]})
    assert same(attributes.terms[[N]], GRAPH.item_attributes.terms[[3]])
    assert same(attributes.terms[:N], GRAPH.item_attributes.terms)


def test_a_column_that_an_update_lacks_keeps_its_values():
    attributes = updated(item=[1, 99], title=["Red rug", "Blue rug"])
    assert attributes.column("title")[[1, N]].tolist() == ["Red rug", "Blue rug"]
    np.testing.assert_array_equal(attributes.column("price")[[1, N]], [CATALOGUE["price"][1], np.nan])
    assert attributes.column("genres")[[1, N]].tolist() == ["Comedy", ""]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"cost": [3]}, "the column 'cost', but the old have only 'price'"),
        ({"price": ["cheap"]}, "'price' is read as numbers, but it holds 'cheap'"),
        ({"bits": ["CCO"]}, "'bits' is read as strings of 0 and 1"),
    ],
)
def test_changed_columns_are_named(columns, message):
    with pytest.raises(InputError, match=message):
        updated(item=[99], **columns)


def test_groups_hold_rare_and_new_values_and_no_blanks():
    attributes = updated(item=[98, 99], genres=["western", "Western|Drama"], brand_id=[500, 500])
    genres, brands = attributes.groups("Genres"), attributes.groups("brand id")
    assert (genres @ genres[[N + 1]].T).toarray()[[0, 2, 3, N], 0].tolist() == [0, 1, 0, 1]
    assert (brands @ brands[[N]].T).sum() == 2
    with pytest.raises(InputError, match="no column of attributes is named 'maker'; there are 'price'"):
        attributes.groups("maker")


def test_a_new_fit_learns_the_words_of_updates_and_refuses_attributes_of_no_active_node():
    merged = GRAPH.merged_with(graph_of([0], {"item": [98, 99], "genres": ["Western"] * 2}))
    assert merged.item_attributes.width == GRAPH.item_attributes.width
    assert ready_to_fit(merged).item_attributes.width == GRAPH.item_attributes.width + 1
    with pytest.raises(InputError, match="no id of the item attributes has an event"):
        ready_to_fit(graph_of([1000], CATALOGUE))


def test_a_file_keeps_the_terms_but_not_the_words_of_nodes_that_are_gone(tmp_path):
    graph = GRAPH.restricted(np.ones(1, bool), np.arange(N) % 3 != 1)
    arrays = graph_arrays(graph)
    write_archive(tmp_path / "graph", {}, arrays)
    loaded = read_graph(read_archive(tmp_path / "graph")).item_attributes
    assert (
        same(loaded.terms, graph.item_attributes.terms)
        and loaded.describe() == graph.item_attributes.describe()
    )
    for content in (b"".join(array.tobytes() for array in arrays.values()), pickle.dumps(graph)):
        assert b"mug" in content and b"lamp" not in content


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (np.ones((2, 2)), "pair"),
        ("items.csv", "read_attributes"),
        ({1: [1, 2], 2: [3, 4]}, "a table with a column of ids"),
        ((["x", "y"], np.ones((3, 2))), "one row per id"),
        ((["x", "x"], [[1], [2]]), "two different rows"),
        (([0, 1], [[1], [2]]), "no id"),
        ({"item": ["x", "y"], "price": [1]}, "'price' .* a value for each id"),
    ],
)
def test_bad_attributes_are_refused(given, message):
    with pytest.raises(InputError, match=message):
        graph_of(["x", "y"], given)


def test_an_index_without_a_name_holds_the_ids_only_if_no_column_can():
    pandas = pytest.importorskip("pandas")
    for first in ({"weight": [0.5, 1.5]}, {"code": [2, 1]}):
        frame = pandas.DataFrame(first | {"price": [20, 10]}, index=[2, 1] if "weight" in first else [1, 2])
        assert graph_of([1, 2], frame).item_attributes.column("price").tolist() == [10, 20]


def test_a_row_may_repeat():
    assert graph_of(["x"], (["x", "x"], [[1, np.nan]] * 2)).item_attributes.column(2).tolist() == [1]
