"""The `DualHGCN` estimator."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from dualhgcn_np.data.archive import Archive, ModelFile, write_archive
from dualhgcn_np.data.atomic import FilePath
from dualhgcn_np.data.reading import as_graph
from dualhgcn_np.embedding import newcomers
from dualhgcn_np.embedding.attributes import ready_to_fit
from dualhgcn_np.embedding.estimator import Estimator, training_threads
from dualhgcn_np.embedding.filters import permitted
from dualhgcn_np.embedding.fitting import Fit, Fitter
from dualhgcn_np.embedding.paper.settings import PAPER
from dualhgcn_np.embedding.recipes import keywords, resolve
from dualhgcn_np.embedding.saving import fit_arrays, fit_header, read_fit
from dualhgcn_np.embedding.settings import Settings, checked, resolve_seed, resolve_threads
from dualhgcn_np.embedding.training import HISTORY_COLUMNS
from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.table import Table


class DualHGCN(Estimator):
    """Embeddings for users and items whose dot product scores a pair.

    A setting left at None takes the value of the `preset`, "default" or "paper". docs/settings.md has the
    values, and what each setting means under each preset.

    dim, layers: the width of the embeddings, and the number of convolutions.
    conv, base: "sym" or "asym" for Θ; "merged" or "union" for the base hypergraph.
    intra, inter: whether messages pass between edge types, and between the two sides.
    init: "svd" or "autoencoder", for the initial features.
    negatives, negative_power, positive_weight: how many, drawn by which power of the degree, and λ.
    dropout, learning_rate, weight_decay, epochs: for Adam.
    target: the type or types to predict. None predicts pairs of any type that is not avoided.
    avoid: the type or types that never count as liking, such as returns or dislikes.
    horizon: how far ahead to predict, such as "7d". "next" selects the network for the very next event.
    dtype, n_threads, random_state, verbose: one seed gives the same bits at any thread count.
    checkpoint: a folder in which a fit saves its progress, and from which the same fit resumes.

    Fitted: `user_ids_`, `user_embeddings_`, `item_ids_`, `item_embeddings_`, `history_`, `graph_` and
    `settings_`.
    """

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
        avoid: Any = None,
        horizon: Any = None,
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
        self.avoid = avoid
        self.horizon = horizon
        self.dtype = dtype
        self.n_threads = n_threads
        self.random_state = random_state
        self.verbose = verbose
        self.checkpoint = checkpoint

    @classmethod
    def paper(cls, **settings: Any) -> Self:
        """The published model and its settings, but for those given. It runs exactly `epochs` epochs."""
        return cls(**keywords(PAPER) | settings)

    def fit(self, graph: Any, y: None = None) -> Self:
        """The default preset stops early by a validation split of its own, and ends on all the events."""
        graph = ready_to_fit(graph_with_events(graph))
        fitter = self.fitter_for(graph)
        with training_threads(resolve_threads(self.n_threads)):
            return self.adopt(fitter.fit(graph))

    def update(self, graph: Any, epochs: int | None = None) -> Self:
        """Add the events, nodes and types of `graph` to the fitted ones, and train on in the same space.

        `graph` may hold the new events alone, or all; or be new rows of a catalogue. With epochs=0 new nodes
        join without any training.
        """
        fit = self.fitted()
        epochs = fit.settings.update_epochs if epochs is None else checked("epochs", epochs)
        side = newcomers.described_side(graph, fit.graph)
        arriving = (
            newcomers.as_events(graph, fit.graph, side) if side else graph_with_events(graph, fit.graph)
        )
        merged = fit.graph.merged_with(arriving)
        fitter, fit = self.fitter(fit.settings, fit.seed), replace(fit, history=fit.history[:0])
        with training_threads(resolve_threads(self.n_threads)):
            return self.adopt(fitter.resume(fit, merged, epochs))

    def fitter_for(self, graph: MultiplexGraph) -> Fitter:
        """With the settings checked against `graph` and sized for it, and a seed."""
        settings, seed = resolve(self.get_params(), graph), resolve_seed(self.random_state)
        if self.checkpoint is not None and self.random_state is None:
            raise InputError("checkpoint needs a random_state, or the next run would not be the same run")
        return self.fitter(settings, seed)

    def fitter(self, settings: Settings, seed: int) -> Fitter:
        return Fitter(
            settings, seed, None if self.checkpoint is None else Path(self.checkpoint), self.verbose
        )

    def fitted(self) -> Fit:
        self._check_fitted()
        return self._fit

    def adopt(self, fit: Fit) -> Self:
        """Every fitted attribute is set here, at the end, so that a failed fit leaves the model as it was."""
        self._fit, self.settings_ = fit, fit.settings
        self.history_ = {"epoch": np.arange(1, len(fit.history) + 1)}
        self.history_.update(zip(HISTORY_COLUMNS, fit.history.T, strict=True))
        self.user_ids_, self.user_embeddings_ = fit.graph.user_ids, fit.users
        self.item_ids_, self.item_embeddings_ = fit.graph.item_ids, fit.items
        self.graph_ = fit.graph
        return self

    def embed_users(self, events: Any) -> np.ndarray:
        """Rows for `events.user_ids`, new or known, with no training. Or for a pair (ids, attributes)."""
        fit = self.fitted()
        users = fit.graph.users_with_events(newcomers.as_events(events, fit.graph, "user"))
        with training_threads(resolve_threads(self.n_threads)):
            return fit.embed_users(users)

    def embed_items(self, events: Any) -> np.ndarray:
        """Rows for `events.item_ids`, new or known, with no training. Or for a pair (ids, attributes)."""
        fit = self.fitted()
        with training_threads(resolve_threads(self.n_threads)):
            return newcomers.embed_items(fit, newcomers.as_events(events, fit.graph, "item"))

    def similar_users(self, user: Any = None, k: int = 10) -> Table:
        """As `similar_items`, for users."""
        return self.fitted().similar_users.top(user, checked("k", k))

    def similar_items(
        self, item: Any = None, k: int = 10, *, allowed: Any = None, forbidden: Any = None
    ) -> Table:
        """The k other items of highest cosine: a table with columns item, rank and score.

        For several items, or None for all, a column source comes first.
        """
        fit = self.fitted()
        mask = permitted(fit.graph, allowed, forbidden)
        return fit.similar_items.top(item, checked("k", k), mask)

    def save(self, path: ModelFile) -> None:
        """Write to a path or an open binary file. An old file stays whole until the new one is."""
        write_archive(path, {"kind": "DualHGCN", **fit_header(self.fitted())}, fit_arrays(self.fitted()))

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        fit = read_fit(archive)
        return cls(**keywords(fit.settings), random_state=fit.seed).adopt(fit)


def graph_with_events(given: Any, known: MultiplexGraph | None = None) -> MultiplexGraph:
    """From a graph, a table or a file. A table's columns are first looked for by the names of `known`."""
    graph = as_graph(given, known)
    if not graph.n_events:
        raise InputError("the graph has no edges")
    return graph
