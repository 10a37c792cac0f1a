"""The model's losses on a small graph, in float64, as `check_gradients` takes them."""

import math
from dataclasses import replace

import numpy as np

from dualhgcn_np.data.graph import MultiplexGraph
from dualhgcn_np.data.limits import require_at_most
from dualhgcn_np.data.synthetic import generate_shop
from dualhgcn_np.embedding.learner import Learner, Weights
from dualhgcn_np.embedding.model import LEARNERS
from dualhgcn_np.embedding.settings import Settings
from dualhgcn_np.gradcheck import in_place
from dualhgcn_np.gradcheck.objective import Problem
from dualhgcn_np.kernels.randomness import draw_key
from dualhgcn_np.nn.autoencoder import TiedAutoencoder

MAX_WEIGHTS = 1_000_000


def model_problems(settings: Settings, seed: int) -> dict[str, Problem]:
    """Every loss that a fit with these settings descends, by title."""
    graph, rng = generate_shop(users=30, items=20, edges=200, seed=seed), np.random.default_rng(seed)
    if settings.target is not None:
        graph.type_index(settings.target)
    if settings.preset == "default":  # here attributes have weights of their own
        graph = graph.with_attributes(
            *((ids, rng.normal(size=(len(ids), 2))) for ids in (graph.user_ids, graph.item_ids))
        )
    problems = {"network": learner_problem(generic_learner(graph, settings, seed), seed)}
    if settings.init == "autoencoder":
        problems["autoencoder"] = autoencoder_problem(graph, settings.dim, seed)
    return problems


def generic_learner(graph: MultiplexGraph, settings: Settings, seed: int) -> Learner:
    """The preset's learner in float64, moved off its start."""
    kind = LEARNERS[settings.preset]
    weights = sum(map(math.prod, kind.weight_shapes(graph, settings).values()))
    require_at_most(weights, MAX_WEIGHTS, "weights in a model for checking")
    learner = kind(graph, replace(settings, dtype="float64"), seed)
    _jitter(learner.named()[0], seed)
    return learner


def learner_problem(learner: Learner, seed: int) -> Problem:
    key = draw_key(seed)  # one key, so every pass has the same masks and negatives
    return in_place(*learner.named(), lambda: learner.loss_and_gradient(key))


def autoencoder_problem(graph: MultiplexGraph, dim: int, seed: int) -> Problem:
    autoencoder = TiedAutoencoder(graph.pairs, dim, np.float64, np.random.default_rng(seed))
    values, gradients = (
        {"W": arrays["W"][:, :dim], "b": arrays["b"][:dim], "c": arrays["c"]}
        for arrays in (autoencoder.parameters.value, autoencoder.parameters.gradient)
    )
    _jitter(values, seed)
    return in_place(values, gradients, autoencoder.loss_and_gradient)


def _jitter(values: Weights, seed: int) -> None:
    """A parameter that starts at zero would hide every term that it multiplies."""
    rng = np.random.default_rng([seed, 1])
    for array in values.values():
        array += rng.normal(size=array.shape) / (4 * math.sqrt(array.shape[-1]))
