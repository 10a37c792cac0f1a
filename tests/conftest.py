import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from dualhgcn_np.data.synthetic import generate_shop

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_folder():
    if not os.environ.get("DUALHGCN_DATA"):
        pytest.skip("needs real data: set DUALHGCN_DATA to its folder")
    return Path(os.environ["DUALHGCN_DATA"])


@pytest.fixture(scope="session")
def shop():
    return generate_shop(700, 400, 14_000)


@pytest.fixture(scope="session")
def opinion_rows():
    """Each user likes six items of one shelf of thirty, and dislikes three of another."""
    rng, rows = np.random.default_rng(1), []
    for user in range(400):
        for shelf, count, name in ((user % 4, 6, "like"), ((user + rng.integers(1, 4)) % 4, 3, "dislike")):
            rows += [(user, shelf * 30 + item, name) for item in rng.choice(30, count, replace=False)]
    return rows
