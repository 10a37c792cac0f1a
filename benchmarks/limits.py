"""The paper's epoch against this machine's limits: its multiply-add rate, and how fast it fetches rows."""

import numba
import numpy as np

from benchmarks import datasets
from benchmarks.epoch import our_epoch
from benchmarks.tables import header, median_seconds, row
from benchmarks.work import paper_work
from dualhgcn_np.embedding.paper.settings import PAPER
from dualhgcn_np.kernels.dense import add_product, store_tile
from dualhgcn_np.kernels.vectors import LANES, aligned_zeros, load, splat, store


@numba.njit(fastmath={"contract"})
def multiply(x: np.ndarray, rounds: int) -> None:
    zero = splat(x, 0)
    tile = zero, zero, zero, zero
    for _ in range(rounds):
        tile = add_product(tile, x, (0, 1, 2, 3), x, 0, 0, LANES)
    store_tile(x, (0, 1, 2, 3), 0, tile)


@numba.njit
def stream(x: np.ndarray, rounds: int) -> None:
    a = b = splat(x, 0)
    for _ in range(rounds):
        for i in range(0, len(x), 2):
            a, b = a + load(x, i, 0), b + load(x, i + 1, 0)
    store(x, 0, 0, a + b)


def bytes_per_second(size: int) -> float:
    x, rounds = aligned_zeros((size // (4 * LANES), LANES), np.float32), 2**30 // size
    x.fill(0)  # untouched pages would all be one page
    return 2**30 / median_seconds(lambda: stream(x, rounds))


def main() -> None:
    arguments = datasets.parser(__doc__, [*datasets.PAPER_FILES, "taobao"]).parse_args()
    tile = aligned_zeros((LANES, LANES), np.float32)
    rate = 10**5 * 4 * LANES**2 / median_seconds(lambda: multiply(tile, 10**5))
    cache, memory = bytes_per_second(2**22), bytes_per_second(2**30)
    print(f"One core: {rate / 1e9:.0f} G multiply-adds a second.")
    print(f"It reads {cache / 1e9:.0f} GB/s from the last cache, and {memory / 1e9:.0f} GB/s from memory.")
    header("Dataset", "Dense, ms", "Row fetches, ms", "Epoch, ms", "Share of the limit")
    for name in arguments.datasets:
        graph = datasets.graph_of(datasets.rows_of(arguments.data, name))
        work, seconds = paper_work(graph, PAPER, twins=True), min(our_epoch(graph, 30, 2) for _ in range(3))
        dense, fetches = work.multiply_adds / (2 * rate), 4 * work.fetched / (2 * cache)
        row(
            name,
            *(f"{1e3 * part:.1f}" for part in (dense, fetches, seconds)),
            f"{(dense + fetches) / seconds:.0%}",
        )


if __name__ == "__main__":
    main()
