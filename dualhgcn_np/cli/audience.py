"""`dualhgcn audience`: each item's best users."""

import argparse

from dualhgcn_np.cli import lists
from dualhgcn_np.data.export import write_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    lists.add_list_options(parser)
    lists.add_encoding_option(parser)
    lists.add_id_options(parser.add_argument_group("items", "Default: all."), "item", "--item")
    rules = lists.add_filter_options(parser, "user")
    rules.add_argument("--keep-seen", action="store_true", help="also list users who already have the item")


def run(arguments: argparse.Namespace) -> None:
    model = lists.open_for_lists(arguments)
    table = model.recommend_users(
        lists.named_ids(arguments, "item", model.graph_),
        arguments.k,
        keep_seen=arguments.keep_seen,
        **lists.filters(arguments, "user", model.graph_),
    )
    write_table(table, arguments.output)
