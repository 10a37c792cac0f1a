"""`dualhgcn map`: a saved model's items or users on a plane."""

import argparse
from typing import Any

import numpy as np

from dualhgcn_np.cli.models import add_model_argument, open_recommender
from dualhgcn_np.data.export import write_table
from dualhgcn_np.data.reading import read_labels
from dualhgcn_np.errors import InputError
from dualhgcn_np.evaluation.maps import MAP_NODES, embedding_map


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument(
        "-o", "--output", metavar="FILE", required=True, help=".png, or a table of the points"
    )
    parser.add_argument("--side", choices=("item", "user"), default="item", help="default: item")
    parser.add_argument(
        "--nodes", type=int, default=MAP_NODES, metavar="N", help=f"the N busiest; default: {MAP_NODES}"
    )
    group = parser.add_argument_group("colours")
    group.add_argument("--labels", action="append", metavar="FILE", help="a table of ids and their labels")
    group.add_argument("--label", metavar="COLUMN", help="in --labels, or else among the model's attributes")
    group.add_argument("--encoding", help="default: UTF-8")


def run(arguments: argparse.Namespace) -> None:
    is_picture = arguments.output.lower().endswith(".png")
    if is_picture:
        from dualhgcn_np.evaluation.plots import write_map  # says at once if matplotlib is missing
    elif not arguments.output.lower().endswith((".csv", ".parquet", "-")):
        raise InputError(f"cannot write a map as {arguments.output}; name the file .png, .csv or .parquet")
    model, side = open_recommender(arguments, *arguments.labels or ()), arguments.side
    labels: Any = arguments.label
    if arguments.labels:
        labels = read_label_files(arguments.labels, arguments.label, side, arguments.encoding)
    table = embedding_map(model, side, arguments.nodes, labels)
    if is_picture:
        write_map(arguments.output, np.column_stack([table["x"], table["y"]]), table.get("label"))
    else:
        write_table(table, arguments.output)


def read_label_files(
    paths: list[str], column: str | None, side: str, encoding: str | None
) -> tuple[Any, ...]:
    parts = (read_labels(path, label=column, side=side, encoding=encoding) for path in paths)
    return tuple(map(np.concatenate, zip(*parts, strict=True)))
