"""Correct gradients of functions that have nothing to do with the model, most of them hard to difference.

Each maker takes a random generator and returns `(loss, gradient, params)`.
"""

import math

import numpy as np
from scipy.special import expit, logsumexp, softmax

FUNCTIONS = {}


def summed(name, f, derivative, draw):
    """Registers loss = Σ f(x), with x from `draw(rng)`."""
    FUNCTIONS[name] = lambda rng: (
        lambda p: np.sum(f(p["x"])),
        lambda p: {"x": derivative(p["x"])},
        {"x": draw(rng)},
    )


def function(make):
    FUNCTIONS[make.__name__.replace("_", " ")] = make
    return make


def normal(scale=1.0, centre=0.0, shape=(4, 5)):
    return lambda rng: centre + scale * rng.normal(size=shape)


def with_zeros(rng):
    return rng.normal(size=20) * (np.arange(20) % 3 > 0)


def decades(low, high):
    return lambda rng: 10 ** rng.uniform(low, high, 20)


def tanh_slope(x):
    return 1 - np.tanh(x) ** 2


# Scales
summed("sine", np.sin, np.cos, normal())
summed("tiny loss", lambda x: 1e-30 * np.sin(x), lambda x: 1e-30 * np.cos(x), normal())
summed("huge loss", lambda x: 1e30 * np.sin(x), lambda x: 1e30 * np.cos(x), normal())
summed("tiny parameters", lambda x: np.sin(1e9 * x), lambda x: 1e9 * np.cos(1e9 * x), normal(1e-9))
summed("huge parameters", lambda x: np.sin(x / 1e9), lambda x: np.cos(x / 1e9) / 1e9, normal(1e9))
summed("tiny parameters, ordinary loss", np.exp, np.exp, normal(1e-12))
summed("far from the origin", np.sin, np.cos, normal(centre=1e6))
summed("fast ripples", lambda x: np.sin(1e4 * x), lambda x: 1e4 * np.cos(1e4 * x), normal())
summed("steep exponential", np.exp, np.exp, normal(30))
summed("large constant", lambda x: 1e8 + np.sin(x), np.cos, normal())
summed("large constant that cancels", lambda x: (1e8 + np.sin(x)) - 1e8, np.cos, normal())
summed("cubes over twelve decades", lambda x: x**3, lambda x: 3 * x**2, decades(-6, 6))
summed("a scalar", np.sin, np.cos, lambda rng: rng.normal())
summed("integers", lambda x: x**3, lambda x: 3 * x**2, lambda rng: rng.integers(-5, 6, 12))
# Kinks
summed("abs at zero", np.abs, np.sign, with_zeros)
summed("abs near zero", np.abs, np.sign, decades(-12, 0))
summed("relu at zero", lambda x: np.maximum(x, 0), lambda x: 1.0 * (x > 0), with_zeros)
summed("relu at zero, slope 1", lambda x: np.maximum(x, 0), lambda x: 1.0 * (x >= 0), with_zeros)
summed(
    "clip at its ends",
    lambda x: np.clip(x, -1, 1),
    lambda x: 1.0 * (abs(x) < 1),
    lambda rng: rng.integers(-4, 5, 20) / 2,
)
summed(
    "huber at its joins",
    lambda x: np.where(abs(x) < 1, x * x / 2, abs(x) - 0.5),
    lambda x: np.clip(x, -1, 1),
    lambda rng: rng.integers(-4, 5, 20) / 2,
)
summed("max pooling", lambda x: x.max(axis=1) ** 2, lambda x: 2 * x * np.eye(5)[x.argmax(axis=1)], normal())
summed(
    "max pooling with ties",
    lambda x: x.max(axis=1),
    lambda x: np.eye(5)[x.argmax(axis=1)],
    lambda rng: rng.integers(0, 3, (4, 5)),
)
summed(
    "median with ties",
    lambda x: np.sort(x)[:, 2],
    lambda x: np.eye(5)[x.argsort()[:, 2]],
    lambda rng: rng.integers(0, 2, (4, 5)),
)
summed(
    "norms with a zero row",
    lambda x: np.linalg.norm(x, axis=1),
    lambda x: x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-300),
    lambda rng: rng.normal(size=(4, 5)) * np.arange(4)[:, None],
)
summed(
    "sorted weights",
    lambda x: np.sort(x) * np.arange(20),
    lambda x: 1.0 * x.argsort().argsort(),
    normal(shape=20),
)
# Saturation and stationary points
summed("saturated tanh", np.tanh, tanh_slope, normal(centre=15))
summed("partly saturated tanh", np.tanh, tanh_slope, normal(10))
summed("saturated softplus", lambda x: np.logaddexp(0, x), expit, normal(centre=-40))
summed("saturated naive softplus", lambda x: np.log(1 + np.exp(x)), expit, normal(3, centre=-30))
summed("dead relu", lambda x: np.maximum(x, 0), lambda x: 1.0 * (x > 0), lambda rng: -rng.random(20))
summed("at a minimum", lambda x: (x - 1) ** 2, lambda x: 2 * (x - 1), normal(0, centre=1))
summed("near a minimum", lambda x: 1 - np.cos(x), np.sin, normal(1e-6))
summed("at an inflection", lambda x: x**3, lambda x: 3 * x**2, normal(0))
summed("staircase", np.floor, np.zeros_like, normal(3))
summed("log-sum-exp", logsumexp, softmax, normal())
summed("log-sum-exp of large logits", logsumexp, softmax, normal(300))
# Restricted domains
summed("log over twelve decades", np.log, lambda x: 1 / x, decades(-10, 2))
summed("square root near zero", np.sqrt, lambda x: 0.5 / np.sqrt(x), decades(-12, 0))
summed("log that raises", np.vectorize(math.log), lambda x: 1 / x, decades(-8, 0))
summed("arctanh near one", np.arctanh, lambda x: 1 / (1 - x * x), lambda rng: 1 - decades(-7, -1)(rng))
summed(
    "power at the edge of its domain",
    lambda x: x**1.5,
    lambda x: 1.5 * x**0.5,
    lambda rng: abs(with_zeros(rng)),
)
summed(
    "entropy",
    lambda x: -x * np.log(x),
    lambda x: -np.log(x) - 1,
    lambda rng: softmax(5 * rng.normal(size=20)),
)


