"""The entry points."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from dualhgcn_np.errors import InputError
from dualhgcn_np.gradcheck import stretch
from dualhgcn_np.gradcheck.causes import diagnose
from dualhgcn_np.gradcheck.examiner import Examiner
from dualhgcn_np.gradcheck.objective import EPS, Gradient, Loss, Objective, Point, Problem, repeat_problem
from dualhgcn_np.gradcheck.precision import choose_dtypes, loss_dtype
from dualhgcn_np.gradcheck.report import GradientReport, ParameterResult, WrongEntry
from dualhgcn_np.gradcheck.tails import tail_error
from dualhgcn_np.gradcheck.tree import Arrays, is_narrow
from dualhgcn_np.gradcheck.vjp import Projection


class Options(NamedTuple):
    elementwise: bool
    complex_step: bool
    rtol: float
    rng: np.random.Generator


def check_gradients(
    loss: Loss,
    gradient: Gradient,
    params: Any,
    *,
    elementwise: bool = False,
    complex_step: bool = False,
    rtol: float = 1e-7,
    random_state: int | np.random.Generator | None = 0,
) -> GradientReport:
    """Compare `gradient` with finite differences of `loss` along a few random directions per array.

    params: an array, or any nesting of lists, tuples and dicts of arrays. Both functions receive copies.
    loss(params) is a number, and gradient(params) is nested like params.
    elementwise: also locate the wrong entries of each wrong array.
    complex_step: also judge slopes too small for differences, in code that runs on complex numbers.
    rtol: the relative error that is always accepted; raise it for a gradient that is approximate on purpose.
        The error of the differences themselves is measured and allowed on top.
    """
    options = Options(elementwise, complex_step, rtol, np.random.default_rng(random_state))
    return _check(Objective(loss, gradient, params), options)


def check_vjp(
    f: Callable[[Any], Any],
    vjp: Callable[[Any, Any], Any],
    x: Any,
    *,
    elementwise: bool = False,
    complex_step: bool = False,
    rtol: float = 1e-7,
    random_state: int | np.random.Generator | None = 0,
) -> GradientReport:
    """Check one layer's backward pass: vjp(x, cotangent) must be the gradient of Σ cotangent · f(x).

    x and f(x) are arrays, or nestings of them. The cotangent is nested like f(x), and vjp's result like x.
    The options are those of `check_gradients`.
    """
    rng = np.random.default_rng(random_state)
    with np.errstate(all="ignore"):
        return _check(Projection(f, vjp, x, rng), Options(elementwise, complex_step, rtol, rng))


def assert_gradients(loss: Loss, gradient: Gradient, params: Any, **options: Any) -> GradientReport:
    """`check_gradients` for tests: raises AssertionError with the table unless every parameter passes."""
    __tracebackhide__ = True
    report = check_gradients(loss, gradient, params, **options)
    if not report.ok:
        raise AssertionError(f"gradient check failed for {', '.join(map(str, report.failed))}\n{report}")
    return report


def in_place(values: Arrays, gradients: Arrays, run: Callable[[], float]) -> Problem:
    """`(loss, gradient, params)` for a model that keeps its own arrays.

    `run()` reads `values`, fills `gradients` and returns the loss. A check leaves `values` as it found them.
    """
    for name, array in values.items():
        if array.dtype not in (np.float32, np.float64):
            raise InputError(f"a model's arrays must be float64 or float32, but {name!r} is {array.dtype}")

    def loss(params: Arrays) -> float:
        for name, array in params.items():
            values[name][...] = array
        return run()

    def gradient(params: Arrays) -> Arrays:
        loss(params)
        return gradients

    return loss, gradient, {name: array.copy() for name, array in values.items()}


@np.errstate(all="ignore")  # trial steps may overflow or leave the domain
def _check(objective: Objective, options: Options) -> GradientReport:
    if not 0 < options.rtol < 1:
        raise InputError(f"rtol must lie between 0 and 1, not {options.rtol}")
    choose_dtypes(objective)
    results: dict[str, ParameterResult] = {}
    loss, gradients = objective.raw_loss({}), objective.gradient({})
    try:
        dtype = loss_dtype(objective, loss, options.rng)
        objective.eps = float(np.finfo(dtype).eps)
        faults = objective.faults(gradients)
        problem = _loss_problem(objective, loss, dtype)
        for name in {} if problem else objective.params | gradients:
            before = objective.loss_evaluations
            result = _screen(name, objective.params, gradients, faults)
            if result is None:
                x, claimed = objective.params[name], gradients[name].astype(np.float64)
                point = Point(objective, name, x.ravel(), loss, claimed.ravel())
                result = _check_array(point, gradients, options)
            result.evaluations = objective.loss_evaluations - before
            results[name] = result
    finally:
        # Ending at the given point also restores a model that copies its arguments into its own arrays.
        drift = repeat_problem(objective, loss)
    if problem := problem or drift:
        results = {name: ParameterResult(x.shape, False, problem) for name, x in objective.params.items()}
    widened = dtype == np.float64 and any(map(is_narrow, objective.tree.leaves.values()))
    return GradientReport(
        results, problem, objective.loss_evaluations, objective.gradient_evaluations, dtype.name, widened
    )


def _loss_problem(objective: Objective, loss: float, dtype: np.dtype) -> str | None:
    """Why this loss cannot be differenced; None if it can."""
    if not np.isfinite(loss):
        return f"the loss is not finite (NaN or inf): it returned {loss}"
    if dtype == np.float16:
        return "the loss has float16 precision, too coarse for differences: compute it in float32 or float64"
    return repeat_problem(objective, loss) or repeat_problem(objective, loss)


def _screen(name: str, params: Arrays, gradients: Arrays, faults: dict[str, str]) -> ParameterResult | None:
    """The result for an array that needs no differences."""
    if name not in params:
        return ParameterResult(gradients[name].shape, False, "extra key: params has no such name")
    shape = params[name].shape
    if name not in gradients:
        return ParameterResult(shape, False, "missing key: the gradient has no such name")
    claimed = gradients[name]
    if claimed.shape != shape:
        hint = " (a transpose?)" if claimed.shape == shape[::-1] else ""
        return ParameterResult(shape, False, f"wrong shape: the gradient has shape {claimed.shape}{hint}")
    for what, array in (("parameter", params[name]), ("gradient", claimed)):
        if len(bad := np.argwhere(~np.isfinite(array))):
            return ParameterResult(
                shape, False, f"not finite: the {what} has NaN or inf at {bad[0].tolist()}"
            )
    if not claimed.size:
        return ParameterResult(shape, True, note="empty")
    return ParameterResult(shape, False, faults[name]) if name in faults else None


def _check_array(point: Point, gradients: Arrays, options: Options) -> ParameterResult:
    elementwise, complex_step, rtol, rng = options
    shape = gradients[point.name].shape
    if gradients[point.name].dtype == np.float32:
        rtol = max(rtol, 1e-5)
    if point.objective.eps > EPS:
        examiner: Examiner = stretch.StretchExaminer(point, max(rtol, stretch.RTOL), rng)
    else:
        examiner = Examiner(point, rtol, rng)
    everything = np.ones(point.x.size, dtype=bool)
    verdict = examiner.examine(everything)
    if verdict.outcome == "undefined":
        return ParameterResult(shape, False, "not finite: the loss is NaN or inf all around this point")

    result = ParameterResult(shape, verdict.outcome == "agrees", verdict=verdict)
    notes = ["at a kink or an edge, so checked just beside it"] if examiner.left_kink else []
    if verdict.relative(verdict.tolerance) < 1:
        result.error = verdict.relative(verdict.mismatch)
        result.resolution = verdict.relative(verdict.tolerance)
    else:
        result.resolution = 1.0
        notes.append(f"zero to within {verdict.tolerance / verdict.line.weights.max():.0e}")
    if examiner.only_here:
        notes.append("right at points close by, yet the loss has no kink here")
    if complex_step and result.ok:
        if np.isnan(error := tail_error(examiner.point, verdict, rng)):
            notes.append("the code does not follow a complex step")
        elif error:
            cause = "lost in rounding: a tiny slope is wrong, as from 1 - y² where y has rounded to 1"
            return ParameterResult(shape, False, cause, error=error)
    result.note = "; ".join(notes)
    if not result.ok:
        result.cause, result.error = diagnose(examiner, verdict, gradients)
        for index, measured in examiner.locate(everything) if elementwise else ():
            position = tuple(map(int, np.unravel_index(index, shape)))
            result.entries.append(
                WrongEntry(position, float(examiner.point.gradient[index]), float(measured))
            )
    return result
