"""One run: a method on one split of one dataset. Its result is kept in a file, so work is never redone."""

import hashlib
import json
import time
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedShuffleSplit

from benchmarks.paper.networks import NETWORKS, embed
from dualhgcn_np.data.atomic import atomic_write
from dualhgcn_np.data.datasets import Dataset, load_dataset
from dualhgcn_np.embedding.estimator import training_threads
from dualhgcn_np.embedding.model import DualHGCN
from dualhgcn_np.embedding.paper.settings import PAPER
from dualhgcn_np.evaluation.baselines import base_features, baseline_answers, embedding_answers
from dualhgcn_np.evaluation.classification import align_labels, class_baselines, class_metrics, classify
from dualhgcn_np.evaluation.links import Metrics, link_metrics
from dualhgcn_np.evaluation.maps import MAP_NODES, project
from dualhgcn_np.evaluation.plan import Plan, make_plan
from dualhgcn_np.evaluation.questions import ask
from dualhgcn_np.evaluation.trial import score_answers
from dualhgcn_np.graph.multiplex import MultiplexGraph

DUAL, SIMPLE = "DualHGCN", "simple baselines"


@dataclass(frozen=True)
class Run:
    """task: the protocol "paper" or "strict" for links, "classes" for node labels, or "map" for t-SNE.

    method: DUAL with these `settings`, one of `NETWORKS`, or SIMPLE for all of `evaluate`'s baselines.
    only_type, deleted: train on one type, or without this share of the edges. The test pairs stay the same.
    """

    dataset: str
    task: str = "paper"
    method: str = DUAL
    settings: tuple[tuple[str, Any], ...] = ()
    attributes: bool = False
    only_type: str | None = None
    deleted: float = 0.0
    repeat: int = 0

    def file(self, folder: Path) -> Path:
        digest = hashlib.sha256(repr((self, PAPER, NETWORKS)).encode()).hexdigest()
        return folder / f"{self.dataset}-{self.task}-{digest[:16]}.json"


def perform(run: Run, data: Path | None, folder: Path) -> None:
    started, dataset = time.process_time(), _dataset(run.dataset, data)
    graph = dataset.graph_with_attributes if run.attributes else dataset.graph
    with training_threads(1):
        if run.task in ("paper", "strict"):
            result = _links(run, graph, make_plan(graph, DualHGCN(), protocol=run.task))
        else:
            result = _nodes(run, graph, dataset.item_labels, Plan().seeds(run.repeat)[1])
    with atomic_write(run.file(folder), "w") as file:
        json.dump(result | {"seconds": time.process_time() - started}, file)


@cache
def _dataset(name: str, data: Path | None) -> Dataset:
    return load_dataset(name, data)


def _embeddings(run: Run, graph: MultiplexGraph, seed: int) -> list[np.ndarray]:
    if run.method in NETWORKS:
        return embed(run.method, graph, seed, PAPER.epochs)
    model = DualHGCN.paper(**dict(run.settings), random_state=seed).fit(graph)
    return [model.user_embeddings_, model.item_embeddings_]


def _tenth(seed: int) -> StratifiedShuffleSplit:
    """The authors' classifiers train on a tenth of the examples, whose inputs they do not scale."""
    return StratifiedShuffleSplit(5, train_size=0.1, random_state=seed)


def _marked(metrics: Metrics) -> Metrics:
    return {f"{name}_tenth": value for name, value in metrics.items()}


def _links(run: Run, graph: MultiplexGraph, plan: Plan) -> dict[str, Any]:
    questions, seed = ask(graph, plan, run.repeat), plan.seeds(run.repeat)[1]
    train, rng = questions.split.train, np.random.default_rng(seed)
    if run.only_type is not None:
        train = train.with_types(train.type_mask(run.only_type))
    if run.deleted:
        keys = train.events.types.astype(int) * train.pairs.nnz + train.pair_of_event
        edge_of_event = np.unique(keys, return_inverse=True)[1]
        train = train.with_events((rng.random(train.n_edges) >= run.deleted)[edge_of_event])
    questions = replace(questions, split=replace(questions.split, train=train))
    if run.method == SIMPLE:
        answers = baseline_answers(questions, PAPER, seed)
    else:
        answers = {run.method: embedding_answers(questions, *_embeddings(run, train, seed))}
    trial = score_answers(questions, answers, seed)
    lists = trial.scores.get("ranking", {})
    scores = {method: links | lists.get(method, {}) for method, links in trial.scores["links"].items()}
    if run.method == DUAL:
        rows = questions.examples["uniform"].rows(questions.keys, answers[DUAL].features)
        scores[DUAL] |= _marked(link_metrics(*rows, _tenth(seed)))
    return {"scores": scores, "split": trial.facts}


def _nodes(run: Run, graph: MultiplexGraph, given: Any, seed: int) -> dict[str, Any]:
    labels = align_labels(graph, given, "item")
    if run.method == SIMPLE:
        return {"scores": class_baselines(graph, labels, PAPER, seed)}
    items = _embeddings(run, graph, seed)[1]
    if run.task == "map":
        shown = np.random.default_rng(seed).permutation(len(labels.nodes))[:MAP_NODES]
        vectors = {"Initial features": base_features(graph, PAPER, seed)[1], "DualHGCN-asym": items}
        points = {name: project(rows[labels.nodes[shown]]).tolist() for name, rows in vectors.items()}
        return {"points": points, "labels": labels.names[labels.classes[shown]].tolist()}
    scores = classify(items, labels, seed)
    if run.method == DUAL:
        scores |= _marked(class_metrics(items[labels.nodes], labels.classes, _tenth(seed), seed))
    return {"scores": {run.method: scores}}
