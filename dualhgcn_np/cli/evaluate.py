"""`dualhgcn evaluate`: metrics on hidden edges, beside baselines."""

import argparse
import json

import numpy as np

from dualhgcn_np.cli.output import check_output
from dualhgcn_np.cli.reading import add_reading_options, edge_source, input_files, read_graph
from dualhgcn_np.cli.training import add_training_options, recommender_from
from dualhgcn_np.data.export import open_output
from dualhgcn_np.data.reading import read_labels
from dualhgcn_np.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_reading_options(parser)
    add_training_options(parser)
    group = parser.add_argument_group("evaluation")
    group.add_argument(
        "--protocol",
        choices=("strict", "paper", "temporal"),
        default="strict",
        help="hide pairs (the default), rows as the paper does, which leaks, or the future, by --time",
    )
    group.add_argument("--repeats", type=int, default=5, metavar="N", help="default: 5")
    group.add_argument("-k", type=int, default=10, help="length of the lists; default: 10")
    group.add_argument("--test-share", type=float, metavar="SHARE", help="default: 0.5, or 0.2 if temporal")
    group.add_argument("--jobs", type=int, metavar="N", help="repeats at once; default: 1")
    group = parser.add_argument_group("node classification")
    group.add_argument("--labels", metavar="FILE", help="a table of ids and their labels")
    group.add_argument("--label", metavar="COLUMN", help="the labels' column, in --labels or else in EDGES")
    group.add_argument("--label-side", choices=("item", "user"), default="item", help="default: item")
    group = parser.add_argument_group("output")
    group.add_argument("--json", action="store_true", help="every repeat's scores, from 0 to 1")
    group.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
    group.add_argument("--plot", metavar="FOLDER", help="write training.png, comparison.png and map.png")


def run(arguments: argparse.Namespace) -> None:
    from dualhgcn_np.evaluation.evaluate import evaluate  # scikit-learn would slow --help

    check_output(arguments.output, [*input_files(arguments), arguments.labels])
    if arguments.plot:
        from dualhgcn_np.evaluation.plots import prepare_folder

        prepare_folder(arguments.plot)
    recommender, labels = recommender_from(arguments), _labels(arguments)
    evaluation = evaluate(
        read_graph(arguments),
        recommender if recommender.ranker else recommender.embedding,
        protocol=arguments.protocol,
        target=arguments.target,
        labels=labels,
        label_side=arguments.label_side,
        repeats=arguments.repeats,
        k=arguments.k,
        test_share=arguments.test_share,
        random_state=arguments.seed,
        n_jobs=arguments.jobs,
    )
    text = json.dumps(evaluation.to_dict(), indent=2) if arguments.json else str(evaluation)
    with open_output(arguments.output) as file:
        print(text, file=file)
    if arguments.plot:
        evaluation.plot(arguments.plot)


def _labels(arguments: argparse.Namespace) -> tuple[np.ndarray, np.ndarray] | None:
    side, encoding = arguments.label_side, arguments.encoding
    if arguments.labels is not None:
        return read_labels(arguments.labels, label=arguments.label, side=side, encoding=encoding)
    if arguments.label is None:
        return None
    source = edge_source(arguments.edges[0])
    path = source if isinstance(source, str) else source[1]
    if len(arguments.edges) > 1 or path == "-":
        raise InputError("--label reads a column of one edge file; with several or a pipe, use --labels FILE")
    return read_labels(
        path,
        getattr(arguments, side),
        arguments.label,
        side=side,
        delimiter=arguments.delimiter,
        header=arguments.header,
        encoding=encoding,
    )
