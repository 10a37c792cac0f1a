"""Which type joins a hidden pair: accuracy, log loss and calibration, beside the ends' own shares."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.matrices import entry_rows
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.graph.splits import hold_out
from dualhgcn_np.type_prediction import TypePredictor
from dualhgcn_np.type_prediction.pairs import TypedPairs

BINS = 10
MOST_ANSWERS = 5_000_000  # pairs × types; beyond that, a sample of the hidden pairs is judged
SMOOTHING = 0.5  # pairs' worth of the overall shares, in a node's own
PLOTTED = {"model": "C0", "both ends' shares": "0.6"}


class TypeScores(NamedTuple):
    """scores: {method: {metric: value}}. pairs: how many were judged. bins: {method: `binned`}."""

    scores: dict[str, dict[str, float]]
    pairs: int
    bins: dict[str, np.ndarray]


def binned(probabilities: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """(3, BINS): for each range of probability, how many fall in it, their sum, and how many came true."""
    bins = np.minimum(probabilities * BINS, BINS - 1).astype(int).ravel()
    return np.array([np.bincount(bins, w, BINS) for w in (None, probabilities.ravel(), outcomes.ravel())])


def type_metrics(probabilities: np.ndarray, has: np.ndarray) -> dict[str, float]:
    """Both are (pairs, types). For accuracy and log loss each edge is a question, whose answer is one type.

    The calibration error is the mean gap, over `BINS` ranges, between the probability of a pair's likeliest
    type and how often the pair has it.
    """
    (pairs, types), first = has.nonzero(), probabilities.argmax(axis=1)
    right = probabilities[pairs, types] / probabilities.sum(axis=1)[pairs]
    _, expected, observed = binned(probabilities.max(axis=1), has[np.arange(len(has)), first])
    return {
        "accuracy": float(np.mean(first[pairs] == types)),
        "log_loss": float(-np.log(right.clip(1e-6)).mean()),
        "calibration_error": float(np.abs(expected - observed).sum() / len(has)),
    }


def share_baselines(pairs: TypedPairs, users: np.ndarray, items: np.ndarray) -> dict[str, np.ndarray]:
    """(pairs, types) for each rule. The last multiplies the two ends' shares, as naive Bayes does."""
    user, item = (
        (counts[nodes].toarray() + SMOOTHING * pairs.prior) / (degrees[nodes, None] + SMOOTHING)
        for nodes, counts, degrees in zip((users, items), pairs.counts, pairs.degrees, strict=True)
    )
    both = user * item / pairs.prior
    both *= ((user + item).sum(axis=1) / 2 / both.sum(axis=1))[:, None]  # as many types as the ends' pairs
    return {
        "overall shares": np.broadcast_to(pairs.prior, both.shape),
        "user's shares": user,
        "item's shares": item,
        "both ends' shares": np.minimum(both, 1),
    }


def score_types(graph: MultiplexGraph, share: float, seed: int) -> TypeScores:
    """Hides `share` of the pairs with all their types, and judges those whose two ends keep an edge."""
    if np.count_nonzero(graph.edges_per_type) < 2:
        raise InputError("telling types apart needs edges of at least two types, and there is one")
    rng, n_pairs = np.random.default_rng(seed), graph.pairs.nnz
    train, hidden = hold_out(graph, graph.type_mask(None), rng.permutation(n_pairs) < share * n_pairs)
    if not hidden.nnz:
        raise InputError("too few edges to test types: no hidden pair has two ends that keep an edge")
    judged = rng.permutation(hidden.nnz)[: MOST_ANSWERS // len(graph.types)]
    users, items, truth = entry_rows(hidden)[judged], hidden.indices[judged], TypedPairs(graph)
    has = truth.types_of(truth.find(users, items))
    answers = {"model": TypePredictor(train, seed).probabilities(users, items)}
    answers |= share_baselines(TypedPairs(train), users, items)
    scores = {method: type_metrics(answer, has) for method, answer in answers.items()}
    return TypeScores(scores, len(users), {method: binned(answers[method], has) for method in PLOTTED})


def draw_calibration(axes: Any, results: Sequence[TypeScores]) -> None:
    """Every probability of every repeat against how often it came true, with bars of one standard error."""
    axes.plot([0, 1], [0, 1], color="0.85", linewidth=1)
    for method, colour in reversed(PLOTTED.items()):
        bins = np.sum([result.bins[method] for result in results], axis=0)
        counts, *sums = bins[:, bins[0] > 0]
        expected, observed = np.divide(sums, counts)
        errors = np.sqrt(expected * (1 - expected) / counts)
        axes.errorbar(expected, observed, errors, color=colour, marker="o", markersize=4, label=method)
    axes.set(title="Calibration of types", xlabel="probability given", ylabel="share that came true")
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    axes.legend(loc="upper left")
