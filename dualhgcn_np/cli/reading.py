"""The options of every command that reads edge files."""

import argparse
import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from dualhgcn_np.cli.attributes import add_attribute_options, attribute_files, read_catalogues
from dualhgcn_np.data.reading import read_edges, read_pairs
from dualhgcn_np.graph.multiplex import MultiplexGraph

OPTIONAL_ROLES = {
    "type": "the edge types, such as view and buy",
    "time": "the times, as dates or numbers",
    "amount": "a number for each event, such as a quantity",
}


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "edges", nargs="+", metavar="EDGES", help="a file, TYPE=FILE for one of a single type, or - for stdin"
    )
    group = parser.add_argument_group("reading", "A COLUMN is a name, or a number from 1.")
    add_edge_options(group)
    add_attribute_options(group)


def add_edge_options(parser: argparse._ActionsContainer, user_flag: str = "--user") -> None:
    """How to read events. `read_events` does so."""
    add_format_options(parser, user_flag)
    for role, meaning in OPTIONAL_ROLES.items():
        either = parser.add_mutually_exclusive_group()
        either.add_argument(f"--{role}", metavar="COLUMN", help=f"{meaning}; default: found by name")
        either.add_argument(
            f"--no-{role}", dest=role, action="store_const", const=False, help=f"read no {role}s"
        )
    parser.add_argument(
        "--time-format",
        metavar="FORMAT",
        help="such as %%d/%%m/%%Y, day-first, month-first, s, ms or number; default: whichever fits",
    )
    parser.add_argument("--type-separator", metavar="TEXT", help="splits cells such as agonist|inhibitor")


def add_format_options(parser: argparse._ActionsContainer, user_flag: str = "--user") -> None:
    """What a file of pairs needs too."""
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


def read_events(
    words: Iterable[str], arguments: argparse.Namespace, known: MultiplexGraph | None = None
) -> MultiplexGraph:
    """`known` is a model's graph, whose columns are looked for first."""
    options = {name: getattr(arguments, name) for name in (*OPTIONAL_ROLES, "time_format", "type_separator")}
    return read_edges(map(edge_source, words), known=known, **options, **format_options(arguments))


def read_pair_file(
    path: str, arguments: argparse.Namespace, known: MultiplexGraph | None = None
) -> tuple[np.ndarray, np.ndarray]:
    return read_pairs(path, known=known, **format_options(arguments))


def read_graph(arguments: argparse.Namespace, known: MultiplexGraph | None = None) -> MultiplexGraph:
    graph = read_events(arguments.edges, arguments, known)
    return graph.with_attributes(**read_catalogues(arguments, known or graph))


def input_files(arguments: argparse.Namespace) -> list[str | None]:
    return [*arguments.edges, *attribute_files(arguments)]
