"""`dualhgcn explain`: the edge types and edges behind one pair's score."""

import argparse

from dualhgcn_np.cli.models import add_model_argument, add_table_output, open_recommender
from dualhgcn_np.data.export import write_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument("user", metavar="USER")
    parser.add_argument("item", metavar="ITEM")
    parser.add_argument("-k", type=int, default=10, help="how many edges to name; default: 10")
    add_table_output(parser)


def run(arguments: argparse.Namespace) -> None:
    table = open_recommender(arguments).explain(arguments.user, arguments.item, arguments.k)
    write_table(table, arguments.output)