def perceptron(rng, scale=1.0, bias=1.0):
    """Two ReLU layers and a softmax cross-entropy. The first sample is all zeros."""
    inputs, labels = rng.normal(size=(8, 4)) * (np.arange(8) > 0)[:, None], np.eye(3)[rng.integers(3, size=8)]
    params = {}
    for n, shape in enumerate([(4, 6), (6, 6), (6, 3)]):
        params |= {f"W{n}": scale * rng.normal(size=shape) / 2, f"b{n}": bias * rng.normal(size=shape[1]) / 2}

    def forward(p):
        h = [inputs]
        for n in (0, 1):
            h.append(np.maximum(h[n] @ p[f"W{n}"] + p[f"b{n}"], 0))
        return h, h[2] @ p["W2"] + p["b2"]

    def loss(p):
        logits = forward(p)[1]
        return np.mean(logsumexp(logits, axis=1) - (logits * labels).sum(axis=1))

    def gradient(p):
        (h, logits), result = forward(p), {}
        d = (softmax(logits, axis=1) - labels) / 8
        for n in (2, 1, 0):
            result |= {f"W{n}": h[n].T @ d, f"b{n}": d.sum(axis=0)}
            d = d @ p[f"W{n}"].T * (h[n] > 0)
        return result

    return loss, gradient, params


