"""`dualhgcn similar`: the nearest users or items, by cosine."""

import argparse
from typing import Any

from dualhgcn_np.cli import lists
from dualhgcn_np.data.export import write_table
from dualhgcn_np.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    lists.add_list_options(parser)
    lists.add_encoding_option(parser)
    group = parser.add_argument_group("items or users", "Default: all items. Several add the column source.")
    for side in ("item", "user"):
        group.add_argument(f"--{side}", action="append", metavar="ID", help=f"this {side}")
        lists.add_id_options(group, side)
    lists.add_filter_options(parser, "item")


def run(arguments: argparse.Namespace) -> None:
    model = lists.open_for_lists(arguments)
    items, users = (
        _asked(getattr(arguments, side), lists.named_ids(arguments, side, model.graph_))
        for side in ("item", "user")
    )
    if users is None:
        table = model.similar_items(items, arguments.k, **lists.filters(arguments, "item", model.graph_))
    elif items is not None or arguments.allowed or arguments.forbidden:
        raise InputError("similar users are listed without items, --allowed or --forbidden")
    else:
        table = model.similar_users(users, arguments.k)
    write_table(table, arguments.output)


def _asked(singly: list[str] | None, several: list[Any] | None) -> Any:
    if singly is None:
        return several
    return singly[0] if len(singly) == 1 and several is None else singly + (several or [])
