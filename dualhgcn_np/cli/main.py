"""Chooses the command, and turns expected failures into one message."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from dualhgcn_np import __version__
from dualhgcn_np.errors import InputError

COMMANDS = {
    "demo": "run the whole job on a generated shop",
    "inspect": "show what is read from edge files",
    "fit": "train a model on edge files",
    "update": "go on training a model with new edges",
    "forget": "remove users or items from a model",
    "recommend": "list the best items for users",
    "audience": "list the best users for items",
    "related": "list what is bought with items",
    "score": "score given pairs",
    "types": "tell which types join given pairs",
    "explain": "name the edges behind a recommendation",
    "similar": "list the nearest users or items",
    "embed": "export the embeddings",
    "map": "draw a model's items or users on a plane",
    "evaluate": "measure the model beside baselines",
    "gradcheck": "check the model's gradients",
    "vectors": "export reference activations and gradients",
    "compile": "compile every kernel now, as for a container image",
}


class _Parser(argparse.ArgumentParser):
    """Refuses a repeated option unless its values add up. argparse would drop the first without a word."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._given: set[argparse.Action] = set()

    def _get_values(self, action: argparse.Action, words: list[str]) -> Any:
        if action in self._given and not isinstance(action, argparse._AppendAction):
            raise InputError(f"{' or '.join(action.option_strings)} is given more than once; keep one")
        self._given.add(action)
        return super()._get_values(action, words)


def parse(words: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(prog="dualhgcn", description="Embeddings and recommendations from typed interactions.")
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
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # closed by the parent, as some schedulers do
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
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
