"""The model's losses on a small graph, in float64, as `check_gradients` takes them."""

import math
from dataclasses import replace

import numpy as np

from dualhgcn_np.data.synthetic import generate_shop
from dualhgcn_np.embedding.default.settings import DefaultSettings
from dualhgcn_np.embedding.learner import Learner, Weights
from dualhgcn_np.embedding.paper.settings import PaperSettings
from dualhgcn_np.embedding.recipes import recipe_of
from dualhgcn_np.embedding.settings import Settings
from dualhgcn_np.gradcheck import in_place
from dualhgcn_np.gradcheck.objective import Problem
from dualhgcn_np.graph.limits import require_at_most
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.kernels.randomness import draw_key
from dualhgcn_np.nn.autoencoder import TiedAutoencoder
from dualhgcn_np.nn.ranker import Lists, Ranker

MAX_WEIGHTS = 1_000_000


def model_problems(settings: Settings, seed: int) -> dict[str, Problem]:
    """Every loss that a fit with these settings descends, by title."""
    is_paper = isinstance(settings, PaperSettings)  # of the others' weights, most are per item
    graph = checking_graph(20 if is_paper else 150, seed, attributes=not is_paper)
    graph.type_mask(settings.target)
    problems = {"network": learner_problem(generic_learner(graph, settings, seed), seed)}
    if getattr(settings, "init", None) == "autoencoder":
        problems["autoencoder"] = autoencoder_problem(graph, settings.dim, seed)
    if isinstance(settings, DefaultSettings):
        problems["ranker"] = ranker_problem(seed)
    return problems


def checking_graph(items: int, seed: int, attributes: bool) -> MultiplexGraph:
    """A shop with repeats and amounts, so that every weight has a part in the loss."""
    graph, rng = generate_shop(30, items, 200 + items, seed), np.random.default_rng(seed)
    events = graph.events.take(np.repeat(np.arange(graph.n_events), rng.integers(1, 3, graph.n_events)))
    events = events._replace(amounts=rng.integers(1, 9, len(events.users)).astype(np.float32))
    graph = replace(graph, events=events.sorted())
    rows = ((ids, rng.normal(size=(len(ids), 2))) for ids in (graph.user_ids, graph.item_ids))
    return graph.with_attributes(*rows) if attributes else graph


def generic_learner(graph: MultiplexGraph, settings: Settings, seed: int) -> Learner:
    """The preset's learner in float64, moved off its start."""
    learner_class = recipe_of(settings).learner
    weights = sum(map(math.prod, learner_class.weight_shapes(graph, settings).values()))
    require_at_most(weights, MAX_WEIGHTS, "weights in a model for checking")
    learner = learner_class(graph, replace(settings, dtype="float64"), seed)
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


def ranker_problem(seed: int, features: int = 12) -> Problem:
    """On ten lists of random features, with a batch that repeats some of them."""
    rng = np.random.default_rng(seed)
    positives = rng.integers(1, 4, size=10)
    bounds = np.cumsum([0, *(positives + rng.integers(1, 9, size=10))])
    x, offsets = rng.normal(size=(bounds[-1], features)), rng.random(bounds[-1])
    ranker = Ranker(Lists(x, offsets, bounds, positives, rng.uniform(0.5, 2, 10), rng.uniform(0, 0.1, 10)))
    batch = rng.integers(10, size=16)
    _jitter(ranker.named()[0], seed)
    return in_place(*ranker.named(), lambda: ranker.loss_and_gradient(batch))


def _jitter(values: Weights, seed: int) -> None:
    """A parameter that starts at zero would hide every term that it multiplies."""
    rng = np.random.default_rng([seed, 1])
    for array in values.values():
        array += rng.normal(size=array.shape) / (4 * math.sqrt(array.shape[-1]))
