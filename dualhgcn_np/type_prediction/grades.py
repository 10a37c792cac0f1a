"""Puts the types on a line, so that four stars lie between three and five without anyone's saying so."""

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.type_prediction.pairs import TypedPairs

ROUNDS = 100
DAMPING = 20  # edges: keeps a rare type from taking the line for itself


def type_grades(pairs: TypedPairs) -> np.ndarray:
    """A number for each type, with mean 0 and variance 1 over the edges.

    Types that meet at the same nodes get near numbers. This is the first axis of a correspondence analysis,
    by power iteration: each type moves toward the mean of the other edges at its edges' ends.
    """
    meetings = np.zeros((pairs.n_types, pairs.n_types))
    for counts in pairs.counts:
        shares = sp.diags_array(1 / np.maximum(counts.sum(axis=1), 1)) @ counts
        meetings += (shares.T @ counts).toarray() - np.diag(shares.sum(axis=0))
    meetings /= meetings.sum(axis=1, keepdims=True) + DAMPING
    grades = np.arange(pairs.n_types, dtype=np.float64)
    for _ in range(ROUNDS):
        grades += np.einsum("st,t->s", meetings, grades)
        grades -= np.average(grades, weights=pairs.prior)
        grades /= np.sqrt(np.average(grades**2, weights=pairs.prior))
    return grades
