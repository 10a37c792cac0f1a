"""Gradient bugs from public trackers, each rebuilt in NumPy beside the right gradient.

A maker takes a random generator and returns `(f, x, right, wrong)`, where the last two are backward passes
`(x, cotangent)`. x is the report's own input, or a random one if it names none. All are float64, which
PyTorch's and SciPy's checkers need, and none of the mistakes depends on the dtype.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.linalg import solve_triangular

TRACKERS = {
    "PyTorch": "pytorch/pytorch",
    "JAX": "jax-ml/jax",
    "autograd": "HIPS/autograd",
    "SciPy": "scipy/scipy",
    "TensorFlow": "tensorflow/tensorflow",
    "scikit-learn": "scikit-learn/scikit-learn",
}


class Report(NamedTuple):
    url: str
    make: Callable


REPORTS = {}


def reported(project, number, title, path="issues"):
    def register(make):
        url = f"https://github.com/{TRACKERS[project]}/{path}/{number}"
        REPORTS[f"{project} {number}: {title}"] = Report(url, make)
        return make

    return register


def elementwise(f, x, right, wrong):
    """From the two derivatives of a function of one number."""
    return f, np.array(x, float), lambda x, u: u * right(x), lambda x, u: u * wrong(x)


def zero_at_zero(derivative):
    return lambda x: np.where(x == 0, 0, derivative(x))


# A wrong formula


@reported("autograd", 412, "the normal density's covariance gets the wrong sign", path="pull")
def _(rng):
    point, root = rng.normal(size=3), rng.normal(size=(3, 6))

    def log_density(c):
        return -(point @ np.linalg.solve(c, point) + np.linalg.slogdet(2 * np.pi * c)[1]) / 2

    def right(c, u):
        inverse = np.linalg.inv(c).T
        return u * (np.outer(inverse @ point, point @ inverse) - inverse) / 2

    return log_density, root @ root.T, right, lambda c, u: -right(c, u)


@reported("JAX", 3213, "a sign in the manual's custom rule for sin(x)·y")
def _(rng):
    def backward(sign):
        return lambda p, u: u * np.array([np.cos(p[0]) * p[1], sign * np.sin(p[0])])

    return lambda p: np.sin(p[0]) * p[1], rng.normal(size=2), backward(1), backward(-1)


@reported("scikit-learn", 9666, "the exponential loss's gradient has the wrong sign")
def _(rng):
    y = rng.choice([-1, 1], 10)
    return elementwise(
        lambda s: np.exp(-y * s),
        rng.normal(size=10),
        lambda s: -y * np.exp(-y * s),
        lambda s: y * np.exp(-y * s),
    )


@reported("scikit-learn", 8349, "the loss averages over outputs, and its gradient sums")
def _(rng):
    inputs, y = rng.normal(size=(10, 5)), rng.normal(size=(10, 3))

    def backward(count):
        return lambda w, u: u * inputs.T @ (inputs @ w - y) / count

    return lambda w: np.mean((inputs @ w - y) ** 2) / 2, rng.normal(size=(5, 3)), backward(30), backward(10)


@reported("SciPy", 7133, "pbwa forgets the chain rule for negative x")
def _(rng):
    def slope(x):
        return special.pbwa(0, x)[1]

    return elementwise(
        lambda x: special.pbwa(0, x)[0], rng.uniform(-5, 5, 10), slope, lambda x: np.sign(x) * slope(x)
    )


@reported("JAX", 37635, "digamma's slope lacks the reflection term at negative half-integers")
def _(rng):
    def mirrored(x):
        return -special.polygamma(1, 1 - x)

    return elementwise(
        special.digamma,
        [-16.5, -19.5, -22.5],
        lambda x: mirrored(x) + (np.pi / np.sin(np.pi * x)) ** 2,
        mirrored,
    )


@reported("PyTorch", 186556, "ldexp's slope is 0 for a negative exponent")
def _(rng):
    return elementwise(lambda x: np.ldexp(x, -1), np.zeros(4), lambda x: 2.0**-1, lambda x: int(2.0**-1))


# Values that are used twice, or not at all


@reported("PyTorch", 1631, "gather keeps only the last of a repeated index")
def _(rng):
    index = np.array([0, 0])

    def wrong(x, u):
        d_x = np.zeros_like(x)
        d_x[index] = u
        return d_x

    return lambda x: x[index], np.array([0.1]), lambda x, u: np.bincount(index, u), wrong


@reported("PyTorch", 473, "index_copy credits rows that were overwritten")
def _(rng):
    index = np.zeros(5, int)

    def index_copy(rows):
        out = np.zeros((5, 5))
        out[0] = rows[-1]
        return out

    rows, survives = np.arange(1.0, 26).reshape(5, 5), np.arange(5)[:, None] == 4
    return index_copy, rows, lambda x, u: u[index] * survives, lambda x, u: u[index]


@reported("PyTorch", 57006, "index_fill counts a repeated index twice")
def _(rng):
    table, filled = rng.normal(size=(5, 5)), np.arange(5)[:, None] == 2
    return (
        lambda value: np.where(filled, value, table),
        np.array(-2.5122),
        lambda value, u: u[2].sum(),
        lambda value, u: u[[2, 2]].sum(),
    )


@reported("PyTorch", 13669, "a traced backward pass does not sum over a broadcast")
def _(rng):
    return (
        lambda z: np.exp(z) + np.sum(np.exp(z) - np.zeros(1000)),
        np.array(1.0),
        lambda z, u: np.exp(z) * (u + np.sum(u * np.ones(1000))),
        lambda z, u: np.exp(z) * np.sum(u + u * np.ones(1000)),
    )


@reported("PyTorch", 136662, "a compiled backward pass loses one of two additions")
def _(rng):
    def backward(uses):
        return lambda x, u: u * uses * np.sign(x) * [0, 0, 1]

    return lambda x: np.sum(abs(x[:, 2]) + abs(x[:, 2])), rng.normal(size=(2, 3)), backward(2), backward(1)


@reported("PyTorch", 80839, "a constant fill passes the gradient through")
def _(rng):
    return elementwise(np.zeros_like, [1, 1], np.zeros_like, np.ones_like)


@reported("JAX", 1458, "a triangular solve credits the triangle that it never reads")
def _(rng):
    def solve(a):
        return solve_triangular(a, np.ones(2))

    def wrong(a, u):
        return -np.outer(solve_triangular(a, u, trans="T"), solve(a))

    return solve, np.array([[1.0, -1], [0, 2]]), lambda a, u: np.triu(wrong(a, u)), wrong


@reported("JAX", 40421, "Cholesky credits the triangle that it never reads")
def _(rng):
    def upper(a):
        return np.linalg.cholesky(a.T).T

    def wrong(a, u):
        inverse, middle = np.linalg.inv(upper(a)), np.triu(np.triu(u) @ upper(a).T)
        return inverse @ (middle - np.diag(np.diag(middle)) / 2) @ inverse.T

    return (
        upper,
        np.array([[4.0, 1], [1, 3]]),
        lambda a, u: np.triu(s := wrong(a, u)) + np.tril(s, -1).T,
        wrong,
    )


# Wrong at one point of a smooth function


@reported("PyTorch", 80770, "xlogy's slope is 0 at x = 0")
def _(rng):
    return elementwise(
        lambda x: special.xlogy(x, 2), np.zeros(4), lambda x: np.log(2), zero_at_zero(lambda x: np.log(2))
    )


@reported("TensorFlow", 56873, "xlog1py's slope is 0 at x = 0")
def _(rng):
    return elementwise(
        lambda x: special.xlog1py(x, 1), [0], lambda x: np.log1p(1), zero_at_zero(lambda x: np.log1p(1))
    )


@reported("JAX", 15598, "the beta density loses a term where a parameter is 1")
def _(rng):
    def backward(term):
        return lambda p, u: 2 * u * (term(p - 1) - special.digamma(p) + special.digamma(p.sum()))

    def log_half(x):
        return np.log(0.5)

    return (
        lambda p: 2 * (special.xlogy(p - 1, 0.5).sum() - special.betaln(*p)),
        np.ones(2),
        backward(log_half),
        backward(zero_at_zero(log_half)),
    )


@reported("JAX", 2140, "log_sigmoid's slope is 0 at 0")
def _(rng):
    def slope(x):
        return special.expit(-x)

    return elementwise(lambda x: -np.logaddexp(0, -x), 0, slope, zero_at_zero(slope))


@reported("JAX", 22398, "logsumexp ignores a weight of 0")
def _(rng):
    def slope(b):
        return np.ones(2) / b.sum()

    return elementwise(lambda b: np.log(b @ np.exp(np.zeros(2))), [1, 0], slope, zero_at_zero(slope))


@reported("JAX", 40628, "i0's slope is 1 at 0")
def _(rng):
    def slope(t):
        return 2 * special.i1(2 * t - 1)

    return elementwise(lambda t: special.i0(2 * t - 1), 0.5, slope, lambda t: np.where(t == 0.5, 2, slope(t)))


def spherical_bessel(function):
    """Order 1. Its slope f₀ − 2 f₁ / z tends to 1/3."""

    def slope(z):
        return np.where(z == 0, 1 / 3, function(0, z) - 2 * function(1, z) / z)

    return lambda rng: elementwise(lambda z: function(1, z), 0, slope, zero_at_zero(slope))


reported("SciPy", 8184, "spherical_jn's slope is 0 at 0")(spherical_bessel(special.spherical_jn))
reported("SciPy", 20506, "spherical_in's slope is 0 at 0")(spherical_bessel(special.spherical_in))


def cumprod_backward(x, u):
    return np.array([u[n:] @ np.cumprod(np.where(np.arange(x.size) == n, 1, x))[n:] for n in range(x.size)])


def cumprod_by_division(x, u):
    return np.cumsum((u * np.cumprod(x))[::-1])[::-1] / x


@reported("TensorFlow", 119430, "cumprod's gradient is 0 at a zero")
def _(rng):
    return (
        np.cumprod,
        np.array([0.0, 2, 3]),
        cumprod_backward,
        lambda x, u: np.nan_to_num(cumprod_by_division(x, u)),
    )


# NaN where the slope is finite


@reported("TensorFlow", 3862, "cumprod divides by a zero")
def _(rng):
    return np.cumprod, np.zeros(1), cumprod_backward, cumprod_by_division


@reported("PyTorch", 773, "prod divides by a zero")
def _(rng):
    def others(x):
        return np.array([np.delete(x, n).prod() for n in range(x.size)])

    return elementwise(np.prod, rng.normal(size=4) * [1, 0, 1, 1], others, lambda x: x.prod() / x)


@reported("PyTorch", 56760, "sinc's slope is 0/0 at 0")
def _(rng):
    def slope(x):
        return (np.cos(np.pi * x) - np.sinc(x)) / x

    return elementwise(np.sinc, [0], zero_at_zero(slope), slope)


@reported("PyTorch", 27134, "the exponent's slope is 0·log 0 for a base of 0")
def _(rng):
    a = np.array([0.0, 2])
    return elementwise(lambda b: a**b, [1, 1], lambda b: special.xlogy(a**b, a), lambda b: a**b * np.log(a))


@reported("autograd", 617, "a squared norm's gradient is 0/0 at 0")
def _(rng):
    norm = np.linalg.norm
    return elementwise(lambda x: norm(x) ** 2, [[0, 0]], lambda x: 2 * x, lambda x: 2 * norm(x) * x / norm(x))


# A tiny slope that is rounded to 0


@reported("JAX", 40342, "sigmoid's slope is 0 at 40")
def _(rng):
    s = special.expit
    return elementwise(s, 40, lambda x: s(x) * s(-x), lambda x: s(x) * (1 - s(x)))


@reported("JAX", 39794, "expm1's slope is 0 at −40")
def _(rng):
    return elementwise(np.expm1, -40, np.exp, lambda x: np.expm1(x) + 1)


@reported("TensorFlow", 126524, "tanh's slope is 0 at ±20")
def _(rng):
    return elementwise(np.tanh, [20, -20], lambda x: np.cosh(x) ** -2, lambda x: 1 - np.tanh(x) ** 2)


@reported("JAX", 39797, "i0's slope is 0 at 10⁻³⁰⁰")
def _(rng):
    """The report gives the value alone. Here the slope is flushed to 0 wherever x² underflows."""
    return elementwise(special.i0, 1e-300, special.i1, lambda x: np.where(x * x == 0, 0, special.i1(x)))


def problems(name, seed):
    """`(loss, gradient, params)` with the right and with the wrong gradient, for one random cotangent."""
    rng = np.random.default_rng(seed)
    f, x, *backwards = REPORTS[name].make(rng)
    u = rng.normal(size=np.shape(f(x)))
    return [
        (
            lambda p: np.sum(u * f(p["x"])),
            lambda p, vjp=vjp: {"x": np.zeros(x.shape) + vjp(p["x"], u)},
            {"x": x},
        )
        for vjp in backwards
    ]
