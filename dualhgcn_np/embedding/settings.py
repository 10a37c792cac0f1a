"""The settings that all recipes share, and the checks on each setting."""

import math
import os
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np

from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.multiplex import MultiplexGraph

MAX_DIM = 4096
MAX_LAYERS = 100
MAX_NEGATIVES = 100_000

TypeNames = str | tuple[str, ...] | None


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Everything but the seed that decides the result of a fit. A recipe adds its own, and the defaults.

    horizon: None, "next", or a length of time in the unit of the graph's times.
    """

    preset: ClassVar[str]

    dim: int
    learning_rate: float
    weight_decay: float
    epochs: int
    dtype: str = "float32"
    target: TypeNames = None
    avoid: TypeNames = None
    horizon: float | str | None = None

    @classmethod
    def sized(cls, graph: MultiplexGraph) -> dict[str, Any]:
        """The defaults that follow the graph's size, in which nodes without events must not count."""
        return {}

    @property
    def closing_epochs(self) -> int:
        """How many of `epochs` are kept for the last stretch, on all events."""
        return min(15, math.ceil(self.epochs / 5))

    @property
    def unvalidated_epochs(self) -> int:
        """How long to train where there is too little to validate on."""
        return min(30, self.epochs)

    @property
    def update_epochs(self) -> int:
        return 20

    def avoided(self, graph: MultiplexGraph) -> np.ndarray:
        """A bool for each type."""
        return np.zeros(len(graph.types), bool) if self.avoid is None else graph.type_mask(self.avoid)

    def wanted(self, graph: MultiplexGraph) -> np.ndarray:
        """A bool for each type: the target, or without one every type that is not avoided."""
        return np.asarray(graph.type_mask(self.target) & ~self.avoided(graph))


_CHOICES = {
    "conv": ("sym", "asym"),
    "base": ("merged", "union"),
    "init": ("autoencoder", "svd"),
    "dtype": ("float32", "float64"),
    "intra": (True, False),
    "inter": (True, False),
    "ranker": (True, False),
    "unknown": ("raise", "popular"),
}
_RANGES: dict[str, tuple[type, float, float]] = {
    "dim": (Integral, 1, MAX_DIM),
    "layers": (Integral, 1, MAX_LAYERS),
    "negatives": (Integral, 1, MAX_NEGATIVES),
    "epochs": (Integral, 0, math.inf),
    "n_threads": (Integral, 1, math.inf),
    "n_jobs": (Integral, -1, math.inf),
    "k": (Integral, 1, math.inf),
    "random_state": (Integral, 0, math.inf),
    "negative_power": (Real, 0, 4),
    "positive_weight": (Real, 0, 1),
    "dropout": (Real, 0, 0.99),
    "learning_rate": (Real, 0, math.inf),
    "weight_decay": (Real, 0, math.inf),
}


def checked(name: str, value: Any) -> Any:
    """The value as a plain Python object, or an error that says what the setting takes."""
    if name == "dtype" and isinstance(value, type | np.dtype):
        value = np.dtype(value).name
    if name in _CHOICES:
        choices: tuple[Any, ...] = _CHOICES[name]
        if not np.isscalar(value) or value not in choices:
            raise InputError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")
        return choices[choices.index(value)]
    if name not in _RANGES:
        return value.item() if isinstance(value, np.generic) else value
    number_type, low, high = _RANGES[name]
    number: Any = value if isinstance(value, number_type) and not isinstance(value, bool) else math.nan
    if not low <= number <= high or number == math.inf:
        span = f"from {low} to {high}" if high < math.inf else f"of {low} or more"
        raise InputError(
            f"{name} must be a {'whole ' * (number_type is Integral)}number {span}, not {value!r}"
        )
    if name in ("learning_rate", "n_jobs") and not number:
        raise InputError(f"{name} must not be 0")
    return int(number) if number_type is Integral else float(number)


def resolve_threads(n_threads: Any) -> int | None:
    """None and, as in scikit-learn, −1 mean every core."""
    return None if n_threads is None or n_threads == -1 else checked("n_threads", n_threads)


def resolve_seed(random_state: Any) -> int:
    if random_state is None:
        return int.from_bytes(os.urandom(4))
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes(random_state.bytes(4))
    return checked("random_state", random_state)
