"""Sparse rows whose entries carry a small code, and of which a random share is hidden."""

import numpy as np

from dualhgcn_np.kernels.randomness import random_bits
from dualhgcn_np.kernels.sparse import dot
from dualhgcn_np.kernels.threads import threaded
from dualhgcn_np.kernels.vectors import at, load, pick, put, splat


@threaded
def hide_entries(
    block: int,
    worker: int,
    bounds: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    codes: np.ndarray,
    strides: tuple[int, int],
    key: int,
    share: float,
    bits: int,
    lanes: np.ndarray,
    askable: np.ndarray,
    shown: tuple[np.ndarray, np.ndarray, np.ndarray],
    hidden: tuple[np.ndarray, np.ndarray],
    counts: np.ndarray,
) -> None:
    """Sorts each row's entries into `shown` (stops, indices, codes) and `hidden` (stops, indices).

    Both keep the rows' starts. `hidden` lists only the columns that are `askable`.
    An entry draws a number in [0, 1) from strides · (row, column), so a transpose can draw the same.
    Below `share` it loses the `bits` of its code, which puts it in both lists if it has others.
    With a share of 0 nothing is lost, and `hidden` lists every entry that has one of the `bits`.
    counts[row] = Σ lanes[shown code], where `lanes` is (codes, LANES).
    """
    threshold = np.int64(share * 2.0**32)
    for row in range(bounds[block], bounds[block + 1]):
        kept = lost = np.int64(at(indptr, row))
        count = splat(lanes, 0)
        for entry in range(kept, at(indptr, row + 1)):
            column, code = at(indices, entry), at(codes, entry)
            draw = np.int64(random_bits(key, row * strides[0] + column * strides[1]) >> np.uint64(32))
            gone = code & bits * (draw < threshold)
            # Both are written and one is kept: a branch here could not be predicted.
            put(shown[1], kept, column)
            put(shown[2], kept, code ^ gone)
            put(hidden[1], lost, column)
            kept += gone != code
            lost += ((gone if threshold else code & bits) != 0) & askable[np.uint32(column)]
            count += load(lanes, code ^ gone, 0)
        shown[0][row], hidden[0][row] = kept, lost
        for lane in range(len(counts)):
            counts[lane, row] = pick(count, lane)


@threaded
def look_up_values(
    block: int,
    worker: int,
    bounds: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    codes: np.ndarray,
    table: np.ndarray,
    row_scales: np.ndarray,
    values: np.ndarray,
) -> None:
    """values[entry] = table[codes[entry]] · row_scales[row]"""
    for row in range(bounds[block], bounds[block + 1]):
        scale = at(row_scales, row)
        for entry in range(at(starts, row), at(stops, row)):
            put(values, entry, at(table, at(codes, entry)) * scale)


@threaded
def dots_by_code(
    block: int,
    worker: int,
    bounds: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    indices: np.ndarray,
    codes: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    sums: np.ndarray,
) -> None:
    """sums[block, c] = Σ x[row]·y[column] over the entries with code c."""
    own = sums[block]
    for code in range(len(own)):
        own[code] = 0
    for row in range(bounds[block], bounds[block + 1]):
        for entry in range(at(starts, row), at(stops, row)):
            code = at(codes, entry)
            put(own, code, at(own, code) + dot(x, row, y, at(indices, entry)))
