"""Canonical CSR matrices: sorted int32 indices, no duplicates, and float32 ones."""

import copy
from typing import Any

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.limits import MAX_EDGES, MAX_NODES, require_at_most
from dualhgcn_np.graph.sorting import begins_run


def ones_csr(indices: np.ndarray, indptr: np.ndarray, shape: tuple[int, int]) -> sp.csr_array:
    """Wrap indices that are already sorted and distinct within each row."""
    indices, indptr = indices.astype(np.int32, copy=False), indptr.astype(np.int32, copy=False)
    matrix = sp.csr_array((np.ones(len(indices), np.float32), indices, indptr), shape=shape)
    matrix.has_canonical_format = True
    return matrix


def entry_rows(matrix: sp.csr_array) -> np.ndarray:
    """The row of each entry, beside `matrix.indices`."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def entry_keys(matrix: sp.csr_array) -> np.ndarray:
    """row × columns + column for each entry: increasing, in int64."""
    return np.asarray(entry_rows(matrix).astype(np.int64) * matrix.shape[1] + matrix.indices)


def contains(ascending: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """`np.isin(keys, ascending)`, without sorting again."""
    if not len(ascending):
        return np.zeros(keys.shape, bool)
    return np.asarray(ascending[np.searchsorted(ascending[:-1], keys)] == keys)


def keep_entries(matrix: sp.csr_array, keep: np.ndarray) -> sp.csr_array:
    kept_before = np.zeros(len(keep) + 1, np.int32)
    np.cumsum(keep, out=kept_before[1:])
    return ones_csr(matrix.indices[keep], kept_before[matrix.indptr], matrix.shape)


def run_starts(keys: np.ndarray) -> np.ndarray:
    """Where each run of equal values begins."""
    first = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=first[1:])
    return np.flatnonzero(first)


def from_keys(keys: np.ndarray, shape: tuple[int, int]) -> sp.csr_array:
    """The inverse of `entry_keys`."""
    rows = keys // shape[1]
    indptr = np.zeros(shape[0] + 1, np.int32)
    np.cumsum(np.bincount(rows, minlength=shape[0]), out=indptr[1:])
    rows *= shape[1]
    return ones_csr(np.subtract(keys, rows, out=rows), indptr, shape)


def canonical(matrix: Any, name: str) -> sp.csr_array:
    """An edge for each stored value that is not zero, from any SciPy format. The input is left as it was."""
    if not (sp.issparse(matrix) or isinstance(matrix, np.ndarray)) or matrix.ndim != 2:
        raise InputError(f"the matrix of type {name!r} must be a 2-D SciPy sparse matrix or NumPy array")
    n_users, n_items = shape = tuple(map(int, matrix.shape))
    require_at_most(n_users, MAX_NODES, "users")
    require_at_most(n_items, MAX_NODES, "items")
    try:
        if hasattr(matrix, "check_format"):  # SciPy's own conversions trust the indices
            matrix = copy.copy(matrix)
            matrix.check_format(full_check=True)
        entries = sp.coo_array(matrix)
    except (ValueError, TypeError) as error:
        raise InputError(f"the matrix of type {name!r} is not valid: {error}") from None
    if not np.isfinite(entries.data).all():
        raise InputError(f"the matrix of type {name!r} holds NaN or infinity; use 0 where there is no edge")
    if np.iscomplexobj(entries.data) or (entries.data < 0).any():
        raise InputError(
            f"the matrix of type {name!r} holds negative values, which would count as edges too; "
            "put those in a matrix of their own type, or pass the values as amounts to from_edges"
        )
    stored = entries.data != 0
    require_at_most(int(stored.sum()), MAX_EDGES, "edges")
    keys = np.sort(entries.row[stored].astype(np.int64) * shape[1] + entries.col[stored])
    return from_keys(keys[begins_run([keys])], (n_users, n_items))
