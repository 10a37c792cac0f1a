"""Methods that use neither a trained network nor times, and the way that any embeddings answer."""

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.embedding.paper.learner import initial_features
from dualhgcn_np.embedding.paper.settings import PaperSettings
from dualhgcn_np.evaluation.lists import BATCH, answers_by_scores
from dualhgcn_np.evaluation.questions import Answers, Questions
from dualhgcn_np.evaluation.splits import degrees
from dualhgcn_np.graph.matrices import contains, entry_keys
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.kernels.vectors import aligned_zeros
from dualhgcn_np.nn.hypergraphs import DualHypergraphs
from dualhgcn_np.nn.sparse import SparseOperator, inverse_power, scaled

ROUND_TRIPS, DECAY, DEGREE_POWER = 6, 0.8, 0.25


def baseline_answers(questions: Questions, settings: PaperSettings, seed: int) -> dict[str, Answers]:
    """`settings` say how the initial features are made, which only link prediction takes the time for."""
    order = popularity_order(questions, np.random.default_rng(seed))
    answers = {"popularity": popularity(questions, order), "pair lookup": pair_lookup(questions, order)}
    if questions.examples:
        answers["initial features"] = features_alone(questions, settings, seed)
    return answers | {"diffusion": diffusion(questions, order)}


def embedding_answers(questions: Questions, users: np.ndarray, items: np.ndarray) -> Answers:
    """Lists by dot product, and Hadamard products for the classifier."""
    lists = answers_by_scores(questions, lambda batch: users[batch] @ items.T).lists
    return Answers(lists, users[questions.pairs[0]] * items[questions.pairs[1]])


def base_features(graph: MultiplexGraph, settings: PaperSettings, seed: int) -> list[np.ndarray]:
    """The users' and the items' inputs to the paper's network in its base hypergraph."""
    features = initial_features(
        graph, DualHypergraphs(graph.pairs, ()), settings, np.random.default_rng(seed)
    )
    return np.split(features, [graph.n_users])


def features_alone(questions: Questions, settings: PaperSettings, seed: int) -> Answers:
    """The two sides' features share no space, so for lists a user is the sum of their items."""
    train = questions.split.train
    users, items = base_features(train, settings, seed)
    features = users[questions.pairs[0]] * items[questions.pairs[1]]
    return Answers(embedding_answers(questions, train.pairs @ items, items).lists, features)


def popularity_order(questions: Questions, rng: np.random.Generator) -> np.ndarray:
    """(items,) distinct numbers in (0, 1]: higher with more wanted edges, then more pairs, then at random."""
    split, n_items = questions.split, questions.split.train.n_items
    keys = rng.random(n_items), degrees(split.train.pairs, 1), degrees(split.had, 1)
    return np.asarray((np.argsort(np.lexsort(keys)) + 1) / n_items, np.float32)


def popularity(questions: Questions, order: np.ndarray) -> Answers:
    """The same order for everyone, and the log degrees of both ends for the classifier."""
    lists = answers_by_scores(questions, lambda batch: np.tile(order, (len(batch), 1))).lists
    ends = [degrees(questions.split.train.pairs, side)[nodes] for side, nodes in enumerate(questions.pairs)]
    return Answers(lists, np.log1p(np.column_stack(ends)))


def pair_lookup(questions: Questions, order: np.ndarray) -> Answers:
    """Whether the pair has a training edge. With a target, lists put such items first, rarer types ahead."""
    train, plan = questions.split.train, questions.split.plan
    features = contains(entry_keys(train.pairs), questions.keys)[:, None].astype(float)
    if plan.target is None or plan.in_time:  # nothing is left to look up, or a rule in time does it better
        return Answers({}, features)
    weights = sum(matrix * np.float32(train.n_edges / max(matrix.nnz, 1)) for matrix in train.matrices)
    rows = sp.csr_array(weights)
    lists = answers_by_scores(questions, lambda batch: rows[batch].toarray() + order / 1000).lists
    return Answers(lists, features)


def normalized(pairs: sp.csr_array) -> sp.csr_array:
    """D_users^-½ H D_items^-½, where H has a one for each entry of `pairs`."""
    users, items = (inverse_power(degrees(pairs, side), 0.5) for side in (0, 1))
    return scaled(pairs, users, items, np.float32)


def diffusion(questions: Questions, order: np.ndarray) -> Answers:
    """With A the `normalized` pairs, the scores are Σₙ A·(DECAY·AᵀA)ⁿ · D_items^DEGREE_POWER."""
    train = questions.split.train
    pairs = train.pairs_of(~questions.split.plan.avoided(train))
    matrix = normalized(pairs)
    walk = SparseOperator(matrix, sp.csr_array(DECAY * matrix.T), np.float32)
    boost = (degrees(pairs, 1) ** DEGREE_POWER).astype(np.float32)
    at_users, at_items, start = (aligned_zeros((pairs.shape[side], BATCH), np.float32) for side in (0, 1, 1))

    def scores(users: np.ndarray) -> np.ndarray:
        start[:, : len(users)] = matrix[users].T.toarray(order="C")
        total = start
        for _ in range(ROUND_TRIPS):  # Horner's rule
            total = walk.backward(walk.forward(total, at_users), at_items, addend=start)
        rows = np.multiply(total.T[: len(users)], boost, order="C")
        rows += 1e-12 * order  # for the items that no walk reaches
        return np.asarray(np.log(rows, out=rows))

    return answers_by_scores(questions, scores, links=bool(questions.examples))
