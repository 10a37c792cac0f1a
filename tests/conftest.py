import os
from pathlib import Path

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
