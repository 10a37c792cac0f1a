import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from dualhgcn_np.errors import InputError
from dualhgcn_np.gradcheck import assert_gradients, check_gradients, in_place

INPUTS = np.random.default_rng(0).normal(size=(6, 3))
PARAMS = {name: np.random.default_rng(n).normal(size=(3, 3)) for n, name in enumerate("UV")}


def loss(p):
    return np.sum(np.tanh(INPUTS @ p["U"]) @ p["V"] * INPUTS)


def gradient(p):
    h = np.tanh(INPUTS @ p["U"])
    return {"U": INPUTS.T @ (INPUTS @ p["V"].T * (1 - h * h)), "V": h.T @ INPUTS}


def with_u(change):
    return lambda p: gradient(p) | {"U": change(gradient(p), p)}


def sines(p):
    return sum(np.sin(x).sum() for x in p.values())


def cosines(p):
    return {name: np.cos(x) for name, x in p.items()}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda g, p: -g["U"], "sign"),
        (lambda g, p: g["U"] / 2, "constant factor: the gradient is 0.5 times"),
        (lambda g, p: g["U"] * 1.001, "constant factor: the gradient is 1.001 times"),
        (lambda g, p: g["U"].T, "transpose"),
        (lambda g, p: 0 * g["U"], "missing term: the gradient is zero"),
        (lambda g, p: g["U"] - 0.01 * p["U"], "missing term: 0.01 times the parameter"),
        (lambda g, p: INPUTS.T @ INPUTS @ p["V"].T, "missing term, or a wrong one"),
        (lambda g, p: g["U"].ravel(), "wrong shape"),
        (lambda g, p: g["U"][:1], "wrong shape"),
        (
            lambda g, p: np.where(np.eye(3), np.nan, g["U"]),
            "not finite: the gradient has NaN or inf at [0, 0]",
        ),
        (lambda g, p: None, "missing key"),
    ],
)
def test_the_report_names_the_parameter_and_the_cause(change, cause):
    report = check_gradients(loss, with_u(change), PARAMS)
    assert report.ok is False
    assert report.failed == ["U"]
    assert report.parameters["U"].cause.startswith(cause)
    assert cause in str(report)


def test_swapped_missing_and_extra_keys():
    swapped = check_gradients(loss, lambda p: dict(zip("VU", gradient(p).values(), strict=True)), PARAMS)
    assert "returned for 'V'" in swapped.parameters["U"].cause
    renamed = check_gradients(loss, lambda p: {"U": gradient(p)["U"], "W": gradient(p)["V"]}, PARAMS)
    assert renamed.failed == ["V", "W"]
    assert "missing key" in renamed.parameters["V"].cause
    assert "extra key" in renamed.parameters["W"].cause


def test_a_gradient_that_is_not_zeroed_between_calls():
    total = np.zeros((3, 3))
    report = check_gradients(loss, with_u(lambda g, p: np.add(total, g["U"], out=total)), PARAMS)
    assert report.failed == ["U"]
    assert "not repeatable" in str(report)


NOISE = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("bad_loss", "problem"),
    [
        (lambda p: loss(p) + 1e-9 * NOISE.normal(), "not deterministic"),
        (lambda p: np.float32(loss(p) + 1e-3 * NOISE.normal()), "not deterministic"),
        (lambda p: np.float16(loss(p)), "float16"),
        (lambda p: np.nan, "not finite"),
        (lambda p: -np.inf, "not finite"),
    ],
)
def test_a_loss_that_cannot_be_differenced_does_not_pass(bad_loss, problem):
    report = check_gradients(bad_loss, gradient, PARAMS)
    assert report.failed == ["U", "V"]
    assert problem in report.problem
    assert problem in str(report)


@pytest.mark.parametrize("wrap", [float, np.float64, np.array, np.atleast_2d, np.longdouble])
def test_any_kind_of_scalar_is_a_loss(wrap):
    assert check_gradients(lambda p: wrap(loss(p)), gradient, PARAMS).ok is True


def test_any_kind_of_real_array_is_a_parameter():
    params = {
        "float": 0.3,
        "0-d": np.array(0.7),
        "list": [1, 2],
        "integers": np.arange(4, dtype=np.uint8),
        "float32": np.float32([0.1, 0.2]),
        "empty": np.zeros((0, 3)),
        "strided": np.asfortranarray(INPUTS)[::2],
        "read-only": np.broadcast_to(0.5, (2, 2)),
    }
    assert_gradients(sines, cosines, params)
    report = check_gradients(sines, dict, params)
    assert report.failed == [name for name in params if name != "empty"]


