import numpy as np
import pytest

from dualhgcn_np import MultiplexGraph
from dualhgcn_np.type_prediction import TypePredictor


@pytest.fixture(scope="session")
def latin():
    """The type is (user + item) mod 3, so neither end's shares tell anything, and only walks do."""
    users, items = np.nonzero(np.random.default_rng(0).random((60, 45)) < 0.4)
    return MultiplexGraph.from_edges(users, items, np.array(["a", "b", "c"])[(users + items) % 3])


@pytest.fixture(scope="session")
def predictor(latin):
    return TypePredictor(latin, 0)
