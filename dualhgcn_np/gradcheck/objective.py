"""The user's two functions: called on copies, counted, and screened for what differences cannot handle."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from dualhgcn_np.errors import InputError
from dualhgcn_np.gradcheck.tree import Arrays, Tree, is_narrow

EPS = float(np.finfo(np.float64).eps)

Loss = Callable[[Any], Any]
Gradient = Callable[[Any], Any]
Problem = tuple[Loss, Gradient, Arrays]


class Objective:
    """Each call gets fresh arrays and each result is copied, so the functions may overwrite or reuse both."""

    def __init__(self, loss: Loss, gradient: Gradient, params: Any) -> None:
        self._loss, self._gradient, self.tree = loss, gradient, Tree(params)
        if not self.tree.leaves:
            raise InputError("params must hold at least one array")
        self.params = {name: x.astype(float) for name, x in self.tree.leaves.items()}
        self.dtypes = dict.fromkeys(self.params, np.dtype(float))  # what the functions are given
        self.returned = np.dtype(float)  # of the last loss
        self.eps = EPS  # the loss's relative rounding
        self.magnitude = 0.0  # the size of the loss's terms, where it is known that they cancel
        self.loss_evaluations = self.gradient_evaluations = 0

    def _arguments(self, changed: Arrays) -> Any:
        arguments = {name: x.astype(self.dtypes[name]) for name, x in self.params.items()}
        for name, x in changed.items():
            arguments[name].ravel()[:] = np.ravel(x)
        return self.tree.build(arguments)

    def raw_loss(self, changed: Arrays) -> float:
        self.loss_evaluations += 1
        return self._number(self._loss(self._arguments(changed)))

    def _number(self, result: Any) -> float:
        value = np.asarray(None if isinstance(result, tuple) else result)
        if value.size != 1 or value.dtype.kind not in "iuf":
            found = f"shape {value.shape}: use check_vjp" if value.size > 1 else type(result).__name__
            raise InputError(f"loss must return one real number, not {found}")
        self.returned = value.dtype if is_narrow(value) else np.dtype(float)
        return float(value.item())

    def loss(self, changed: Arrays) -> float:
        """The loss with some arrays replaced. NaN where a step has left the function's domain."""
        try:
            return self.raw_loss(changed)
        except (ArithmeticError, ValueError, RuntimeWarning):
            return np.nan

    def complex_loss(self, name: str, x: np.ndarray) -> np.ndarray:
        self.loss_evaluations += 1
        arguments = {key: each.astype(complex) for key, each in self.params.items()}
        arguments[name].ravel()[:] = x
        return self._complex_number(self._loss(self.tree.build(arguments)))

    def _complex_number(self, result: Any) -> np.ndarray:
        return np.asarray(result)

    def gradient(self, changed: Arrays) -> Arrays:
        """Call right after the loss at the same point: a backward pass may read what the forward one left."""
        self.gradient_evaluations += 1
        return self.tree.flatten(self._gradient(self._arguments(changed)), "gradient")

    def faults(self, gradients: Arrays) -> dict[str, str]:
        """What is wrong with which array, as far as calling again at the same point shows it."""
        self.raw_loss({})
        cause = "not repeatable: a second call gave another gradient (not zeroed, or a fresh random draw?)"
        return dict.fromkeys(self._unlike(gradients, self.gradient({})), cause)

    def _unlike(self, gradients: Arrays, others: Arrays) -> Iterator[str]:
        """The arrays that differ by more than the last bits, in which a threaded sum may."""
        sizes = {n: np.abs(g[np.isfinite(g)], dtype=float).max(initial=0) for n, g in gradients.items()}
        for name, claimed in gradients.items():
            allowed = 1e-5 * sizes[name] + 450 * self.eps * max(sizes.values())
            if not np.abs(others.get(name, np.nan) - claimed).max(initial=0) <= allowed:
                yield name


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
        gradient = self.objective.gradient({self.name: x})[self.name] if np.isfinite(loss) else x * np.nan
        return Point(self.objective, self.name, x, loss, gradient.astype(np.float64).ravel())


def repeat_problem(objective: Objective, loss: float) -> str | None:
    again = objective.loss({})
    if abs(again - loss) <= 16 * objective.eps * (abs(loss) + objective.magnitude):  # as a threaded sum may
        return None
    return (
        f"the loss is not deterministic: it returned {loss!r}, then {again!r}, for the same parameters; "
        "fix its random draws, such as dropout masks and samples"
    )
