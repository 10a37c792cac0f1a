"""The options that the commands for lists share: whom or what they are for, and what they may hold."""

import argparse
from typing import Any

from dualhgcn_np.cli.models import add_model_argument, add_table_output, open_recommender
from dualhgcn_np.cli.training import add_threads_option
from dualhgcn_np.data.export import check_table_path
from dualhgcn_np.data.reading import read_ids
from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.ids import quote
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.ranking.recommender import Recommender


def add_list_options(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument("-k", type=int, default=10, help="length of each list; default: 10")
    add_table_output(parser)
    add_threads_option(parser)


def add_encoding_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--encoding", help="of the files of ids; default: UTF-8")


def add_id_options(group: argparse._ActionsContainer, side: str, *aliases: str) -> None:
    group.add_argument(
        f"--{side}s", *aliases, nargs="+", action="extend", metavar="ID", help=f"these {side}s"
    )
    group.add_argument(f"--{side}s-file", action="append", metavar="FILE", help=f"the {side}s in this file")


def add_filter_options(parser: argparse.ArgumentParser, side: str, also: str = "") -> argparse._ArgumentGroup:
    group = parser.add_argument_group("rules")
    group.add_argument(
        "--allowed", action="append", metavar="FILE", help=f"list only the {side}s in this file"
    )
    group.add_argument(
        "--forbidden", action="append", metavar="FILE", help=f"never list the {side}s in this file{also}"
    )
    return group


def add_cap_option(group: argparse._ActionsContainer) -> None:
    group.add_argument(
        "--at-most", action="append", metavar="COLUMN=N", help="N items for each value of this attribute"
    )


def id_files(arguments: argparse.Namespace) -> list[str]:
    names = "users_file", "items_file", "allowed", "forbidden"
    return [path for name in names for path in getattr(arguments, name, None) or ()]


def open_for_lists(arguments: argparse.Namespace, *other_inputs: str) -> Recommender:
    model = open_recommender(arguments, *id_files(arguments), *other_inputs)
    check_table_path(arguments.output)
    return model.set_params(n_threads=arguments.threads)


def ids_in(arguments: argparse.Namespace, option: str, side: str, known: MultiplexGraph) -> list[Any] | None:
    """Those of all the option's files, or None if it is not given. `known` remembers the columns' names."""
    if (paths := getattr(arguments, option)) is None:
        return None
    files = (read_ids(path, side, encoding=arguments.encoding, known=known) for path in paths)
    return [node for ids in files for node in ids.tolist()]


def named_ids(arguments: argparse.Namespace, side: str, known: MultiplexGraph) -> list[Any] | None:
    """Those of `add_id_options` together, or None if neither option is given."""
    words, listed = getattr(arguments, f"{side}s"), ids_in(arguments, f"{side}s_file", side, known)
    return words if listed is None else [*(words or ()), *listed]


def filters(arguments: argparse.Namespace, side: str, known: MultiplexGraph) -> dict[str, Any]:
    return {option: ids_in(arguments, option, side, known) for option in ("allowed", "forbidden")}


def caps(arguments: argparse.Namespace) -> dict[str, int] | None:
    limits: dict[str, int] = {}
    for word in arguments.at_most or ():
        column, _, number = word.rpartition("=")
        if not column or not number.strip().isdecimal():
            raise InputError(f"--at-most takes COLUMN=N, such as brand=2, and not {quote(word)}")
        if column in limits:
            raise InputError(f"--at-most is given more than once for {quote(column)}; keep one")
        limits[column] = int(number)
    return limits or None
