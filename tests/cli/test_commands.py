import re

import numpy as np
import pytest

from dualhgcn_np import DualHGCN, Recommender, load, read_edges
from dualhgcn_np.cli.main import COMMANDS


def test_the_demo_beats_every_baseline_on_the_last_week(run):
    out = run("demo").out
    assert all(name in out for name in ("trending", "recently viewed", "co-visits", "Bought with"))
    assert re.search(r"verdict +ahead +ahead", out)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(run, command, capsys):
    with pytest.raises(SystemExit, match="0"):
        run(command, "--help")
    assert f"usage: dualhgcn {command}" in capsys.readouterr().out


def test_lists_are_those_of_python(run, model):
    rows, table = run("recommend", model, "-k", 3).rows, load(model).recommend(k=3)
    assert list(rows[0]) == ["user", "item", "rank", "score"]
    assert [row["item"] for row in rows] == list(table["item"])
    np.testing.assert_array_equal(np.float32([row["score"] for row in rows]), table["score"])


def test_lists_for_named_users_and_items(run, model, tmp_path):
    items = load(model).item_ids_
    for name, ids in {"users": ["user-007", "nobody"], "allowed": items[:3], "forbidden": items[:1]}.items():
        (tmp_path / name).write_text("\n".join(ids))
    files = (
        "--users-file",
        tmp_path / "users",
        "--allowed",
        tmp_path / "allowed",
        "--forbidden",
        tmp_path / "forbidden",
    )
    rows = run("recommend", model, *files, "--keep-seen", "--unknown", "popular").rows
    assert {(row["user"], row["item"]) for row in rows} == {
        (u, i) for u in ("user-007", "nobody") for i in items[1:3]
    }
    assert len(run("recommend", model, "--users", "user-001", "user-002", "-k", 4).rows) == 8


def test_a_list_can_be_scored_again(run, model, tmp_path):
    rows = run("recommend", model, "-k", 2).rows
    run("recommend", model, "-k", 2, "-o", tmp_path / "top.csv")
    assert [row["score"] for row in run("score", model, tmp_path / "top.csv").rows] == [
        row["score"] for row in rows
    ]


def test_similar_explain_and_embed(run, model, tmp_path):
    fitted = load(model)
    item = fitted.item_ids_[0]
    assert [row["item"] for row in run("similar", model, "--item", item).rows] == list(
        fitted.similar_items(item)["item"]
    )
    assert len(run("similar", model, "--user", "user-001", "-k", 2).rows) == 2
    assert {row["cause"] for row in run("explain", model, "user-001", item).rows} == {"type", "edge"}
    run("embed", model, "-o", tmp_path / "z.npz")
    with np.load(tmp_path / "z.npz") as arrays:
        np.testing.assert_array_equal(arrays["item_embeddings"], fitted.item_embeddings_)


