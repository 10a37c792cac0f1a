"""Slopes too small for differences, such as tanh's at 20, measured with a complex step.

    L(x + i·h·v) = L(x) + i·h · gradient · v + O(h²)

The imaginary part is no difference of two losses, so their rounding does not limit it.
"""

import warnings

import numpy as np

from dualhgcn_np.gradcheck.line import Verdict, norm
from dualhgcn_np.gradcheck.objective import Point

STEP = 1e-30
RTOL = 0.01


def tail_error(point: Point, agreement: Verdict, rng: np.random.Generator) -> float:
    """The relative error of the entries that `agreement` could not tell from zero.

    0 if they are right, or their slope is only noise. NaN if the code does not follow a complex step.
    """
    size = agreement.line.weights.max()
    unseen = np.abs(point.gradient) * size <= agreement.tolerance
    if not unseen.any():
        return 0.0
    direction = unseen * size * rng.uniform(0.5, 1, unseen.size) * rng.choice([-1, 1], unseen.size)
    points = [point, *(point.moved_to(point.x + t * direction) for t in (-1e-6, 1e-7, 1e-6))]
    slopes = np.array([_slope(each, direction) for each in points])
    errors = slopes - [each.gradient @ direction for each in points]
    # Differences would have seen so large an error, so the code is not analytic, as with abs.
    if not abs(errors[0]) <= 10 * np.sqrt(unseen.sum()) * agreement.tolerance:
        return np.nan
    scale = max(abs(slopes[0]), norm(point.gradient * direction))
    steady = np.ptp(errors) < 0.1 * abs(errors[0])
    return float(abs(errors[0]) / scale) if slopes[0] and steady and abs(errors[0]) > RTOL * scale else 0.0


def _slope(point: Point, direction: np.ndarray) -> float:
    try:
        with warnings.catch_warnings(action="error", category=np.exceptions.ComplexWarning):
            loss = point.objective.complex_loss(point.name, point.x + 1j * STEP * direction)
    except Exception:  # each library refuses complex numbers in its own way
        return np.nan
    return loss.imag.item() / STEP if np.iscomplexobj(loss) else np.nan
