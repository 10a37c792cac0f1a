"""`dualhgcn inspect`: what is read from edge files."""

import argparse
import json
from typing import Any

import numpy as np

from dualhgcn_np.cli.attributes import attribute_facts, attribute_report
from dualhgcn_np.cli.reading import add_reading_options, read_graph
from dualhgcn_np.data.export import open_output
from dualhgcn_np.graph.ids import quote_some, shown
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.table import aligned


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_reading_options(parser)
    parser.add_argument("--json", action="store_true", help="print the counts as JSON")


def run(arguments: argparse.Namespace) -> None:
    graph = read_graph(arguments)
    facts: dict[str, Any] = graph.summary() | {"columns": dict(graph.columns)} | _span(graph)
    if arguments.json:
        print(json.dumps(facts | attribute_facts(graph), indent=2))
        return
    rows = [
        (side, len(ids), quote_some(ids))
        for side, ids in (("users", graph.user_ids), ("items", graph.item_ids))
    ]
    rows.append(("edges", facts["edges"], ""))
    rows += [(f"  {shown(name)}", count, "") for name, count in facts["types"].items()]
    rows.append(("duplicates", facts["duplicates"], "rows that repeat an edge"))
    rows.append(("skipped", facts["skipped"], "rows with a blank id"))
    with open_output(None) as output:
        print(aligned([(name, f"{count:,}", note) for name, count, note in rows], left=(0, 2)), file=output)
        if "first_time" in facts:
            print(f"times from {facts['first_time']} to {facts['last_time']}", file=output)
        if (amounts := graph.events.amounts) is not None:
            print(f"amounts from {amounts.min():g} to {amounts.max():g}", file=output)
        print(attribute_report(graph), end="", file=output)


def _span(graph: MultiplexGraph) -> dict[str, Any]:
    """Dates in ISO form, and plain numbers as they are."""
    if (times := graph.events.times) is None:
        return {}
    ends: list[Any] = [float(times.min()), float(times.max())]
    if graph.dated:
        ends = [f"{np.datetime64(int(end // 1), 's')}Z" for end in ends]
    return {"first_time": ends[0], "last_time": ends[1]}
