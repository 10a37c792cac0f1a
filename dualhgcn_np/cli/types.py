"""`dualhgcn types`: the probability of each type, for each pair in a file."""

import argparse

from dualhgcn_np.cli import score
from dualhgcn_np.cli.models import open_recommender
from dualhgcn_np.cli.reading import format_options
from dualhgcn_np.data.export import write_table
from dualhgcn_np.data.reading import read_pairs

add_arguments = score.add_arguments


def run(arguments: argparse.Namespace) -> None:
    model = open_recommender(arguments, arguments.pairs)
    write_table(
        model.predict_types(*read_pairs(arguments.pairs, **format_options(arguments))), arguments.output
    )
