"""Guess why a gradient is wrong: measure a few more slopes, and see which simple repair explains them all."""

import numpy as np

from dualhgcn_np.gradcheck.line import Line, Verdict
from dualhgcn_np.gradcheck.objective import Arrays

DIRECTIONS = 6


def likely_cause(verdict: Verdict, gradients: Arrays, rng: np.random.Generator) -> str:
    point = verdict.line.point
    claimed = point.gradient
    if not claimed.any():
        return "missing term: the gradient is zero, but the loss depends on this parameter"

    weights = verdict.line.weights
    lines = [Line(point, weights, verdict.line.rtol, rng) for _ in range(DIRECTIONS)]
    step = verdict.line.central(verdict.rung).step
    for line in lines:
        line.first_step = step
    directions = np.array([line.direction for line in lines])
    measured = np.array([line.extrapolated(0).slope for line in lines])
    claims = directions @ claimed

    def explains(slopes: np.ndarray) -> bool:
        # Medians, because one of the directions may have crossed a kink.
        return bool(np.median(np.abs(slopes - measured)) < 0.05 * np.median(np.abs(claims - measured)))

    if not measured.any():
        return "extra term: the loss does not change with these entries (does it read its argument?)"
    factor = np.median(measured / claims)
    if explains(factor * claims):
        if abs(factor + 1) < 1e-4:
            return "sign: the gradient is the negative of the true one"
        doubt = " (or a missing term)" if np.count_nonzero(weights) == 1 else ""
        return f"constant factor{doubt}: the gradient is {1 / factor:.6g} times the true one"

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
        return f"missing term: {decay:.6g} times the parameter, as from weight decay"
    return "missing term, or a wrong one: no factor or rearrangement explains it"
