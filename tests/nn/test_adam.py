"""Adam on the touched rows of a table, and the schedule of its rate."""

import numpy as np
import pytest

from dualhgcn_np.data.synthetic import generate_shop
from dualhgcn_np.embedding.sequence.learner import SequenceLearner
from dualhgcn_np.embedding.sequence.settings import SequenceSettings
from dualhgcn_np.embedding.training import Training
from dualhgcn_np.kernels.vectors import LANES
from dualhgcn_np.nn.adam import Adam
from dualhgcn_np.nn.parameters import Parameters


def test_touched_rows_move_as_usual_and_the_others_not_at_all():
    shapes = {"before": (3,), "table": (700, 2 * LANES), "after": (5, 7)}
    lazy, whole = Parameters(shapes, np.float32), Parameters(shapes, np.float32)
    lazy.state[:] = whole.state[:] = np.random.default_rng(0).random(whole.state.shape)
    rows = lazy.touched["table"] = np.arange(1, 700, 2, dtype=np.int32)
    untouched = lazy.value["table"][::2].copy()
    for parameters in lazy, whole:
        Adam(parameters, 0.1, weight_decay=0.01).step()
    for name, part in ("before", ...), ("table", rows), ("after", ...):
        np.testing.assert_array_equal(lazy.value[name][part], whole.value[name][part])
    np.testing.assert_array_equal(lazy.value["table"][::2], untouched)
    assert (whole.value["table"][::2] != untouched).any()


def test_the_rate_rises_and_then_falls_over_all_the_steps(monkeypatch):
    shares, settings = [], SequenceSettings(dim=4, negatives=8, epochs=10)
    monkeypatch.setattr(
        Adam, "step", lambda self, share: (shares.append(share), setattr(self, "steps", len(shares)))
    )
    learner = SequenceLearner(generate_shop(40, 30, 400), settings, 0)
    Training(learner, settings, 0).run()
    peak = np.argmax(shares)
    assert len(shares) == 10 * learner.steps_per_epoch
    assert (peak + 1, shares[peak]) == pytest.approx((len(shares) / 10, 1))
    assert (np.diff(shares[: peak + 1]) > 0).all()
    assert (np.diff(shares[peak + 1 :]) < 0).all()
    assert 0 < shares[-1] < 0.05
