"""`dualhgcn demo`: the whole job on a generated shop. It writes no file."""

import argparse
import time

import numpy as np

from dualhgcn_np.data.synthetic import generate_shop
from dualhgcn_np.embedding.validation import hold_out, wanted_edges
from dualhgcn_np.ranking.recommender import Recommender
from dualhgcn_np.table import Table

TARGET, K = "buy", 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="default: 0")


def run(arguments: argparse.Namespace) -> None:
    shop = generate_shop(seed=abs(arguments.seed))
    print(f"A generated shop: {shop}.")
    marks = np.random.default_rng(0).random(wanted_edges(shop, TARGET).nnz) < 0.2
    train, hidden = hold_out(shop, TARGET, marks)
    started = time.perf_counter()
    model = Recommender(target=TARGET, random_state=arguments.seed, verbose=True).fit(train)
    print(f"Trained in {time.perf_counter() - started:.1f} s, with {hidden.nnz:,} purchases hidden.")

    users, items = hidden.nonzero()
    popular = model.recommend("a stranger", K, unknown="popular")["item"]
    ours = (model.top_items(users, K)[0] == items[:, None]).any(axis=1).mean()
    theirs = np.isin(items, shop.item_index(popular)).mean()
    print(f"Lists of {K} find {ours:.0%} of them. The {K} best sellers find {theirs:.0%}.")

    user = shop.user_ids[users[0]]
    best = model.recommend(user, 5)
    item = best["item"][0]
    _show(f"What {user} may buy next", best)
    _show(f"Why {item}: how far its score falls without each cause", model.explain(user, item, 3))
    _show(f"Items like {item}", model.similar_items(item, 3))
    print(
        "\nOn your own data:\n  dualhgcn fit events.csv --target buy -o model.npz"
        "\n  dualhgcn recommend model.npz"
    )


def _show(title: str, table: Table) -> None:
    print(f"\n{title}")
    for row in [table.keys(), *zip(*table.values(), strict=True)]:
        print(
            "".join(
                f"  {cell:<10.3f}" if isinstance(cell, np.floating) else f"  {cell:<10}" for cell in row
            ).rstrip()
        )
