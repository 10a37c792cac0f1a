import json

import pytest

from dualhgcn_np import DualHGCN, evaluate, read_edges
from dualhgcn_np.cli.main import main

QUICK = ["--preset", "paper", "--epochs", "3", "--dim", "8", "--repeats", "1"]


@pytest.fixture
def events(shop, tmp_path):
    lines = ["user,item,type,when,shelf"]
    for name, matrix, times in zip(shop.types, shop.matrices, shop.times, strict=True):
        for user, item, time in zip(*matrix.nonzero(), times, strict=True):
            shelf = (
                "_$cheap^$" if item < 60 else "$\\dear$"
            )  # text that matplotlib would take for mathematics
            lines.append(f"{shop.user_ids[user]},{shop.item_ids[item]},{name},{time:.0f},{shelf}")
    path = tmp_path / "events.csv"
    path.write_text("\n".join(lines))
    return path


def run(capsys, *words):
    code = main(["evaluate", *map(str, words)])
    captured = capsys.readouterr()
    return code, captured.out, captured.err


@pytest.mark.parametrize("protocol", ["strict", "paper", "temporal"])
def test_the_command_equals_the_function(capsys, events, protocol):
    code, out, _ = run(
        capsys, events, *QUICK, "--protocol", protocol, "--time", "when", "--seed", 4, "--json"
    )
    graph, model = read_edges(events, time="when"), DualHGCN.paper(epochs=3, dim=8)
    assert code == 0
    assert json.loads(out) == evaluate(graph, model, protocol=protocol, repeats=1, random_state=4).to_dict()


def test_the_default_model_with_a_target(capsys, events, tmp_path):
    report = tmp_path / "report.txt"
    assert run(capsys, events, "--target", "buy", "--epochs", 5, "--repeats", 1, "-o", report)[:2] == (0, "")
    text = report.read_text("utf-8")
    assert all(words in text for words in ("target 'buy'", "recommender", "another type already joins"))


def test_labels_from_a_column_equal_those_from_a_file(capsys, events, tmp_path):
    labels = tmp_path / "labels.csv"
    labels.write_text("\n".join(",".join(line.split(",")[1::3]) for line in events.read_text().splitlines()))
    from_column = run(capsys, events, *QUICK, "--label", "shelf")
    assert from_column[0] == 0 and "macro-F1" in from_column[1]
    assert run(capsys, events, *QUICK, "--labels", labels, "--label", "shelf") == from_column


def test_labels_that_were_read_as_types_are_refused(capsys, events):
    code, _, error = run(capsys, events, *QUICK, "--type", "shelf", "--label", "shelf")
    assert code == 2 and "training would see them" in error


def test_plots(capsys, events, tmp_path):
    image = pytest.importorskip("matplotlib.image")
    assert run(capsys, events, *QUICK, "--label", "shelf", "--plot", tmp_path / "plots")[0] == 0
    for name in ("training", "comparison", "map"):
        assert image.imread(tmp_path / "plots" / f"{name}.png").std() > 0.02


def test_mistakes_get_one_message(capsys, events):
    for words, message in [
        (["--protocol", "temporal"], "--time"),
        (["--label", "colour"], "colour"),
        ([events, "--label", "shelf"], "use --labels FILE"),
        (["--plot", events], "give a folder"),
        (["-o", events.parent / "absent" / "report"], "does not exist"),
    ]:
        code, out, error = run(capsys, events, *words, *QUICK)
        assert (code, out) == (2, "") and message in error
