"""One repeat: split, fit, and score. It is the unit of work that joblib hands out."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from dualhgcn_np.embedding.estimator import training_threads
from dualhgcn_np.embedding.model import DualHGCN
from dualhgcn_np.embedding.settings import PAPER, Settings, resolve_threads
from dualhgcn_np.evaluation.baselines import baseline_answers, embedding_answers
from dualhgcn_np.evaluation.classification import Labels, class_baselines, classify
from dualhgcn_np.evaluation.metrics import Metrics, score_answers
from dualhgcn_np.evaluation.questions import Answers, Questions, ask
from dualhgcn_np.evaluation.splits import split_graph
from dualhgcn_np.graph.multiplex import MultiplexGraph

OURS = "recommender", "embeddings"  # the methods that are no baseline
MAP_NODES = 1_500


class Plan(NamedTuple):
    """What all repeats share. The values are already checked."""

    protocol: str
    target: str | None
    test_share: float
    k: int
    seed: int

    def seeds(self, repeat: int) -> list[int]:
        """For the split and for the model, so that neither follows from the other."""
        return list(map(int, np.random.SeedSequence([self.seed, repeat]).generate_state(2)))

    def questions(self, graph: MultiplexGraph, repeat: int, validation: bool = False) -> Questions:
        """With `validation`, the training part is split again, and the test pairs are never looked at."""
        rng = np.random.default_rng(self.seeds(repeat)[0])
        split = split_graph(graph, self.protocol, self.target, self.test_share, rng)
        if validation:
            split = split_graph(split.train, self.protocol, self.target, 0.2, rng)
        return ask(split, self.k, rng)


@dataclass
class Trial:
    """scores: task → method → metric → value. The rest describes the split, or serves the plots."""

    scores: dict[str, dict[str, Metrics]] = field(default_factory=dict)
    facts: dict[str, float] = field(default_factory=dict)
    history: dict[str, np.ndarray] = field(default_factory=dict)
    vectors: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    vector_labels: np.ndarray | None = None

    def add(self, questions: Questions, answers: dict[str, Answers], seed: int) -> None:
        for method, given in answers.items():
            for task, metrics in score_answers(questions, given, seed).items():
                self.scores.setdefault(task, {})[method] = metrics


def fit_copy(model: Any, graph: MultiplexGraph, target: str | None, seed: int) -> tuple[Any, DualHGCN]:
    """A fitted copy of a `DualHGCN` or a `Recommender`, and the network in it."""
    seeds = {name: seed for name in model.get_params() if name.endswith("random_state")}
    fitted = clone(model).set_params(target=target, **seeds).fit(graph)
    return fitted, fitted if isinstance(fitted, DualHGCN) else fitted.embedding_


def model_answers(questions: Questions, model: Any, seed: int) -> tuple[dict[str, Answers], DualHGCN]:
    """Only the split's training graph and the seed reach the fit."""
    fitted, network = fit_copy(model, questions.split.train, questions.split.target, seed)
    answers = {}
    if fitted is not network and len(questions.list_users):
        answers["recommender"] = Answers(None, fitted.top_items(questions.list_users, questions.k)[0])
    answers["embeddings"] = embedding_answers(questions, network.user_embeddings_, network.item_embeddings_)
    return answers, network


def run_trial(graph: MultiplexGraph, model: Any, plan: Plan, labels: Labels | None, repeat: int) -> Trial:
    questions, seed = plan.questions(graph, repeat), plan.seeds(repeat)[1]
    trial = Trial(facts=split_facts(questions))
    with training_threads(resolve_threads(model.n_threads)):  # the same sums on every worker
        answers, network = model_answers(questions, model, seed)
        settings = _feature_settings(network)
        trial.add(questions, answers | baseline_answers(questions, settings, seed), seed)
        trial.history, vectors = network.history_, network.item_embeddings_
        if labels is not None:
            network = fit_copy(model, graph, plan.target, seed)[1]
            vectors = (network.user_embeddings_, network.item_embeddings_)[labels.side]
            ours = {"embeddings": classify(vectors, labels, seed)}
            trial.scores["classification"] = ours | class_baselines(graph, labels, settings, seed)
            vectors = vectors[labels.nodes]
    shown = np.random.default_rng(seed).permutation(len(vectors))[:MAP_NODES]
    trial.vectors = vectors[shown]
    trial.vector_labels = None if labels is None else labels.names[labels.classes[shown]]
    return trial


def split_facts(questions: Questions) -> dict[str, float]:
    split = questions.split
    return {
        "training_edges": split.train.n_edges,
        "test_pairs": len(split.test),
        "test_users": len(np.unique(split.test // split.train.n_items)),
        "tested_users": len(np.unique(questions.hidden // split.train.n_items)),
        "classified_pairs": len(questions.contests["uniform"][0]),
        "leaked": split.leaked,
        "dropped": split.dropped,
    }


def _feature_settings(network: DualHGCN) -> Settings:
    return network.settings_ if network.settings_.preset == "paper" else PAPER
