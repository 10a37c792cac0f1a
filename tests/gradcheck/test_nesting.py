"""Bare arrays, nestings of them, and single layers."""

from typing import NamedTuple

import numpy as np
import pytest

from dualhgcn_np.errors import InputError
from dualhgcn_np.gradcheck import check_gradients, check_vjp

X = np.random.default_rng(0).normal(size=(4, 3))


class Layer(NamedTuple):
    weights: np.ndarray
    bias: np.ndarray | None


NESTED = {"layers": [Layer(X, None), {"W": X + 1, "b": (X[0], X[1])}], "scale": 0.5}


def sines(p):
    first, second = p["layers"]
    assert first.bias is None and isinstance(p["layers"], list) and isinstance(second["b"], tuple)
    return sum(np.sin(x).sum() for x in (first.weights, second["W"], *second["b"], p["scale"]))


def cosines(p):
    first, second = p["layers"]
    layers = [(np.cos(first.weights), None), {"W": np.cos(second["W"]), "b": [*map(np.cos, second["b"])]}]
    return {"layers": layers, "scale": np.cos(p["scale"])}


@pytest.mark.parametrize("x", [X, 0.3, 2, [1, 2], [[1.0, 2.0], [3.0, 4.0]], (0.5, 1.5)])
def test_a_bare_array(x):
    assert check_gradients(lambda x: np.sum(x**3), lambda x: 3 * x**2, x).ok
    assert check_gradients(lambda x: np.sum(x**3), lambda x: 2 * x**2, x).failed == ["x"]


def test_a_list_of_arrays_of_one_shape_stays_a_list():
    report = check_gradients(lambda p: np.vdot(p[0], p[1]), lambda p: (p[1], p[1]), [X, X + 1])
    assert report.failed == ["x[1]"]


@pytest.mark.parametrize(
    ("spoil", "path", "cause"),
    [
        (lambda b: [b[0], -b[1]], "layers[1]['b'][1]", "sign"),
        (lambda b: b[:1], "layers[1]['b'][1]", "missing key"),
        (lambda b: [*b, b[0]], "layers[1]['b'][2]", "extra key"),
        (lambda b: [b[0][:2], b[1]], "layers[1]['b'][0]", "wrong shape"),
    ],
)
def test_a_wrong_leaf_is_named_by_its_path(spoil, path, cause):
    def spoiled(p):
        result = cosines(p)
        result["layers"][1]["b"] = spoil(result["layers"][1]["b"])
        return result

    assert check_gradients(sines, cosines, NESTED).ok
    report = check_gradients(sines, spoiled, NESTED)
    assert report.failed == [path]
    assert report.parameters[path].cause.startswith(cause)


def test_unlike_nestings_get_a_plain_error():
    with pytest.raises(InputError, match="must return a list for layers, not dict"):
        check_gradients(sines, lambda p: {"layers": {}}, NESTED)
    with pytest.raises(InputError, match="two arrays have the path"):
        check_gradients(np.sum, np.sum, {"a": [X], "a[0]": X})
    with pytest.raises(InputError, match="real numbers"):
        check_gradients(np.sum, np.sum, [X, "relu"])


def softmax(x):
    e = np.exp(x - x.max(axis=1, keepdims=True))
    return e / e.sum(axis=1, keepdims=True)


def softmax_vjp(x, u):
    return softmax(x) * (u - (u * softmax(x)).sum(axis=1, keepdims=True))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_layer_whose_outputs_have_a_constant_sum(dtype):
    def layer(x):
        return softmax(x.astype(dtype))

    for seed in range(5):
        assert check_vjp(layer, softmax_vjp, X, random_state=seed).ok
        assert not check_vjp(layer, lambda x, u: 1.01 * softmax_vjp(x, u), X, random_state=seed).ok
        assert not check_vjp(layer, lambda x, u: 0 * x, X, random_state=seed).ok


def test_a_layer_with_several_inputs_and_outputs():
    def layer(p):
        return {"product": p[0] @ p[1], "rest": [np.sin(p[0])]}

    def vjp(p, u, rest=1):
        return u["product"] @ p[1].T + rest * u["rest"][0] * np.cos(p[0]), p[0].T @ u["product"]

    assert check_vjp(layer, vjp, (X, X.T)).ok
    assert check_vjp(layer, lambda p, u: vjp(p, u, rest=0), (X, X.T)).failed == ["x[0]"]


def test_a_backward_pass_must_be_linear_in_its_cotangent():
    for seed in range(6):  # one output, so half of the cotangents are positive
        report = check_vjp(np.sin, lambda x, u: np.cos(x) * max(u, 0), 0.3, random_state=seed)
        assert "not linear" in str(report)


def test_masked_outputs_are_left_out_and_the_cotangent_may_be_overwritten():
    def vjp(x, u):
        u *= X > 0
        return u

    assert check_vjp(lambda x: np.where(X > 0, x, -np.inf), vjp, X).ok
    assert not check_vjp(lambda x: np.where(X > 0, 2 * x, -np.inf), vjp, X).ok
    assert "not finite" in check_vjp(np.sqrt, vjp, X).problem
