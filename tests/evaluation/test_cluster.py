"""Work that goes through joblib gives the same results on a Dask cluster as in one process."""

import os
from contextlib import contextmanager

import joblib
import numpy as np
import pytest

from dualhgcn_np import DualHGCN, Recommender, evaluate, sweep

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(processes=True, **options) as cluster, cluster.get_client() as client:
        assert len({os.getpid(), *client.run(os.getpid).values()}) == 3
        yield client


@contextmanager
def on_the_cluster(client):
    def tasks_done():
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    before = tasks_done()
    with joblib.parallel_config(backend="dask", n_jobs=-1):
        yield
    assert tasks_done() > before


def test_repeats_equal_the_serial_ones(client, shop, departments, quick):
    with on_the_cluster(client):
        spread = evaluate(shop, quick, labels=departments, protocol="strict", repeats=4)
    assert (
        spread.to_dict() == evaluate(shop, quick, labels=departments, protocol="strict", repeats=4).to_dict()
    )


def test_a_sweep_equals_the_serial_one(client, shop, quick):
    grid = {"conv": ["sym", "asym"], "layers": [1, 2]}
    with on_the_cluster(client):
        spread = sweep(shop, quick, grid, repeats=2)
    assert spread == sweep(shop, quick, grid, repeats=2)


def test_batch_lists_equal_the_serial_ones(client, shop):
    model = Recommender(DualHGCN(dim=16, epochs=5), random_state=0).fit(shop)
    with on_the_cluster(client):
        spread = model.recommend(n_jobs=-1)
    np.testing.assert_equal(spread, model.recommend())
