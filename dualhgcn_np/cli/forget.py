"""`dualhgcn forget`: a model file without some of its users or items."""

import argparse
import logging

from dualhgcn_np.cli import lists
from dualhgcn_np.cli.models import add_model_argument, add_model_output, as_recommender
from dualhgcn_np.cli.output import check_model_output
from dualhgcn_np.data.atomic import locked
from dualhgcn_np.errors import InputError
from dualhgcn_np.loading import load

log = logging.getLogger("dualhgcn_np")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    lists.add_id_options(parser, "user", "--user")
    lists.add_id_options(parser, "item", "--item")
    lists.add_encoding_option(parser)
    add_model_output(parser)


def run(arguments: argparse.Namespace) -> None:
    check_model_output(arguments.output, lists.id_files(arguments))
    if not (arguments.users or arguments.items or lists.id_files(arguments)):
        raise InputError("name what to forget with --users, --items, --users-file or --items-file")
    with locked(arguments.output):  # or an update at the same moment would bring them back
        model = load(arguments.model)
        users, items = (lists.named_ids(arguments, side, model.graph_) for side in ("user", "item"))
        smaller = as_recommender(model).forget(users, items)
        (smaller if smaller is model else smaller.embedding_).save(arguments.output)
    log.info(f"Wrote {arguments.output}: {smaller.graph_}.")
