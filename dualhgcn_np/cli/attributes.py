"""The options that give a command the attributes of users and items, and what `inspect` says of them."""

import argparse
from typing import Any

from dualhgcn_np.data.reading import read_attributes
from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.attributes import as_catalogue
from dualhgcn_np.graph.attributes.joining import joined
from dualhgcn_np.graph.attributes.readings import READINGS
from dualhgcn_np.graph.ids import quote, shown
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.table import aligned

SIDES = "user", "item"


def add_attribute_options(group: argparse._ActionsContainer, sides: tuple[str, ...] = SIDES) -> None:
    for side in sides:
        group.add_argument(
            f"--{side}-attributes",
            metavar="FILE",
            action="append",
            help=f"a table of {side} ids and their numbers, categories, lists or text",
        )
    group.add_argument(
        "--read-as",
        metavar="COLUMN=HOW",
        action="append",
        help=f"read a column of attributes as {', '.join(READINGS)} or id",
    )


def attribute_files(arguments: argparse.Namespace, sides: tuple[str, ...] = SIDES) -> list[str]:
    return [path for side in sides for path in getattr(arguments, f"{side}_attributes", None) or ()]


def read_catalogues(arguments: argparse.Namespace, graph: MultiplexGraph) -> dict[str, Any]:
    """The keywords of `with_attributes`. `graph` shows which column holds the ids, where that is in doubt."""
    read_as = {}
    for word in arguments.read_as or ():
        name, _, how = word.rpartition("=")
        read_as[name] = how
        if not name:
            raise InputError(f"--read-as takes COLUMN=HOW, such as zip=category, and not {quote(word)}")
    catalogues, unused = {}, set(read_as)
    for side in SIDES:
        parts = []
        for path in attribute_files(arguments, (side,)):
            part = read_attributes(path, encoding=arguments.encoding)
            own = {name: how for name, how in read_as.items() if part.cells.find(name) is not None}
            parts.append(as_catalogue(part, side, own))
            unused -= own.keys()
        if parts:
            catalogues[f"{side}s"] = joined(parts, getattr(graph, f"{side}_lookup"))
    for name in sorted(unused)[:1]:
        raise InputError(f"--read-as names {quote(name)}, but no file of attributes has such a column")
    return catalogues


def attribute_facts(graph: MultiplexGraph) -> dict[str, Any]:
    """What `inspect --json` adds for each side that has attributes."""
    facts = {}
    for side, active in zip(SIDES, graph.active, strict=True):
        if (attributes := getattr(graph, f"{side}_attributes")) is not None:
            facts[f"{side}_attributes"] = {
                "described": int(attributes.known.sum()),
                "without_events": int((attributes.known & ~active).sum()),
                "without_attributes": int((~attributes.known).sum()),
                "columns": attributes.describe(),
            }
    return facts


def attribute_report(graph: MultiplexGraph) -> str:
    """The same as text, with an empty line before each side."""
    parts = []
    for name, facts in attribute_facts(graph).items():
        rows = [("column", "read as", "filled", "terms", "")]
        for column in facts["columns"]:
            rows.append(
                (
                    shown(column["column"]),
                    column["read_as"],
                    f"{column['filled']:,}",
                    f"{column['terms']:,}",
                    column["note"],
                )
            )
        parts.append(
            f"\n{facts['described']:,} {name.split('_')[0]}s have attributes, "
            f"{facts['without_events']:,} of them without events; {facts['without_attributes']:,} have none"
            f"\n{aligned(rows, (0, 1, 4))}\n"
        )
    return "".join(parts)
