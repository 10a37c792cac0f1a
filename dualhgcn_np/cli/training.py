"""The options that say how to train."""

import argparse

from dualhgcn_np.embedding.model import DualHGCN
from dualhgcn_np.embedding.settings import resolve
from dualhgcn_np.ranking.recommender import Recommender


def add_training_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("training")
    group.add_argument(
        "--preset", choices=("default", "paper"), default="default", help="paper is the published recipe"
    )
    group.add_argument("--target", metavar="TYPE", help="learn from all types, and rank for this one")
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
    return Recommender(
        embedding, target=arguments.target, ranker=arguments.preset != "paper", n_threads=arguments.threads
    )
