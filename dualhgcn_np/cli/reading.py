"""The options of every command that reads edge files."""

import argparse
import os
from typing import Any

from dualhgcn_np.cli.attributes import add_attribute_options, attribute_files, read_catalogues
from dualhgcn_np.data.reading import read_edges
from dualhgcn_np.graph.multiplex import MultiplexGraph


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "edges", nargs="+", metavar="EDGES", help="a file, TYPE=FILE for one of a single type, or - for stdin"
    )
    group = parser.add_argument_group("reading", "A COLUMN is a name, or a number from 1.")
    add_format_options(group)
    group.add_argument("--type", metavar="COLUMN", help="the edge types, such as view and buy")
    group.add_argument("--time", metavar="COLUMN", help="the times, as numbers or ISO dates")
    add_attribute_options(group)


def add_format_options(parser: argparse._ActionsContainer, user_flag: str = "--user") -> None:
    """What a file of pairs needs too. `format_options` hands them to `read_edges` or `read_pairs`."""
    parser.add_argument(user_flag, dest="user", metavar="COLUMN", help="the user ids")
    parser.add_argument("--item", metavar="COLUMN", help="the item ids")
    parser.add_argument("--delimiter", help="default: tab, comma, semicolon or spaces, whichever fits")
    parser.add_argument(
        "--header", action=argparse.BooleanOptionalAction, help="whether the first row names the columns"
    )
    parser.add_argument("--encoding", help="default: UTF-8")


def format_options(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in ("user", "item", "delimiter", "header", "encoding")}


def edge_source(word: str) -> str | tuple[str, str]:
    """TYPE=FILE, unless the word is itself a path, such as day=1/part.csv."""
    name, equals, path = word.partition("=")
    return (name, path) if name and equals and os.sep not in name and not os.path.exists(word) else word


def read_graph(arguments: argparse.Namespace, known: MultiplexGraph | None = None) -> MultiplexGraph:
    sources = map(edge_source, arguments.edges)
    graph = read_edges(sources, type=arguments.type, time=arguments.time, **format_options(arguments))
    return graph.with_attributes(**read_catalogues(arguments, known or graph))


def input_files(arguments: argparse.Namespace) -> list[str | None]:
    return [*arguments.edges, *attribute_files(arguments)]
