import re
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

pytest.importorskip("matplotlib")

from benchmarks.paper import __main__ as command
from benchmarks.paper import networks, runs
from benchmarks.paper.experiments import Results, all_runs
from dualhgcn_np import DualHGCN, evaluate
from dualhgcn_np.gradcheck import check_gradients
from dualhgcn_np.kernels.vectors import padded_copy


def test_the_gcn_equals_its_formula_and_its_gradients_are_right(shop):
    rng = np.random.default_rng(0)
    h = shop.pairs[:9, :30]
    x, weights = rng.normal(size=(2, 39, 3))
    network = networks.GCN(h, x)
    network.initialize(rng)
    params = {name: value[..., :3] for name, value in network.parameters.value.items()}
    params = {name: value[:, :, :3] if "weights" in name else value for name, value in params.items()}
    params["1.bias"][:] = 0.1

    def loss(values):
        a = np.block([[np.eye(9), h.toarray()], [h.toarray().T, np.eye(30)]])
        a /= np.sqrt(np.outer(a.sum(axis=0), a.sum(axis=0)))
        hidden = np.maximum(a @ x @ values["1.weights"][0, 0] + values["1.bias"], 0)
        return float(np.sum((a @ hidden @ values["2.weights"][0, 0] + values["2.bias"]) * weights))

    assert np.sum(network.forward()[:, :3] * weights) == pytest.approx(loss(params))
    network.backward(padded_copy(weights, float))
    ours = {name: network.parameters.gradient[name][tuple(map(slice, params[name].shape))] for name in params}
    assert check_gradients(loss, lambda _: ours, {name: value.copy() for name, value in params.items()}).ok


@pytest.mark.parametrize("name", networks.NETWORKS)
def test_each_network_learns_its_edges(shop, name):
    users, items = networks.embed(name, shop, seed=0, epochs=100)
    scores, is_edge = users @ items.T, shop.pairs.toarray() > 0
    assert scores[is_edge].mean() > scores[~is_edge].mean() + 0.5 * scores.std()


@pytest.fixture
def on_the_shop(monkeypatch, shop, departments):
    dataset = SimpleNamespace(graph=shop, graph_with_attributes=shop, item_labels=departments)
    monkeypatch.setattr(runs, "_dataset", lambda *_: dataset)
    monkeypatch.setattr(command, "load_dataset", lambda *_: dataset)


def test_a_run_gives_what_evaluate_gives(on_the_shop, shop, tmp_path):
    run = runs.Run("dti", settings=(("epochs", 5),))
    runs.perform(run, None, tmp_path)
    expected = evaluate(shop, DualHGCN.paper(epochs=5), protocol="paper", repeats=1)
    assert Results(tmp_path).of(run, 1)["auroc"] == expected.scores["links"]["embeddings"]["auroc"]


def test_the_command_resumes_and_fills_the_page(on_the_shop, monkeypatch, tmp_path):
    done, first_of_kind = [], {}

    def perform(run, data, folder):
        """Does one short run of each kind, copies it for the others, and is interrupted once."""
        done.append(run)
        if len(done) == 10:
            raise KeyboardInterrupt
        if (run.task, run.method) not in first_of_kind:
            short = replace(run, settings=(("epochs", 1),), only_type=None)
            runs.perform(short, data, folder)
            first_of_kind[run.task, run.method] = short.file(folder)
        shutil.copy(first_of_kind[run.task, run.method], run.file(folder))

    monkeypatch.setattr(command, "perform", perform)
    page, table = tmp_path / "reproduction.md", re.compile(r"^\|.*\s±\s.*\n", re.MULTILINE)
    published = (Path(__file__).parents[2] / "docs" / page.name).read_text("utf-8")
    page.write_text(table.sub("", published), "utf-8")
    words = ["--cache", str(tmp_path / "cache"), "--docs", str(tmp_path), "--jobs", "1"]
    with pytest.raises(KeyboardInterrupt):
        command.main(words)
    command.main(words)
    assert done == all_runs()[:10] + all_runs()[9:]
    assert len(table.findall(page.read_text("utf-8"))) == len(table.findall(published)) > 0
    assert all((tmp_path / link).exists() for link in re.findall(r"figures/[\w-]+\.png", published))
