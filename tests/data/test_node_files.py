import pytest

from dualhgcn_np import InputError
from dualhgcn_np.data.reading import read_ids, read_labels, read_pairs


def lists(arrays):
    return [array.tolist() for array in arrays]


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
