"""`dualhgcn related`: what is bought with each item."""

import argparse

from dualhgcn_np.cli import lists
from dualhgcn_np.data.export import write_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    lists.add_list_options(parser)
    lists.add_encoding_option(parser)
    lists.add_id_options(parser.add_argument_group("items", "Default: all."), "item", "--item")
    lists.add_cap_option(lists.add_filter_options(parser, "item"))


def run(arguments: argparse.Namespace) -> None:
    model = lists.open_for_lists(arguments)
    table = model.related_items(
        lists.named_ids(arguments, "item", model.graph_),
        arguments.k,
        at_most=lists.caps(arguments),
        **lists.filters(arguments, "item", model.graph_),
    )
    write_table(table, arguments.output)
