"""An epoch of the paper's model beside the same epoch in sparse PyTorch, in alternating runs."""

import time
import warnings

import numpy as np
import torch

from benchmarks import datasets, torch_sparse
from benchmarks.tables import header, row
from dualhgcn_np import DualHGCN, MultiplexGraph

ROUNDS = 5


def our_epoch(graph: MultiplexGraph, epochs: int, threads: int) -> float:
    model = DualHGCN.paper(epochs=epochs, init="svd", n_threads=threads, random_state=0).fit(graph)
    return float(np.median(model.history_["seconds"][2:]))


def main() -> None:
    arguments = datasets.parser(__doc__, [*datasets.PAPER_FILES, "taobao"]).parse_args()
    warnings.filterwarnings("ignore", message="Sparse")
    torch.set_num_threads(2)
    torch_sparse.keep_freed_memory()
    header("Dataset", "PyTorch, ms", "Ours, ms", "Ratio", "Two threads to one")
    for name in arguments.datasets:
        graph = datasets.graph_of(datasets.rows_of(arguments.data, name))
        epochs, rounds = 4 if graph.n_edges > 500_000 else 15, []
        for _ in range(ROUNDS):
            theirs = torch_sparse.seconds_per_epoch([graph.pairs, *graph.matrices], epochs)
            time.sleep(0.3)  # PyTorch's idle threads spin for a while
            rounds.append((theirs, our_epoch(graph, 4 * epochs, 2), our_epoch(graph, 2 * epochs, 1)))
        theirs, ours, alone = np.median(rounds, axis=0)
        row(name, f"{1e3 * theirs:.1f}", f"{1e3 * ours:.1f}", f"{theirs / ours:.1f}×", f"{alone / ours:.2f}×")


if __name__ == "__main__":
    main()
