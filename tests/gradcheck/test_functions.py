"""The checker on functions that have nothing to do with the model."""

import numpy as np
import pytest

from benchmarks.checkers.functions import FUNCTIONS
from dualhgcn_np.gradcheck import assert_gradients, check_gradients

ZERO_GRADIENT = {
    "dead relu",
    "at a minimum",
    "at an inflection",
    "staircase",
    "perceptron of zeros",
    "least squares at its solution",
    "bias before a batch norm",
}
NEAR_ROUNDING = {"saturated tanh", "saturated naive softplus", "perceptron with tiny weights"}


def spoiled(name, seed, spoil):
    """The report with the first array's gradient spoiled, and that array's name."""
    loss, gradient, params = FUNCTIONS[name](np.random.default_rng(seed))
    first = next(iter(params))
    report = check_gradients(
        loss, lambda p: gradient(p) | {first: spoil(gradient(p)[first])}, params, random_state=seed
    )
    return report, first


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_correct_gradient_passes(name):
    for seed in range(4):
        assert_gradients(*FUNCTIONS[name](np.random.default_rng(seed)), random_state=seed)


@pytest.mark.parametrize("name", [name for name in FUNCTIONS if name not in ZERO_GRADIENT | NEAR_ROUNDING])
def test_a_tenth_of_a_percent_is_caught_and_located(name):
    for seed in range(2):
        report, first = spoiled(name, seed, lambda g: 1.001 * g)
        assert report.failed == [first]


@pytest.mark.parametrize("name", sorted(NEAR_ROUNDING))
def test_a_sign_error_is_caught_close_to_rounding(name):
    report, first = spoiled(name, 0, np.negative)
    assert report.failed == [first]


@pytest.mark.parametrize("name", sorted(ZERO_GRADIENT))
def test_a_slope_where_there_is_none_is_caught(name):
    report, first = spoiled(name, 0, lambda g: g + 1e-5)
    assert report.failed == [first]


def test_the_resolution_is_what_the_check_can_see():
    plain, _ = spoiled("sine", 0, np.positive)
    offset, _ = spoiled("large constant", 0, np.positive)
    assert plain.parameters["x"].resolution < 1e-6 < offset.parameters["x"].resolution < 1e-3
    for name, report in ("sine", plain), ("large constant", offset):
        factor = 1 + 30 * report.parameters["x"].resolution
        assert not spoiled(name, 0, lambda g, factor=factor: factor * g)[0].ok


def test_the_report_mentions_kinks_and_zeros():
    assert "at a kink" in spoiled("relu at zero", 0, np.positive)[0].parameters["x"].note
    assert "zero to within" in spoiled("dead relu", 0, np.positive)[0].parameters["x"].note
