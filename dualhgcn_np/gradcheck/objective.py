"""The user's two functions: called on copies, counted, and screened for what differences cannot handle."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from dualhgcn_np.errors import InputError

EPS = float(np.finfo(np.float64).eps)

Arrays = dict[str, np.ndarray]
Loss = Callable[[Arrays], Any]
Gradient = Callable[[Arrays], Mapping[str, Any]]
Problem = tuple[Loss, Gradient, Arrays]


def real_array(value: Any, what: str) -> np.ndarray:
    """A copy of `value`, in float64 unless it is float32."""
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{what} must hold real numbers, not {type(value).__name__} of {array.dtype}")
    return array.astype(np.float32 if array.dtype == np.float32 else np.float64, order="C")


class Objective:
    """Each call gets fresh arrays and each result is copied, so the functions may overwrite or reuse both."""

    def __init__(self, loss: Loss, gradient: Gradient, params: Mapping[str, Any]) -> None:
        if not isinstance(params, Mapping) or not params:
            raise InputError("params must be a dict of name -> array with at least one entry")
        self._loss, self._gradient = loss, gradient
        self.params = {
            name: real_array(value, f"parameter {name!r}").astype(float) for name, value in params.items()
        }
        self.loss_evaluations = self.gradient_evaluations = 0

    def _arguments(self, changed: Arrays) -> Arrays:
        arguments = {name: x.copy() for name, x in self.params.items()}
        for name, x in changed.items():
            arguments[name].ravel()[:] = np.ravel(x)
        return arguments

    def raw_loss(self, changed: Arrays) -> np.ndarray:
        self.loss_evaluations += 1
        value = np.array(self._loss(self._arguments(changed)))
        if value.size != 1 or value.dtype.kind not in "iuf":
            raise InputError(f"loss must return one real number, not {value.dtype} of shape {value.shape}")
        return value

    def loss(self, changed: Arrays) -> float:
        """The loss with some arrays replaced. NaN where a step has left the function's domain."""
        try:
            return float(self.raw_loss(changed).item())
        except (ArithmeticError, ValueError, RuntimeWarning):
            return np.nan

    def gradient(self, changed: Arrays) -> dict[str, np.ndarray]:
        """Call right after the loss at the same point: a backward pass may read what the forward one left."""
        self.gradient_evaluations += 1
        result = self._gradient(self._arguments(changed))
        if not isinstance(result, Mapping):
            raise InputError(f"gradient must return a dict like params, not {type(result).__name__}")
        return {
            name: real_array(each, f"gradient {name!r}") for name, each in result.items() if each is not None
        }


@dataclass(frozen=True)
class Point:
    """One array's flat values x, with the loss and the claimed flat gradient there."""

    objective: Objective
    name: str
    x: np.ndarray
    loss: float
    gradient: np.ndarray

    def loss_at(self, x: np.ndarray) -> float:
        return self.objective.loss({self.name: x})

    def moved_to(self, x: np.ndarray) -> "Point":
        loss = self.loss_at(x)
        gradient = self.objective.gradient({self.name: x})[self.name]
        return Point(self.objective, self.name, x, loss, gradient.astype(np.float64).ravel())


def loss_problem(objective: Objective, value: np.ndarray, rng: np.random.Generator) -> str | None:
    """Why this loss, which returned `value` at the given point, cannot be differenced; None if it can."""
    loss = float(value.item())
    if not np.isfinite(loss):
        return f"the loss is not finite (NaN or inf): it returned {loss}"
    if problem := repeat_problem(objective, loss) or repeat_problem(objective, loss):
        return problem
    narrow = value.dtype.kind == "f" and value.dtype.itemsize < 8
    if (
        narrow
        or _returns_float32(objective, loss, rng)
        or all(_reads_float32(objective, rng) for _ in range(4))
    ):
        return "the loss has float32 precision or less, too coarse for differences: compute it in float64"
    return None


def repeat_problem(objective: Objective, loss: float) -> str | None:
    again = objective.loss({})
    if abs(again - loss) <= 16 * EPS * abs(loss):  # a threaded sum may differ in its last bits
        return None
    return (
        f"the loss is not deterministic: it returned {loss!r}, then {again!r}, for the same parameters; "
        "fix its random draws, such as dropout masks and samples"
    )


def _returns_float32(objective: Objective, loss: float, rng: np.random.Generator) -> bool:
    """Whether the loss always fits in float32's 24 bits, and sometimes needs the last ones."""
    values = [loss]
    for size in np.geomspace(1e-4, 3, 12):
        if not _fit_in_bits(values, 24):
            break
        moved = {
            name: x + size * rng.random(x.shape) * np.where(x == 0, 1, x)
            for name, x in objective.params.items()
        }
        values.append(objective.loss(moved))
    return _fit_in_bits(values, 24) and not _fit_in_bits(values, 22)


def _fit_in_bits(values: list[float], bits: int) -> bool:
    mantissas = np.frexp(values)[0]
    return not np.any(mantissas * 2**bits % 1 > 0)


def _reads_float32(objective: Objective, rng: np.random.Generator) -> bool:
    """Whether the loss runs straight, then jumps just where the parameters round to the next float32."""
    paths = {}
    for name, x in objective.params.items():
        single = x.astype(np.float32)
        half = (
            np.nextafter(single, rng.choice(np.array([-np.inf, np.inf], np.float32), x.shape)) - single
        ) / 2
        paths[name] = single.astype(np.float64), np.where(single == 0, 0, half).astype(np.float64)
    start, middle, before, after = (
        objective.loss({name: x + share * half for name, (x, half) in paths.items()})
        for share in (0, 0.5, 1 - 2**-26, 1 + 2**-26)
    )
    noise = abs(before - 2 * middle + start) + 10 * EPS * abs(start)
    return abs(after - before) > 100 * noise + 0.05 * abs(before - start)
