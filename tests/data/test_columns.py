"""Which column plays which role, in files and in tables."""

import sys

import numpy as np
import pytest

from dualhgcn_np import InputError, read_edges
from dualhgcn_np.data.export import write_table
from dualhgcn_np.data.reading import as_graph, holds_events, read_forbidden, read_ids, read_pairs
from tests.data.contents import rows

N = np.arange(30)
VALUES = {
    "u": N % 5 + 1,
    "i": N % 7 + 1,
    "t": np.array(["view", "buy"])[N % 2],
    "s": 1_704_067_200 + 86_400 * N,
    "d": [f"{n + 1}-Jan-2024" for n in N],
    "a": N % 3,
    "n": N + 1,
    "x": np.array(["red", "blue", "green"])[N % 3],
}


def text(header, letters):
    lines = (",".join(map(str, row)) for row in zip(*map(VALUES.get, letters), strict=True))
    return "\n".join([header, *lines])


def expected(letters, ids=str):
    types = VALUES["t"].tolist() if "t" in letters else ["edge"] * 30
    numbers = [VALUES[own].tolist() for own, names in (("s", "sd"), ("a", "a")) if set(names) & set(letters)]
    return sorted(zip(map(ids, VALUES["u"]), map(ids, VALUES["i"]), types, *numbers, strict=True))


@pytest.mark.parametrize(
    ("header", "letters"),
    [
        ("item_id,user_id,event", "iut"),
        ("timestamp,userId,productId", "sui"),
        ("id,user_id,item_id", "nui"),
        ("user_id,item_id,line", "uin"),
        ("event_id,Customer ID,SKU", "nui"),
        ("event_id,visitor-id,movie,behavior", "nuit"),
        ("Unnamed: 0,who,what,how", "nuit"),
        ("user,item,date", "uid"),
        ("user,item,seen", "uid"),
        ("user,item,session_id", "uix"),
        ("product,who", "iu"),
        ("when,who,what", "dui"),
        ("product_name,rating,Event Type,product_id,qty,event_time,username", "xntiadu"),
        ("user,item,how,time,amount", "uitsa"),
        ("", "uits"),
        ("", "sui"),
        ("", "uid"),
    ],
)
def test_names_decide_and_position_fills_the_rest(file, header, letters):
    assert rows(read_edges(file(text(header, letters)))) == expected(letters)


def test_a_known_name_takes_no_other_role(file):
    with pytest.raises(InputError, match="choose with --user"):
        read_edges(file(text("timestamp,item,rating", "sia")))


@pytest.mark.parametrize("date", ["31 janv. 2024", "2024年1月31日", "Jan 2024", "2024-W05", "2024-01-31 14h"])
def test_a_date_that_cannot_be_read_is_still_no_type(file, date):
    with pytest.raises(InputError, match="--time-format"):
        read_edges(file(f"user,item,when\n1,2,{date}\n"))


def test_codes_with_the_shape_of_dates_are_ids(file):
    assert rows(read_edges(file("1,1001-12,a\n1,1002-11,a\n"))) == [
        ("1", "1001-12", "a"),
        ("1", "1002-11", "a"),
    ]


def test_an_unnamed_row_number_is_not_taken_for_the_user(file):
    with pytest.raises(InputError, match="only number the rows"):
        read_edges(file("".join(f"{n},{n % 3},{n % 20}\n" for n in range(50))))


def test_roles_can_be_left_out(file):
    path = file(text("user,item,type,time,amount", "uitsa"))
    graph = read_edges(path, type=False, time=False, amount=False)
    assert rows(graph) == rows(read_edges(path, known=graph)) == expected("ui")


def test_a_model_remembers_its_columns(file):
    known = read_edges(file(text("ref,who,what", "iut")), user="who", item="ref", type="what")
    assert known.columns == {"item": "ref", "user": "who", "type": "what"}
    for header, letters in ("what,REF,user,Who", "tinu"), ("user,item,type", "uit"):
        assert rows(read_edges(file(text(header, letters)), known=known)) == expected("uit")
    assert [ids.tolist() for ids in read_pairs(file("ref,who\n7,1\n"), known=known)] == [["1"], ["7"]]
    assert read_ids(file("ref,who\n7,1\n"), known=known).tolist() == ["1"]
    with pytest.raises(InputError, match="in the order item, user, type"):
        read_edges(file(text("", "iut")), known=known)
    numbered = read_edges(file(text("", "tiu")), user=3, item=2, type=1)
    assert rows(read_edges(file(text("", "tiu")), known=numbered)) == expected("uit")


