import pytest

from dualhgcn_np import DualHGCN
from dualhgcn_np.data.synthetic import generate_shop


@pytest.fixture(scope="session")
def shop():
    return generate_shop(users=200, items=120, edges=3000)


@pytest.fixture(scope="session")
def departments(shop):
    return shop.item_ids, [name.partition("-")[0] for name in shop.item_ids]


@pytest.fixture
def quick():
    return DualHGCN.paper(epochs=5, dim=8)
