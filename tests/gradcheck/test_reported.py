"""The rebuilt bugs give the numbers that their reports show."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks.checkers.reported import REPORTS, problems
from dualhgcn_np.gradcheck import check_gradients, check_vjp

NAN = np.nan
NO_COMPLEX = {"JAX 40342", "JAX 39797"}
TINY = NO_COMPLEX | {"JAX 39794", "TensorFlow 126524"}
# report: (right, wrong), for a cotangent of ones
PRINTED = {
    "JAX 37635": ([9.8108, 9.8196, 9.8261], [-5.8807e-2, -4.9990e-2, -4.3471e-2]),
    "JAX 40421": ([[0.20634, 0.42462 - 0.075378], [0, 0.30151]], [[0.20634, 0.42462], [-0.075378, 0.30151]]),
    "JAX 2140": (0.5, 0),
    "JAX 22398": ([1, 1], [1, 0]),
    "JAX 40628": (0, 2),
    "JAX 40342": (4.24835e-18, 0),
    "JAX 39794": (4.24835e-18, 0),
    "JAX 39797": (5e-301, 0),
    "PyTorch 186556": (0.5, 0),
    "PyTorch 13669": (2721, 5436.5645),
    "PyTorch 80770": (0.6931, 0),
    "PyTorch 56760": (0, NAN),
    "PyTorch 27134": ([0, 1.3863], [NAN, 1.3863]),
    "SciPy 8184": (1 / 3, 0),
    "SciPy 20506": (1 / 3, 0),
    "TensorFlow 56873": (0.6931, 0),
    "TensorFlow 119430": ([9, 0, 0], [0, 0, 0]),
    "TensorFlow 3862": (1, NAN),
    "TensorFlow 126524": (1.69934e-17, 0),
    "autograd 617": (0, NAN),
}


@pytest.mark.parametrize("name", REPORTS)
@np.errstate(all="ignore")
def test_a_rebuilt_bug_is_the_reported_one(name):
    f, x, *backwards = REPORTS[name].make(np.random.default_rng(0))
    right, wrong = (vjp(x, np.ones(np.shape(f(x)))) for vjp in backwards)
    assert not np.array_equal(right, wrong)
    if printed := PRINTED.get(name.partition(":")[0]):
        assert_allclose(right, printed[0], rtol=1e-4)
        assert_allclose(wrong, printed[1], rtol=1e-4)


@pytest.mark.parametrize(("complex_step", "missed"), [(False, TINY), (True, NO_COMPLEX)])
def test_the_published_score(complex_step, missed):
    for name in REPORTS:
        right, wrong = (check_gradients(*each, complex_step=complex_step) for each in problems(name, 0))
        assert right.ok, name
        assert wrong.ok == (name.partition(":")[0] in missed), name


def test_a_complex_step_sees_a_tail_beside_strong_slopes_and_says_when_it_cannot():
    x = np.array([0.5, 20, -1])
    assert check_vjp(np.tanh, lambda x, u: u / np.cosh(x) ** 2, x, complex_step=True).ok
    report = check_vjp(np.tanh, lambda x, u: u * (1 - np.tanh(x) ** 2), x, complex_step=True)
    assert "lost in rounding" in str(report)
    report = check_vjp(
        lambda x: np.tanh(x.astype(float)), lambda x, u: u / np.cosh(x) ** 2, x, complex_step=True
    )
    assert report.ok
    assert "does not follow a complex step" in str(report)
