"""The `Recommender` estimator."""

import copy
import logging
from typing import Any, Self

import numpy as np

from dualhgcn_np.data.archive import Archive, write_archive
from dualhgcn_np.data.atomic import FilePath
from dualhgcn_np.data.kinds import KINDS, assign_kinds, wanted_bits
from dualhgcn_np.embedding.estimator import Estimator, training_threads
from dualhgcn_np.embedding.model import DualHGCN, check_graph, target_name
from dualhgcn_np.embedding.saving import fit_arrays, fit_header
from dualhgcn_np.embedding.settings import checked, resolve_threads
from dualhgcn_np.embedding.validation import wanted_edges
from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.ids import as_column, object_array, quote
from dualhgcn_np.graph.limits import require_memory
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.kernels.threads import thread_limit
from dualhgcn_np.kernels.vectors import padded_copy
from dualhgcn_np.lazy import lazy
from dualhgcn_np.ranking.crossfit import cross_fit
from dualhgcn_np.ranking.explaining import explanation
from dualhgcn_np.ranking.features import Queries
from dualhgcn_np.ranking.serving import DotProductServer, RankingServer
from dualhgcn_np.ranking.tables import Table, list_table, popular_items
from dualhgcn_np.ranking.training import starting_weights

log = logging.getLogger("dualhgcn_np")
_FROM_EMBEDDING = {"user_ids_", "user_embeddings_", "item_ids_", "item_embeddings_", "history_"}


