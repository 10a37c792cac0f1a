"""`dualhgcn fit`: edge files in, a model file out."""

import argparse
import logging
import time

from dualhgcn_np.cli.output import check_model_output
from dualhgcn_np.cli.reading import add_reading_options, input_files, read_graph
from dualhgcn_np.cli.training import add_training_options, recommender_from

log = logging.getLogger("dualhgcn_np")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_reading_options(parser)
    parser.add_argument("-o", "--output", metavar="MODEL", required=True, help="the model file to write")
    add_training_options(parser)
    parser.add_argument("--checkpoint", metavar="FOLDER", help="save progress here, and resume from it")


def run(arguments: argparse.Namespace) -> None:
    started, model = time.perf_counter(), recommender_from(arguments)
    check_model_output(arguments.output, input_files(arguments))
    graph = read_graph(arguments)
    log.info(f"Read {graph}.")
    model.set_params(embedding__checkpoint=arguments.checkpoint).fit(graph).save(arguments.output)
    log.info(f"Wrote {arguments.output} after {time.perf_counter() - started:.1f} s.")