def test_the_papers_preset_ranks_by_dot_product(run, events, tmp_path):
    assert (
        "Read 200 users" in run("fit", events, "--preset", "paper", "--epochs", 7, "-o", tmp_path / "a").err
    )
    model = DualHGCN.paper(epochs=7, random_state=0).fit(read_edges(events))
    model.save(tmp_path / "b")
    scores = np.where(
        model.graph_.pairs.toarray(), -np.inf, model.user_embeddings_ @ model.item_embeddings_.T
    )
    for name in "ab":
        rows = run("recommend", tmp_path / name, "-k", 1).rows
        np.testing.assert_allclose(np.float32([row["score"] for row in rows]), scores.max(axis=1), atol=1e-5)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("fit missing.csv -o OUT", "missing.csv"),
        ("fit EMPTY -o OUT", "no "),
        ("fit EVENTS --user shopper -o OUT", "shopper"),
        ("fit EVENTS --epochs -1 -o OUT", "epochs"),
        ("fit EVENTS --threads 0 -o OUT", "n_threads"),
        ("fit EVENTS --target wish -o OUT", "unknown edge type 'wish'"),
        ("fit EVENTS -o nowhere/model.npz", "does not exist"),
        ("fit EVENTS -o EVENTS", "is an input"),
        ("evaluate EVENTS -o EVENTS", "is an input"),
        ("recommend MODEL -o MODEL", "is an input"),
        ("recommend EVENTS -o OUT", "not a dualhgcn-np model"),
        ("recommend MODEL -k 0 -o OUT", "k must be"),
        ("recommend MODEL --item 2 -o OUT", "how to read --events"),
        ("recommend MODEL -o top.csv.gz", "cannot write a table as .gz"),
        ("recommend MODEL --users nobody -o OUT", "unknown user 'nobody'"),
        ("fit EVENTS --horizon soon -o OUT", "horizon must be"),
        ("fit EVENTS --horizon 7d -o OUT", "times"),
        ("fit EVENTS --target buy --avoid buy -o OUT", "both a target and avoided"),
        ("fit EVENTS --seed 1 --seed 2 -o OUT", "--seed is given more than once"),
        ("fit EVENTS --header --no-header -o OUT", "more than once"),
        ("recommend MODEL -o OUT --output NAN", "-o or --output is given more than once"),
        ("recommend MODEL --at-most brand -o OUT", "COLUMN=N"),
        ("recommend MODEL --at-most brand=1 --at-most brand=2 -o OUT", "more than once"),
        ("recommend MODEL --at-most brand=2 -o OUT", "needs a catalogue"),
        ("recommend MODEL --users user-001 --events EVENTS -o OUT", "leave out --users"),
        ("recommend MODEL --forbidden OUT -o OUT", "is an input"),
        ("audience MODEL --items nothing -o OUT", "unknown item 'nothing'"),
        ("related MODEL --items nothing -o OUT", "unknown item 'nothing'"),
        ("forget MODEL -o MODEL", "name what to forget"),
        ("forget MODEL --users nobody -o MODEL", "unknown user 'nobody'"),
        ("map MODEL -o map.svg", "name the file .png"),
        ("map MODEL --label brand -o map.csv", "no attributes"),
        ("similar MODEL --user user-001 --item book-001 -o OUT", "without items"),
        ("similar MODEL --item nothing -o OUT", "unknown item 'nothing'"),
    ],
)
def test_bad_input_gives_one_message_and_harms_nothing(run, events, model, tmp_path, words, message):
    contents = {"OUT": "precious", "EMPTY": "user,item,type\n"}
    for name, text in contents.items():
        (tmp_path / name).write_text(text)
    paths = {"EVENTS": events, "MODEL": model} | {name: tmp_path / name for name in contents}
    before = {path: path.read_bytes() for path in paths.values()}
    code, out, err = run(*(paths.get(word, word) for word in words.split()))
    assert (code, out, err.count("error:")) == (2, "", 1)
    assert re.search(message, err.splitlines()[-1])
    assert before == {path: path.read_bytes() for path in paths.values()}
    assert len(list(tmp_path.iterdir())) == len(contents)


@pytest.mark.parametrize(
    "file", ["dti/DTI.txt", "amazon/amazon_edges.txt", "alibaba-s/alibaba_s.txt", "alibaba/alibaba_edges.txt"]
)
def test_the_papers_datasets_train_and_embed(run, data_folder, file, tmp_path):
    columns = "--user", 1, "--item", 2, "--type", 3
    assert (
        run(
            "fit", data_folder / file, *columns, "--preset", "paper", "--epochs", 30, "-o", tmp_path / "m"
        ).code
        == 0
    )
    assert run("embed", tmp_path / "m", "-o", tmp_path / "z.npz").code == 0
    loss = load(tmp_path / "m").history_["loss"]
    assert loss[-1] < 0.8 * loss[0]


def test_the_target_goes_to_the_ranker_as_it_does_in_python(events, model):
    same = Recommender(DualHGCN(epochs=5), target="buy", random_state=0).fit(read_edges(events))
    np.testing.assert_equal(load(model).recommend(), same.recommend())


def test_one_user_and_nothing_forbidden(run, model, tmp_path):
    (tmp_path / "none").touch()
    rows = run("recommend", model, "--user", "user-001", "--forbidden", tmp_path / "none").rows
    assert [row["user"] for row in rows] == ["user-001"] * 10


def test_an_update_takes_attributes_by_id_and_by_name(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "old": "user,item\na,x\nb,y\n",
        "first": "id,price,weight\nx,1,10\ny,2,20\n",
        "new": "user,item\na,z\n",
        "second": "id,Weight,price\ny,25,5\nz,30,3\n",
        "other": "id,height,price\nz,30,3\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    run("fit", "old", "--item-attributes", "first", "-o", "m")
    assert "'height'" in run("update", "m", "new", "--item-attributes", "other", "-o", "m").err
    run("update", "m", "new", "--item-attributes", "second", "-o", "m")
    assert load("m").graph_.item_attributes.column("weight").tolist() == [10, 25, 30]
