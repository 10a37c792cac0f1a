"""Embeddings and recommendations from typed interactions between two sets of things."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dualhgcn_np.data.datasets import load_dataset
    from dualhgcn_np.data.reading import read_edges
    from dualhgcn_np.embedding.model import DualHGCN
    from dualhgcn_np.errors import InputError
    from dualhgcn_np.evaluation.evaluate import evaluate, sweep
    from dualhgcn_np.graph.multiplex import MultiplexGraph
    from dualhgcn_np.loading import load
    from dualhgcn_np.ranking.recommender import Recommender

__version__ = "0.2.0"
__all__ = [
    "DualHGCN",
    "InputError",
    "MultiplexGraph",
    "Recommender",
    "evaluate",
    "load",
    "load_dataset",
    "read_edges",
    "sweep",
]

# Imported on first use, so that `dualhgcn --help` and the gradient checker never load Numba.
_MODULES = {
    "DualHGCN": "embedding.model",
    "InputError": "errors",
    "MultiplexGraph": "graph.multiplex",
    "Recommender": "ranking.recommender",
    "evaluate": "evaluation.evaluate",
    "load": "loading",
    "load_dataset": "data.datasets",
    "read_edges": "data.reading",
    "sweep": "evaluation.evaluate",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
