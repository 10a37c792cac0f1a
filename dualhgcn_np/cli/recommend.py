"""`dualhgcn recommend`: each user's best items."""

import argparse
from typing import Any

from dualhgcn_np.cli import lists
from dualhgcn_np.cli.attributes import add_attribute_options, attribute_files, read_catalogues
from dualhgcn_np.cli.reading import OPTIONAL_ROLES, add_edge_options, read_events
from dualhgcn_np.data.export import write_table
from dualhgcn_np.data.reading import read_forbidden
from dualhgcn_np.embedding.filters import permitted
from dualhgcn_np.embedding.newcomers import as_events
from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.multiplex import MultiplexGraph

_FOR_EVENTS = "user", "item", *OPTIONAL_ROLES, "time_format", "type_separator", "delimiter", "header"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    lists.add_list_options(parser)
    group = parser.add_argument_group("users", "Default: all that the model knows.")
    lists.add_id_options(group, "user", "--user")
    group.add_argument(
        "--unknown", choices=("raise", "popular"), default="raise", help="for a user that the model lacks"
    )
    group.add_argument(
        "--events", nargs="+", action="extend", metavar="EDGES", help="the users of these, who may be new"
    )
    add_attribute_options(group, ("user",))
    rules = lists.add_filter_options(parser, "item", "; with columns user and item, for those users alone")
    lists.add_cap_option(rules)
    rules.add_argument("--keep-seen", action="store_true", help="also list what the user already has")
    add_edge_options(parser.add_argument_group("reading --events"), user_flag="--user-column")


def run(arguments: argparse.Namespace) -> None:
    for name in () if arguments.events else _FOR_EVENTS:
        if getattr(arguments, name) is not None:
            raise InputError(f"the {name} option says how to read --events, and there are none")
    model = lists.open_for_lists(arguments, *arguments.events or (), *attribute_files(arguments))
    table = model.recommend(
        _users(arguments, model.graph_),
        arguments.k,
        at_most=lists.caps(arguments),
        keep_seen=arguments.keep_seen,
        unknown=arguments.unknown,
        **_filters(arguments, model.graph_),
    )
    write_table(table, arguments.output)


def _users(arguments: argparse.Namespace, known: MultiplexGraph) -> Any:
    named, catalogues = lists.named_ids(arguments, "user", known), read_catalogues(arguments, known)
    if named is not None and (arguments.events or catalogues):
        raise InputError(
            "--events and --user-attributes name the users, so leave out --users and --users-file"
        )
    if catalogues and known.user_attributes is None:
        raise InputError("the model was fitted without attributes of users, so --user-attributes cannot help")
    if arguments.events:
        return read_events(arguments.events, arguments, known).with_attributes(**catalogues)
    return as_events(catalogues["users"], known, "user") if catalogues else named


def _filters(arguments: argparse.Namespace, known: MultiplexGraph) -> dict[str, Any]:
    """`recommend` takes one sort of `forbidden`, so beside pairs, what nobody may get narrows `allowed`."""
    allowed = lists.ids_in(arguments, "allowed", "item", known)
    files = [
        read_forbidden(path, encoding=arguments.encoding, known=known) for path in arguments.forbidden or ()
    ]
    for_all = [item for users, items in files if users is None for item in items.tolist()]
    own: dict[Any, list[Any]] = {}
    for users, items in files:
        for user, item in () if users is None else zip(users.tolist(), items.tolist(), strict=True):
            own.setdefault(user, []).append(item)
    if not own:
        return {"allowed": allowed, "forbidden": for_all or None}
    mask = permitted(known, allowed, for_all or None)
    return {"allowed": None if mask is None else known.item_ids[mask], "forbidden": own}
