"""The commands around the lists: rules, visits, audiences, product pages, forgetting and maps."""

from collections import Counter

import numpy as np
import pytest

from dualhgcn_np import DualHGCN, MultiplexGraph, load


def listed(result, *columns):
    return [tuple(row[name] for name in columns) for row in result.rows]


def rows_of(table, *columns):
    return list(zip(*(table[name].tolist() for name in columns), strict=True))


def test_several_targets_avoided_types_and_the_horizon_reach_the_model(run, shop_model, files):
    reading = shop_model.with_name("export.csv"), "--user", "who", "--item", "ref", "--type", "what"
    options = "--time stamp --target buy --target cart --avoid view --horizon 2w --epochs 2 -o m"
    assert run("fit", *reading, *options.split()).code == 0
    model = load("m")
    assert (set(model.target_), model.horizon_) == ({"buy", "cart"}, 14 * 86_400)
    table, viewed = model.recommend(keep_seen=True), model.graph_.matrices[model.graph_.type_index("view")]
    assert not viewed[model.graph_.user_index(table["user"]), model.graph_.item_index(table["item"])].any()


def test_files_and_ids_add_up(run, model, files):
    a, b, c, d = load(model).recommend("user-001", 4)["item"]
    files(ab=f"{a}\n{b}", cd=f"{c}\n{d}", a=a, c=c, one="user-002", two="user-003")
    words = "--allowed ab --allowed cd --forbidden a --forbidden c --users user-001"
    assert listed(run("recommend", model, *words.split()), "item") == [(b,), (d,)]
    words = "--users user-001 --users user-004 --users-file one --users-file two -k 1"
    assert listed(run("recommend", model, *words.split()), "user") == [(f"user-00{n}",) for n in "1423"]


def test_exclusions_for_one_user_beside_those_for_all(run, shop_model, files):
    a, b, c, d = load(shop_model).item_ids_[:4]
    files(allowed=f"{a}\n{b}\n{c}\n{d}", own=f"ref,who\n{a},user-001\n{b},user-002\n", everyone=c)
    words = "--users user-001 user-002 --keep-seen --allowed allowed --forbidden own --forbidden everyone"
    assert set(listed(run("recommend", shop_model, *words.split()), "user", "item")) == {
        ("user-001", b),
        ("user-001", d),
        ("user-002", a),
        ("user-002", d),
    }


@pytest.mark.parametrize(("command", "owner"), [("recommend", "user"), ("related", "source")])
def test_lists_are_capped_and_still_full(run, shop_model, command, owner):
    rows = listed(run(command, shop_model, "-k", 8, "--at-most", "shelf=2"), owner, "item")
    assert max(Counter((node, item[:4]) for node, item in rows).values()) == 2
    assert set(Counter(node for node, _ in rows).values()) == {8}


def test_lists_as_parquet(run, model, files):
    parquet = pytest.importorskip("pyarrow.parquet")
    assert run("recommend", model, "-o", "top.parquet").code == 0
    assert parquet.read_table("top.parquet").to_pylist() == load(model).recommend().records()


def test_visits_and_pairs_are_read_by_the_models_columns(run, shop_model, files):
    files(
        early="stamp,what,ref,who\n2024-01-05,cart,book-001,guest\n",
        late="stamp,what,ref,who\n2024-03-29,cart,wine-120,guest\n",
        pairs="ref,who\nbook-001,user-001\n",
    )
    visit = MultiplexGraph.from_edges(
        ["guest"] * 2, ["book-001", "wine-120"], "cart", ["2024-01-05", "2024-03-29"]
    )
    words = "recommend", shop_model, "--events", "early", "--events", "late"
    scores = np.float32(listed(run(*words), "score")).ravel()
    np.testing.assert_array_equal(scores, load(shop_model).recommend(visit)["score"])
    assert run(*words, "--no-time").rows != run(*words).rows
    for command in ("score", "types"):
        assert listed(run(command, shop_model, "pairs"), "user", "item")[0] == ("user-001", "book-001")


def test_a_new_user_is_described_in_the_request(run, shop_model, files):
    files(people="who,likes\nguest,wine\n", visit="who,ref,what\nguest,book-001,cart\n")
    alone = load(shop_model).recommend({"user": ["guest"], "likes": ["wine"]})
    words = "recommend", shop_model, "--user-attributes", "people"
    assert listed(run(*words), "user", "item") == rows_of(alone, "user", "item")
    assert Counter(item[:4] for item in alone["item"]).most_common(1)[0][0] == "wine"
    assert (
        run(*words).rows != run(*words, "--events", "visit").rows != run(*words[:2], "--events", "visit").rows
    )


def test_audiences_and_product_pages_are_those_of_python(run, model, files):
    fitted, items = load(model), ["book-001", "book-002"]
    user, item = fitted.recommend_users(items)["user"][0], fitted.related_items(items)["item"][0]
    files(user=user, item=item)
    for command, banned, table in [
        ("audience", "user", fitted.recommend_users(items, 3, forbidden=[user])),
        ("related", "item", fitted.related_items(items, 3, forbidden=[item])),
        ("similar", "item", fitted.similar_items(items, 3, forbidden=[item])),
    ]:
        result, columns = run(command, model, "--items", *items, "-k", 3, "--forbidden", banned), list(table)
        assert list(result.rows[0]) == columns and len(result.rows) == 6
        assert listed(result, *columns[:2]) == rows_of(table, *columns[:2])
    assert len(run("similar", model, "-k", 1).rows) == len(run("related", model, "-k", 1).rows) == 120


def test_forgotten_ids_leave_the_file(run, shop_model, files):
    files(gone="user-002")
    words = "--users user-001 --users-file gone --items book-001 -o m"
    assert run("forget", shop_model, *words.split()).code == 0
    with np.load("m") as arrays:
        contents = b"".join(array.tobytes() for array in arrays.values())
    assert [name in contents for name in (b"user-001", b"user-002", b"book-001", b"user-003")] == [0, 0, 0, 1]
    assert len(run("recommend", "m", "-k", 1).rows) == 198


def test_forget_keeps_a_file_of_embeddings_what_it_was(run, model, files):
    load(model).embedding_.save("m")
    assert run("forget", "m", "--users", "user-001", "-o", "m").code == 0
    assert isinstance(load("m"), DualHGCN) and len(load("m").user_ids_) == 199


def test_a_map_puts_a_shelf_together(run, shop_model, files):
    rows = run("map", shop_model, "--label", "shelf", "--nodes", 80, "-o", "-").rows
    assert len(rows) == 80 and all(row["label"] == row["item"][:4] for row in rows)
    points, labels = np.float32([(row["x"], row["y"]) for row in rows]), np.array([r["label"] for r in rows])
    nearest = np.square(points[:, None] - points).sum(axis=2).argsort()[:, 1]
    assert np.mean(labels[nearest] == labels) > 0.6


def test_a_map_as_a_picture(run, model, files):
    image = pytest.importorskip("matplotlib.image")
    files(labels="user,label\nuser-001,new\nuser-002,old\n")
    assert run("map", model, "--side", "user", "--nodes", 40, "--labels", "labels", "-o", "m.png").code == 0
    assert image.imread("m.png").std() > 0.01
