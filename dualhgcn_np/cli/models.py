"""What the commands that read a model file share."""

import argparse

from dualhgcn_np.cli.output import check_output
from dualhgcn_np.loading import load
from dualhgcn_np.ranking.recommender import Recommender


def add_model_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file from dualhgcn fit")


def add_table_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="FILE", help="CSV; default: standard output")


def open_recommender(arguments: argparse.Namespace, *other_inputs: str | None) -> Recommender:
    """Also makes sure, before any work, that the result can be written."""
    check_output(arguments.output, [arguments.model, *other_inputs])
    model = load(arguments.model)
    return model if isinstance(model, Recommender) else Recommender.from_embedding(model)
