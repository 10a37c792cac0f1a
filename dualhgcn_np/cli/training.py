"""The options that say how to train."""

import argparse

from dualhgcn_np.embedding.model import DualHGCN
from dualhgcn_np.embedding.recipes import resolve
from dualhgcn_np.graph.clock import NEXT, duration
from dualhgcn_np.ranking.recommender import Recommender


def add_training_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("training")
    group.add_argument(
        "--preset", choices=("default", "paper"), default="default", help="paper is the published recipe"
    )
    group.add_argument(
        "--target",
        action="append",
        metavar="TYPE",
        help="learn from all types, rank for this one; repeatable",
    )
    group.add_argument(
        "--avoid", action="append", metavar="TYPE", help="never list pairs of this type; repeatable"
    )
    group.add_argument(
        "--horizon",
        metavar="TIME",
        help="how far ahead to look, such as 7d, or next for the next item; default: a tenth of the log",
    )
    group.add_argument("--dim", type=int, metavar="N", help="width of the embeddings")
    group.add_argument("--epochs", type=int, metavar="N", help="the most epochs; paper runs exactly these")
    group.add_argument("--seed", type=int, default=0, metavar="S", help="default: 0")
    add_threads_option(group)


def add_threads_option(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--threads", type=int, metavar="N", help="default: every core")


def embedding_from(arguments: argparse.Namespace) -> DualHGCN:
    return DualHGCN(
        preset=arguments.preset,
        dim=arguments.dim,
        epochs=arguments.epochs,
        n_threads=arguments.threads,
        random_state=arguments.seed,
        verbose=True,
    )


def recommender_from(arguments: argparse.Namespace) -> Recommender:
    embedding = embedding_from(arguments)
    resolve(embedding.get_params())  # a bad setting is refused before a large file is read
    if arguments.horizon is not None and arguments.horizon.strip().lower() != NEXT:
        duration(arguments.horizon, dated=True)
    return Recommender(
        embedding,
        target=arguments.target,
        avoid=arguments.avoid,
        horizon=arguments.horizon,
        ranker=arguments.preset != "paper",
        n_threads=arguments.threads,
    )
