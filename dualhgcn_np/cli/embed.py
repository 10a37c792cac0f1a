"""`dualhgcn embed`: the embeddings, in a form that other tools open."""

import argparse

from dualhgcn_np.cli.models import add_model_argument, open_recommender
from dualhgcn_np.data.export import write_embeddings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument(
        "-o", "--output", metavar="FILE", required=True, help=".npz, .csv, or .txt for word2vec"
    )


def run(arguments: argparse.Namespace) -> None:
    model = open_recommender(arguments).embedding_
    write_embeddings(
        arguments.output, model.user_ids_, model.user_embeddings_, model.item_ids_, model.item_embeddings_
    )