class Recommender(Estimator):
    """Lists of items: candidates from walks and from embeddings, ordered by a small cross-fitted ranker.

    embedding: a `DualHGCN`, which is copied and left as it is. None is `DualHGCN()`.
    target: the edge type to rank for. Lists then leave out only the pairs that have this type.
    ranker: False ranks all items by the embeddings' dot product, and nothing else.
    random_state, n_threads, verbose: unless None, these replace the embedding's own.

    Fitted: `embedding_`, whose ids, embeddings and `history_` can be read here too; `graph_`; `target_`.
    """

    def __init__(
        self,
        embedding: DualHGCN | None = None,
        *,
        target: Any = None,
        ranker: bool = True,
        random_state: Any = None,
        n_threads: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.embedding = embedding
        self.target = target
        self.ranker = ranker
        self.random_state = random_state
        self.n_threads = n_threads
        self.verbose = verbose

    def fit(self, graph: MultiplexGraph) -> Self:
        check_graph(graph)
        given = DualHGCN() if self.embedding is None else self.embedding
        if not isinstance(given, DualHGCN):
            raise InputError(f"embedding must be a DualHGCN, such as DualHGCN(), not {quote(given)}")
        ranked = checked("ranker", self.ranker)
        target = target_name(graph, given.target if self.target is None else self.target)
        embedding = self._with_own_settings(DualHGCN(**given.get_params()))
        if not ranked:
            embedding.target = target
        fit, kinds, weights = embedding.fit(graph).fitted(), assign_kinds(graph, target), None
        if ranked:
            with training_threads(resolve_threads(embedding.n_threads)):
                weights = cross_fit(fit, embedding.fitter(fit.settings, fit.seed), target, kinds)
        return self._adopt(embedding, target, kinds, weights)

    def update(self, graph: MultiplexGraph, epochs: int | None = None) -> Self:
        """Take in new edges, nodes and types: see `DualHGCN.update`. The ranker is kept."""
        self._check_fitted()
        embedding = self._with_own_settings(copy.copy(self.embedding_)).update(graph, epochs)
        kinds = assign_kinds(embedding.graph_, self.target_, self._kinds)
        return self._adopt(embedding, self.target_, kinds, self._weights)

    def _with_own_settings(self, embedding: DualHGCN) -> DualHGCN:
        shared = {name: getattr(self, name) for name in ("random_state", "n_threads", "verbose")}
        return embedding.set_params(**{name: value for name, value in shared.items() if value is not None})

    def _adopt(
        self, embedding: DualHGCN, target: str | None, kinds: np.ndarray, weights: np.ndarray | None
    ) -> Self:
        vars(self).pop("_server", None)
        self.embedding_, self.target_, self._kinds, self._weights = embedding, target, kinds, weights
        vars(self).update({name: getattr(embedding, name) for name in _FROM_EMBEDDING})
        self.graph_ = embedding.graph_
        return self

    @lazy
    def _server(self) -> DotProductServer:
        self._check_fitted()
        if self._weights is None:
            return DotProductServer(self.embedding_.fitted(), self._kinds)
        return RankingServer(self.embedding_.fitted(), self._kinds, padded_copy(self._weights))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_server"}

    def recommend(
        self,
        users: Any = None,
        k: int = 10,
        *,
        allowed: Any = None,
        forbidden: Any = None,
        keep_seen: bool = False,
        unknown: str = "raise",
        n_jobs: int | None = None,
    ) -> Table:
        """The columns user, item, rank and score. A list is shorter than k only if no item is left for it.

        users: ids; None for all; or a `MultiplexGraph` of events, whose users may be new.
        allowed, forbidden: item ids. Those that the model does not know are passed over.
        keep_seen: also list items that the user already has.
        unknown: "popular" gives an unknown user the most popular items, and not an error.
        n_jobs: splits the users among this many joblib jobs, for a cluster. Threads need no setting.
        """
        known, graph = self._server.known, self.graph_
        k, permitted = min(checked("k", k), graph.n_items), self._permitted(allowed, forbidden)
        missing = "ignore" if checked("unknown", unknown) == "popular" else "raise"
        if isinstance(users, MultiplexGraph):
            rows = graph.users_with_events(users)
            ids, vectors = users.user_ids, self.embedding_.fitted().embed_users(rows)
            queries = self._server.queries(rows, graph.user_index(ids, "ignore"), vectors)
            described = False if rows.user_attributes is None else rows.user_attributes.known
            strangers = ~((np.diff(rows.pairs.indptr) > 0) | described)
        elif users is None:
            ids, queries, strangers = graph.user_ids, known, np.zeros(graph.n_users, bool)
        else:
            ids = as_column([users] if np.isscalar(users) else users, "user ids")
            graph.user_index(ids, missing)  # checks them
            ids = object_array(list(dict.fromkeys(ids.tolist())))  # a user named twice gets one list
            positions = graph.user_index(ids, missing)
            queries, strangers = known.take(positions.clip(0)), positions < 0
            ids = ids if strangers.any() else graph.user_ids[positions]
        items, scores = self._top(queries, k, keep_seen, permitted, n_jobs)
        if strangers.any():
            counts = np.bincount(wanted_edges(graph, self.target_).indices, minlength=graph.n_items)
            best, shares = popular_items(counts, k, permitted)
            items[strangers] = -1
            items[strangers, : len(best)], scores[strangers, : len(best)] = best, shares
        return list_table(ids, graph.item_ids, items, scores)

    def top_items(self, users: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """`recommend` by position: items and scores, both (users, at most k), with −1 for an empty place."""
        queries = self._server.known.take(np.arange(self.graph_.n_users)[users])
        return self._top(queries, min(checked("k", k), self.graph_.n_items), False, None, None)

    def _top(
        self, queries: Queries, k: int, keep_seen: bool, allowed: np.ndarray | None, n_jobs: int | None
    ) -> tuple[np.ndarray, np.ndarray]:
        n = len(queries.positions)
        require_memory(50.0 * n * k, f"lists of {k:,} items for {n:,} users")
        if n_jobs is None or n < 2:
            with thread_limit(resolve_threads(self.n_threads)):
                return self._server.top(queries, k, 0 if keep_seen else wanted_bits(self.target_), allowed)
        from joblib import Parallel, delayed, effective_n_jobs

        parts = np.array_split(np.arange(n), min(effective_n_jobs(checked("n_jobs", n_jobs)), n))
        jobs = (delayed(self._top)(queries.take(part), k, keep_seen, allowed, None) for part in parts)
        items, scores = zip(*Parallel(n_jobs)(jobs), strict=True)
        return np.concatenate(items), np.concatenate(scores)

    def _permitted(self, allowed: Any, forbidden: Any) -> np.ndarray | None:
        if allowed is None and forbidden is None:
            return None
        permitted = np.full(self.graph_.n_items, allowed is None)
        for ids, value in ((allowed, True), (forbidden, False)):
            if ids is not None:
                positions = self.graph_.item_index(ids, "ignore")
                if unknown := np.count_nonzero(positions < 0):
                    name = "allowed" if value else "forbidden"
                    log.warning(f"{unknown:,} of the {len(positions):,} {name} items are not in the model")
                permitted[positions[positions >= 0]] = value
        return permitted

    def score_pairs(self, users: Any, items: Any) -> np.ndarray:
        """The score that `recommend` gives or would give to each pair (users[n], items[n])."""
        known, graph = self._server.known, self.graph_
        users, items = graph.user_index(users), graph.item_index(items)
        if len(users) != len(items):
            raise InputError(f"pairs need as many users as items, not {len(users):,} and {len(items):,}")
        keys, pair_of_row = np.unique(users.astype(np.int64) * graph.n_items + items, return_inverse=True)
        asked, starts = np.unique(keys // graph.n_items, return_index=True)
        with thread_limit(resolve_threads(self.n_threads)):
            scores = self._server.score(
                known.take(asked), np.append(starts, len(keys)), (keys % graph.n_items).astype(np.int32)
            )
        return np.asarray(scores[pair_of_row])

    def explain(self, user: Any, item: Any, k: int = 10) -> Table:
        """The columns cause, type, item and effect: how far the pair's score falls without each cause.

        First come the user's edge types, each with all its edges, and then the k edges of most effect.
        """
        server, graph = self._server, self.graph_
        positions = graph.user_index([user])[0], graph.item_index([item])[0]
        with thread_limit(resolve_threads(self.n_threads)):
            return explanation(self.embedding_.fitted(), server, *positions, checked("k", k))

    def similar_users(self, user: Any, k: int = 10) -> Table:
        self._check_fitted()
        return self.embedding_.similar_users(user, k)

    def similar_items(self, item: Any, k: int = 10) -> Table:
        self._check_fitted()
        return self.embedding_.similar_items(item, k)

    def save(self, path: FilePath) -> None:
        """Write one file that `load` opens. An old file at `path` stays whole until the new one is."""
        self._check_fitted()
        fit, ranked = self.embedding_.fitted(), self._weights is not None
        header = {"kind": "Recommender", "target": self.target_, "ranker": ranked, **fit_header(fit)}
        arrays = {"kinds": self._kinds} | ({} if self._weights is None else {"ranker": self._weights})
        write_archive(path, header, fit_arrays(fit) | arrays)

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        embedding = DualHGCN.from_archive(archive)
        types, target = embedding.graph_.types, archive.field("target", kind=(str, type(None)))
        archive.require(target is None or target in types, "its target is no type")
        kinds, weights = archive.array("kinds", np.int32, (len(types),), below=KINDS), None
        if archive.field("ranker", kind=bool):
            weights = archive.array("ranker", np.float32, starting_weights().shape)
        model = cls(DualHGCN(**embedding.get_params()), target=target, ranker=weights is not None)
        return model._adopt(embedding, target, kinds, weights)

    @classmethod
    def from_embedding(cls, embedding: DualHGCN) -> Self:
        """Serves a fitted `DualHGCN` by its dot products, with no further training."""
        target = embedding.fitted().settings.target
        model = cls(DualHGCN(**embedding.get_params()), target=target, ranker=False)
        return model._adopt(copy.copy(embedding), target, assign_kinds(embedding.graph_, target), None)
