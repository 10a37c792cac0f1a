"""python -m benchmarks.checkers.float32 [--seeds 20]: our checker on code that computes in float32 alone."""

import argparse

import numpy as np

from dualhgcn_np.gradcheck import check_gradients


def single(function):
    """The function on float32 copies of its arrays, so that it cannot be checked in float64."""
    return lambda p: function({name: np.asarray(x, np.float32) for name, x in p.items()})


def network(rng, sizes, rows, activation):
    """Dense layers and a softmax cross-entropy."""
    inputs = rng.normal(size=(rows, sizes[0])).astype(np.float32)
    labels = np.eye(sizes[-1], dtype=np.float32)[rng.integers(sizes[-1], size=rows)]
    forward, slope = activation
    params, layers = {}, range(len(sizes) - 1)
    for n in layers:
        params[f"W{n}"] = rng.normal(size=sizes[n : n + 2]) / np.sqrt(sizes[n])
        params[f"b{n}"] = rng.normal(size=sizes[n + 1]) / 10

    def run(p):
        h = [inputs]
        for n in layers:
            logits = h[n] @ p[f"W{n}"] + p[f"b{n}"]
            h.append(forward(logits))
        logits = logits - logits.max(axis=1, keepdims=True)
        return h, logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))

    def gradient(p):
        (h, log_chances), result = run(p), {}
        d = (np.exp(log_chances) - labels) / rows
        for n in reversed(layers):
            result |= {f"W{n}": h[n].T @ d, f"b{n}": d.sum(axis=0)}
            d = d @ p[f"W{n}"].T * slope(h[n])
        return result

    return lambda p: -(run(p)[1] * labels).sum() / rows, gradient, params


def least_squares(rng):
    a, b = rng.normal(size=(2000, 50)).astype(np.float32), rng.normal(size=2000).astype(np.float32)
    return (
        lambda p: np.sum((a @ p["w"] - b) ** 2),
        lambda p: {"w": 2 * a.T @ (a @ p["w"] - b)},
        {"w": rng.normal(size=50) / 100},
    )


def sines(rng):
    return (
        lambda p: np.sum(1 + np.sin(p["x"])),
        lambda p: {"x": np.cos(p["x"])},
        {"x": rng.normal(size=10_000)},
    )


TANH = np.tanh, lambda h: 1 - h * h
RELU = lambda s: np.maximum(s, 0), lambda h: h > 0
MODELS = {
    "tanh network, 51 weights": lambda rng: network(rng, (4, 6, 3), 8, TANH),
    "ReLU network, 93 weights": lambda rng: network(rng, (4, 6, 6, 3), 8, RELU),
    "ReLU network, 6,922 weights": lambda rng: network(rng, (32, 64, 64, 10), 64, RELU),
    "least squares, 2,000 rows": least_squares,
    "sum of 10,000 sines": sines,
}


def trial(name, seed):
    """The report on the right gradient, and whether just the spoiled array fails, for two 1% errors."""
    rng = np.random.default_rng(seed)
    loss, gradient, params = MODELS[name](rng)
    loss, gradient = single(loss), single(gradient)
    params = {key: x.astype(np.float32) for key, x in params.items()}
    wrong = list(params)[seed % len(params)]
    offset = rng.normal(size=params[wrong].shape).astype(np.float32)
    offset *= 0.01 * np.linalg.norm(gradient(params)[wrong]) / np.linalg.norm(offset)

    def found(spoil):
        def spoiled(p):
            result = gradient(p)
            return result | {wrong: spoil(result[wrong])}

        return check_gradients(loss, spoiled, params, random_state=seed).failed == [wrong]

    report = check_gradients(loss, gradient, params, random_state=seed)
    return report, found(lambda g: 1.01 * g), found(lambda g: g + offset)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    seeds = parser.parse_args().seeds
    print("| float32 code | false alarms | 1% too large: found | 1% of noise: found | `detectable`, median |")
    print("| --- | --- | --- | --- | --- |")
    for name in MODELS:
        reports, scaled, shifted = zip(*(trial(name, seed) for seed in range(seeds)), strict=True)
        counts = (f"{sum(each)} / {seeds}" for each in ([not r.ok for r in reports], scaled, shifted))
        print(f"| {name} | {' | '.join(counts)} | {np.median([r.detectable for r in reports]):.1%} |")


if __name__ == "__main__":
    main()
