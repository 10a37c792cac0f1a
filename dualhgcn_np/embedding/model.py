"""The `DualHGCN` estimator."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.data.archive import Archive, graph_arrays, read_graph, write_archive
from dualhgcn_np.data.atomic import FilePath
from dualhgcn_np.data.graph import MultiplexGraph
from dualhgcn_np.data.matrices import canonical
from dualhgcn_np.embedding.estimator import Estimator, training_threads
from dualhgcn_np.embedding.learner import Learner, Trained
from dualhgcn_np.embedding.paper import PaperLearner
from dualhgcn_np.embedding.search import nearest
from dualhgcn_np.embedding.settings import PAPER, Settings, checked, resolve, resolve_seed, resolve_threads
from dualhgcn_np.embedding.training import HISTORY_COLUMNS, Training, history_arrays, read_history
from dualhgcn_np.embedding.validation import ValidationScore, wanted_edges
from dualhgcn_np.errors import DivergenceError, InputError

LEARNERS: dict[str, type[Learner]] = {"default": PaperLearner, "paper": PaperLearner}


class DualHGCN(Estimator):
    """Embeddings for users and items whose dot product scores a pair."""

    def __init__(
        self,
        *,
        preset: str = "default",
        dim: int | None = None,
        layers: int | None = None,
        conv: str | None = None,
        base: str | None = None,
        intra: bool | None = None,
        inter: bool | None = None,
        init: str | None = None,
        negatives: int | None = None,
        negative_power: float | None = None,
        positive_weight: float | None = None,
        dropout: float | None = None,
        learning_rate: float | None = None,
        weight_decay: float | None = None,
        epochs: int | None = None,
        target: Any = None,
        dtype: Any = "float32",
        n_threads: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
        checkpoint: FilePath | None = None,
    ) -> None:
        self.preset = preset
        self.dim = dim
        self.layers = layers
        self.conv = conv
        self.base = base
        self.intra = intra
        self.inter = inter
        self.init = init
        self.negatives = negatives
        self.negative_power = negative_power
        self.positive_weight = positive_weight
        self.dropout = dropout
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.epochs = epochs
        self.target = target
        self.dtype = dtype
        self.n_threads = n_threads
        self.random_state = random_state
        self.verbose = verbose
        self.checkpoint = checkpoint

    @classmethod
    def paper(cls, **settings: Any) -> Self:
        """The published model and its settings, but for those given. It runs exactly `epochs` epochs."""
        return cls(**asdict(PAPER) | settings)

    def fit(self, graph: MultiplexGraph, validation: sp.csr_array | None = None) -> Self:
        """Train on `graph`. With `validation`, a (users, items) matrix of held-out pairs, stop early on those."""
        settings, seed = resolve(self.get_params()), resolve_seed(self.random_state)
        check_graph(graph)
        if settings.target is not None:
            settings = replace(settings, target=graph.types[graph.type_index(settings.target)])
        score = None
        if validation is not None:
            validation = canonical(validation, "validation")
            if validation.shape != graph.pairs.shape:
                raise InputError(
                    f"validation must have the shape {graph.pairs.shape}, not {validation.shape}"
                )
            if validation.nnz and settings.preset != "paper":
                score = ValidationScore(wanted_edges(graph, settings.target), validation, seed)
        return self._train(graph, settings, seed, None, score)

    def update(self, graph: MultiplexGraph, epochs: int | None = None) -> Self:
        """Add the edges, nodes and types of `graph` to the fitted ones, and train on from where it stands."""
        self._check_fitted()
        check_graph(graph)
        epochs = -(-self.settings_.epochs // 10) if epochs is None else checked("epochs", epochs)
        return self._train(
            self.graph_.merged_with(graph), self.settings_, self.seed_ + 1, self._trained, None, epochs
        )

    def _train(
        self,
        graph: MultiplexGraph,
        settings: Settings,
        seed: int,
        start: Trained | None,
        score: ValidationScore | None,
        epochs: int | None = None,
    ) -> Self:
        if self.checkpoint is not None and self.random_state is None:
            raise InputError("checkpoint needs a random_state, or the next run would not be the same run")
        with training_threads(resolve_threads(self.n_threads)):
            learner = LEARNERS[settings.preset](graph, settings, seed, start)
            schedule = settings if epochs is None else replace(settings, epochs=epochs)
            folder = None if self.checkpoint is None else Path(self.checkpoint)
            history = Training(learner, schedule, seed, score, folder, self.verbose).run()
            users, items = learner.embeddings()
        if not (np.isfinite(users).all() and np.isfinite(items).all()):
            raise DivergenceError.at_step(len(history), settings.learning_rate)
        return self._adopt(Trained(graph, learner.weights()), settings, seed, history, users, items)

    def _adopt(
        self,
        trained: Trained,
        settings: Settings,
        seed: int,
        history: np.ndarray,
        users: np.ndarray,
        items: np.ndarray,
    ) -> Self:
        """Every fitted attribute is set here, at the end, so that a failed fit leaves the model as it was."""
        self._trained, self.settings_, self.seed_ = trained, settings, seed
        self.history_ = {
            "epoch": np.arange(1, len(history) + 1),
            **dict(zip(HISTORY_COLUMNS, history.T, strict=True)),
        }
        self.user_ids_, self.user_embeddings_ = trained.graph.user_ids, users
        self.item_ids_, self.item_embeddings_ = trained.graph.item_ids, items
        self.graph_ = trained.graph
        return self

    def embed_graph(self, graph: MultiplexGraph) -> tuple[np.ndarray, np.ndarray]:
        """User and item embeddings from the trained weights over other edges, with no training.

        `graph` must begin with the fitted nodes and types, as the results of `graph_.merged_with` and
        `graph_.without_pairs` do.
        """
        self._check_fitted()
        known = self.graph_
        for mine, given in (
            (known.user_ids, graph.user_ids),
            (known.item_ids, graph.item_ids),
            (known.types, graph.types),
        ):
            if mine is not given and not np.array_equal(mine, given[: len(mine)]):
                raise InputError(
                    "the graph must begin with the fitted nodes and types: use graph_.merged_with"
                )
        with training_threads(resolve_threads(self.n_threads)):
            return LEARNERS[self.settings_.preset](
                graph, self.settings_, self.seed_, self._trained
            ).embeddings()

    def embed_users(self, events: MultiplexGraph) -> np.ndarray:
        """Embeddings for `events.user_ids`, new or known, with no training."""
        self._check_fitted()
        graph = self.graph_.merged_with(events)
        return self.embed_graph(graph)[0][graph.user_index(events.user_ids)]

    def similar_users(self, user: Any, k: int = 10) -> dict[str, np.ndarray]:
        """The k other users of highest cosine: a table with columns user, rank and score."""
        self._check_fitted()
        return self._similar(
            "user", self.user_ids_, self.user_embeddings_, self.graph_.user_index([user])[0], k
        )

    def similar_items(self, item: Any, k: int = 10) -> dict[str, np.ndarray]:
        """The k other items of highest cosine: a table with columns item, rank and score."""
        self._check_fitted()
        return self._similar(
            "item", self.item_ids_, self.item_embeddings_, self.graph_.item_index([item])[0], k
        )

    def _similar(
        self, side: str, ids: np.ndarray, embeddings: np.ndarray, node: int, k: int
    ) -> dict[str, np.ndarray]:
        positions, cosines = nearest(embeddings, node, checked("k", k))
        return {side: ids[positions], "rank": np.arange(1, len(positions) + 1), "score": cosines}

    def save(self, path: FilePath) -> None:
        """Write one file that `load` opens. An old file at `path` stays whole until the new one is."""
        write_archive(path, {"kind": "DualHGCN", **self.to_header()}, self.to_arrays())

    def to_header(self) -> dict[str, Any]:
        self._check_fitted()
        return {"embedding": {"settings": asdict(self.settings_), "seed": self.seed_}}

    def to_arrays(self) -> dict[str, np.ndarray]:
        self._check_fitted()
        return {
            **graph_arrays(self.graph_),
            **history_arrays(np.column_stack([self.history_[name] for name in HISTORY_COLUMNS])),
            **{f"weights.{name}": array for name, array in self._trained.weights.items()},
            "user_embeddings": self.user_embeddings_,
            "item_embeddings": self.item_embeddings_,
        }

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        """The inverse of `to_header` and `to_arrays`."""
        settings, seed = resolve(archive.header["embedding"]["settings"]), archive.header["embedding"]["seed"]
        graph = read_graph(archive)
        shapes = LEARNERS[settings.preset].weight_shapes(graph, settings)
        weights = {
            name: archive.array(f"weights.{name}", settings.dtype, shape) for name, shape in shapes.items()
        }
        users = archive.array("user_embeddings", settings.dtype, (graph.n_users, settings.dim))
        items = archive.array("item_embeddings", settings.dtype, (graph.n_items, settings.dim))
        model = cls(**asdict(settings), random_state=seed)
        return model._adopt(Trained(graph, weights), settings, seed, read_history(archive), users, items)


def check_graph(graph: MultiplexGraph) -> None:
    if not isinstance(graph, MultiplexGraph):
        raise InputError(
            f"expected a MultiplexGraph, not a {type(graph).__name__}: "
            "build one with read_edges, MultiplexGraph.from_edges or MultiplexGraph.from_matrices"
        )
    if not graph.n_edges:
        raise InputError("the graph has no edges")
