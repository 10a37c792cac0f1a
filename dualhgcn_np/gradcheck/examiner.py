"""Test one array: choose the directions, step off kinks, and narrow a fault down to its entries."""

from collections.abc import Iterator

import numpy as np

from dualhgcn_np.gradcheck.line import Line, Verdict
from dualhgcn_np.gradcheck.objective import Point
from dualhgcn_np.gradcheck.sweep import sweep
from dualhgcn_np.gradcheck.walk import walk


class Examiner:
    def __init__(self, point: Point, rtol: float, rng: np.random.Generator) -> None:
        self.point, self.rtol, self.rng = point, rtol, rng
        self.left_kink = False  # self.point has moved off a kink, or off the edge of the domain
        self.only_here = False  # the gradient is wrong at the given point and right beside it

    def examine(self, entries: np.ndarray) -> Verdict:
        """The verdict on the entries in a mask: the first failure, or else the sharpest agreement."""
        verdicts = []
        for weights in self._whole_weights(entries):
            verdicts.append(self._settle(weights))
            if verdicts[-1].outcome == "differs":
                return verdicts[-1]
        blurred = any(each.relative(each.tolerance) > 10 * self.rtol for each in verdicts)
        if blurred and self.point.gradient[entries].any():
            # Uphill, the entries' slopes add up, which lifts a common error above the noise.
            verdict = self._settle(self._whole_weights(entries)[-1], uphill=True)
            if verdict.outcome == "differs":
                return verdict
        for weights in self._weak_weights(entries):
            verdict = self._settle(weights)
            if verdict.outcome == "differs":
                return verdict
            if not verdict.relative(verdict.tolerance) < 1:  # weaker entries are lost in rounding too
                break
        return min(verdicts, key=lambda each: (each.outcome != "agrees", each.relative(each.tolerance)))

    def locate(self, entries: np.ndarray) -> Iterator[tuple[int, float]]:
        """The flat index and measured derivative of each wrong entry in a mask, by repeated halving."""
        indices = np.flatnonzero(entries)
        for part in np.array_split(indices, 2 if indices.size > 8 else indices.size):
            mask = np.zeros_like(entries)
            mask[part] = True
            verdict = self.examine(mask)
            if verdict.outcome == "differs" and part.size == 1:
                yield int(part[0]), verdict.slope / verdict.line.direction[part[0]]
            elif verdict.outcome == "differs":
                yield from self.locate(mask)

    def slopes(self, lines: list[Line], like: Verdict) -> tuple[np.ndarray, float]:
        """The slopes of more lines, measured as that verdict's was, and their error if it matters."""
        straight = abs(like.line.central(like.rung).slope - like.slope) < 1e-7 * like.line.scale
        return np.array([(line.central if straight else line.extrapolated)(0).slope for line in lines]), 0.0

    def _whole_weights(self, entries: np.ndarray) -> list[np.ndarray]:
        """Move all entries alike, then each in proportion to its value, for arrays that mix scales."""
        sizes = np.abs(self.point.x) * entries
        alike = entries * (sizes.max() or 1.0)
        if entries.sum() == 1:
            return [alike]
        typical = np.median(sizes[sizes > 0]) if sizes.any() else 1.0
        return [alike, np.where(sizes > 0, sizes, typical * entries)]

    def _weak_weights(self, entries: np.ndarray) -> Iterator[np.ndarray]:
        """Move only the entries whose gradient is a thousand times weaker, then the weak among those."""
        strength = np.abs(self.point.gradient)
        for _ in range(8):
            entries = entries & (strength < 1e-3 * strength[entries].max())
            if not entries.any():
                return
            yield self._whole_weights(entries)[0]

    def _settle(self, weights: np.ndarray, uphill: bool = False) -> Verdict:
        """Judge along one kind of direction. A failure counts only if it happens twice.

        On a kink there is no derivative to compare with: backpropagation through several kinks need not
        even land between the one-sided slopes. But a bug is still a bug at a generic point close by.
        """

        def judge(point: Point, stop_at_kinks: bool) -> Verdict:
            return _judge(Line(point, weights, self.rtol, self.rng, uphill), stop_at_kinks)

        here = judge(self.point, stop_at_kinks=True)
        if here.outcome == "agrees" and (here.sharp or not here.swept):
            return here
        if (point := self._beside(here)) is None:
            return _judge(here.line, stop_at_kinks=False)
        beside = judge(point, stop_at_kinks=False)

        if here.outcome == "differs":
            if beside.outcome == "differs":
                return here
            again = judge(self.point, stop_at_kinks=True)
            clear = again.outcome == "differs" and again.mismatch > 10 * min(
                again.tolerance, beside.tolerance
            )
            if clear and self._slopes_add_up(again) and not _outran(again):
                self.only_here = beside.outcome == "agrees" and again.mismatch > 10 * beside.tolerance
                return again
        elif beside.outcome == "differs":
            point = self._beside(here) or point
            beside = judge(point, stop_at_kinks=False)

        if (
            here.outcome == "agrees"
            and beside.outcome != "differs"
            and here.tolerance < 10 * beside.tolerance
        ):
            return here
        if beside.outcome != "undefined":
            self.point = point
            self.left_kink |= here.outcome != "differs"
        return beside

    def _slopes_add_up(self, verdict: Verdict) -> bool:
        """A median at a tie looks straight along every line, but its slopes do not add up."""
        line = verdict.line
        step = line.central(verdict.rung).step / 2

        def slope(direction: np.ndarray) -> float:
            up, down = (self.point.loss_at(self.point.x + t * direction) for t in (step, -step))
            return (up - down) / (2 * step)

        for _ in range(8):
            other = Line(self.point, line.weights, self.rtol, self.rng).direction
            excess = slope(line.direction + other) + slope(line.direction - other) - 2 * verdict.slope
            if abs(excess) > verdict.mismatch / 10 + 8 * verdict.tolerance:
                return False
        return True

    def _beside(self, verdict: Verdict) -> Point | None:
        """A random point far enough away to take steps around it, and near enough to be much the same."""
        line, x = verdict.line, self.point.x
        near = line.central(verdict.rung)
        steepness = abs(near.slope) + abs(near.bend)
        distance = 3e5 * line.step_to_resolve(max(steepness, line.scale)) if steepness > 0 else 1e-3
        direction = Line(self.point, line.weights, self.rtol, self.rng).direction
        distance, limit = min(distance, 0.03 * line.unit_step), 0.03 * np.maximum(np.abs(x), 1)
        for _ in range(12):
            shift = np.clip(distance * direction, -limit, limit)
            # At the edge of the domain, only one side is open.
            for moved in (x + shift, x + np.abs(shift), x - np.abs(shift)):
                if np.isfinite(self.point.loss_at(moved)):
                    break
            else:
                distance /= 8
                continue
            if not steepness > 0 or distance < 30 * near.step or _straight(line, distance, steepness):
                point = self.point.moved_to(moved)
                if np.isfinite(point.gradient).all():
                    return point
            distance /= 8
        return None


def _judge(line: Line, stop_at_kinks: bool) -> Verdict:
    return walk(line, stop_at_kinks) or sweep(line, stop_at_kinks)


def _outran(verdict: Verdict) -> bool:
    """Whether the step went far past the patch where the claim holds, as when a faint unit dies."""
    line, step = verdict.line, verdict.line.central(verdict.rung).step

    def claims(t: float) -> np.ndarray:
        points = (line.point.moved_to(line.point.x + each * line.direction) for each in (t, -t))
        return np.array([point.gradient @ line.direction for point in points])

    near, far = claims(max(1e-6 * step, 1e-13)) - line.claim, claims(step / 2).mean() - verdict.slope
    return bool(max(*np.abs(near), abs(far)) < verdict.mismatch / 2)


def _straight(line: Line, distance: float, steepness: float) -> bool:
    """Whether the loss is still about as steep at this distance: it has neither saturated nor blown up."""
    up, down = line.change(distance), line.change(-distance)
    return steepness / 4 < (abs(up - down) / 2 + abs(up + down)) / distance < 4 * max(steepness, line.scale)
