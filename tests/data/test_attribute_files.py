import json

import numpy as np
import pytest

from dualhgcn_np import InputError, MultiplexGraph
from dualhgcn_np.cli.main import main
from dualhgcn_np.data.reading import read_attributes


def attached(path, items=("a", "b", "c"), **options):
    graph = MultiplexGraph.from_edges(["u"] * len(items), list(items))
    return graph.with_attributes(items=read_attributes(path, **options))


@pytest.mark.parametrize(
    "content",
    [
        "007,1.5,2\n7,3,-4e0\n",
        "item,price,weight\n007,1.5,2\n7,3,-4\n",
        "id,0,1\n007,1.5,2\n7,3,-4\n",
        ",0,1\n007,1.5,2\n7,3,-4\n",
        ",item_id,price,weight\n0,007,1.5,2\n1,7,3,-4\n",
        '"sku" "price" "weight"\n"1" "007" 1.5 2\n"2" "7" 3 -4\n',
        "price,weight,item\n1.5,2,007\n3,-4,7\n",
        "Prices, March\n\nitem,price,weight\n007,1.5,2\n7,3,-4\n",
        "Prices,,\nitem,price,weight\n007,1.5,2\n7,3,-4\n",
        "\ufeffitem;price;;weight;\r\n007;1,5;;2;\r\n;;;;\r\n7;3;;-4;\r\n",
        " 007  1.5 2 \n7 3 -4\n",
    ],
)
def test_numbers_as_they_are_saved_unpack_as_ids_and_a_matrix(file, content):
    ids, matrix = read_attributes(file(content))
    assert (ids.tolist(), matrix.tolist()) == (["007", "7"], [[1.5, 2], [3, -4]])


@pytest.mark.parametrize(
    ("content", "prices"),
    [
        ("id;price\na;1.500\nb;2,5\nc;\n", [1500, 2.5, np.nan]),
        ("id;price\na;1.500\nb;950\nc;12.000\n", [1500, 950, 12000]),
        ("id;price;kg\na;1.500;0,5\nb;2.250;1\nc;3.125;1\n", [1500, 2250, 3125]),
        ("id;price\na;1.500\nb;0.25\nc;NA\n", [1.5, 0.25, np.nan]),
        ("id;price\na;1 234,50 €\nb;1.234.567\nc;-\n", [1234.5, 1234567, np.nan]),
        ('id,price\na,"$1,500"\nb,(2.50)\nc,15%\n', [1500, -2.5, 15]),
        ("id,price\na,1970-01-03\nb,1970-02-01 10:00\nc,NULL\n", [2, 31, np.nan]),
        ("id,price\na,03/01/1970\nb,14/01/1970\nc,#DIV/0!\n", [2, 13, np.nan]),
    ],
)
def test_a_column_has_one_decimal_mark(file, content, prices):
    np.testing.assert_array_equal(attached(file(content)).item_attributes.column("price"), prices)


def test_an_ambiguous_number_is_refused_until_its_mark_is_given(file):
    path = file("id;price\na;1.500\nb;2.250\n")
    with pytest.raises(InputError, match=r"may be 1\.5 or 1500.*price=decimal-comma"):
        attached(path)
    assert attached(path, read_as={"price": "decimal-comma"}).item_attributes.column("price")[0] == 1500


@pytest.mark.parametrize("header", ['"",sku,price', '"",artikel,price', "Unnamed: 0,nr,price", "X,nr,price"])
def test_row_numbers_are_no_ids_even_where_they_could_be(file, header):
    graph = attached(file(f"{header}\n1,3,30\n2,1,10\n3,9,90\n"), ["1", "2", "3"])
    np.testing.assert_array_equal(graph.item_attributes.column("price"), [10, np.nan, 30, 90])
    assert graph.item_attributes.cells.names == ("price",)


def test_an_index_of_ids_is_not_taken_for_row_numbers(file):
    graph = attached(file(",title,price\n1,Up,10\n2,Heat,20\n"), ["1", "2"])
    assert graph.item_attributes.column("title").tolist() == ["Up", "Heat"]


@pytest.mark.parametrize("header", ["", "code,shade\n", "item,shade\n"])
def test_a_header_is_told_from_a_first_row_of_words(file, header):
    graph = attached(file(f"{header}a,red\nb,red\nc,blue\n"))
    assert graph.n_items == 3 and graph.item_attributes.cells.texts[0].tolist() == ["red", "red", "blue"]


def test_a_wide_file_of_bits_stays_sparse(file):
    bits = np.random.default_rng(0).random((3, 300)) < 0.1
    rows = "".join(
        f"{name},{','.join(map(str, row.astype(int)))}\n" for name, row in zip("abc", bits, strict=True)
    )
    attributes = attached(file(rows)).item_attributes
    assert attributes.cells.numbers.nnz == bits.sum() and attributes.width == (bits.sum(axis=0) > 1).sum()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no attributes"),
        ("id,a\n", "no attributes"),
        ("id\na\nb\n", "columns of attributes"),
        ("id,p,q\na,1,2\nb,3\n", "line 3 has 2 fields"),
        ("id,p,P\na,1,2\n", "two columns .* named 'p'"),
        ("id,tag\na,red\na,big\n", "'a' has two different rows .* 'tag'"),
        ("id,p\n1,1\n2,2\n", "no id of the item attributes is in the graph"),
    ],
)
def test_bad_files_are_refused(file, content, message):
    with pytest.raises(InputError, match=message):
        attached(file(content))


def test_inspect_shows_the_readings_of_joined_files_and_takes_orders(file, capsys):
    words = [
        "inspect",
        str(file("user,item\nu,a\nu,b\n", "events.csv")),
        "--json",
        "--read-as",
        "size=category",
    ]
    for n, content in enumerate(["id,size\na,1\nb,1\n", "id,size\nc,2\n", "sku,tags\nb,x|y\nc,x\n"]):
        words += ["--item-attributes", str(file(content, f"{n}.csv"))]
    assert main(words) == 0
    facts = json.loads(capsys.readouterr().out)["item_attributes"]
    assert (facts["described"], facts["without_events"]) == (3, 1)
    assert [(c["column"], c["read_as"], c["filled"]) for c in facts["columns"]] == [
        ("size", "category", 3),
        ("tags", "list", 2),
    ]
    assert main([*words, "--read-as", "colour=text"]) == 2
    assert "'colour'" in capsys.readouterr().err


def test_parquet_keeps_lists_and_drops_the_index_of_pandas(tmp_path):
    pandas = pytest.importorskip("pandas")
    pytest.importorskip("pyarrow", reason="reads the file")
    columns = {"code": ["b", "a"], "tags": [["x", "y"], ["x"]], "price": [2.5, None]}
    pandas.DataFrame(columns, index=[9, 4]).to_parquet(tmp_path / "items.parquet", index=True)
    attributes = attached(tmp_path / "items.parquet", ["a", "b"]).item_attributes
    assert attributes.cells.names == ("tags", "price") and attributes.readings == ("list", "number")
    assert attributes.column("tags").tolist() == ["x", "x|y"]


def test_ids_are_spelled_as_in_the_events(file):
    graph = attached(file("item,price\n7.0,1\nNULL,2\n8.0,3\n"), ["7", "8"])
    assert graph.item_ids.tolist() == ["7", "8"] and graph.item_attributes.column("price").tolist() == [1, 3]
    assert attached(file("gene,size\nNA,1\nEGFR,2\n"), ["EGFR", "NA"]).item_attributes.known.all()
