import gzip
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dualhgcn_np import InputError, MultiplexGraph, read_edges
from dualhgcn_np.data.reading import (
    lines,
    read_attributes,
    read_ids,
    read_labels,
    read_pairs,
    rows,
    text_column,
    text_table,
)
from dualhgcn_np.graph import limits
from tests.data.contents import everything, triples

ROWS = "ann,007,view\nbob,7,buy\nzoë,NA,view\n"
CLEAN = "user,item,type\n" + ROWS
EDGES = {("ann", "007", "view"), ("bob", "7", "buy"), ("zoë", "NA", "view")}
SAVED = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "aligned spaces": CLEAN.replace(",", "   ").replace("\n", "  \n  "),
    "spaces around": CLEAN.replace(",", " , "),
    "quotes": '"user", "item", "type"\n"ann" , "007","view"\nbob,7,buy\n"zoë",NA,"view"\n',
    "excel hint": "sep=|\n" + CLEAN.replace(",", "|"),
    "titles": "Export; March, 2024\nby,ann\n\n,,\n" + CLEAN.replace("user,item", "USER,Item"),
    "a third column by another name": "Export,,\n\nuser,item,how\n" + ROWS,
    "empty cells": ",user,,item,type,\n,ann,,007,view,\n,,,,,\n \n,bob,,7,buy,\n,zoë,,NA,view\n,,\n",
    "joined files": "\ufeff" + CLEAN.replace("bob", "\ufeffuser,item,type\nUser,Item,Type\nbob"),
    "other order": 'type,note,item,user\nview,"a,\nb",007,ann\nbuy,5" disk,7,bob\nview,,NA,zoë\n',
    "no header": ROWS,
    "no header, empty column": ROWS.replace("\n", ",\n"),
    "pandas index": ",user,item,type\n0,ann,007,view\n1,bob,7,buy\n2,zoë,NA,view\n",
    "pandas index, other names": ",who,what,how\n0,ann,007,view\n1,bob,7,buy\n2,zoë,NA,view\n",
    "savetxt": "# user item type\n" + ROWS.replace(",", " "),
    "comments": "% bip unweighted\n% 3 3\n" + ROWS.replace(",", " "),
    "last fields left out": "user,item,type,order\nann,007,view\nbob,7,buy,501\nzoë,NA,view\n",
    "fields added after tabs": "user\titem\ttype\nann\t007\tview\tx\ty\nbob\t7\tbuy\nzoë\tNA\tview\tz\n",
    "a long unused value": f"user,item,type,text\nann,007,view,{'x' * 300_000}\nbob,7,buy,\nzoë,NA,view,\n",
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_it_is_really_saved_gives_the_same_graph(file, form):
    graph = read_edges(file(SAVED[form]))
    assert triples(graph) == EDGES
    assert (graph.summary()["duplicates"], graph.skipped) == (0, 0)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (
            ROWS.replace(",", "::").replace("\n", "::978300\n"),
            {"delimiter": "::", "user": 1, "item": "2", "type": 3},
        ),
        (CLEAN.replace(",", "\t"), {"delimiter": "\\t"}),
        (CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
        (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
        (CLEAN.replace("user", "Visitor ID"), {"user": "visitor id"}),
        ("Shop\nwho,what,how\n" + ROWS, {"header": True}),
        ("view ann 007\nbuy bob 7\nview zoë NA\n", {"type": 1}),
        (ROWS.replace("\n", ",5\n"), {"time": 4}),
    ],
)
def test_options(file, content, options):
    assert triples(read_edges(file(content), **options)) == EDGES


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "no edges.*empty"),
        ("user,item\n\n", {}, "no edges"),
        ("who,what\n", {}, "no edges"),
        ("user,item\na,\n,b\n", {}, "all 2 rows have a blank id"),
        ("a\nb\n", {}, "1 column.*--delimiter"),
        ("1,2,3,4\n5,6,7,8\n", {}, "4 columns: 1 '1', 2 '2'.*--type"),
        ("1::2::3\n4::5::6\n", {}, "--delimiter '::'"),
        ("a | x\nb | x\n", {}, r"--delimiter '\|'"),
        (CLEAN, {"user": "who"}, "no column is named 'who'.*1 'user'"),
        (CLEAN, {"user": 4}, "no column 4"),
        (CLEAN, {"user": 0}, "no column 0"),
        (CLEAN, {"user": 1, "item": "user"}, "chosen twice"),
        (CLEAN, {"user": "user", "header": False}, "by its number"),
        ("user,item,item\na,x,y\n", {}, "more than one column"),
        (CLEAN, {"delimiter": ""}, "delimiter"),
        (CLEAN, {"encoding": "nothing"}, "unknown encoding"),
        (CLEAN + "li,7", {}, "line 5 has 2 fields"),
        ('user,item,type\n"a\nb",x,view\n\nli,7\n', {}, "line 5 has 2 fields"),
        ("user,item,type,note\na,x,view,\nb,x,view,\nb,y,vi", {}, "line 4 has 3 fields"),
        (CLEAN + "li,Smith, J,buy\n", {}, "line 5 has 4 fields.*quotes"),
        ("user\titem\n1\ta\tx\n2\tb\tx\n3\tb\ty\n", {}, "line 2 has 3 fields"),
        (CLEAN + 'li,7,"bu', {}, "line 5: a quote"),
        (CLEAN + 'li,7,"buy\nli,8,buy\nli,9,"buy\n', {}, "line 5: a quote"),
        (CLEAN + "item,user,type\n7,li,buy\n", {}, "line 5.*another order"),
        (CLEAN.encode("cp1252"), {}, "line 4.*--encoding"),
        (CLEAN.encode("utf-16"), {}, "--encoding utf-16"),
        (CLEAN + "li,7\0,buy\n", {}, "line 5.*NUL"),
        (gzip.compress(CLEAN.encode())[:-9], {}, "damaged gzip"),
        (b"PK\x03\x04" + bytes(40), {}, "workbook"),
        ("a,x,1700000000\na,y,1700000060\n", {"type": 3}, "timestamps.*--time"),
        ("user,item,day\na,x,2024-03-01\n", {"type": "day"}, "timestamps.*--time"),
        ("user,item,at\na,x,2024-03-01\na,y,soon\n", {"time": "at"}, "line 3.*soon"),
        ("user,item,at\na,x,5\na,y,\n", {"time": "at"}, "line 3"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(file, content, options, message):
    with pytest.raises(InputError, match=message):
        read_edges(file(content), **options)


def test_limits(file, monkeypatch):
    with pytest.raises(InputError, match=r"line 2 is longer than the limit of 4,000,000"):
        read_edges(file("user,item\n" + "x" * 5_000_000))
    with pytest.raises(InputError, match="line 2: a quote"):
        read_edges(file('user,item\na,"x\n' + ("b," + "y" * 999 + "\n") * 5_000))
    with pytest.raises(InputError, match="1,000 edge types"):  # long before the damage at the end
        read_edges(file("".join(f"1,2,t{n}\n" for n in range(30_000)) + "cut"))
    monkeypatch.setattr(text_table, "ROWS_PER_MEMORY_CHECK", 1)
    monkeypatch.setattr(limits, "machine_memory", lambda: 100)
    with pytest.raises(InputError, match="GB of memory"):
        read_edges(file(CLEAN))


@pytest.mark.parametrize(
    ("content", "edges"),
    [
        ("1,2\n3,4\n", 2),
        ("a,x\nb,x\n", 2),
        ("a,x,View\nb,y,view\n", 2),
        ("drug,target\nd1,t1\nd2,t2\n", 2),
        ("drug,target\nd1,t1\ndrug,target\nd2,t2\n", 2),
        ("# a graph, from somewhere\n# From\tTo\n1\t2\n3\t4\n", 2),
        ("who,what,how\n" + "a,x,view\n" * 101, 1),
        ("who,what,how\n" + "a,x,view\n" * 50, None),
        ("who,what\n" + "a,x\n" * 200, None),
        ("who,what,\na,x,\nb,y,view\n", None),
        ("who,what,how\n" + "a,x,view\n" * 20_000 + "who,x,view\n", None),
    ],
)
def test_header_rules(file, content, edges):
    if edges is not None:
        assert read_edges(file(content)).n_edges == edges
        return
    with pytest.raises(InputError, match="--header or --no-header"):
        read_edges(file(content))
    assert "who" in read_edges(file(content), header=False).user_ids
    assert "what" not in read_edges(file(content), header=True).item_ids


def test_counts_and_types(file):
    rows = "a,x,Ki\na,x,KI \nb,x,Ki\n,x,Ki\nb, ,Ki\n,,\nb,y,\nb,y,e\u0301\nb,x,é\n"
    summary = read_edges(file("user,item,type\n" + rows)).summary()
    types = {"Ki": 2, "unknown": 1, "é": 2}
    assert summary == {"users": 2, "items": 2, "edges": 5, "types": types, "duplicates": 1, "skipped": 2}


def test_commas_within_values_do_not_pass_for_the_delimiter(file):
    assert triples(read_edges(file("a;x;4,5\nb;x;3,5\n"))) == {("a", "x", "4.5"), ("b", "x", "3.5")}
    assert triples(read_edges(file("Li, J\tx\nLi, J\ty z\n"))) == {
        ("Li, J", "x", "edge"),
        ("Li, J", "y z", "edge"),
    }


@pytest.mark.parametrize(
    ("content", "skipped"),
    [
        ("user,item\n1,2\n3,4\nTotal,6\n\n", 0),
        ("user,item\n-,-\n1,2\n3,4\n", 1),
    ],
)
def test_a_row_of_units_or_totals_is_no_edge(file, content, skipped):
    graph = read_edges(file(content))
    assert (triples(graph), graph.skipped) == ({("1", "2", "edge"), ("3", "4", "edge")}, skipped)


def test_several_files(file):
    views, buys = file("1 2 5\n1 3 1\n", "v.txt"), file("item,user\n3,1\n", "b.csv")
    assert triples(read_edges({"view": views, "buy": buys})) == {
        ("1", "2", "view"),
        ("1", "3", "view"),
        ("1", "3", "buy"),
    }
    assert triples(read_edges([file(CLEAN), ("BUY", buys)])) == EDGES | {("1", "3", "buy")}
    assert read_edges([buys, buys, file("user,item\n")]).summary()["duplicates"] == 1
    with pytest.raises(InputError, match="no use for a type column"):
        read_edges({"view": views}, type=3)
    for wrong in (None, io.StringIO(CLEAN), np.ones((2, 2)), [3], []):
        with pytest.raises(InputError):
            read_edges(wrong)


def test_a_long_file_gives_the_graph_of_its_columns(file, monkeypatch):
    monkeypatch.setattr(text_column, "BATCH_WORDS", 500)
    rng = np.random.default_rng(0)
    users = [f"{'é' * (n % 23)}{n}" for n in rng.integers(9_000, size=30_000)]
    items, types = (list(map(str, rng.integers(n, size=30_000))) for n in (500, 12))
    text = "".join(
        f"{user},{item}{' ' * (n % 2)},{name}\n"
        for n, (user, item, name) in enumerate(zip(users, items, types, strict=True))
    )
    assert everything(read_edges(file(text))) == everything(MultiplexGraph.from_edges(users, items, types))
    with pytest.raises(InputError, match="line 30001 has 2 fields"):
        read_edges(file(text + "a,b\n" + text))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "odd",
    ["", ",,", " , ,", "User,Item,Time", ",x,5", '"a\n\n,b",x,5', '"a","x",5', "a,x,5,", "\u00e9 , x,5 "],
)
def test_plain_stretches_are_read_as_the_first_rows_are(file, monkeypatch, odd, end):
    plain = [f"u{n},{n % 7},{n}" for n in range(60)]
    text = end.join(["user,item,time", *plain, odd, *plain, odd, *plain, "Total,9,9", ""])
    expected = everything(read_edges(file(text)))
    monkeypatch.setattr(text_table, "HEAD_ROWS", 5)
    monkeypatch.setattr(rows, "EARLY_LINES", 5)
    monkeypatch.setattr(lines, "FIRST_CHUNK", 30)
    monkeypatch.setattr(lines, "LARGEST_CHUNK", 50)
    assert everything(read_edges(file(text))) == expected
    with pytest.raises(InputError, match=f"line {len(text.splitlines()) - 5}: the time 'x'"):
        read_edges(file("u55,6,x".join(text.rsplit("u55,6,55", 1))))


PIECES = [
    *',,,;\t  \n\n\n\r"#01ax\ufeff',
    "user",
    "item",
    "type",
    "label",
    "id",
    "sep=",
    "::",
    "\n0,",
    "\n1,",
]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join), st.sampled_from([None, True, False]))
def test_any_text_is_read_or_refused_plainly(tmp_path_factory, text, header):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(text.encode())
    readers = [
        lambda: read_edges(path, header=header).user_ids,
        lambda: read_edges(path, 2, 1, time=3, header=header).item_ids,
        lambda: read_pairs(path, header=header)[1],
        lambda: read_labels(path, header=header)[0],
        lambda: read_attributes(path, header=header)[0],
        lambda: read_ids(path),
    ]
    for read in readers:
        try:
            ids = read().tolist()
        except InputError as error:
            assert "any.csv" in str(error)
        else:
            assert ids or read is readers[-1]  # an empty list of ids is a list
            assert all(node and node == node.strip() for node in ids)
