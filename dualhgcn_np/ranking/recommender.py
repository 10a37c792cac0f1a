"""The `Recommender` estimator."""

import copy
import logging
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any, Self

import numpy as np

from dualhgcn_np.data.archive import Archive, write_archive
from dualhgcn_np.embedding.attributes import ready_to_fit
from dualhgcn_np.embedding.estimator import Estimator, training_threads
from dualhgcn_np.embedding.filters import permitted
from dualhgcn_np.embedding.model import DualHGCN, graph_with_events
from dualhgcn_np.embedding.saving import fit_arrays, fit_header
from dualhgcn_np.embedding.settings import checked, resolve_threads
from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.clock import NEXT
from dualhgcn_np.graph.ids import quote
from dualhgcn_np.graph.limits import require_memory
from dualhgcn_np.kernels.threads import thread_limit
from dualhgcn_np.kernels.topk import Best
from dualhgcn_np.lazy import lazy
from dualhgcn_np.ranking.audience import Audience
from dualhgcn_np.ranking.cold import with_cold_rankers, without_noise
from dualhgcn_np.ranking.explaining import explanation
from dualhgcn_np.ranking.goal import Goal
from dualhgcn_np.ranking.inputs import BLOCKS, blocks_without
from dualhgcn_np.ranking.lessons.lesson import Student
from dualhgcn_np.ranking.related import Related
from dualhgcn_np.ranking.requests import distinct_positions, list_table, queries_for
from dualhgcn_np.ranking.rules import Rules, forbidden_pairs, is_for_each_user
from dualhgcn_np.ranking.saving import ranker_contents, read_goal, read_ranker
from dualhgcn_np.ranking.scoring import RankerWeights
from dualhgcn_np.ranking.serving import Server
from dualhgcn_np.ranking.teaching import lists_from_lessons, ranker_from_lists
from dualhgcn_np.table import Table

log = logging.getLogger("dualhgcn_np")
_FROM_EMBEDDING = "user_ids_", "user_embeddings_", "item_ids_", "item_embeddings_", "history_"
COMMON_TARGET = 0.1  # of the pairs
_BUILT_ON_USE = "_server", "_related", "_audience", "_types"


