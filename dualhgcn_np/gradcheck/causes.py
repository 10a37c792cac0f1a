"""Guess why a gradient is wrong: measure a few more slopes, and see which simple repair explains them all."""

import numpy as np

from dualhgcn_np.gradcheck.examiner import Examiner
from dualhgcn_np.gradcheck.line import Line, Verdict
from dualhgcn_np.gradcheck.objective import Point
from dualhgcn_np.gradcheck.tree import Arrays

DIRECTIONS = 6


def diagnose(examiner: Examiner, verdict: Verdict, gradients: Arrays) -> tuple[str, float]:
    """The likely cause of a failure, and the size of the error as a share of the gradient."""
    failed, point = verdict.line, verdict.line.point
    if not point.gradient.any():
        return "missing term: the gradient is zero, but the loss depends on this parameter", 1.0
    lines = [Line(point, failed.weights, failed.rtol, examiner.rng) for _ in range(DIRECTIONS)]
    for line in lines:
        line.first_step = failed.central(verdict.rung).step
    directions = np.array([line.direction for line in lines])
    measured, noise = examiner.slopes(lines, verdict)
    claims = directions @ point.gradient
    error = _typical(claims - measured) / np.fmax(_typical(claims), _typical(measured))
    return _cause(point, gradients, directions, measured, noise), float(error)


def _typical(values: np.ndarray) -> np.float64:
    """The second largest size, because one of the directions may have crossed a kink."""
    return np.sort(np.abs(values))[-2]


def _cause(
    point: Point, gradients: Arrays, directions: np.ndarray, measured: np.ndarray, noise: float
) -> str:
    claimed, claims = point.gradient, directions @ point.gradient

    def explains(slopes: np.ndarray) -> bool:
        mismatch = _typical(claims - measured)
        return bool(_typical(slopes - measured) < (0.2 if noise else 0.02) * mismatch)

    if not measured.any() or (noise and _typical(measured) < 1e-3 * _typical(claims)):
        return "extra term: the loss does not change with these entries (does it read its argument?)"
    factor = np.median(measured / claims)
    if explains(factor * claims):
        if abs(factor + 1) < (0.02 if noise else 1e-4):
            return "sign: the gradient is the negative of the true one"
        doubt = " (or a missing term)" if np.count_nonzero(directions[0]) == 1 else ""
        digits = 4 if abs(factor - 1) > 0.01 else 6 if abs(factor - 1) > 1e-4 else 8
        if noise:
            digits = 2 if abs(factor - 1) > 0.2 else digits // 2 + 1
        return f"constant factor{doubt}: the gradient is {1 / factor:.{digits}g} times the true one"

    shape = gradients[point.name].shape
    if len(shape) > 1:
        transposes = [claimed.reshape(shape[::-1]).T, claimed.reshape(shape).T]
        if shape[-1] == shape[-2]:
            transposes.append(claimed.reshape(shape).swapaxes(-1, -2))
        if any(explains(directions @ each.ravel()) for each in transposes):
            return "transpose: the entries are right, but their axes are swapped"
    for name, other in gradients.items():
        if other.shape == shape and explains(directions @ other.ravel()):
            return f"swapped: the right gradient is the one returned for {name!r}"
    decay = np.median((measured - claims) / (directions @ point.x))
    if explains(claims + decay * (directions @ point.x)):
        return f"missing term: {decay:.3g} times the parameter, as from weight decay"
    if noise > _typical(claims - measured) / 4:
        return "the loss is too coarse to tell the cause"
    return "missing term, or a wrong one: no factor or rearrangement explains it"
