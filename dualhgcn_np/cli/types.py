"""`dualhgcn types`: the probability of each type, for each pair in a file."""

import argparse

from dualhgcn_np.cli import score
from dualhgcn_np.cli.models import open_recommender
from dualhgcn_np.cli.reading import read_pair_file
from dualhgcn_np.data.export import write_table

add_arguments = score.add_arguments


def run(arguments: argparse.Namespace) -> None:
    model = open_recommender(arguments, arguments.pairs)
    users, items = read_pair_file(arguments.pairs, arguments, model.graph_)
    write_table(model.predict_types(users, items), arguments.output)
