"""The benchmarks still run, on a tiny generated log. Nothing here is timed."""

import importlib
import json
import sys

import numpy as np
import pytest
import scipy.sparse as sp

from benchmarks.datasets import list_scores
from benchmarks.processes import event_table
from dualhgcn_np.data.synthetic import generate_shop


def benchmark(name):
    for package in ("implicit", "lightgbm", "matplotlib", "pandas", "pyarrow"):
        pytest.importorskip(package)
    return importlib.import_module(f"benchmarks.{name}")


def run(monkeypatch, name, *words):
    monkeypatch.setattr(sys, "argv", [name, *map(str, words)])
    benchmark(name).main()


def test_lists_are_scored_over_the_rows_that_have_a_pair():
    test = sp.csr_array(np.array([[1, 0, 1], [0, 0, 0], [1, 0, 0]]))
    recall, ndcg = list_scores(np.array([[1, 2], [0, 1], [1, -1]]), test)
    assert recall == 0.25
    assert ndcg == pytest.approx(1 / (np.log2(3) + 1) / 2)


@pytest.mark.parametrize("name", ["breadth", "footprint", "newcomers", "quality", "serving", "whole_fit"])
def test_a_script_starts(monkeypatch, capsys, name):
    with pytest.raises(SystemExit):
        run(monkeypatch, name, "--help")
    assert "usage:" in capsys.readouterr().out


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # implicit's, about BLAS
def test_the_future_is_measured_and_redrawn_from_its_figures(monkeypatch, capsys, tmp_path):
    (log := tmp_path / "logs" / "shop").mkdir(parents=True)
    pytest.importorskip("pandas").DataFrame(event_table(generate_shop(300, 200, 5000))).to_csv(
        log / "events.csv.gz"
    )
    monkeypatch.setattr(benchmark("future"), "warm_up", lambda: None)
    monkeypatch.setitem(benchmark("future_peers").LAMBDARANK, "num_threads", 1)
    words = "future", "shop", "--data", tmp_path, "--json", tmp_path / "figures.json"
    run(monkeypatch, *words, "--seeds", 0, "--only", "simple", "two-stage", "ours")
    measured = capsys.readouterr().out
    ndcg = json.loads((tmp_path / "figures.json").read_text())["until 1"]["shop"]["ndcg"]
    assert len(ndcg) == 8
    assert all(0 < scores["any"] < 1 for scores in ndcg.values())

    run(monkeypatch, *words, "--only", "--figure", tmp_path / "future.png")
    assert capsys.readouterr().out == measured
    assert (tmp_path / "future.png").read_bytes().startswith(b"\x89PNG")
