"""`dualhgcn evaluate`: metrics on hidden edges, beside baselines."""

import argparse
import json

import numpy as np

from dualhgcn_np.cli.map import read_label_files
from dualhgcn_np.cli.output import check_output
from dualhgcn_np.cli.reading import add_reading_options, edge_source, input_files, read_graph
from dualhgcn_np.cli.training import add_training_options, recommender_from
from dualhgcn_np.data.export import open_output
from dualhgcn_np.data.reading import read_labels
from dualhgcn_np.errors import InputError
from dualhgcn_np.evaluation.evaluate import evaluate
from dualhgcn_np.evaluation.plan import PROTOCOLS, TASKS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_reading_options(parser)
    add_training_options(parser)
    group = parser.add_argument_group("evaluation")
    group.add_argument("--task", choices=TASKS, help="default: lists, links or both, as the protocol has it")
    group.add_argument(
        "--protocol",
        choices=tuple(PROTOCOLS),
        help="hide pairs at random, rows as the paper does, which leaks, the future, or each user's last "
        "event; default: temporal with times, and else strict",
    )
    group.add_argument("--cutoff", metavar="TIME", help="hide what happened from this date on")
    group.add_argument("--repeats", type=int, metavar="N", help="default: 5, or 1 for a split in time")
    group.add_argument("-k", type=int, default=10, help="length of the lists; default: 10")
    group.add_argument(
        "--test-share", type=float, metavar="SHARE", help="default: 0.1 if temporal, 0.5 for pairs"
    )
    group.add_argument("--jobs", type=int, metavar="N", help="repeats at once; default: 1")
    group = parser.add_argument_group("node classification")
    group.add_argument("--labels", action="append", metavar="FILE", help="a table of ids and their labels")
    group.add_argument("--label", metavar="COLUMN", help="the labels' column, in --labels or else in EDGES")
    group.add_argument("--label-side", choices=("item", "user"), default="item", help="default: item")
    group = parser.add_argument_group("output")
    group.add_argument("--json", action="store_true", help="every repeat's scores, from 0 to 1")
    group.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
    group.add_argument("--plot", metavar="FOLDER", help="write pictures here")


def run(arguments: argparse.Namespace) -> None:
    check_output(arguments.output, [*input_files(arguments), *(arguments.labels or ())])
    if arguments.plot:
        from dualhgcn_np.evaluation.plots import prepare_folder

        prepare_folder(arguments.plot)
    recommender, labels = recommender_from(arguments), _labels(arguments)
    evaluation = evaluate(
        read_graph(arguments),
        recommender if recommender.ranker else recommender.embedding,
        task=arguments.task,
        protocol=arguments.protocol,
        target=arguments.target,
        avoid=arguments.avoid,
        cutoff=arguments.cutoff,
        horizon=arguments.horizon,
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
        return read_label_files(arguments.labels, arguments.label, side, encoding)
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
