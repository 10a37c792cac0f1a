"""`dualhgcn vectors`: inputs, activations and gradients of the paper's network, for testing a port."""

import argparse
import json
import sys
from typing import cast

import numpy as np

from dualhgcn_np.cli.gradcheck import add_model_options
from dualhgcn_np.data.atomic import atomic_write
from dualhgcn_np.embedding.paper.reference import reference_vectors
from dualhgcn_np.embedding.paper.settings import PaperSettings
from dualhgcn_np.embedding.recipes import resolve
from dualhgcn_np.embedding.settings import checked


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="NumPy arrays if it ends in .npz, or else JSON"
    )
    add_model_options(parser, without={"init", "dropout"})
    parser.set_defaults(preset="paper", dim=4)


def run(arguments: argparse.Namespace) -> None:
    settings = cast(PaperSettings, resolve(vars(arguments)))
    vectors = reference_vectors(settings, checked("random_state", arguments.seed))
    if arguments.output is None:
        sys.stdout.write(_json(vectors))
        return
    with atomic_write(arguments.output) as file:
        if arguments.output.lower().endswith(".npz"):
            np.savez(file, allow_pickle=False, **vectors)
        else:
            file.write(_json(vectors).encode())


def _json(vectors: dict[str, np.ndarray]) -> str:
    """One array to a line."""
    lines = (f"{json.dumps(name)}: {json.dumps(array.tolist())}" for name, array in vectors.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"
