"""`dualhgcn compile`: compiles every kernel ahead of its first use, by running a tiny job of each sort."""

import argparse
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from dualhgcn_np.data.synthetic import generate_shop
from dualhgcn_np.embedding.model import DualHGCN
from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.clock import NEXT
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.kernels import cache
from dualhgcn_np.kernels.threads import await_job
from dualhgcn_np.loading import load
from dualhgcn_np.ranking.recommender import Recommender


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--dtype", choices=("float32", "float64"), default="float32", help="of the models; default: float32"
    )


def run(arguments: argparse.Namespace) -> None:
    started = time.perf_counter()
    await_job(np.ones(1, np.int64), 0)  # no job would reach it on a machine with one core
    for model in _tiny_models(arguments.dtype):
        _serve(model)
    if cache.unsaved:
        places = " or ".join(map(str, cache.folders()))
        raise InputError(f"cannot write to {places}; set NUMBA_CACHE_DIR to a folder that can be written")
    print(f"The kernels for this processor are ready, after {time.perf_counter() - started:.0f} s.")


def _tiny_models(dtype: str) -> Iterator[Recommender]:
    shop = generate_shop(users=120, items=60, edges=1500)
    users, items, types = shop.events[:3]
    untimed = MultiplexGraph.from_edges(users, items, np.array(shop.types)[types])
    described = shop.with_attributes(
        *((ids, np.eye(3)[np.arange(len(ids)) % 3]) for ids in (shop.user_ids, shop.item_ids))
    )
    for graph, settings in (
        (described, {"target": "buy"}),
        (untimed, {}),
        (shop, {"horizon": NEXT}),
        (shop, {"preset": "paper"}),
        (shop, {"preset": "paper", "dim": 4}),  # narrow rows have kernels of their own
    ):
        embedding = DualHGCN(epochs=2, dtype=dtype, **settings)
        yield Recommender(embedding, ranker="preset" not in settings, random_state=0).fit(graph)


def _serve(trained: Recommender) -> None:
    with tempfile.TemporaryDirectory() as folder:
        trained.save(path := Path(folder, "model.npz"))
        model = load(path)
    assert isinstance(model, Recommender)
    user, item = model.graph_.user_ids[0], model.graph_.item_ids[0]
    model.recommend()
    model.recommend_users(item)
    model.related_items(item)
    model.similar_items(item)
    model.score_pairs([user], [item])
    model.predict_types([user], [item])
    if model.embedding_.fitted().linear:
        model.explain(user, item)
