"""The verdict in float32: hold the loss's rise over a stretch against the gradient's integral along it.

    φ(h) − φ(−h)  =  ∫ gradient(x + t·v) · v dt

A float32 loss needs steps so long that curvature and kinks spoil a difference. This identity holds at any
length, and across kinks. Only the loss's rounding and the trapezoid rule's error are left, and both show in
how unevenly the two sides part from one node of the stretch to the next.
"""

from dataclasses import replace

import numpy as np

from dualhgcn_np.gradcheck.examiner import Examiner
from dualhgcn_np.gradcheck.line import RATIO, Line, Verdict, norm

RTOL = 1e-4  # what a float32 gradient may be off by through its own rounding
NODES = 12  # even, so that none lies on x, which may be a kink
MOST_NODES = 200


class Stretches:
    """The stretches of one line, each measured once. Rung k reaches as far as the line's step k."""

    def __init__(self, line: Line) -> None:
        self.line = line
        self.top = line.rung_near(line.unit_step / 4)
        self.bottom = min(self.top, line.rung_near(8 * line.precision * min(line.size or 1e-6, 1)))
        self.verdicts: dict[int, Verdict] = {}
        self.rough: dict[int, bool] = {}  # whether more than rounding limits the rung

    def at(self, rung: int) -> Verdict:
        if rung not in self.verdicts:
            self.verdicts[rung] = self.measure(rung)
        return self.verdicts[rung]

    def measure(self, rung: int, nodes: int = NODES) -> Verdict:
        """Nodes beyond the first go where the slope jumps, until rounding is the larger error.

        The verdict's slope is the claim at x, plus what the gradient misses on average.
        """
        line, length = self.line, 2 * self.line.first_step * float(RATIO) ** rung
        rows = [self._node(t) for t in np.linspace(-length / 2, length / 2, NODES)]
        self.rough[rung] = True
        while True:
            if not np.isfinite(rows).all():
                return Verdict("undefined", line, rung)
            places, losses, slopes, scales = np.array(sorted(rows)).T
            widths = np.diff(places)
            # A jump J of the slope within a width w costs the trapezoid about 0.3 J·w: allow four times that.
            doubts = 1.2 * widths * np.abs(_uneven(np.diff(slopes), widths))
            if len(rows) >= nodes or norm(doubts) < line.noise:
                break
            rows += [self._node(places[n] + widths[n] / 2) for n in np.argsort(doubts)[-len(rows) // 6 :]]

        missed = np.diff(losses) - widths * (slopes[1:] + slopes[:-1]) / 2
        scatter = _uneven(missed, widths)
        measured = max(5 * norm(scatter) / np.sqrt(widths.size), 2 * np.abs(scatter).max()) + norm(doubts)
        # A loss that does not move, like log(1 + e⁻³⁰), does not reveal its precision.
        size = np.abs(losses).max() if np.ptp(losses) else max(abs(losses[0]), 1)
        rounding = max(line.noise, line.precision * size)
        self.rough[rung] = measured > 3 * rounding
        scale = np.average(scales[1:], weights=widths)
        error = (measured + rounding) / length + line.rtol * max(scale - line.scale, 0)
        if line.scale > 2 * scale:  # mostly saturated, so it says little about the gradient at x
            error *= line.scale / scale
        return line.compare(rung, line.claim + missed.sum() / length, error)

    def _node(self, t: float) -> tuple[float, float, float, float]:
        """t, and there the loss, the claimed slope and the size of a typical claim."""
        line = self.line
        moved = line.point.moved_to(line.point.x + t * line.direction)
        terms = moved.gradient * line.direction
        return t, moved.loss, terms.sum(), abs(terms.sum()) if line.uphill else norm(terms)

    def judge(self) -> Verdict:
        low = high = max(min(0, self.top), self.bottom)
        while not _settled(self.at(low)) and self.rough[low] and low > self.bottom:
            low -= 1
        while not _settled(self._sharpest()) and self._sharpest().rung == high < self.top:
            high += 1
            self.at(high)
        for verdict in sorted(self.verdicts.values(), key=lambda each: each.tolerance):
            if verdict.outcome == "differs" and not self._refuted(verdict):
                return verdict
        best = min(self.verdicts.values(), key=lambda each: (each.outcome != "agrees", each.tolerance))
        blurred = best.outcome == "agrees" and 10 * self.line.rtol < best.relative(best.tolerance) < 1
        if blurred and any(self.rough.values()):
            # Among kinks a shorter stretch gains little. A longer one with more nodes does.
            finer = self.measure(min(best.rung + 1, self.top), MOST_NODES)
            if finer.tolerance < best.tolerance and not (finer.outcome == "differs" and self._refuted(finer)):
                return finer
        return best

    def _sharpest(self) -> Verdict:
        return min(self.verdicts.values(), key=lambda each: each.tolerance)

    def _refuted(self, verdict: Verdict) -> bool:
        """A bug shows at every length. Stairs of rounding show at short ones only, far jumps at long ones."""
        near = range(max(verdict.rung - 2, self.bottom), min(verdict.rung + 3, self.top + 1) + 1)
        others = map(self.at, sorted({*near, *self.verdicts}))
        return any(each.outcome == "agrees" and each.tolerance < verdict.mismatch / 2 for each in others)


def _uneven(rises: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """What is left of each rise beside their common rate, a median in which each counts by its width."""
    return rises - widths * np.quantile(rises / widths, 0.5, weights=widths, method="inverted_cdf")


def _settled(verdict: Verdict) -> bool:
    if verdict.outcome == "differs":
        return verdict.mismatch > 100 * verdict.tolerance
    return verdict.relative(verdict.tolerance) < 3 * verdict.line.rtol


class StretchExaminer(Examiner):
    """The same directions as in float64, judged by stretches."""

    def slopes(self, lines: list[Line], like: Verdict) -> tuple[np.ndarray, float]:
        if self.only_here:
            return super().slopes(lines, like)[0], like.tolerance
        verdicts = [Stretches(line).measure(0, MOST_NODES // 4) for line in lines]
        return np.array([each.slope for each in verdicts]), float(
            np.median([each.tolerance for each in verdicts])
        )

    def _settle(self, weights: np.ndarray, uphill: bool = False) -> Verdict:
        def judge() -> Verdict:
            return Stretches(Line(self.point, weights, self.rtol, self.rng, uphill)).judge()

        verdict = judge()
        if verdict.outcome == "undefined" and self._leave_edge(verdict.line):
            verdict = judge()
        if verdict.outcome == "differs":  # a narrow failure counts only if it happens twice
            if verdict.mismatch > 3 * verdict.tolerance:
                return verdict
            again = judge()
            return again if again.outcome != "undefined" else verdict
        return self._wrong_only_here(verdict) or verdict

    def _leave_edge(self, line: Line) -> bool:
        """At the edge of the domain, only one side is open."""
        for side in 1, -1:
            point = self.point.moved_to(self.point.x + side * 1e-2 * np.abs(line.direction))
            if np.isfinite(point.gradient).all():
                self.point, self.left_kink = point, True
                return True
        return False

    def _wrong_only_here(self, verdict: Verdict) -> Verdict | None:
        """No stretch reads the gradient at x itself. Where those all around x agree, it must join them."""
        line, point = verdict.line, self.point

        def beside(distance: float) -> list[np.ndarray]:
            shift = distance * Line(point, line.weights, self.rtol, self.rng).direction
            return [point.moved_to(point.x + each).gradient * line.direction for each in (shift, -shift)]

        around = beside(1e-5)
        for distance in np.geomspace(1e-5, 1e-4, 10):
            gap = norm(around[0] - point.gradient * line.direction)
            if not gap > 10 * max(verdict.tolerance, *(norm(each - around[0]) for each in around)):
                return None
            around += beside(distance)
        self.only_here = True
        return replace(verdict, outcome="differs", slope=float(around[0].sum()))
