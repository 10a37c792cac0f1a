import numpy as np
import pytest

from dualhgcn_np import InputError, MultiplexGraph
from dualhgcn_np.data.reading import read_attributes, read_ids, read_labels, read_pairs


def lists(arrays):
    return [array.tolist() for array in arrays]


@pytest.mark.parametrize(
    "content",
    [
        "007,1.5,2\n7,3,-4e0\n",
        "item,price,weight\n007,1.5,2\n7,3,-4\n",
        "id,0,1\n007,1.5,2\n7,3,-4\n",
        ",0,1\n007,1.5,2\n7,3,-4\n",
        ",item_id,price,weight\n0,007,1.5,2\n1,7,3,-4\n",
        "Prices, March\n\nitem,price,weight\n007,1.5,2\n7,3,-4\n",
        "Prices,,\nitem,price,weight\n007,1.5,2\n7,3,-4\n",
        "\ufeffitem;price;;weight;\r\n007;1,5;;2;\r\n;;;;\r\n9;;;NA;\r\n7;3;;-4;\r\n",
        " 007  1.5 2 \n7 3 -4\n",
    ],
)
def test_attributes_as_they_are_saved(file, content):
    assert lists(read_attributes(file(content))) == [["007", "7"], [[1.5, 2], [3, -4]]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no attributes"),
        ("id,a\n", "no attributes"),
        ("a\nb\n", "columns of numbers"),
        ("id,a,b\nx,1,2\ny,3,red\n", "line 3, column 3: 'red'"),
        ("x,1,NaN\ny,3,4\n", "'x' has a blank, NaN or infinity in column 3"),
        ("id,a,b\nx,1,2\ny,,4\n", "'y' has a blank"),
        ("id,a,b\nx,1,2\ny,3\n", "line 3 has 2 fields"),
    ],
)
def test_bad_attributes_are_refused(file, content, message):
    with pytest.raises(InputError, match=message):
        read_attributes(file(content))


@pytest.mark.parametrize("kind", [int, str])
def test_attributes_follow_their_ids(file, caplog, kind):
    graph = MultiplexGraph.from_edges(["a"] * 3, list(map(kind, [10, 2, 3])))
    attributes = graph.with_attributes(items=read_attributes(file("10,100\n99,1\n2,20\n"))).item_attributes
    assert lists([attributes.values, attributes.known]) == [[[20], [0], [100]], [True, False, True]]
    assert "ignored 1 of 3 rows" in caplog.text and "1 of 3 items have no attributes" in caplog.text


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (np.ones((2, 2)), "pair"),
        ((["x", "y"], np.ones((3, 2))), "one row per id"),
        ((["x", "y"], [[1], [np.nan]]), "'y' hold NaN"),
        ((["x", "y"], [[1], ["red"]]), "numbers"),
        ((["x", "x"], [[1], [2]]), "two different rows"),
        ((["p", "q"], [[1], [2]]), "no id"),
        (([0, 1], [[1], [2]]), "no id"),
    ],
)
def test_attributes_that_fit_no_node_are_refused(given, message):
    with pytest.raises(InputError, match=message):
        MultiplexGraph.from_edges(["a", "a"], ["x", "y"]).with_attributes(items=given)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("item,label\n10,pop\n2,rock\n3,\n", {}),
        ("label,movie\nrock,2\npop,10\n", {}),
        ("10 pop\n2 rock\n", {}),
        ("movie,genre\n10,pop\n2,rock\n", {}),
        ("user,item,type,genre\na,10,view,pop\nb,10,buy,pop\nb,2,buy,rock\n", {"label": "genre"}),
        ("a\t10\t0\tpop\na\t2\t0\trock\n", {"id": 2, "label": 4}),
        ("user,item,label\n10,x,pop\n2,x,rock\n", {"side": "user"}),
    ],
)
def test_labels(file, content, options):
    assert lists(read_labels(file(content), **options)) == [["2", "10"], ["rock", "pop"]]


def test_an_id_with_several_labels_keeps_the_commonest_in_any_row_order(file, caplog):
    rows = ["1,b", "1,a", "1,b", "2,b", "2,a"]
    for ordered in (rows, rows[::-1]):
        assert lists(read_labels(file("\n".join(ordered)))) == [["1", "2"], ["b", "a"]]
    assert "2 items have several labels" in caplog.text


def test_pairs_keep_their_order_and_repeats(file):
    expected = [["b", "a", "b"], ["x", "007", "x"]]
    assert lists(read_pairs(file("item,score,user\nx,1,b\n007,2,a\nx,3,b\n"))) == expected
    assert lists(read_pairs(file("b x\na 007\nb x\n"), header=False)) == expected
    with pytest.raises(InputError, match="no pairs"):
        read_pairs(file("user,item\n"))


@pytest.mark.parametrize(
    "content",
    [
        "zoë li\n\n007\nb\n",
        "\ufeffUser\r\nzoë li\r\n007\r\nb",
        "age,user\n1,zoë li\n2,007\n3,b\n",
        '"zoë li",\n007,\nb,\n',
    ],
)
def test_ids(file, content):
    assert read_ids(file(content)).tolist() == ["zoë li", "007", "b"]


def test_ids_among_unnamed_columns_are_refused(file):
    with pytest.raises(InputError, match="none is named user"):
        read_ids(file("a,1\nb,2\n"))
