"""`dualhgcn inspect`: what is read from edge files."""

import argparse
import json

from dualhgcn_np.cli.attributes import attribute_facts, attribute_report
from dualhgcn_np.cli.reading import add_reading_options, read_graph
from dualhgcn_np.data.export import open_output
from dualhgcn_np.graph.ids import quote_some, shown


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_reading_options(parser)
    parser.add_argument("--json", action="store_true", help="print the counts as JSON")


def run(arguments: argparse.Namespace) -> None:
    graph = read_graph(arguments)
    facts = graph.summary()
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
    names, digits = max(len(row[0]) for row in rows), max(len(f"{row[1]:,}") for row in rows)
    with open_output(None) as output:
        for name, count, note in rows:
            print(f"{name:{names}}  {count:{digits},}  {note}".rstrip(), file=output)
        print(attribute_report(graph), end="", file=output)
