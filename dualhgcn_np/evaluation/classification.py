"""Node classification: how well a linear classifier recovers labels from embeddings."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dualhgcn_np.embedding.paper.settings import PaperSettings
from dualhgcn_np.errors import InputError
from dualhgcn_np.evaluation.baselines import base_features
from dualhgcn_np.evaluation.links import FOLDS, Metrics, five_folds
from dualhgcn_np.evaluation.splits import degrees
from dualhgcn_np.graph.attributes import match_ids
from dualhgcn_np.graph.edge_types import type_key
from dualhgcn_np.graph.ids import as_column, as_ids, is_null, quote, quote_some
from dualhgcn_np.graph.limits import require_at_most
from dualhgcn_np.graph.multiplex import MultiplexGraph

SIDES = "user", "item"
MAX_CLASSES = 1_000


@dataclass(frozen=True)
class Labels:
    """side: 0 for users, 1 for items. nodes: sorted positions. classes: beside them, into `names`."""

    side: int
    nodes: np.ndarray
    classes: np.ndarray
    names: np.ndarray

    def degrees(self, graph: MultiplexGraph) -> np.ndarray:
        """(all nodes of this side, types)"""
        return np.column_stack([degrees(matrix, self.side) for matrix in graph.matrices])


def align_labels(graph: MultiplexGraph, given: Any, side: str) -> Labels:
    """Checks a pair (ids, labels). Ids may repeat, and a blank label is no label."""
    if side not in SIDES:
        raise InputError(f"label_side must be 'user' or 'item', not {quote(side)}")
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise InputError("labels must be a pair (ids, labels), so that each label has an id")
    ids, values = as_ids(given[0], side), as_column(given[1], "labels").tolist()
    if len(ids) != len(values):
        raise InputError(f"there are {len(ids):,} {side} ids, but {len(values):,} labels")
    rows = [row for row, value in enumerate(values) if not is_null(value)]
    if not rows:
        raise InputError("every label is blank")
    lookup = graph.user_lookup if side == "user" else graph.item_lookup
    places = match_ids(lookup, ids[rows], "labels")
    texts = np.array([str(values[row]).strip() for row in rows], object)
    names, classes = np.unique(texts[places >= 0], return_inverse=True)
    nodes, classes = np.divmod(
        np.unique(places[places >= 0].astype(np.int64) * len(names) + classes), len(names)
    )
    for row in np.flatnonzero(np.diff(nodes) == 0)[:1]:
        both = quote_some(names[classes[row : row + 2]])
        raise InputError(f"{side} {quote(lookup.ids[nodes[row]])} has two labels ({both}); keep one")
    if len(names) < 2:
        raise InputError(f"every {side} has the label {quote(names[0])}: at least two classes are needed")
    sizes = np.bincount(classes)
    if sizes.min() < FOLDS:
        raise InputError(
            f"a class has too few members for {FOLDS} folds: {quote(names[sizes.argmin()])} has "
            f"{sizes.min()}; merge or remove the small classes ({quote_some(names[sizes < FOLDS])})"
        )
    require_at_most(len(names), MAX_CLASSES, "classes")
    labels = Labels(SIDES.index(side), nodes, classes, names)
    _refuse_types_as_labels(graph, labels)
    return labels


def _refuse_types_as_labels(graph: MultiplexGraph, labels: Labels) -> None:
    """A third column is read as the types, so a file of user, item and label would train on its labels."""
    counts = labels.degrees(graph)[labels.nodes]
    own_type = np.array(list(map(type_key, labels.names)))[:, None] == list(map(type_key, graph.types))
    if own_type.any(axis=1).all() and counts[own_type[labels.classes]].sum() > 0.9 * counts.sum():
        raise InputError(
            f"the labels ({quote_some(labels.names)}) are also the edge types, so training would see them; "
            "name the user and item columns, and take the type from another column or leave it out"
        )


def f1_metrics(classes: np.ndarray, predicted: np.ndarray) -> Metrics:
    from sklearn.metrics import f1_score

    return {f"{mean}_f1": float(f1_score(classes, predicted, average=mean)) for mean in ("micro", "macro")}


def class_metrics(features: np.ndarray, classes: np.ndarray, folds: Any, seed: int) -> Metrics:
    """Micro- and macro-F1 of a logistic classifier with balanced classes, as means over the folds."""
    from sklearn.linear_model import SGDClassifier

    classifier = SGDClassifier("log_loss", alpha=0.005, class_weight="balanced", random_state=seed)
    results = [
        f1_metrics(classes[test], classifier.fit(features[train], classes[train]).predict(features[test]))
        for train, test in folds.split(features, classes)
    ]
    return {name: float(np.mean([result[name] for result in results])) for name in results[0]}


def classify(vectors: np.ndarray, labels: Labels, seed: int) -> Metrics:
    """`vectors` has a row for every node of the labels' side."""
    from sklearn.preprocessing import scale

    return class_metrics(scale(vectors[labels.nodes].astype(float)), labels.classes, five_folds(seed), seed)


def class_baselines(
    graph: MultiplexGraph, labels: Labels, settings: PaperSettings, seed: int
) -> dict[str, Metrics]:
    largest = np.full_like(labels.classes, np.bincount(labels.classes).argmax())
    return {
        "largest class": f1_metrics(labels.classes, largest),
        "degrees": classify(np.log1p(labels.degrees(graph)), labels, seed),
        "initial features": classify(base_features(graph, settings, seed)[labels.side], labels, seed),
    }
