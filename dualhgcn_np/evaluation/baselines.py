"""Methods without a trained network, and the way that any embeddings answer."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.embedding.paper.learner import initial_features
from dualhgcn_np.embedding.search import DotProductIndex
from dualhgcn_np.embedding.settings import Settings
from dualhgcn_np.evaluation.questions import Answers, Questions
from dualhgcn_np.graph.matrices import contains, entry_keys
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.kernels.vectors import aligned_zeros, padded
from dualhgcn_np.nn.hypergraphs import DualHypergraphs
from dualhgcn_np.nn.sparse import SparseOperator, inverse_power, scaled

ROUND_TRIPS, DECAY, DEGREE_POWER = 6, 0.8, 0.25
_BATCH = padded(32)  # users whose rows of scores are held at once


def baseline_answers(questions: Questions, settings: Settings, seed: int) -> dict[str, Answers]:
    """`settings` say how the initial features are made."""
    order = popularity_order(questions, np.random.default_rng(seed))
    return {
        "popularity": popularity(questions, order),
        "pair lookup": pair_lookup(questions, order),
        "initial features": features_alone(questions, settings, seed),
        "diffusion": diffusion(questions, order),
    }


def embedding_answers(questions: Questions, users: np.ndarray, items: np.ndarray) -> Answers:
    """Hadamard products for the classifier, and lists by dot product."""
    features = users[questions.pairs[0]] * items[questions.pairs[1]]
    return Answers(features, _lists_by_product(questions, users, items))


def _lists_by_product(questions: Questions, users: np.ndarray, items: np.ndarray) -> np.ndarray:
    asked = questions.list_users
    return DotProductIndex(items).top(users[asked], questions.k, questions.seen[asked])[0]


def base_features(graph: MultiplexGraph, settings: Settings, seed: int) -> list[np.ndarray]:
    """The users' and the items' inputs to the paper's network in its base hypergraph."""
    features = initial_features(
        graph, DualHypergraphs(graph.pairs, ()), settings, np.random.default_rng(seed)
    )
    return np.split(features, [graph.n_users])


def features_alone(questions: Questions, settings: Settings, seed: int) -> Answers:
    """The two sides' features share no space, so for lists a user is the sum of their items."""
    train = questions.split.train
    users, items = base_features(train, settings, seed)
    features = users[questions.pairs[0]] * items[questions.pairs[1]]
    return Answers(features, _lists_by_product(questions, train.pairs @ items, items))


def popularity_order(questions: Questions, rng: np.random.Generator) -> np.ndarray:
    """(items,) distinct numbers in (0, 1]: higher with more wanted edges, then more pairs, then at random."""
    pairs = questions.split.train.pairs
    keys = rng.random(pairs.shape[1]), pairs.count_nonzero(axis=0), questions.seen.count_nonzero(axis=0)
    return np.asarray((np.argsort(np.lexsort(keys)) + 1) / pairs.shape[1], np.float32)


def popularity(questions: Questions, order: np.ndarray) -> Answers:
    """Log degrees of both ends for the classifier, and the same list for everyone."""
    train, (users, items) = questions.split.train, questions.pairs
    degrees = [train.pairs.count_nonzero(axis=1)[users], train.pairs.count_nonzero(axis=0)[items]]
    everyone = np.ones((train.n_users, 1), np.float32)
    return Answers(np.log1p(np.column_stack(degrees)), _lists_by_product(questions, everyone, order[:, None]))


def pair_lookup(questions: Questions, order: np.ndarray) -> Answers:
    """Whether the pair has a training edge. With a target, lists put such items first, rarer types ahead."""
    train = questions.split.train
    features = contains(entry_keys(train.pairs), questions.keys)[:, None].astype(float)
    if questions.split.target is None:  # lists leave out every pair that could be looked up
        return Answers(features, None)
    weights = sum(matrix * np.float32(train.n_edges / matrix.nnz) for matrix in train.matrices)
    rows = sp.csr_array(weights)
    return Answers(features, _by_rows(questions, lambda users: rows[users].toarray() + order / 1000).lists)


def diffusion(questions: Questions, order: np.ndarray) -> Answers:
    """With A = D_users^-½ H D_items^-½, the scores are Σₙ A·(DECAY·AᵀA)ⁿ · D_items^DEGREE_POWER."""
    pairs = questions.split.train.pairs
    degrees = pairs.count_nonzero(axis=1), pairs.count_nonzero(axis=0)
    matrix = scaled(pairs, inverse_power(degrees[0], 0.5), inverse_power(degrees[1], 0.5), np.float32)
    walk = SparseOperator(matrix, sp.csr_array(DECAY * matrix.T), np.float32)
    boost = (degrees[1] ** DEGREE_POWER).astype(np.float32)
    at_users, at_items, start = (aligned_zeros((pairs.shape[side], _BATCH), np.float32) for side in (0, 1, 1))

    def scores(users: np.ndarray) -> np.ndarray:
        start[:, : len(users)] = matrix[users].T.toarray(order="C")
        total = start
        for _ in range(ROUND_TRIPS):  # Horner's rule
            total = walk.backward(walk.forward(total, at_users), at_items, addend=start)
        rows = np.multiply(total.T[: len(users)], boost, order="C")
        rows += 1e-12 * order  # for the items that no walk reaches
        return np.asarray(np.log(rows, out=rows))

    return _by_rows(questions, scores)


def _by_rows(questions: Questions, scores: Callable[[np.ndarray], np.ndarray]) -> Answers:
    """Answers from `scores(users)`, of shape (users, items), which is called once for each batch."""
    (users, items), seen, k = questions.pairs, questions.seen, questions.k
    asked = np.union1d(users, questions.list_users)
    features, lists = np.empty((len(users), 1)), []
    for batch in np.split(asked, np.arange(_BATCH, len(asked), _BATCH)):
        rows = scores(batch)
        part = slice(*np.searchsorted(users, [batch[0], batch[-1] + 1]))
        features[part, 0] = rows[np.searchsorted(batch, users[part]), items[part]]
        listed = contains(questions.list_users, batch)
        rows = rows[listed]
        rows[seen[batch[listed]].nonzero()] = -np.inf
        lists.append(best_columns(rows, k))
    return Answers(features, np.concatenate(lists))


def best_columns(scores: np.ndarray, k: int) -> np.ndarray:
    """(rows, k), best first, with −1 in place of a column that scores −∞."""
    rows = np.arange(len(scores))[:, None]
    best = np.argpartition(scores, -k)[:, -k:]
    best = best[rows, np.argsort(-scores[rows, best], kind="stable")]
    return np.where(scores[rows, best] > -np.inf, best, -1)
