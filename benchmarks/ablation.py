"""The option and the table that say what each block of the ranker's inputs adds."""

import argparse

from benchmarks.tables import geometric_mean, header, row
from dualhgcn_np.ranking.inputs import BLOCKS

NEED_ATTRIBUTES = "catalogue", "lookalikes"


def add_option(parser: argparse.ArgumentParser, *others: str) -> None:
    class AllIfNone(argparse.Action):
        def __call__(self, parser, namespace, values, option_string=None) -> None:
            namespace.ablate = values or names

    names = [*(name for name in BLOCKS if name not in NEED_ATTRIBUTES), *others]
    parser.add_argument(
        "--ablate",
        nargs="*",
        choices=names,
        action=AllIfNone,
        default=[],
        help="fit without each; default: all",
    )


def print_gains(columns: list[str], gains: dict[str, list[float]]) -> None:
    """`gains` has for each part the NDCG with it, divided by the NDCG without it."""
    if gains:
        header("What it adds to NDCG", *columns, "Geometric mean")
    for name, ratios in gains.items():
        row(name, *(f"{ratio - 1:+.1%}".replace("-", "−") for ratio in (*ratios, geometric_mean(ratios))))