def test_a_model_takes_only_the_roles_that_it_has(file, caplog):
    known = read_edges(file(text("user,item", "ui")))
    assert rows(read_edges(file(text("user,item,rating,time,amount", "uitsa")), known=known)) == expected(
        "ui"
    )
    assert all(f"without {role}s" in caplog.text for role in ("type", "time", "amount"))
    timed = read_edges({"view": file(text("", "uis"))})
    assert rows(read_edges(file(text("", "uit")), known=timed)) == expected("uit")


def test_a_table_of_events_is_told_from_a_catalogue(file):
    known = read_edges(file(text("ref,who", "iu")), user="who", item="ref")
    assert holds_events({"who": [1], "sku": [2]}, known)
    assert not holds_events({"who": [1], "age": [2]}, known)


def test_forbidden_items_for_all_or_for_each_user(file):
    users, items = read_forbidden(file("7.0\n8\n"))
    assert (users, items.tolist()) == (None, ["7", "8"])
    assert [ids.tolist() for ids in read_forbidden(file("item_id,user_id\n7,1\n"))] == [["1"], ["7"]]
    with pytest.raises(InputError, match="none is named item"):
        read_forbidden(file("user\n1\n"))


def test_cells_with_several_types(file):
    path = file("user,item,type,time\na,x,agonist| Inhibitor|agonist,1\nb,x,,2\nc,x,Inhibitor|,3\n")
    graph = read_edges(path, type_separator="|")
    split = [
        ("a", "x", "Inhibitor", 1),
        ("a", "x", "agonist", 1),
        ("b", "x", "unknown", 2),
        ("c", "x", "Inhibitor", 3),
    ]
    assert rows(graph) == rows(read_edges(path, known=graph)) == split


def test_amounts(file):
    graph = read_edges(
        file("user;item;type;qty\na;x;buy;1.234,5\nb;x;buy;-2\nc;x;buy;3 €\nd;x;buy;\ne;x;view;\n")
    )
    assert graph.events.amounts.tolist() == [1234.5, -2, 3, 3, 1]
    with pytest.raises(InputError, match=r"line 3: cannot use 'few'.*--no-amount"):
        read_edges(file("user,item,qty\na,x,1\nb,x,few\n"))
    with pytest.raises(InputError, match="decimals or thousands"):
        read_edges(file("user;item;qty\na;x;1.500\n"))


@pytest.mark.parametrize("library", ["dict", "pandas", "pandas nullable", "polars", "pyarrow", "parquet"])
def test_tables_follow_the_rules_of_files(library, tmp_path):
    big = 2053013555631882655
    columns = {
        "event_time": VALUES["s"].astype("M8[s]").astype("M8[ms]"),
        "product_id": [None, *(big + VALUES["i"][1:]).tolist()],
        "user_id": VALUES["u"].astype(float),
        "event_type": VALUES["t"].tolist(),
        "quantity": VALUES["a"],
    }
    table = columns
    if library.startswith("pandas"):
        pandas = pytest.importorskip("pandas")
        table = pandas.DataFrame(columns | {"product_id": pandas.array(columns["product_id"], "Int64")})
        table["event_time"] = table["event_time"].dt.tz_localize("UTC").dt.tz_convert("Etc/GMT-9")
        table = table.convert_dtypes().set_index("user_id") if "nullable" in library else table
    elif library == "polars":
        table = pytest.importorskip("polars").DataFrame(columns)
    elif library == "pyarrow":
        table = pytest.importorskip("pyarrow").table(columns)
    elif library == "parquet":
        pytest.importorskip("pyarrow")
        write_table(columns, table := tmp_path / "events.parquet")
    graph = as_graph(table)
    assert rows(graph) == [
        (u, big + i, *rest) for u, i, *rest in expected("uitsa", int) if rest[1] != VALUES["s"][0]
    ]
    assert (graph.skipped, graph.dated, graph.columns["item"]) == (1, True, "product_id")


def test_a_table_and_a_file_together(file):
    graph = read_edges({"view": {"user": [7, 8], "item": [1, 1]}, "buy": file("user,item\n7.0,x\n")})
    assert rows(graph) == [("7", "1", "view"), ("7", "x", "buy"), ("8", "1", "view")]


def test_bad_parquet_names_its_cause(file, monkeypatch):
    pytest.importorskip("pyarrow")
    path = file(b"PAR1\x15" + bytes(40), "events")
    with pytest.raises(InputError, match="as Parquet"):
        read_edges(path)
    monkeypatch.setitem(sys.modules, "pyarrow.dataset", None)
    with pytest.raises(InputError, match=r"dualhgcn-np\[parquet\]"):
        read_edges(path)
