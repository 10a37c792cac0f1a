"""The features that breadth.py times: each as a call, as a command, and beside a peer or a bound."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import lightgbm
import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks import peers
from benchmarks.music import generate_music
from dualhgcn_np import DualHGCN, Recommender, evaluate, load, read_edges
from dualhgcn_np.data.export import write_embeddings

Job = Callable[[], Any]


class Peer(NamedTuple):
    name: str
    job: Job


class Feature(NamedTuple):
    """`grows` says whether the job grows with the log. Most single requests do not."""

    python: Job
    command: list[Any] | None
    peer: Peer
    grows: bool = True


class Setup:
    """A log in each form, with fitted models and their files."""

    def __init__(self, n_events: int, folder: Path) -> None:
        self.folder, self.out, self.new_model = folder, folder / "out.csv", folder / "new.npz"
        events, self.catalogue = generate_music(n_events * 105 // 100)
        self.events, self.news = events[:n_events], events[n_events:]
        self.csv, self.catalogue_csv = self.file("events", self.events), self.file("items", self.catalogue)
        self.graph = read_edges(self.events)
        self.counts = peers.event_counts(self.graph)
        self.als = peers.fit_als(self.counts)
        self.als_fit = Peer("ALS's fit", lambda: peers.fit_als(self.counts))
        self.model, self.saved = fit(self.graph), folder / "model.npz"
        self.model.save(self.saved)
        self.our_fit = Peer("our fit", lambda: fit(self.graph))
        self.n_user = int(np.argsort(np.diff(self.graph.user_starts))[self.graph.n_users // 2])  # the median
        self.n_item = int(self.counts[self.n_user].indices[0])
        self.user, self.item = self.graph.user_ids[self.n_user], self.graph.item_ids[self.n_item]

    def file(self, name: str, table: pd.DataFrame) -> Path:
        table.to_csv(self.folder / f"{name}.csv", index=False)
        return self.folder / f"{name}.csv"

    def on_model(self, command: str, *words: Any) -> list[Any]:
        return [command, self.saved, *words, "-o", self.out]


def fit(graph: Any, **settings: Any) -> Recommender:
    """On a copy of the graph, which has derived nothing yet."""
    return Recommender(random_state=0, **settings).fit(replace(graph))


def reading(s: Setup) -> dict[str, Feature]:
    parquet = s.folder / "events.parquet"
    s.events.to_parquet(parquet)

    def matrix(frame: pd.DataFrame) -> sp.csr_array:
        users, items, _ = (pd.factorize(frame[name])[0] for name in ("user", "item", "type"))
        return sp.csr_array((frame.amount, (users, items)))

    def terms() -> None:
        TfidfVectorizer().fit_transform(
            s.catalogue.artist + " " + s.catalogue.genre + " " + s.catalogue.title
        )

    by_hand = "pandas and SciPy"
    return {
        "Read CSV": Feature(
            lambda: read_edges(s.csv),
            ["inspect", s.csv],
            Peer(by_hand, lambda: matrix(pd.read_csv(s.csv, parse_dates=["time"]))),
        ),
        "Read Parquet": Feature(
            lambda: read_edges(parquet),
            ["inspect", parquet],
            Peer(by_hand, lambda: matrix(pd.read_parquet(parquet))),
        ),
        "Read a data frame": Feature(
            lambda: read_edges(s.events), None, Peer(by_hand, lambda: matrix(s.events))
        ),
        "Read a catalogue": Feature(
            lambda: s.graph.with_attributes(items=s.catalogue).item_attributes.terms,
            None,
            Peer("TF-IDF", terms),
        ),
    }


def fitting(s: Setup) -> dict[str, Feature]:
    untimed, command = read_edges(s.events, time=False), ["fit", s.csv, "-o", s.new_model]
    return {
        "Fit embeddings": Feature(lambda: DualHGCN(random_state=0).fit(replace(s.graph)), None, s.als_fit),
        "Fit without times": Feature(lambda: fit(untimed), [*command, "--no-time"], s.als_fit),
        "Fit with times": Feature(s.our_fit.job, command, s.als_fit),
        "Fit for the next item": Feature(
            lambda: fit(s.graph, horizon="next"), [*command, "--horizon", "next"], s.als_fit
        ),
        "Fit with a catalogue": Feature(
            lambda: fit(s.graph.with_attributes(items=s.catalogue)),
            [*command, "--item-attributes", s.catalogue_csv],
            s.our_fit,
        ),
        "Update with 5% more": Feature(
            lambda: copy(s.model).update(s.news),
            ["update", s.saved, s.file("news", s.news), "-o", s.new_model],
            s.als_fit,
        ),
        "Evaluate": Feature(lambda: evaluate(replace(s.graph)), ["evaluate", s.csv], s.our_fit),
    }


def requests(s: Setup) -> dict[str, Feature]:
    model, als, user, item, own = s.model, s.als, s.user, s.item, s.counts[s.n_user]
    visit = s.events.tail(10).assign(user="guest")
    visit_graph, some = read_edges(visit), s.graph.item_ids[::2]
    plain = Peer("our plain list", lambda: model.recommend([user]))
    folded_in = Peer("ALS", lambda: als.recommend(s.n_user, own, recalculate_user=True))
    nearest = Peer("ALS's similar items", lambda: als.similar_items(s.n_item))
    features = {
        "One list": Feature(
            plain.job,
            s.on_model("recommend", "--users", user),
            Peer("ALS", lambda: als.recommend(s.n_user, own)),
        ),
        "One list of 100": Feature(lambda: model.recommend([user], 100), None, plain),
        "One list, an item forbidden": Feature(
            lambda: model.recommend([user], forbidden=[item]), None, plain
        ),
        "One list, half the items allowed": Feature(
            lambda: model.recommend([user], allowed=some), None, plain
        ),
        "A visitor's list, from a graph": Feature(lambda: model.recommend(visit_graph), None, folded_in),
        "A visitor's list, from a table": Feature(
            lambda: model.recommend(visit),
            s.on_model("recommend", "--events", s.file("visit", visit)),
            folded_in,
        ),
        "Explain": Feature(
            lambda: model.explain(user, item),
            ["explain", s.saved, user, item],
            Peer("ALS", lambda: als.explain(s.n_user, s.counts, s.n_item)),
        ),
        "Similar to one item": Feature(
            lambda: model.similar_items(item), s.on_model("similar", "--item", item), nearest
        ),
        "Related to one item": Feature(lambda: model.related_items(item), None, nearest),
        "One item's audience of 100": Feature(
            lambda: model.recommend_users(item, 100),
            s.on_model("audience", "--items", item, "-k", 100),
            Peer(
                "ALS's dot products",
                lambda: np.argpartition(als.user_factors @ als.item_factors[s.n_item], -50),
            ),
        ),
    }
    over_all_nodes = "One list, half the items allowed", "Similar to one item", "One item's audience of 100"
    return {name: feature._replace(grows=name in over_all_nodes) for name, feature in features.items()}


def batches(s: Setup) -> dict[str, Feature]:
    """Each on a copy of the model, which must first build what it serves from."""
    als, graph = s.als, s.graph
    pairs, own = s.events[["user", "item"]][::10], s.events[["user", "item"]][::30]
    pairs_csv, described = s.file("pairs", pairs), s.folder / "described.npz"
    with_catalogue = fit(graph.with_attributes(items=s.catalogue))
    with_catalogue.save(described)
    rules = ["--at-most", "artist=1", "--forbidden", s.file("forbidden", own)]

    def boosted_types() -> None:
        events = graph.events
        counts = [
            pd.crosstab(nodes, events.types).to_numpy()[nodes] for nodes in (events.users, events.items)
        ]
        settings = {"objective": "multiclass", "num_class": len(graph.types), "verbose": -1}
        x = np.hstack(counts)
        lightgbm.train(settings, lightgbm.Dataset(x, events.types), 30).predict(x[::10])

    all_lists = Peer("our plain lists", lambda: copy(s.model).recommend())
    return {
        "All lists": Feature(
            all_lists.job,
            s.on_model("recommend"),
            Peer("ALS", lambda: als.recommend(np.arange(graph.n_users), s.counts)),
        ),
        "All lists, with a catalogue and rules": Feature(
            lambda: copy(with_catalogue).recommend(forbidden=own, at_most={"artist": 1}),
            ["recommend", described, *rules, "-o", s.out],
            all_lists,
        ),
        "Related to every item": Feature(
            lambda: copy(s.model).related_items(),
            s.on_model("related"),
            Peer("ALS's similar items", lambda: als.similar_items(np.arange(graph.n_items))),
        ),
        "Score a tenth of the pairs": Feature(
            lambda: copy(s.model).score_pairs(pairs.user, pairs.item),
            s.on_model("score", pairs_csv),
            all_lists,
        ),
        "Predict their types": Feature(
            lambda: copy(s.model).predict_types(pairs.user, pairs.item),
            s.on_model("types", pairs_csv),
            Peer("LightGBM, 30 rounds", boosted_types),
        ),
    }


def files(s: Setup) -> dict[str, Feature]:
    model = s.model
    vectors = model.user_ids_, model.user_embeddings_, model.item_ids_, model.item_embeddings_
    frame = pd.DataFrame(np.vstack(vectors[1::2]))
    with np.load(s.saved) as file:
        arrays = dict(file)
    plain_load = Peer("NumPy's load", lambda: dict(np.load(s.saved)))
    return {
        "Save": Feature(
            lambda: model.save(s.new_model),
            None,
            Peer("NumPy, no flush", lambda: np.savez(s.new_model, **arrays)),
        ),
        "Load": Feature(lambda: load(s.saved), None, plain_load),
        "Load, and a first list": Feature(lambda: load(s.saved).recommend([s.user]), None, plain_load),
        "Forget a user": Feature(
            lambda: copy(model).forget(users=[s.user]),
            ["forget", s.saved, "--users", s.user, "-o", s.new_model],
            Peer("pandas' filter", lambda: s.events[s.events.user != s.user]),
        ),
        "Export embeddings": Feature(
            lambda: write_embeddings(s.out, *vectors),
            s.on_model("embed"),
            Peer("pandas", lambda: frame.to_csv(s.out)),
        ),
    }


GROUPS = {group.__name__: group for group in (reading, fitting, requests, batches, files)}
