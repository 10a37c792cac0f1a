"""`dualhgcn score`: the score of each pair in a file."""

import argparse

from dualhgcn_np.cli.models import add_model_argument, add_table_output, open_recommender
from dualhgcn_np.cli.reading import add_format_options, read_pair_file
from dualhgcn_np.data.export import write_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument("pairs", metavar="PAIRS", help="a file of users and items, or - for stdin")
    add_table_output(parser)
    add_format_options(parser.add_argument_group("reading", "A COLUMN is a name, or a number from 1."))


def run(arguments: argparse.Namespace) -> None:
    model = open_recommender(arguments, arguments.pairs)
    users, items = read_pair_file(arguments.pairs, arguments, model.graph_)
    write_table({"user": users, "item": items, "score": model.score_pairs(users, items)}, arguments.output)
