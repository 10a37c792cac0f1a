"""`dualhgcn recommend`: each user's best items."""

import argparse
from typing import Any

from dualhgcn_np.cli.models import add_model_argument, add_table_output, open_recommender
from dualhgcn_np.cli.reading import add_format_options, edge_source, format_options
from dualhgcn_np.cli.training import add_threads_option
from dualhgcn_np.data.export import write_table
from dualhgcn_np.data.reading import read_edges, read_ids
from dualhgcn_np.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument("-k", type=int, default=10, help="length of each list; default: 10")
    add_table_output(parser)
    group = parser.add_argument_group(
        "users", "Default: all that the model knows."
    ).add_mutually_exclusive_group()
    group.add_argument("--users", "--user", nargs="+", action="extend", metavar="ID", help="these users")
    group.add_argument("--users-file", metavar="FILE", help="the users listed here")
    group.add_argument(
        "--events", nargs="+", metavar="EDGES", help="the users of these edges, who may be new"
    )
    parser.add_argument(
        "--unknown",
        choices=("raise", "popular"),
        default="raise",
        help="for a named user that the model lacks",
    )
    items = parser.add_argument_group("items")
    items.add_argument("--allowed", metavar="FILE", help="list only the items in this file")
    items.add_argument("--forbidden", metavar="FILE", help="never list the items in this file")
    items.add_argument("--keep-seen", action="store_true", help="also list what the user already has")
    reading = parser.add_argument_group("reading --events")
    add_format_options(reading, user_flag="--user-column")
    reading.add_argument("--type", metavar="COLUMN", help="the edge types")
    add_threads_option(parser)


def run(arguments: argparse.Namespace) -> None:
    lists = {"user": arguments.users_file, "allowed": arguments.allowed, "forbidden": arguments.forbidden}
    options = format_options(arguments) | {"type": arguments.type, "encoding": None}
    for name, value in options.items():
        if value is not None and not arguments.events:
            raise InputError(f"the {name} option says how to read --events, and there are none")
    model = open_recommender(arguments, *lists.values(), *(arguments.events or ()))
    ids = {
        name: read_ids(path, "user" if name == "user" else "item", encoding=arguments.encoding)
        for name, path in lists.items()
        if path is not None
    }
    users: Any = ids.pop("user", arguments.users)
    if arguments.events:
        users = read_edges(
            map(edge_source, arguments.events), type=arguments.type, **format_options(arguments)
        )
    table = model.set_params(n_threads=arguments.threads).recommend(
        users,
        arguments.k,
        allowed=ids.get("allowed"),
        forbidden=ids.get("forbidden"),
        keep_seen=arguments.keep_seen,
        unknown=arguments.unknown,
    )
    write_table(table, arguments.output)