def test_functions_may_overwrite_their_arguments_and_reuse_their_results():
    params, out = {"x": INPUTS.copy()}, np.empty_like(INPUTS)
    assert_gradients(
        lambda p: np.sin(p["x"], out=p["x"]).sum(), lambda p: {"x": np.cos(p.pop("x"), out=out)}, params
    )
    assert_array_equal(params["x"], INPUTS)


def test_a_backward_pass_may_read_what_the_forward_pass_left():
    cache = {}

    def forward(p):
        cache["sign"] = np.sign(p["x"])
        return np.abs(p["x"]).sum()

    assert_gradients(forward, lambda p: {"x": cache["sign"]}, {"x": [-1, 0, 0, 2]})


def test_a_model_with_its_own_arrays_is_left_as_it_was():
    values, gradients = {"x": INPUTS.copy()}, {"x": np.zeros_like(INPUTS)}

    def run():
        gradients["x"][...] = np.cos(values["x"])
        return sines(values)

    assert_gradients(*in_place(values, gradients, run))
    assert_array_equal(values["x"], INPUTS)
    with pytest.raises(InputError, match="must be float64"):
        in_place({"x": np.int32([1])}, gradients, run)


def test_a_slope_that_is_wrong_at_one_point_of_a_smooth_loss():
    """relu(x) − relu(−x) is x, yet backpropagation gives it the slope 0 at 0."""
    report = check_gradients(lambda p: p["x"].sum(), lambda p: {"x": 1.0 * (p["x"] != 0)}, {"x": [0, 1, 2]})
    assert not report.ok
    assert "right at points close by" in str(report)


def test_the_cost_does_not_grow_with_the_size():
    for size in 10, 100_000:
        params = {"x": np.random.default_rng(0).normal(size=size)}
        assert assert_gradients(sines, cosines, params).loss_evaluations < 80


def test_elementwise_mode_finds_the_wrong_entries():
    params, errors = {"x": np.random.default_rng(0).normal(size=(100, 100))}, np.zeros((100, 100))
    errors[3, 14], errors[99, 0] = 0.01, -0.01
    report = check_gradients(sines, lambda p: {"x": np.cos(p["x"]) + errors}, params, elementwise=True)
    entries = report.parameters["x"].entries
    assert [entry.position for entry in entries] == [(3, 14), (99, 0)]
    assert [entry.claimed - entry.measured for entry in entries] == pytest.approx([0.01, -0.01], abs=1e-5)
    assert "x[3, 14]: claimed" in str(report)
    assert report.loss_evaluations < 2000


def test_a_gradient_may_be_float32_or_approximate():
    assert_gradients(loss, with_u(lambda g, p: g["U"].astype(np.float32)), PARAMS)
    assert_gradients(loss, with_u(lambda g, p: 1.001 * g["U"]), PARAMS, rtol=0.01)


def test_the_assertion_shows_the_table():
    with pytest.raises(AssertionError, match=r"(?s)failed for U\n.*U +3x3 +WRONG.*V +3x3 +ok"):
        assert_gradients(loss, with_u(lambda g, p: -g["U"]), PARAMS)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((loss, gradient, {}), "at least one"),
        ((loss, gradient, {"U": [1j]}), "real numbers"),
        ((lambda p: p["U"], gradient, PARAMS), "use check_vjp"),
        ((lambda p: (loss(p), gradient(p)), gradient, PARAMS), "one real number, not tuple"),
        ((lambda p: None, gradient, PARAMS), "one real number"),
        ((loss, lambda p: p["U"], PARAMS), "must return a dict"),
    ],
)
def test_misuse_gets_a_plain_error(arguments, message):
    with pytest.raises(InputError, match=message):
        check_gradients(*arguments)


def test_the_plot_shows_a_dip_if_right_and_a_floor_if_wrong():
    figure = pytest.importorskip("matplotlib.figure")
    report = check_gradients(loss, with_u(lambda g, p: 1.01 * g["U"]), PARAMS)
    curves = {line.get_label(): line.get_ydata() for line in report.plot(ax=figure.Figure().gca()).lines}
    assert curves["V"].min() < 1e-9 < 1e-5 < curves["U (wrong)"].min()
    with pytest.raises(InputError, match="cannot plot"):
        report.plot("W")


def test_it_imports_neither_numba_nor_the_model():
    code = "import sys, dualhgcn_np.gradcheck; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "dualhgcn_np.gradcheck" in modules.split()
    assert not {"numba", "scipy", "matplotlib", "dualhgcn_np.nn"} & set(modules.split())
