"""`dualhgcn update`: a model file and new edges in, a newer model file out."""

import argparse
import logging

from dualhgcn_np.cli.models import add_model_argument, add_model_output
from dualhgcn_np.cli.output import check_model_output
from dualhgcn_np.cli.reading import add_reading_options, input_files, read_graph
from dualhgcn_np.cli.training import add_threads_option
from dualhgcn_np.data.atomic import locked
from dualhgcn_np.loading import load

log = logging.getLogger("dualhgcn_np")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    add_reading_options(parser)
    add_model_output(parser)
    parser.add_argument("--epochs", type=int, metavar="N", help="0 adds the new nodes with no training")
    add_threads_option(parser)


def run(arguments: argparse.Namespace) -> None:
    check_model_output(arguments.output, input_files(arguments))
    with locked(arguments.output):  # a second update waits, and then starts from this one's result
        model = load(arguments.model)
        graph = read_graph(arguments, model.graph_)
        log.info(f"Read {graph}.")
        model.set_params(n_threads=arguments.threads, verbose=True).update(graph, arguments.epochs)
        model.save(arguments.output)
    log.info(f"Wrote {arguments.output}: {model.graph_}.")
