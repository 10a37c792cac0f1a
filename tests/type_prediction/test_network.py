from itertools import product

import numpy as np
import pytest

from dualhgcn_np.gradcheck import check_gradients
from dualhgcn_np.nn.type_network import chances, type_loss
from dualhgcn_np.type_prediction.checking import type_problem


def test_the_gradient():
    report = check_gradients(*type_problem(0))
    assert report.ok, report


def test_probabilities_and_loss_follow_from_all_sets_of_types():
    z, sets = np.array([[0.3, -2.0, 1.5]]), np.array(list(product([False, True], repeat=3))[1:])
    odds = np.exp(sets @ z[0])
    alone, joined = chances(z)
    np.testing.assert_allclose((alone / joined)[0], odds @ sets / odds.sum())
    assert [type_loss(z, types[None])[0] for types in sets] == pytest.approx(-np.log(odds / odds.sum()))


def test_extreme_logits_keep_their_precision():
    alone, joined = chances(np.float32([[-200, -201], [200, -200]]))
    np.testing.assert_allclose(alone / joined, [[1 / (1 + np.e**-1), 1 / (1 + np.e)], [1, 0]], atol=1e-12)
