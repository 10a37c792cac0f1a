"""What the commands that read a model file share."""

import argparse

from dualhgcn_np.cli.output import check_output
from dualhgcn_np.embedding.model import DualHGCN
from dualhgcn_np.loading import load
from dualhgcn_np.ranking.recommender import Recommender


def add_model_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file from dualhgcn fit")


def add_table_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="FILE", help=".csv or .parquet; default: standard output")


def add_model_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="MODEL", required=True, help="may be the old model's name")


def open_recommender(arguments: argparse.Namespace, *other_inputs: str | None) -> Recommender:
    """Also makes sure, before any work, that the result can be written."""
    check_output(arguments.output, [arguments.model, *other_inputs])
    return as_recommender(load(arguments.model))


def as_recommender(model: DualHGCN | Recommender) -> Recommender:
    return model if isinstance(model, Recommender) else Recommender.from_embedding(model)