class Recommender(Estimator):
    """Lists of items: candidates from several sources, ordered by a small ranker.

    embedding: a `DualHGCN`, which is copied and left as it is. None is `DualHGCN()`.
    target: the type or types to rank for. Lists then leave out only the pairs that have one of them.
    avoid: the type or types whose pairs are never listed, and never count as liking.
    horizon: how far ahead to look, such as "7d"; or "next". With times, None is a tenth of the log's span.
    ranker: False ranks all items by the embeddings' dot product, and nothing else.
    without: names of blocks of the ranker's inputs to leave out.
    random_state, n_threads, verbose: unless None, these replace the embedding's own.

    Fitted: `embedding_`, whose ids, embeddings and `history_` can be read here too; `graph_`; `target_`;
    `horizon_`, which is None for a log without times.
    """

    def __init__(
        self,
        embedding: DualHGCN | None = None,
        *,
        target: Any = None,
        avoid: Any = None,
        horizon: Any = None,
        ranker: bool = True,
        without: Any = (),
        random_state: Any = None,
        n_threads: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.embedding = embedding
        self.target = target
        self.avoid = avoid
        self.horizon = horizon
        self.ranker = ranker
        self.without = without
        self.random_state = random_state
        self.n_threads = n_threads
        self.verbose = verbose

    def fit(self, graph: Any, y: None = None) -> Self:
        """`graph` is a `MultiplexGraph`, or a table of events."""
        graph = ready_to_fit(graph_with_events(graph))
        embedding, goal = self._plan(graph)
        if not checked("ranker", self.ranker):
            return self._adopt(embedding.fit(graph), goal, None)
        chosen, student = blocks_without(self.without), Student(embedding, graph)
        blocks = without_noise(chosen, graph)
        with training_threads(resolve_threads(embedding.n_threads)):
            # Hide part of the log, train the network on the rest, and describe each user's candidates.
            lists = lists_from_lessons(graph, goal, blocks, student)
            # The network goes on to all events, and the ranker learns to find what was hidden.
            fit = student.finish(graph)
            weights = with_cold_rankers(ranker_from_lists(lists, fit, goal, blocks), fit, goal, chosen)
        return self._adopt(embedding.adopt(fit), goal, weights)

    def _plan(self, graph: Any) -> tuple[DualHGCN, Goal]:
        """An unfitted copy of the embedding, and what the lists are for."""
        given = DualHGCN() if self.embedding is None else self.embedding
        if not isinstance(given, DualHGCN):
            raise InputError(f"embedding must be a DualHGCN, such as DualHGCN(), not {quote(given)}")
        embedding = self._with_own(DualHGCN(**given.get_params()), "avoid", "horizon")
        target = given.target if self.target is None else self.target
        goal = Goal.of(graph, target, embedding.avoid, embedding.horizon)
        common = graph.pairs_with(goal.wanted(graph)).mean() >= COMMON_TARGET
        if common or not self.ranker or goal.horizon == NEXT:  # a rare target is left to the ranker
            embedding.target = target
        return embedding, goal

    def _with_own(self, embedding: DualHGCN, *names: str) -> DualHGCN:
        shared = {name: getattr(self, name) for name in (*names, "random_state", "n_threads", "verbose")}
        return embedding.set_params(**{name: value for name, value in shared.items() if value is not None})

    def update(self, graph: Any, epochs: int | None = None) -> Self:
        """Take in new events, nodes and types: see `DualHGCN.update`. The ranker is kept."""
        self._check_fitted()
        embedding = self._with_own(copy.copy(self.embedding_)).update(graph, epochs)
        return self._adopt(embedding, self._goal, self._weights)

    def forget(self, users: Any = None, items: Any = None) -> Self:
        """Remove these nodes' ids, events, attributes and vectors. Learned weights stay as they are."""
        self._check_fitted()
        graph, kept = self.graph_, []
        if users is None and items is None:
            raise InputError("name the users or the items to forget")
        for lookup, ids in ((graph.user_lookup, users), (graph.item_lookup, items)):
            kept.append(np.ones(len(lookup.ids), bool))
            kept[-1][lookup.positions([] if ids is None else ids)] = False
        if not (kept[0][graph.events.users] & kept[1][graph.events.items]).any():
            raise InputError("forgetting these would leave the model no event")
        with training_threads(resolve_threads(self.n_threads)):
            fit = self.embedding_.fitted().restricted(*kept)
        return self._adopt(copy.copy(self.embedding_).adopt(fit), self._goal, self._weights)

    def _adopt(self, embedding: DualHGCN, goal: Goal, weights: RankerWeights | None) -> Self:
        for name in _BUILT_ON_USE:
            vars(self).pop(name, None)
        self.embedding_, self._goal, self._weights, self.horizon_ = embedding, goal, weights, goal.horizon
        self.target_ = goal.target[0] if goal.target and len(goal.target) == 1 else goal.target
        vars(self).update({name: getattr(embedding, name) for name in _FROM_EMBEDDING})
        self.graph_ = embedding.graph_
        return self

    @lazy
    def _server(self) -> Server:
        self._check_fitted()
        return Server(self.embedding_.fitted(), self._goal, self._weights)

    @lazy
    def _related(self) -> Related:
        return Related(self._server.history)

    @lazy
    def _audience(self) -> Audience:
        return Audience(self._server)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _BUILT_ON_USE}

    def _threads(self) -> AbstractContextManager[None]:
        self._check_fitted()
        return thread_limit(resolve_threads(self.n_threads))

    def recommend(
        self,
        users: Any = None,
        k: int = 10,
        *,
        allowed: Any = None,
        forbidden: Any = None,
        at_most: Any = None,
        keep_seen: bool = False,
        unknown: str = "raise",
        n_jobs: int | None = None,
    ) -> Table:
        """The columns user, item, rank and score. A list is shorter than k only if no item is left for it.

        users: ids; None for all; a graph or table of events, whose users may be new; or (ids, attributes).
        allowed, forbidden: item ids. Those that the model does not know are passed over. `forbidden` may
            also be {user: items}, or a table with the columns user and item.
        at_most: {column: n} lets a list hold n items for each value of that column of the catalogue.
        keep_seen: also list items that the user already has.
        unknown: "popular" gives an unknown user what is in most demand, and not an error.
        n_jobs: splits the users among this many joblib jobs, for a cluster. Threads need no setting.
        """
        with self._threads():
            graph, own = self.graph_, is_for_each_user(forbidden, self.graph_)
            rules = Rules.of(graph, allowed, None if own else forbidden, at_most, keep_seen)
            welcome = checked("unknown", unknown) == "popular"
            ids, queries = queries_for(self.embedding_.fitted(), self._server.history, users, welcome)
            queries.forbidden = forbidden_pairs(graph, ids, forbidden) if own else None
            lists = self._top(queries, _length(k, graph.n_items, len(ids)), rules, n_jobs)
        return list_table("user", ids, "item", graph.item_ids, lists)

    def top_items(self, users: np.ndarray, k: int, keep_seen: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """`recommend` by position: items and scores, both (users, at most k), with −1 for an empty place."""
        with self._threads():
            queries = self._server.history.users(np.arange(self.graph_.n_users)[users])
            k = _length(k, self.graph_.n_items, len(queries))
            scores, items = self._server.top(queries, k, Rules(keep_seen=keep_seen))
        return items, scores

    def _top(self, queries: Any, k: int, rules: Rules, n_jobs: int | None) -> Best:
        if n_jobs is None or len(queries) < 2:
            with self._threads():
                return self._server.top(queries, k, rules)
        from joblib import Parallel, delayed, effective_n_jobs

        parts = np.array_split(
            np.arange(len(queries)), min(effective_n_jobs(checked("n_jobs", n_jobs)), len(queries))
        )
        lists = Parallel(n_jobs)(delayed(self._top)(queries.take(part), k, rules, None) for part in parts)
        return Best(*map(np.concatenate, zip(*lists, strict=True)))

    def recommend_users(
        self,
        items: Any = None,
        k: int = 10,
        *,
        allowed: Any = None,
        forbidden: Any = None,
        keep_seen: bool = False,
    ) -> Table:
        """Each item's audience: the columns item, user, rank and score. The filters name users."""
        with self._threads():
            graph = self.graph_
            asked, mask = (
                distinct_positions(graph.item_lookup, items),
                permitted(graph, allowed, forbidden, "user"),
            )
            lists = self._audience.top(asked, _length(k, graph.n_users, len(asked)), mask, bool(keep_seen))
        return list_table("item", graph.item_ids[asked], "user", graph.user_ids, lists)

    def related_items(
        self,
        items: Any = None,
        k: int = 10,
        *,
        allowed: Any = None,
        forbidden: Any = None,
        at_most: Any = None,
    ) -> Table:
        """What is taken with each item, or with every item: the columns source, item, rank and score."""
        with self._threads():
            graph = self.graph_
            asked, rules = (
                distinct_positions(graph.item_lookup, items),
                Rules.of(graph, allowed, forbidden, at_most),
            )
            lists = self._related.top(asked, _length(k, graph.n_items, len(asked)), rules)
        return list_table("source", graph.item_ids[asked], "item", graph.item_ids, lists)

    def _pairs(self, users: Any, items: Any) -> tuple[np.ndarray, np.ndarray]:
        users, items = self.graph_.user_index(users), self.graph_.item_index(items)
        if len(users) != len(items):
            raise InputError(f"pairs need as many users as items, not {len(users):,} and {len(items):,}")
        return users, items

    def score_pairs(self, users: Any, items: Any) -> np.ndarray:
        """The ranker's score for each pair (users[n], items[n]), as `recommend` gives it to a candidate."""
        with self._threads():
            return self._server.score_pairs(*self._pairs(users, items))

    @lazy
    def _types(self) -> Any:
        from dualhgcn_np.type_prediction import TypePredictor

        return TypePredictor(self.graph_, self.embedding_.fitted().seed)

    def predict_types(self, users: Any, items: Any) -> Table:
        """The columns user, item, type and probability: that a pair has a type, given that it is joined."""
        from dualhgcn_np.type_prediction import predict_types

        with self._threads():
            return predict_types(self._types, users, items)

    def explain(self, user: Any, item: Any, k: int = 10) -> Table:
        """The columns cause, type, item and effect: how far the pair's score falls without each cause.

        First come the user's edge types, each with all its edges, and then the k edges of most effect.
        """
        with self._threads():
            users, items = self._pairs([user], [item])
            return explanation(self.embedding_.fitted(), self._server, users[0], items[0], checked("k", k))

    def similar_users(self, user: Any = None, k: int = 10) -> Table:
        with self._threads():
            return self.embedding_.similar_users(user, k)

    def similar_items(
        self, item: Any = None, k: int = 10, *, allowed: Any = None, forbidden: Any = None
    ) -> Table:
        with self._threads():
            return self.embedding_.similar_items(item, k, allowed=allowed, forbidden=forbidden)

    def save(self, path: Any) -> None:
        """Write what `load` opens, to a path or an open binary file. An old file stays whole till then."""
        self._check_fitted()
        fit, (header, arrays) = self.embedding_.fitted(), ranker_contents(self._goal, self._weights)
        header["without"] = sorted(BLOCKS.keys() - blocks_without(self.without))
        write_archive(path, {"kind": "Recommender", **header, **fit_header(fit)}, fit_arrays(fit) | arrays)

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        embedding = DualHGCN.from_archive(archive)
        if "untrained" not in archive.header:
            model = cls._serving(embedding, read_goal(archive, embedding.graph_), read_ranker(archive))
            without = archive.field("without", kind=list) if "without" in archive.header else ()
            return model.set_params(without=tuple(without))
        graph = embedding.graph_
        graph = replace(graph, events=graph.events._replace(times=None).sorted())  # its network read no times
        with archive.checking():
            model = cls(DualHGCN(**embedding.get_params()), **archive.header["untrained"])
            goal = model._plan(graph)[1]
        if model.ranker:
            log.warning(f"{archive.path} is of format 1, so its ranker is trained anew; save it to keep that")
        return model._adopt(embedding, goal, model.fit(graph)._weights if model.ranker else None)

    @classmethod
    def from_embedding(cls, embedding: DualHGCN) -> Self:
        """Serves a fitted `DualHGCN` by its dot products, with no further training."""
        fit = embedding.fitted()
        goal = Goal.of(fit.graph, fit.settings.target, fit.settings.avoid, fit.settings.horizon, fitted=True)
        return cls._serving(copy.copy(embedding), goal, None)

    @classmethod
    def _serving(cls, embedding: DualHGCN, goal: Goal, weights: RankerWeights | None) -> Self:
        """What the lists are for becomes this model's own setting, so that `set_params` can change it."""
        inner = DualHGCN(**embedding.get_params()).set_params(avoid=None, horizon=None)
        model = cls(inner, avoid=embedding.avoid, horizon=embedding.horizon, ranker=weights is not None)
        if embedding.settings_.target == model._adopt(embedding, goal, weights).target_:
            inner.target = None
        return model.set_params(target=model.target_)


def _length(k: Any, n_members: int, n_lists: int) -> int:
    k = min(checked("k", k), n_members)
    if n_lists * k > 1_000_000:  # asking the system takes as long as one list does
        require_memory(50.0 * n_lists * k, f"{n_lists:,} lists of {k:,}")
    return int(k)
