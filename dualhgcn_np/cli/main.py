"""Chooses the command, and turns expected failures into one message."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from dualhgcn_np import __version__
from dualhgcn_np.errors import InputError

COMMANDS = {
    "demo": "run the whole job on a generated shop",
    "inspect": "show what is read from edge files",
    "fit": "train a model on edge files",
    "update": "go on training a model with new edges",
    "recommend": "list the best items for users",
    "score": "score given pairs",
    "explain": "name the edges behind a recommendation",
    "similar": "list the nearest users or items",
    "embed": "export the embeddings",
    "evaluate": "measure the model beside baselines",
    "gradcheck": "check the model's gradients",
    "vectors": "export reference activations and gradients",
}


def parse(words: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="dualhgcn", description="Embeddings and recommendations from typed interactions."
    )
    parser.add_argument("--version", action="version", version=f"dualhgcn-np {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        if name in words[:1]:  # the other commands' imports would only slow the start
            module = import_module(f"dualhgcn_np.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser.parse_args(words)


def main(words: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code."""
    notices, handler = logging.getLogger("dualhgcn_np"), logging.StreamHandler()
    notices.setLevel(logging.INFO)
    notices.addHandler(handler)
    try:
        arguments = parse(sys.argv[1:] if words is None else words)
        code = arguments.run(arguments) or 0
        sys.stdout.flush()
        return code
    except KeyboardInterrupt:
        print("dualhgcn: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, OSError, MemoryError) as error:
        named = isinstance(error, OSError) and error.filename
        message = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and named else error
        print(f"dualhgcn: error: {message}", file=sys.stderr)
        return 2
    finally:
        notices.removeHandler(handler)
