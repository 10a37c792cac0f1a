"""The two presets, and the checks on each setting."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.multiplex import MultiplexGraph

MAX_DIM = 4096
MAX_LAYERS = 100
MAX_NEGATIVES = 100_000


@dataclass(frozen=True)
class Settings:
    """Everything but the seed that decides the result of a fit. `DualHGCN` explains each."""

    preset: str
    dim: int
    layers: int
    conv: str
    base: str
    intra: bool
    inter: bool
    init: str
    negatives: int
    negative_power: float
    positive_weight: float
    dropout: float
    learning_rate: float
    weight_decay: float
    epochs: int
    dtype: str = "float32"
    target: str | None = None


PAPER = Settings(
    preset="paper",
    dim=32,
    layers=2,
    conv="asym",
    base="merged",
    intra=True,
    inter=True,
    init="autoencoder",
    negatives=2,
    negative_power=0.0,
    positive_weight=0.5,
    dropout=0.5,
    learning_rate=0.005,
    weight_decay=5e-4,
    epochs=400,
)
DEFAULT = Settings(
    preset="default",
    dim=64,
    layers=4,
    conv="sym",
    base="merged",
    intra=True,
    inter=True,
    init="svd",
    negatives=256,
    negative_power=0.5,
    positive_weight=0.5,
    dropout=0.4,
    learning_rate=0.05,
    weight_decay=0.0,
    epochs=150,
)
PRESETS = {"paper": PAPER, "default": DEFAULT}

_CHOICES = {
    "preset": tuple(PRESETS),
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
    kind, low, high = _RANGES[name]
    number: Any = value if isinstance(value, kind) and not isinstance(value, bool) else math.nan
    if not low <= number <= high or number == math.inf:
        span = f"from {low} to {high}" if high < math.inf else f"of {low} or more"
        raise InputError(f"{name} must be a {'whole ' * (kind is Integral)}number {span}, not {value!r}")
    if name in ("learning_rate", "n_jobs") and not number:
        raise InputError(f"{name} must not be 0")
    return int(number) if kind is Integral else float(number)


def sized_for(graph: MultiplexGraph) -> Settings:
    """The default settings, of which three follow the graph's size.

    A sparse graph needs more layers to reach as far. A small one affords more negatives and more epochs.
    """
    mean_degree = 2 * graph.pairs.nnz / (graph.n_users + graph.n_items)
    affordable = min(2_000_000 // graph.n_users, graph.n_items)
    return replace(
        DEFAULT,
        layers=min(math.ceil(12 / mean_degree), 6),
        negatives=min(max(affordable // 256, 1), 4) * 256,
        epochs=min(max(60_000_000 // graph.pairs.nnz, 60), DEFAULT.epochs),
    )


def resolve(params: Mapping[str, Any], graph: MultiplexGraph | None = None) -> Settings:
    """The preset's settings, overridden by those of `params` that are not None."""
    given = {
        f.name: checked(f.name, params[f.name]) for f in fields(Settings) if params.get(f.name) is not None
    }
    preset = PRESETS[checked("preset", params.get("preset"))]
    return replace(sized_for(graph) if graph and preset is DEFAULT else preset, **given)


def resolve_threads(n_threads: Any) -> int | None:
    """None and, as in scikit-learn, −1 mean every core."""
    return None if n_threads is None or n_threads == -1 else checked("n_threads", n_threads)


def resolve_seed(random_state: Any) -> int:
    if random_state is None:
        return int.from_bytes(os.urandom(4))
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes(random_state.bytes(4))
    return checked("random_state", random_state)
