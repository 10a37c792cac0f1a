"""The paper's kernels in float32 against the dense equations, on narrow rows and on wide ones."""

import numpy as np
import pytest

from dualhgcn_np.kernels.vectors import LANES
from tests import oracle
from tests.graphs import from_dense
from tests.nn.test_network import learner_on


@pytest.mark.parametrize("dim", [LANES // 2 - 1, LANES + 3])
def test_the_loss_and_its_slope_match_the_dense_equations(dim):
    rng = np.random.default_rng(0)
    graph = from_dense(rng.random((2, 300, 40)) < 0.03)
    learner = learner_on(graph, dim=dim, dtype="float32", dropout=0.0)
    loss, (values, gradients), drawn = learner.loss_and_gradient(1), learner.named(), learner.loss.negatives
    operators = oracle.operators(graph, "asym", "merged")
    x, (users, items) = oracle.unstacked(learner.hypergraphs, learner.features), graph.pairs.nonzero()

    def dense_loss(name, step):
        z = np.vstack(oracle.embed(operators, x, values | {name: values[name] + step}, 2, True, True))
        scores = z @ z.T
        costs = -scores[users, graph.n_users + items], scores[drawn.rows, drawn.columns]
        return sum(np.logaddexp(0, t).mean() for t in costs) / 2

    assert loss == pytest.approx(dense_loss("output.users.b", 0), rel=1e-5)
    for name, gradient in gradients.items():
        step = 1e-7 * np.sign(gradient, dtype=float)
        slope = (dense_loss(name, step) - dense_loss(name, -step)) / 2e-7
        assert np.abs(gradient).sum() == pytest.approx(slope, rel=1e-3), name