function(perceptron)
FUNCTIONS["perceptron with zero biases"] = lambda rng: perceptron(rng, bias=0)
FUNCTIONS["perceptron of zeros"] = lambda rng: perceptron(rng, scale=0, bias=0)
FUNCTIONS["perceptron with tiny weights"] = lambda rng: perceptron(rng, scale=1e-4, bias=0)
FUNCTIONS["perceptron with huge weights"] = lambda rng: perceptron(rng, scale=100)


@function
def layer_norm_with_an_idle_shift(rng):
    """The shift cancels, so its true gradient is zero and its computed one is rounding noise."""
    weights = rng.normal(size=(3, 6))

    def normalized(p):
        centred = p["x"] + p["shift"] - (p["x"] + p["shift"]).mean(axis=1, keepdims=True)
        spread = np.sqrt((centred**2).mean(axis=1, keepdims=True) + 1e-5)
        return centred / spread, spread

    def gradient(p):
        y, spread = normalized(p)
        d_x = (
            weights - weights.mean(axis=1, keepdims=True) - y * (weights * y).mean(axis=1, keepdims=True)
        ) / spread
        return {"x": d_x, "shift": d_x.sum(axis=1, keepdims=True)}

    params = {"x": rng.normal(size=(3, 6)), "shift": rng.normal(size=(3, 1))}
    return lambda p: np.vdot(weights, normalized(p)[0]), gradient, params


@function
def log_determinant_of_an_ill_conditioned_matrix(rng):
    axes = np.linalg.qr(rng.normal(size=(5, 5)))[0]
    return (
        lambda p: np.linalg.slogdet(p["A"])[1],
        lambda p: {"A": np.linalg.inv(p["A"]).T},
        {"A": axes * np.geomspace(1e-6, 1, 5) @ axes.T},
    )


@function
def least_squares_at_its_solution(rng):
    a, b = rng.normal(size=(30, 5)), rng.normal(size=30)
    return (
        lambda p: np.sum((a @ p["w"] - b) ** 2),
        lambda p: {"w": 2 * a.T @ (a @ p["w"] - b)},
        {"w": np.linalg.lstsq(a, b)[0]},
    )


@function
def variance_by_the_cancelling_formula(rng):
    return (
        lambda p: np.mean(p["x"] ** 2) - np.mean(p["x"]) ** 2,
        lambda p: {"x": (p["x"] - p["x"].mean()) / 10},
        {"x": 1e4 + rng.normal(size=20)},
    )


@function
def recurrence_of_fifty_steps(rng):
    def states(p):
        h = [np.ones(4)]
        for _ in range(50):
            h.append(np.tanh(p["W"] @ h[-1] + p["b"]))
        return h

    def gradient(p):
        h, d, d_w, d_b = states(p), np.ones(4), 0, 0
        for t in range(50, 0, -1):
            d = d * (1 - h[t] ** 2)
            d_w, d_b, d = d_w + np.outer(d, h[t - 1]), d_b + d, p["W"].T @ d
        return {"W": d_w, "b": d_b}

    return (
        lambda p: states(p)[-1].sum(),
        gradient,
        {"W": rng.normal(size=(4, 4)), "b": rng.normal(size=4) / 4},
    )


@function
def bias_before_a_batch_norm(rng):
    """The same idle shift, but it starts at zero and the spread is small, which magnifies rounding."""
    inputs, weights = rng.normal(size=(6, 4)) / 100, rng.normal(size=(6, 4))

    def normalized(p):
        centred = inputs + p["b"] - (inputs + p["b"]).mean(axis=0)
        spread = np.sqrt((centred**2).mean(axis=0) + 1e-5)
        return centred / spread, spread

    def gradient(p):
        y, spread = normalized(p)
        d_y = weights * tanh_slope(y)
        return {"b": ((d_y - d_y.mean(axis=0) - y * (d_y * y).mean(axis=0)) / spread).sum(axis=0)}

    return lambda p: np.vdot(weights, np.tanh(normalized(p)[0])), gradient, {"b": np.zeros(4)}
