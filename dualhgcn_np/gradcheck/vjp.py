"""A layer and its backward pass, turned into a loss and its gradient: L(x) = u · f(x) for a random u."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dualhgcn_np.errors import InputError
from dualhgcn_np.gradcheck.line import norm
from dualhgcn_np.gradcheck.objective import Objective
from dualhgcn_np.gradcheck.tree import Arrays, Tree


class Projection(Objective):
    """Outputs that are infinite at x, like masked logits, get a cotangent of zero and are left out."""

    def __init__(self, f: Callable, vjp: Callable, x: Any, rng: np.random.Generator) -> None:
        super().__init__(f, self._pull_back, x)
        self._vjp, self._factor = vjp, 1.0
        self._outputs = Tree(f(self.tree.build(Tree(x).leaves)), "f(x)")
        self._last, self._cotangent = self._outputs.leaves, {}
        for name, y in self._last.items():
            # No entry is near zero, so no output escapes, and each is exact in float32.
            u = rng.integers(2**19, 2**21, y.shape) / 2**20 * rng.choice([-1, 1], y.shape)
            self._cotangent[name] = np.where(np.isinf(y), 0, u)
        if not any(u.any() for u in self._cotangent.values()):
            raise InputError("f must return at least one finite number")

    def faults(self, gradients: Arrays) -> dict[str, str]:
        """One cotangent cannot show that a backward pass clips it, say. Linearity can."""
        faults, self._factor = super().faults(gradients), -2.0
        self.raw_loss({})
        scaled, self._factor = {name: each / -2 for name, each in self.gradient({}).items()}, 1.0
        cause = "not linear in the cotangent: vjp(x, -2 u) is not -2 vjp(x, u)"
        return dict.fromkeys(self._unlike(gradients, scaled), cause) | faults

    def _number(self, result: Any) -> float:
        self._last = self._outputs.flatten(result, "f")
        if {name: y.shape for name, y in self._last.items()} != {
            n: u.shape for n, u in self._cotangent.items()
        }:
            raise InputError("f must return the same shapes at every point")
        self.returned = min((y.dtype for y in self._last.values()), key=lambda dtype: dtype.itemsize)
        terms = np.concatenate([u[u != 0] * self._last[name][u != 0] for name, u in self._cotangent.items()])
        self.magnitude = self.magnitude or norm(terms)
        return float(terms.sum())

    def _complex_number(self, result: Any) -> np.ndarray:
        pairs = ((self._cotangent[name], np.asarray(y)) for name, y in self._outputs.parts(result, "f"))
        return np.asarray(sum(u[u != 0] @ y[u != 0] for u, y in pairs))

    def _pull_back(self, x: Any) -> Any:
        cotangent = {
            name: np.array(self._factor * u, self._last[name].dtype) for name, u in self._cotangent.items()
        }
        return self._vjp(x, self._outputs.build(cotangent))
