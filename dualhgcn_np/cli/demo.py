"""`dualhgcn demo`: the whole job on a generated shop. It writes no file."""

import argparse
import textwrap
import time

import numpy as np

from dualhgcn_np.data.synthetic import generate_shop
from dualhgcn_np.evaluation.plan import make_plan, moment_text
from dualhgcn_np.evaluation.questions import ask
from dualhgcn_np.evaluation.report import Evaluation
from dualhgcn_np.evaluation.trial import fit_copy, judge
from dualhgcn_np.ranking.recommender import Recommender
from dualhgcn_np.table import Table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="default: 0")


def run(arguments: argparse.Namespace) -> None:
    seed = abs(arguments.seed)
    shop, untrained = generate_shop(seed=seed), Recommender(target="buy", horizon="7d", verbose=True)
    print(f"A generated shop: {shop}.", flush=True)
    plan = make_plan(shop, untrained, random_state=seed)
    questions, started = ask(shop, plan), time.perf_counter()
    model = fit_copy(untrained, questions.split.train, plan, seed)
    print(
        f"Trained in {time.perf_counter() - started:.1f} s on the events up to "
        f"{moment_text(model.graph_.latest, shop.dated)[:10]}. Who finds the next week's purchases? (× 100)"
    )
    evaluation = Evaluation(plan, [judge(questions, model, seed)])
    for table in ("ranking", "ranking_any"):
        if table in questions.hidden:
            print(f"\n{evaluation.block(table)}")

    user = model.user_ids_[questions.users[np.diff(questions.hidden["ranking"].indptr).argmax()]]
    best = model.recommend(user, 3)
    item = best["item"][0]
    _show(f"What {user} may buy next", best)
    _show(f"Why {item}: how far its score falls without each cause", model.explain(user, item, 2))
    _show(f"Bought with {item}", model.related_items(item, 3))
    print(
        "\nOn your own data:\n  dualhgcn evaluate events.csv --target buy --horizon 7d"
        "\n  dualhgcn fit events.csv --target buy --horizon 7d -o model.npz\n  dualhgcn recommend model.npz"
    )


def _show(title: str, table: Table) -> None:
    print(f"\n{title}\n{textwrap.indent(str(table), '  ')}")
