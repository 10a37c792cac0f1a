"""The cheap verdict: a few rungs settle most claims, right or wrong."""

from dualhgcn_np.gradcheck.line import MARGIN, Difference, Line, Verdict


def walk(line: Line, stop_at_kinks: bool) -> Verdict | None:
    """Often two evaluations for a correct gradient. None if it leaves any doubt."""
    top = line.lowest_start()
    while top < 0 and abs(line.central(top).slope - line.claim) <= 16 * line.central(top).rounding:
        top = top + 4 if top < -6 else 0
    if verdict := _within_rounding(line, top, line.central(top)):
        return verdict
    for rung in range(top - 1, top - 7, -1):
        verdict = _within_rounding(line, rung, line.central(rung))
        if verdict := verdict or _within_rounding(line, rung, line.extrapolated(rung)):
            return verdict if _is_convincing(verdict, top) else None
        if rung < top - 1 and stop_at_kinks and line.has_kink(rung):
            return Verdict("kink", line, rung)
        if rung < top - 1 and (verdict := _plain_mismatch(line, rung)):
            return verdict
    return None


def _within_rounding(line: Line, rung: int, difference: Difference) -> Verdict | None:
    verdict = line.compare(rung, difference.slope, difference.rounding)
    return verdict if verdict.outcome == "agrees" else None


def _is_convincing(agreement: Verdict, top: int) -> bool:
    """Any claim agrees at a step so short that rounding swamps it."""
    line, rung = agreement.line, agreement.rung
    # Weak and zero slopes have no relative precision to reach; a fair step has to do.
    fair = line.central(rung).step > line.unit_step * (1e-6 if line.point.gradient.any() else 1e-3)
    if not (agreement.sharp or (fair and not (line.scale and line.weights.all()))):
        return False
    return not any(_hides_mismatch(agreement, coarser) for coarser in range(rung + 1, max(top, rung + 2)))


def _hides_mismatch(agreement: Verdict, rung: int) -> bool:
    """Whether this rung shows a steady mismatch that only vanished in a shorter step's rounding."""
    line = agreement.line
    slope = line.central(rung).slope
    mismatch = abs(slope - line.claim)
    if mismatch > 2 * agreement.tolerance:
        return False
    return abs(slope - line.central(rung + 1).slope) + abs(line.extrapolated(rung).bend) < mismatch / 2


def _plain_mismatch(line: Line, rung: int) -> Verdict | None:
    """Short steps agree closely on a slope far from the claim, and so does a step too long for noise."""
    fine, coarse = line.extrapolated(rung), line.extrapolated(rung + 1)
    error = MARGIN * (abs(fine.slope - coarse.slope) + abs(fine.bend)) + fine.rounding
    verdict = line.compare(rung + 1, coarse.slope, error)
    if not min(verdict.mismatch, abs(verdict.slope)) > 100 * verdict.tolerance:
        return None
    long = line.central(max(line.rung_near(0.01 * line.unit_step), rung + 4))
    return verdict if abs(long.slope - verdict.slope) < verdict.mismatch / 4 else None
