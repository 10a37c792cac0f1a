"""The logistic loss on pairs of rows of one matrix, fused with its gradient."""

import numpy as np

from dualhgcn_np.kernels.sparse import AHEAD, dot, multiply_rows
from dualhgcn_np.kernels.threads import threaded
from dualhgcn_np.kernels.vectors import (
    LANES,
    at,
    exp,
    load,
    log,
    prefetch,
    relu,
    splat,
    store,
    total,
    where_positive,
)


@threaded
def logistic_pairs(
    block: int,
    worker: int,
    bounds: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    z: np.ndarray,
    sign: float,
    weight: float,
    addend: np.ndarray,
    scratch: np.ndarray,
    slopes: np.ndarray,
    losses: np.ndarray,
    d_z: np.ndarray,
) -> None:
    """For each entry (r, c) of a CSR pattern, with t = sign · z[r]·z[c]:

        losses[block] = Σ softplus(t)
        slopes[entry] = weight · sign · σ(t)
        d_z[r] = Σ slopes[entry] · z[c] + addend[r]

    `scratch` is (workers, the most entries in a block + LANES).
    """
    first, last = bounds[block], bounds[block + 1]
    offset, count = indptr[first], indptr[last] - indptr[first]
    scores = scratch[worker]
    for row in range(first, last):
        for entry in range(at(indptr, row), at(indptr, row + 1)):
            prefetch(z, at(indices, min(entry + AHEAD, len(indices) - 1)), 0)
            scores[np.uint64(entry - offset)] = dot(z, row, z, at(indices, entry))
    for i in range(count, count + LANES):
        scores[i] = -sign * np.inf  # fills the last vector with pairs that cost nothing
    loss, one = splat(z, 0), splat(z, 1)
    for i in range(0, count, LANES):
        t = splat(z, sign) * load(scratch, worker, i)
        small = exp(-abs(t))
        loss += relu(t) + log(one + small)
        store(scratch, worker, i, splat(z, weight * sign) * where_positive(t, one, small) / (one + small))
    losses[block] = total(loss)
    for i in range(count):
        slopes[np.uint64(offset + i)] = at(scores, i)
    multiply_rows(first, last, indptr, indptr[1:], indices, slopes, z, addend, d_z)
