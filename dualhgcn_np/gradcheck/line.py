"""Test one claim: the slope of φ(t) = loss(x + t·v) at t = 0 equals gradient · v.

A central difference with step h errs in three ways:

    rounding     about ε·|loss| / h      shrinks as h grows
    truncation   about φ‴·h² / 6         shrinks with h
    a kink       up to half its bend     gone once h is less than the distance to it

A bug is a disagreement that stays the same whatever h is. So the steps form a ladder, h = first_step · 4^k
on rung k. `walk` looks for agreement on a few rungs. If there is none, `sweep` measures the slope and its
error on all of them.
"""

import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from dualhgcn_np.gradcheck.objective import EPS, Point

RATIO = 4  # between the steps of neighbouring rungs
ROUNDING = 2 * EPS  # relative error assumed for one loss; anything above it is measured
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
        self.point, self.weights, self.rtol = point, weights, rtol
        # No entry of v is near zero, so none escapes; their sizes differ, so two faults do not cancel.
        signs = np.copysign(1, point.gradient if uphill else rng.random(weights.size) - 0.5)
        self.direction = weights * rng.uniform(0.5, 1, weights.size) * signs
        self.claim = float(point.gradient @ self.direction)
        # The size of a typical claim: unlike the claim itself, never small by chance.
        self.scale = self.claim if uphill else _norm(point.gradient * self.direction)
        moved = weights > 0
        sway = _norm((point.gradient * point.x)[moved])  # how far the loss follows a relative change of x
        self.noise = ROUNDING * (abs(point.loss) + sway)
        # x's own size in units of t. Rounding x shifts the slope by the curvature times ε times this.
        self.size = sway / self.scale if self.scale else float(np.max(np.abs(point.x[moved]) / weights[moved]))
        self.unit_step = max(1, 1 / float(weights.max()))  # moves x by its own size, or by 1 if that is more
        self.first_step = self.step_to_resolve(self.scale)
        self._changes: dict[int, tuple[float, float]] = {}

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
        if rung not in self._changes:
            self._changes[rung] = self.change(step), self.change(-step)
        up, down = self._changes[rung]
        bend = (up + down) / step
        rounding = (self.noise + ROUNDING * (abs(up) + abs(down) + self.size * abs(bend))) / step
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

    def judge(self, stop_at_kinks: bool) -> Verdict:
        return self.walk(stop_at_kinks) or self.sweep(stop_at_kinks)

    def _compare(self, rung: int, slope: float, error: float) -> Verdict:
        tolerance = error + self.rtol * self.scale
        agrees = abs(slope - self.claim) <= tolerance
        return Verdict("agrees" if agrees else "differs", self, rung, slope, tolerance)

    def _within_rounding(self, rung: int, difference: Difference) -> Verdict | None:
        verdict = self._compare(rung, difference.slope, difference.rounding)
        return verdict if verdict.outcome == "agrees" else None

    def _lowest_start(self) -> int:
        # A weak gradient asks for a long step, but the gradient may be wrong: begin with a short one.
        return min(0, self.rung_near(1e-4 if self.scale else 1e-6 * min(self.size, 1) or 1e-14))

    def walk(self, stop_at_kinks: bool) -> Verdict | None:
        """The cheap path of a correct gradient, often two evaluations. None if it leaves any doubt."""
        top = self._lowest_start()
        while top < 0 and abs(self.central(top).slope - self.claim) <= 16 * self.central(top).rounding:
            top = min(0, top + 4)
        if verdict := self._within_rounding(top, self.central(top)):
            return verdict
        for rung in range(top - 1, top - 7, -1):
            verdict = self._within_rounding(rung, self.central(rung))
            if verdict := verdict or self._within_rounding(rung, self.extrapolated(rung)):
                # Weak and zero slopes have no relative precision to reach; a fair step has to do.
                fair = self.central(rung).step > self.unit_step * (1e-6 if self.point.gradient.any() else 1e-3)
                enough = verdict.sharp or (fair and not (self.scale and self.weights.all()))
                coarser = range(rung + 1, max(top, rung + 2))
                return verdict if enough and not any(self._hidden(each, verdict) for each in coarser) else None
            if stop_at_kinks and rung < top - 1 and self.has_kink(rung):
                return Verdict("kink", self, rung)
        return None

    def _hidden(self, rung: int, verdict: Verdict) -> bool:
        """Whether this rung shows a steady mismatch that only vanished in a shorter step's rounding."""
        here = self.central(rung)
        mismatch = abs(here.slope - self.claim)
        if mismatch > 2 * verdict.tolerance:
            return False
        return abs(here.slope - self.central(rung + 1).slope) + abs(self.extrapolated(rung).bend) < mismatch / 2

    def sweep(self, stop_at_kinks: bool) -> Verdict:
        """Measure the slope on every rung, and hold the claim against the best measurement."""
        top = max(self.rung_near(self.unit_step), 8 if self.scale else 0)
        rungs = range(self._lowest_start() - 11, top)
        slopes, errors = self._measure(rungs)
        best = _best(slopes, errors)
        if best is None:
            return Verdict("undefined", self, 0)
        if stop_at_kinks:
            for rung in rungs[: best + 1]:
                if self.has_kink(rung):
                    return Verdict("kink", self, rung)
        if noise := self._unseen_noise(rungs[best:], slopes[best:], errors[best:]):
            self.noise += noise
            slopes, errors = self._measure(rungs)
            best = _best(slopes, errors) or 0
        return replace(self._compare(rungs[best], slopes[best], errors[best]), swept=True)

    def _unseen_noise(self, rungs: range, slopes: np.ndarray, errors: np.ndarray) -> float:
        """After cancellation a loss moves in stairs, and short steps see only the flat of one stair.

        A jump counts as such noise if longer steps settle on another slope, or if it is tiny.
        """
        conflicts = np.flatnonzero(np.abs(slopes - slopes[0]) > errors / 2 + errors[0])
        if conflicts.size and (stair := self._stair(rungs[conflicts[0]], slopes[0])):
            return stair
        if abs(slopes[0] - self.claim) <= errors[0] + self.rtol * self.scale:
            return 0.0
        flat = not any(self._changes[rungs[0]])
        tiny = (1e-3 if flat else 1e-9) * np.nanmax(np.abs(list(self._changes.values())))
        rough = np.flatnonzero(errors > 30 * np.fmin.accumulate(errors))
        if rough.size and 0 < (stair := self._stair(rungs[rough[0]] + 2, slopes[0])) < tiny:
            return stair
        # A loss stuck at zero, like log(1 + e⁻⁵⁰), does not reveal its precision.
        return EPS if flat and self.point.loss == 0 else 0.0

    def _measure(self, rungs: range) -> tuple[np.ndarray, np.ndarray]:
        """Each rung's slope, and a bound on its error that does not depend on the claim being right."""
        steps, slopes, bends, rounding = np.array([self.extrapolated(rung) for rung in rungs]).T
        drift = np.abs(np.diff(slopes))
        roughness = np.fmax.reduce([np.abs(bends), np.r_[np.nan, drift], np.r_[drift, np.nan] / RATIO**2])
        # Noise that a short step has shown is still in the loss at a longer one, even if it cancels by luck.
        noise = np.fmax.accumulate(roughness * steps)
        noise = np.fmax(noise, noise[2])
        errors = MARGIN * noise / steps
        slopes[(steps > self.unit_step / 16) & (errors > np.abs(slopes))] = np.nan  # no longer local
        return slopes, errors + rounding

    def _stair(self, rung: int, slope: float) -> float:
        """The height of a jump in φ within this rung's step, found by bisection; 0 if there is none."""
        step = self.central(rung).step
        up, down = self._changes[rung]
        ends, rises = [(-step, down + step * slope), (step, up - step * slope)], []
        for _ in range(32):
            (left, at_left), (right, at_right) = ends
            t = (left + right) / 2
            middle = (t, self.change(t) - t * slope)
            ends[1 if abs(middle[1] - at_left) > abs(at_right - middle[1]) else 0] = middle
            rises.append(abs(ends[1][1] - ends[0][1]))
        return rises[-1] if rises[-1] > max(rises[-6] / 2, self.noise) else 0.0

    def error_curve(self) -> np.ndarray:
        """Rows of (step, |central difference − claim|) over twelve decades of steps."""
        start = self._lowest_start()
        differences = [self.central(rung) for rung in range(start - 8, start + 12)]
        return np.array([(each.step, abs(each.slope - self.claim)) for each in differences])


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


def _norm(values: np.ndarray) -> float:
    """The Euclidean norm, safe from overflow and underflow in the squares."""
    largest = float(np.abs(values).max())
    return largest * float(np.linalg.norm(values / largest)) if largest else 0.0
