"""The thorough verdict: measure the slope and its error on every rung."""

from dataclasses import replace

import numpy as np

from dualhgcn_np.gradcheck.line import MARGIN, RATIO, Line, Verdict, norm
from dualhgcn_np.gradcheck.objective import EPS


def sweep(line: Line, stop_at_kinks: bool) -> Verdict:
    """Holds the claim against the best measurement."""
    top = max(line.rung_near(line.unit_step), 8 if line.scale else 0)
    rungs = range(line.lowest_start() - 11, top)
    slopes, errors = _measure(line, rungs)
    best = _best(slopes, errors)
    if best is None:
        return Verdict("undefined", line, 0)
    if stop_at_kinks:
        for rung in rungs[: best + 1]:
            if line.has_kink(rung):
                return Verdict("kink", line, rung)
    if noise := _unseen_noise(line, rungs[best:], slopes[best:], errors[best:]):
        line.noise += noise
        slopes, errors = _measure(line, rungs)
        best = _best(slopes, errors) or 0
    rung, slope, error = rungs[best], slopes[best], errors[best]
    if error > 0.01 * max(abs(slope), line.scale):  # this close to rounding, kinks can pass unseen
        error *= MARGIN
    if line.compare(rung, slope, error).outcome == "differs":
        error += MARGIN * _claim_noise(line, line.central(rung).step)
    return replace(line.compare(rung, slope, error), swept=True)


def _measure(line: Line, rungs: range) -> tuple[np.ndarray, np.ndarray]:
    """Each rung's slope, and a bound on its error that does not depend on the claim being right."""
    steps, slopes, bends, rounding = np.array([line.extrapolated(rung) for rung in rungs]).T
    drift = np.abs(np.diff(slopes))
    roughness = np.fmax.reduce([np.abs(bends), np.r_[np.nan, drift], np.r_[drift, np.nan] / RATIO**2])
    # Noise that a short step has shown is still in the loss at a longer one, even if it cancels by luck.
    noise = np.fmax.accumulate(roughness * steps)
    errors = MARGIN * np.fmax(noise, noise[2]) / steps + rounding
    # Where curvature dwarfs the slope, a kink could hide beneath it.
    curvature = np.abs([line.central(rung).bend for rung in rungs])
    errors += np.where(curvature > 10 * np.maximum(np.abs(slopes), line.scale), curvature, 0)
    slopes[(steps > line.unit_step / 16) & (errors > np.abs(slopes))] = np.nan  # no longer local
    return slopes, errors


def _best(slopes: np.ndarray, errors: np.ndarray) -> int | None:
    """The most precise slope that is consistent with those of all shorter steps.

    Long steps can look precise and be wrong: they average over ripples and reach into saturation.
    """
    best, low, high = None, -np.inf, np.inf
    for index in np.flatnonzero(np.isfinite(slopes + errors)):
        low, high = max(low, slopes[index] - errors[index]), min(high, slopes[index] + errors[index])
        if best is not None and (low > high or errors[index] > 30 * errors[best]):
            break
        if best is None or errors[index] <= errors[best]:
            best = int(index)
    return best


def _unseen_noise(line: Line, rungs: range, slopes: np.ndarray, errors: np.ndarray) -> float:
    """After cancellation a loss moves in stairs, and short steps see only the flat of one stair.

    A jump counts as such noise if longer steps settle on another slope, or if it is tiny.
    """
    conflicts = np.flatnonzero(np.abs(slopes - slopes[0]) > errors / 2 + errors[0])
    if conflicts.size and (stair := _stair(line, rungs[conflicts[0]], slopes[0])):
        return stair
    if abs(slopes[0] - line.claim) <= errors[0] + line.rtol * line.scale:
        return 0.0
    flat = not any(line.changes[rungs[0]])
    tiny = (1e-3 if flat else 1e-9) * np.nanmax(np.abs(list(line.changes.values())))
    rough = np.flatnonzero(errors > 30 * np.fmin.accumulate(errors))
    if rough.size and 0 < (stair := _stair(line, rungs[rough[0]] + 2, slopes[0])) < tiny:
        return stair
    # A loss stuck at zero, like log(1 + e⁻⁵⁰), does not reveal its precision.
    return EPS if flat and line.point.loss == 0 else 0.0


def _stair(line: Line, rung: int, slope: float) -> float:
    """The height of a jump in φ within this rung's step, found by bisection; 0 if there is none."""
    step = line.central(rung).step
    up, down = line.changes[rung]
    ends, rises = [(-step, down + step * slope), (step, up - step * slope)], []
    for _ in range(32):
        (left, at_left), (right, at_right) = ends
        t = (left + right) / 2
        middle = (t, line.change(t) - t * slope)
        ends[1 if abs(middle[1] - at_left) > abs(at_right - middle[1]) else 0] = middle
        rises.append(abs(ends[1][1] - ends[0][1]))
    return rises[-1] if rises[-1] > max(rises[-6] / 2, line.noise) else 0.0


def _claim_noise(line: Line, step: float) -> float:
    """The gradient's own rounding error, which is all there is to a bias before a batch norm."""
    point = line.point
    shifts = 1e-4 * step * np.arange(1, 8)
    gradients = [point.moved_to(point.x + t * line.direction).gradient for t in shifts]
    # Second differences ignore a smooth change, and their median ignores one kink.
    return float(np.nan_to_num(np.median([norm(each * line.direction) for each in np.diff(gradients, 2, 0)])))
