"""The loss along one direction, φ(t) = loss(x + t·v), and its differences at t = 0.

A central difference with step h errs in three ways:

    rounding     about ε·|loss| / h      shrinks as h grows
    truncation   about φ‴·h² / 6         shrinks with h
    a kink       up to half its bend     gone once h is less than the distance to it

A bug is a disagreement that stays the same whatever h is. So the steps form a ladder, with
h = first_step · 4^k on rung k.
"""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from dualhgcn_np.gradcheck.objective import Point

RATIO = 4  # between the steps of neighbouring rungs
ROUNDING = 2  # the error assumed for one loss, in units of ε; anything above it is measured
MARGIN = 4  # a disagreement counts once it exceeds the measured error this many times


class Difference(NamedTuple):
    step: float
    slope: float  # mean of the two one-sided slopes
    bend: float  # right slope minus left slope
    rounding: float  # bound on the slope's rounding error


@dataclass(frozen=True)
class Verdict:
    outcome: Literal["agrees", "differs", "kink", "undefined"]
    line: "Line"
    rung: int
    slope: float = np.nan
    tolerance: float = np.inf
    swept: bool = False

    @property
    def mismatch(self) -> float:
        return abs(self.slope - self.line.claim)

    @property
    def sharp(self) -> bool:
        return self.relative(self.tolerance) < 1e-4 + self.line.rtol

    def relative(self, amount: float) -> float:
        """`amount` as a share of the slope that such a direction typically has."""
        size = max(self.line.scale, abs(self.slope) if self.outcome == "differs" else 0)
        return amount / size if size else np.inf


class Line:
    """The loss along a random direction v through a point, with |v| about `weights` in each entry."""

    def __init__(
        self, point: Point, weights: np.ndarray, rtol: float, rng: np.random.Generator, uphill: bool = False
    ) -> None:
        self.point, self.weights, self.rtol, self.uphill = point, weights, rtol, uphill
        self.precision = ROUNDING * point.objective.eps
        # No entry of v is near zero, so none escapes; their sizes differ, so two faults do not cancel.
        signs = np.copysign(1, point.gradient if uphill else rng.random(weights.size) - 0.5)
        self.direction = weights * rng.uniform(0.5, 1, weights.size) * signs
        self.claim = float(point.gradient @ self.direction)
        # The size of a typical claim: unlike the claim itself, never small by chance.
        self.scale = self.claim if uphill else norm(point.gradient * self.direction)
        moved = weights > 0
        sway = norm((point.gradient * point.x)[moved])  # how far the loss follows a relative change of x
        self.noise = self.precision * (max(abs(point.loss), point.objective.magnitude) + sway)
        # x's own size in units of t. Rounding x shifts the slope by the curvature times ε times this.
        self.size = (
            sway / self.scale if self.scale else float(np.max(np.abs(point.x[moved]) / weights[moved]))
        )
        self.unit_step = max(1, 1 / float(weights.max()))  # moves x by its own size, or by 1 if that is more
        self.first_step = self.step_to_resolve(self.scale)
        self.changes: dict[int, tuple[float, float]] = {}  # per rung, φ(h) − φ(0) and φ(−h) − φ(0)

    def step_to_resolve(self, slope: float) -> float:
        """The smallest step at which rounding is safely below rtol · slope. Small steps cross few kinks."""
        if not slope:
            return self.unit_step * (1e-4 if self.point.gradient.any() else 1)
        return min(4 * self.noise / self.rtol / slope or 1e-8, 1e8 * self.unit_step)

    def rung_near(self, step: float) -> int:
        return round(math.log(step / self.first_step, RATIO))

    def change(self, t: float) -> float:
        """φ(t) − φ(0)"""
        return self.point.loss_at(self.point.x + t * self.direction) - self.point.loss

    def central(self, rung: int) -> Difference:
        """(φ(h) − φ(−h)) / 2h"""
        step = self.first_step * float(RATIO) ** rung
        if rung not in self.changes:
            self.changes[rung] = self.change(step), self.change(-step)
        up, down = self.changes[rung]
        bend = (up + down) / step
        rounding = (self.noise + self.precision * (abs(up) + abs(down) + self.size * abs(bend))) / step
        return Difference(step, (up - down) / (2 * step), bend, rounding if rounding < np.inf else np.nan)

    def extrapolated(self, rung: int) -> Difference:
        """Richardson: two rungs cancel the h² term of the slope and the h term of the bend.

        The bend that is left is next to nothing for a smooth loss, and the jump in slope at a kink.
        """
        fine, coarse = self.central(rung), self.central(rung + 1)
        slope = fine.slope + (fine.slope - coarse.slope) / (RATIO**2 - 1)
        bend = fine.bend + (fine.bend - coarse.bend) / (RATIO - 1)
        return Difference(fine.step, slope, bend, fine.rounding + coarse.rounding / (RATIO**2 - 1))

    def has_kink(self, rung: int) -> bool:
        """Whether the bend stays the same as the step shrinks."""
        fine, coarse = self.extrapolated(rung), self.extrapolated(rung + 1)
        return abs(fine.bend) > max(MARGIN * fine.rounding, 10 * abs(fine.bend - coarse.bend))

    def lowest_start(self) -> int:
        """A weak gradient asks for a long step, but the gradient may be wrong: begin with a short one."""
        return min(0, self.rung_near(1e-4 if self.scale else 1e-6 * min(self.size, 1) or 1e-14))

    def compare(self, rung: int, slope: float, error: float) -> Verdict:
        """Hold the claim against a slope that was measured to within `error`."""
        tolerance = error + self.rtol * self.scale
        agrees = abs(slope - self.claim) <= tolerance
        return Verdict("agrees" if agrees else "differs", self, rung, slope, tolerance)

    def error_curve(self) -> np.ndarray:
        """Rows of (step, |central difference − claim|) over twelve decades of steps."""
        start = self.lowest_start()
        differences = [self.central(rung) for rung in range(start - 8, start + 12)]
        return np.array([(each.step, abs(each.slope - self.claim)) for each in differences])


def norm(values: np.ndarray) -> float:
    """The Euclidean norm, safe from overflow and underflow in the squares."""
    largest = float(np.abs(values).max())
    return largest * float(np.linalg.norm(values / largest)) if largest else 0.0
