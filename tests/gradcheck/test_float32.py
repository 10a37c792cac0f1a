import numpy as np
import pytest

from benchmarks.checkers.float32 import MODELS, single, trial
from benchmarks.checkers.functions import FUNCTIONS
from dualhgcn_np.gradcheck import assert_gradients, check_gradients, in_place

X = np.random.default_rng(0).normal(size=(5, 4)).astype(np.float32)


def sines(x):
    return np.sin(x).sum()


def only_float32(function):
    def strict(x):
        if x.dtype != np.float32:
            raise TypeError("expected float32")
        return function(x)

    return strict


@pytest.mark.parametrize(("name", "seeds"), list(zip(MODELS, [20, 2], strict=False)))
def test_one_percent_is_found_with_no_false_alarm(name, seeds):
    for seed in range(seeds):
        report, *found = trial(name, seed)
        assert report.ok and report.precision == "float32"
        assert found == [True, True]


@pytest.mark.parametrize(
    "name",
    [
        "relu at zero",
        "median with ties",
        "tiny parameters",
        "partly saturated tanh",
        "power at the edge of its domain",
        "log over twelve decades",
        "layer norm with an idle shift",
    ],
)
def test_hard_functions(name):
    loss, gradient, params = FUNCTIONS[name](np.random.default_rng(0))
    params = {key: np.float32(x) for key, x in params.items()}
    assert_gradients(single(loss), single(gradient), params)
    spoiled = single(lambda p: gradient(p) | {"x": 1.01 * gradient(p)["x"]})
    assert check_gradients(single(loss), spoiled, params).failed == ["x"]


@pytest.mark.parametrize(
    ("loss", "x"),
    [
        (only_float32(sines), X),
        (lambda x: float(sines(np.float32(x))), X),
        (lambda x: np.float32(sines(x)), X.astype(float)),
        (lambda x: float(np.float32(sines(x))), X.astype(float)),
        (lambda x: sines(np.float32(x).astype(float)), X.astype(float)),
    ],
)
def test_the_report_states_an_error_that_it_then_sees(loss, x):
    report = assert_gradients(loss, np.cos, x)
    assert 1e-4 < report.detectable < 0.01
    assert f"Checked in float32: an error of {report.detectable:.1e}" in str(report)
    assert not check_gradients(loss, lambda x: (1 + report.detectable) * np.cos(x), x).ok
    assert "is 1.01 times" in str(check_gradients(loss, lambda x: 1.01 * np.cos(x), x))


def test_code_that_follows_its_input_gets_the_sharper_check():
    report = assert_gradients(sines, np.cos, X)
    assert report.detectable < 1e-5
    assert "Checked on float64 copies" in str(report)


def test_an_overflow_of_float32_alone_is_found():
    def softplus(x):
        return np.logaddexp(0, x).sum()

    def naive(x):
        return np.exp(x) / (1 + np.exp(x))

    assert check_gradients(softplus, naive, np.float64([1, 100])).ok
    assert "not finite" in str(check_gradients(softplus, naive, np.float32([1, 100])))


def test_a_slope_that_is_wrong_at_one_point():
    report = check_gradients(only_float32(np.sum), lambda x: 1.0 * (x != 0), np.float32([0, 1, 2]))
    assert not report.ok
    assert "right at points close by" in str(report)


def test_wrong_entries_are_located():
    errors = np.zeros_like(X)
    errors[3, 1] = 0.02
    report = check_gradients(only_float32(sines), lambda x: np.cos(x) + errors, X, elementwise=True)
    assert [entry.position for entry in report.parameters["x"].entries] == [(3, 1)]


def test_a_model_with_its_own_float32_arrays():
    values, gradients = {"x": X.copy()}, {"x": np.zeros_like(X)}

    def run():
        gradients["x"][...] = np.cos(values["x"])
        return float(sines(values["x"]))

    assert assert_gradients(*in_place(values, gradients, run)).precision == "float32"
    np.testing.assert_array_equal(values["x"], X)


def test_a_check_that_saw_nothing_says_so():
    report = check_gradients(only_float32(lambda x: 1e9 + sines(x)), np.cos, X)
    assert "no slope stands out from rounding" in str(report)
