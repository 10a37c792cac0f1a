import json

import pytest

from dualhgcn_np import DualHGCN, evaluate, read_edges
from dualhgcn_np.cli.main import main

QUICK = ["--preset", "paper", "--epochs", "3", "--dim", "8", "--repeats", "1"]


@pytest.fixture
def events(shop, tmp_path):
    lines = ["user,item,type,time,shelf"]
    for user, item, type, time in zip(*shop.events[:4], strict=True):
        shelf = "_$cheap^$" if item < 60 else "$\\dear$"  # matplotlib would take these for mathematics
        lines.append(f"{shop.user_ids[user]},{shop.item_ids[item]},{shop.types[type]},{time:.0f},{shelf}")
    path = tmp_path / "events.csv"
    path.write_text("\n".join(lines))
    return path


def run(capsys, *words):
    code = main(["evaluate", *map(str, words)])
    captured = capsys.readouterr()
    return code, captured.out, captured.err


@pytest.mark.parametrize("protocol", ["strict", "paper", "temporal", "next"])
def test_the_command_equals_the_function(capsys, events, protocol):
    code, out, _ = run(capsys, events, *QUICK, "--protocol", protocol, "--seed", 4, "--json")
    graph, model = read_edges(events), DualHGCN.paper(epochs=3, dim=8)
    assert code == 0
    assert json.loads(out) == evaluate(graph, model, protocol=protocol, repeats=1, random_state=4).to_dict()


def test_the_default_model_on_a_period(capsys, events, tmp_path):
    report = tmp_path / "report.txt"
    words = "--target buy --target cart --cutoff 2024-03-01 --horizon 14d --epochs 5"
    assert run(capsys, events, *words.split(), "-o", report)[:2] == (0, "")
    text = report.read_text("utf-8")
    for words in (
        "('buy', 'cart')",
        "before 2024-03-01,",
        "up to 2024-03-14",
        "recommender",
        "recently viewed",
    ):
        assert words in text


def test_the_next_item(capsys, events):
    found = json.loads(run(capsys, events, "--horizon", "next", "--epochs", 2, "--json")[1])
    assert found["protocol"] == "next"
    assert {"recommender", "popularity", "what usually follows"} < set(found["results"]["ranking"])


def test_labels_from_a_column_equal_those_from_a_file(capsys, events, tmp_path):
    labels = tmp_path / "labels.csv"
    labels.write_text("\n".join(",".join(line.split(",")[1::3]) for line in events.read_text().splitlines()))
    from_column = run(capsys, events, *QUICK, "--label", "shelf")
    assert from_column[0] == 0 and "macro-F1" in from_column[1]
    assert run(capsys, events, *QUICK, "--labels", labels, "--label", "shelf")[:2] == from_column[:2]


def test_labels_that_were_read_as_types_are_refused(capsys, events):
    code, _, error = run(capsys, events, *QUICK, "--type", "shelf", "--label", "shelf")
    assert code == 2 and "training would see them" in error


def test_plots(capsys, events, tmp_path):
    image = pytest.importorskip("matplotlib.image")
    assert run(capsys, events, *QUICK, "--label", "shelf", "--plot", tmp_path / "plots")[0] == 0
    assert run(capsys, events, "--task", "types", "--repeats", 1, "--plot", tmp_path / "plots")[0] == 0
    for name in ("training", "comparison", "map", "calibration"):
        assert image.imread(tmp_path / "plots" / f"{name}.png").std() > 0.02


def test_mistakes_get_one_message(capsys, events):
    for words, message in [
        (["--protocol", "temporal", "--no-time"], "--time"),
        (["--label", "colour"], "colour"),
        ([events, "--label", "shelf"], "use --labels FILE"),
        (["--plot", events], "give a folder"),
        (["-o", events.parent / "absent" / "report"], "does not exist"),
    ]:
        code, out, error = run(capsys, events, *words, *QUICK)
        assert (code, out) == (2, "") and message in error
