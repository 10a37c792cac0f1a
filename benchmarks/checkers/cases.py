"""The questions put to each checker, with their true answers."""

from typing import NamedTuple

import numpy as np

from benchmarks.checkers.bugs import BUGS
from benchmarks.checkers.functions import FUNCTIONS
from benchmarks.checkers.reported import REPORTS, problems
from dualhgcn_np.data.synthetic import generate_shop
from dualhgcn_np.embedding.checking import (
    autoencoder_problem,
    generic_learner,
    learner_problem,
    ranker_problem,
)
from dualhgcn_np.embedding.recipes import resolve
from dualhgcn_np.gradcheck import in_place
from dualhgcn_np.gradcheck.objective import Problem
from dualhgcn_np.kernels.randomness import draw_key

# regime: (the factor on each array, by name; the factor on the loss)
REGIMES = {
    "plain": (lambda name: 1, 1),
    "zero biases": (lambda name: not name.endswith(".b"), 1),
    "saturated scores": (lambda name: 30 if name.startswith("output") else 1, 1),
    "tiny weights": (lambda name: 1e-3, 1),
    "huge weights": (lambda name: 100, 1),
    "tiny loss": (lambda name: 1, 1e-9),
    "huge loss": (lambda name: 1, 1e9),
}
CORRECT_MODELS = {f"network, {regime}": {"regime": regime} for regime in REGIMES} | {
    "network, sym and union": {"conv": "sym", "base": "union"},
    "default network": {"model": "default"},
    "ranker": {"model": "ranker"},
    "autoencoder": {"model": "autoencoder"},
    "autoencoder, saturated": {"model": "autoencoder", "regime": "huge weights"},
}


class Case(NamedTuple):
    name: str
    problem: Problem
    wrong: frozenset  # the arrays whose gradient is wrong


def model_problem(seed, model="paper", regime="plain", **settings):
    """A small model, since elementwise checkers need evaluations for every number in it."""
    graph = generate_shop(users=8, items=6, edges=30, seed=seed)
    graph = graph.with_types(graph.type_mask(graph.types[:2]))
    if model == "autoencoder":
        loss, gradient, params = autoencoder_problem(graph, 3, seed)
    elif model == "ranker":
        loss, gradient, params = ranker_problem(seed, features=4)
    else:
        dim = 3 if model == "paper" else 6
        settings = resolve({"preset": model, "dim": dim, "init": "svd", "dropout": 0.3} | settings)
        learner = generic_learner(graph, settings, seed)
        loss, gradient, params = learner_problem(learner, seed)
        if model == "paper":  # spare every checker a backward pass with each loss
            key, network = draw_key(seed), learner.network
            loss = in_place(
                *learner.named(),
                lambda: learner.loss.value_and_gradient(
                    network.forward(learner.dropout, key), learner.d_z, key
                ),
            )[0]
    array_factor, factor = REGIMES[regime]
    return (
        lambda p: factor * loss(p),
        lambda p: {name: factor * array for name, array in gradient(p).items()},
        {name: array_factor(name) * array for name, array in params.items()},
    )


def bug_case(name, seed):
    """A clean model's loss with a bugged twin's gradient, drawn again if the bug changes nothing."""
    bug = BUGS[name]
    for draw in range(1000 * seed, 1000 * seed + 20):
        loss, true_gradient, params = model_problem(draw, bug.model, **bug.settings)
        with bug.planted():
            bugged = model_problem(draw, bug.model, **bug.settings)[1]

        def gradient(p, bugged=bugged):
            with bug.planted():
                return bugged(p)

        gradient(params)  # as in training, this is not the first pass
        true, claimed = true_gradient(params), gradient(params)
        rounding = 1e-12 * max(np.abs(array).max() for array in true.values())
        if wrong := frozenset(n for n in params if np.abs(claimed[n] - true[n]).max() > rounding):
            return Case(name, (loss, gradient, params), wrong)
    raise RuntimeError(f"the bug {name!r} no longer changes any gradient")


def planted(seed):
    for name in BUGS:
        yield bug_case(name, seed)
    for name, options in CORRECT_MODELS.items():
        yield Case(name, model_problem(seed, **options), frozenset())
    for name, make in FUNCTIONS.items():
        loss, gradient, params = make(np.random.default_rng(seed))
        params = {key: np.array(array, float) for key, array in params.items()}
        yield Case(name, (loss, gradient, params), frozenset())


def reported(seed):
    for name in REPORTS:
        right, wrong = problems(name, seed)
        yield Case(name, wrong, frozenset(["x"]))
        yield Case(f"{name}, put right", right, frozenset())


SUITES = {"planted": planted, "reported": reported}
