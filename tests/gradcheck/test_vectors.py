"""The reference vectors are enough to test a port: here the port is the dense oracle."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dualhgcn_np.cli.main import main
from tests import oracle
from tests.graphs import from_dense

HYPERGRAPHS = "base", "type1", "type2"
OPTIONS = ["", "--conv sym --base union --layers 3 --dim 3 --positive-weight 0.2", "--no-intra --no-inter"]


def exported(options, capsys):
    assert main(["vectors", *options.split()]) == 0
    v = {name: np.array(value) for name, value in json.loads(capsys.readouterr().out).items()}
    s = {name.partition(".")[2]: value.item() for name, value in v.items() if name.startswith("settings.")}
    return v, s, oracle.operators(from_dense([v["H.type1"], v["H.type2"]]), s["conv"], s["base"])


def features(v, layer, prefix=""):
    return [[v[f"{prefix}layer{layer}.{side}.{name}.X"] for name in HYPERGRAPHS] for side in oracle.SIDES]


@pytest.mark.parametrize("options", OPTIONS)
def test_each_layer_follows_from_the_one_before(options, capsys):
    v, s, operators = exported(options, capsys)
    for layer in range(1, s["layers"] + 1):
        x = features(v, layer - 1)
        new = oracle.layer(operators, x, v, layer, s["intra"], s["inter"])
        for side, i in np.ndindex(2, 3):
            owner, (theta, links) = f"layer{layer}.{oracle.SIDES[side]}.{HYPERGRAPHS[i]}", operators[side][i]
            assert_allclose(v[f"{owner}.X"], new[side][i], atol=1e-13)
            assert_allclose(v[f"{owner}.convolution"], theta @ x[side][i], atol=1e-13)
            if s["inter"]:
                assert_allclose(v[f"{owner}.inter"], links @ x[1 - side][i], atol=1e-13)
    assert_allclose(v["Z"], np.vstack(oracle.output(features(v, s["layers"]), v)), atol=1e-13)


@pytest.mark.parametrize("options", OPTIONS)
def test_loss_gradients_and_adam_match_pytorch(options, capsys):
    torch = pytest.importorskip("torch")
    v, s, operators = exported(options, capsys)
    operators = [[tuple(map(torch.tensor, pair)) for pair in side] for side in operators]
    t = {name: torch.tensor(array) for name, array in v.items() if array.dtype == float}
    p = {name[5:]: t[name[5:]].requires_grad_() for name in v if name.startswith("adam.")}
    optimizer = torch.optim.Adam(p.values(), s["learning_rate"], weight_decay=s["weight_decay"])
    for step in range(3):
        x, kept = features(t, 0), {}
        for layer in range(1, s["layers"] + 1):
            x = oracle.layer(operators, x, p, layer, s["intra"], s["inter"])
            kept |= {
                f"layer{layer}.{oracle.SIDES[a]}.{HYPERGRAPHS[i]}.X": x[a][i] for a, i in np.ndindex(2, 3)
            }
        z = kept["Z"] = torch.cat(oracle.output(x, p))
        positive, negative = ((z[v[n][:, 0]] * z[v[n][:, 1]]).sum(1) for n in ("positives", "negatives"))
        loss = -s["positive_weight"] * positive.sigmoid().log().mean()
        loss = loss - (1 - s["positive_weight"]) * (-negative).sigmoid().log().mean()
        for tensor in kept.values():
            tensor.retain_grad()
        optimizer.zero_grad()
        loss.backward()
        if step == 0:
            assert_allclose(v["loss"], loss.item(), rtol=1e-11)
            assert {f"gradient.{name}" for name in p | kept} == {n for n in v if n.startswith("gradient.")}
            for name, tensor in (p | kept).items():
                assert_allclose(v[f"gradient.{name}"], tensor.grad, rtol=1e-9, atol=1e-11, err_msg=name)
        optimizer.step()
    for name, tensor in p.items():
        assert_allclose(v[f"adam.{name}"], tensor.detach(), atol=1e-9, err_msg=name)


def test_files_hold_the_same_bits_as_standard_output(tmp_path, capsys):
    printed = exported("", capsys)[0]
    for name in "v.json", "v.npz":
        assert main(["vectors", "-o", str(tmp_path / name)]) == 0
    with np.load(tmp_path / "v.npz") as archive:
        for arrays in archive, json.loads((tmp_path / "v.json").read_text()):
            assert list(arrays) == list(printed)
            for name, array in printed.items():
                assert_array_equal(arrays[name], array)


def test_a_missing_folder_gets_one_message(tmp_path, capsys):
    assert main(["vectors", "-o", str(tmp_path / "absent" / "v.json")]) == 2
    assert "does not exist" in capsys.readouterr().err
