"""`dualhgcn similar`: the nearest users or items, by cosine."""

import argparse

from dualhgcn_np.cli.models import add_model_argument, add_table_output, open_recommender
from dualhgcn_np.data.export import write_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    node = parser.add_mutually_exclusive_group(required=True)
    node.add_argument("--item", metavar="ID", help="list the items nearest to this one")
    node.add_argument("--user", metavar="ID", help="list the users nearest to this one")
    parser.add_argument("-k", type=int, default=10, help="how many; default: 10")
    add_table_output(parser)


def run(arguments: argparse.Namespace) -> None:
    model = open_recommender(arguments)
    if arguments.item is None:
        write_table(model.similar_users(arguments.user, arguments.k), arguments.output)
    else:
        write_table(model.similar_items(arguments.item, arguments.k), arguments.output)
